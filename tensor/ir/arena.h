// The memory that IR lives in.
#pragma once

#include <cstddef>
#include <memory>
#include <memory_resource>
#include <span>
#include <string_view>
#include <type_traits>
#include <unordered_set>
#include <utility>
#include <vector>

namespace tdsl::ir {

class Expr;
struct ExprNode;

/// Owns IR nodes and frees them all at once, so that handles are plain pointers. Arenas nest on each thread.
class Arena {
 public:
  Arena();
  ~Arena();
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;

  static Arena& current();

  /// The object is destroyed with the arena, unless the `Part` of it that owns anything needs no destructor.
  template <class T, class Part = T, class... Args>
  T* make(Args&&... args) {
    T* object = new (memory_.allocate(sizeof(T), alignof(T))) T{std::forward<Args>(args)...};
    if constexpr (!std::is_trivially_destructible_v<Part>) {
      cleanups_.emplace_back(object, [](void* p) { static_cast<T*>(p)->~T(); });
    }
    return object;
  }

  template <class T>
  std::span<const T> copy(std::span<const T> items) {
    if (items.empty()) return {};
    T* first = static_cast<T*>(memory_.allocate(items.size_bytes(), alignof(T)));
    std::uninitialized_copy(items.begin(), items.end(), first);
    return {first, items.size()};
  }

  /// A copy that ends in a zero byte. Equal texts share one, so that the nodes that hold them are equal too.
  const char* copy(std::string_view text);

  /// The one node that equals `node` with these operands, made if there is none yet.
  const ExprNode* intern(const ExprNode& node, std::span<const Expr> operands);

  /// Counts up from 1. It breaks ties, and must not otherwise show in any output.
  uint32_t next_serial() { return ++serial_; }

 private:
  struct Table;

  Arena* outer_;
  std::pmr::monotonic_buffer_resource memory_;
  std::vector<std::pair<void*, void (*)(void*)>> cleanups_;
  std::unordered_set<std::string_view> texts_;
  std::unique_ptr<Table> table_;
  uint32_t serial_ = 0;
};

template <class T, class... Args>
T* make(Args&&... args) {
  return Arena::current().make<T>(std::forward<Args>(args)...);
}

}  // namespace tdsl::ir
