#include "tensor/ir/arena.h"

#include <algorithm>
#include <bit>

#include "tdsl/def.h"
#include "tensor/ir/expr.h"
#include "tensor/ir/hash.h"

namespace tdsl::ir {
namespace {

/// Null between calls, if there is no context and the thread has never held a value.
thread_local Arena* innermost = nullptr;
/// What is used where there is no context.
thread_local std::weak_ptr<Arena> threads_own;

std::shared_ptr<Arena> own_arena() {
  std::shared_ptr<Arena> arena = threads_own.lock();
  if (!arena) threads_own = arena = std::make_shared<Arena>();
  return arena;
}

constexpr size_t kFirstTableSize = 4096;
/// From here on its memory matters more than the time that it takes to grow.
constexpr size_t kLargeTableSize = 1 << 20;

/// Of addresses, which spares a visit to each operand. The table's order shows nowhere.
uint64_t identity_hash(const ExprNode& node) {
  uint64_t hash = mix(mix(static_cast<uint64_t>(node.op), hash_of(node.type)), node.payload);
  for (const Expr operand : node.operands) hash = mix(hash, std::bit_cast<uintptr_t>(operand.node()));
  return hash;
}

bool same(const ExprNode& a, const ExprNode& b) {
  return a.op == b.op && a.type == b.type && a.payload == b.payload && std::ranges::equal(a.operands, b.operands);
}

}  // namespace

Arena::Arena() : outer_(innermost), table_(kFirstTableSize) {}

Arena::~Arena() {
  for (size_t i = cleanups_.size(); i-- > 0;) cleanups_[i].second(cleanups_[i].first);
  if (innermost == this) innermost = outer_;
}

Arena& Arena::current() {
  if (innermost == nullptr) {
    // Values do not count themselves, so once the caller may hold one, the arena must last as long as the thread.
    thread_local const std::shared_ptr<Arena> kept = own_arena();
    innermost = kept.get();
  }
  return *innermost;
}

const char* Arena::copy(std::string_view text) {
  if (const auto known = texts_.find(text); known != texts_.end()) return known->data();
  char* first = static_cast<char*>(memory_.allocate(text.size() + 1, 1));
  *std::ranges::copy(text, first).out = '\0';
  texts_.emplace(first, text.size());
  return first;
}

const ExprNode* Arena::intern(const ExprNode& node) {
  const size_t mask = table_.size() - 1;
  size_t slot = identity_hash(node) & mask;
  for (; table_[slot] != nullptr; slot = (slot + 1) & mask) {
    if (same(*table_[slot], node)) return table_[slot];
  }
  auto* made = make<ExprNode>(node);
  made->operands = copy(node.operands);
  made->serial = next_serial();
  table_[slot] = made;
  if (++interned_ * 2 > table_.size()) grow_table();
  return made;
}

void Arena::grow_table() {
  const std::vector<const ExprNode*> old =
      std::exchange(table_, std::vector<const ExprNode*>(table_.size() * (table_.size() < kLargeTableSize ? 4 : 2)));
  const size_t mask = table_.size() - 1;
  for (const ExprNode* node : old) {
    if (node == nullptr) continue;
    size_t slot = identity_hash(*node) & mask;
    while (table_[slot] != nullptr) slot = (slot + 1) & mask;
    table_[slot] = node;
  }
}

}  // namespace tdsl::ir

namespace tdsl {

Context::Context() : arena_(new ir::Arena) { ir::innermost = arena_; }
Context::~Context() { delete arena_; }

Lease::Lease() {
  if (ir::innermost != nullptr) return;
  arena_ = ir::own_arena();
  ir::innermost = arena_.get();
}

Lease::~Lease() {
  if (arena_) ir::innermost = nullptr;
}

std::shared_ptr<ir::Arena> Lease::share() {
  const std::shared_ptr<ir::Arena> own = ir::threads_own.lock();
  return own.get() == ir::innermost ? own : nullptr;
}

}  // namespace tdsl
