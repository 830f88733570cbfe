#include "tensor/ir/arena.h"

#include <algorithm>
#include <bit>
#include <boost/unordered/unordered_flat_set.hpp>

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

/// What makes a node the one that it is.
struct Identity {
  Identity(const ExprNode& node, std::span<const Expr> operands) : node(&node), operands(operands) {}
  Identity(const ExprNode* interned) : node(interned), operands(Expr(interned).operands()) {}

  const ExprNode* node;
  std::span<const Expr> operands;
};

/// Both the hash and the equality of identities.
struct ByIdentity {
  using is_transparent = void;

  /// Of addresses, which spares a visit to each operand. The table's order shows nowhere.
  size_t operator()(const Identity& a) const {
    uint64_t hash = mix(mix(static_cast<uint64_t>(a.node->op), hash_of(a.node->type)), a.node->payload);
    for (const Expr operand : a.operands) hash = mix(hash, std::bit_cast<uintptr_t>(operand.node()));
    return hash;
  }

  bool operator()(const Identity& a, const Identity& b) const {
    return a.node->op == b.node->op && a.node->type == b.node->type && a.node->payload == b.node->payload &&
           std::ranges::equal(a.operands, b.operands);
  }
};

}  // namespace

struct Arena::Table : boost::unordered_flat_set<const ExprNode*, ByIdentity, ByIdentity> {};

Arena::Arena() : outer_(innermost), table_(std::make_unique<Table>()) {}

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

const ExprNode* Arena::intern(const ExprNode& node, std::span<const Expr> operands) {
  if (const auto known = table_->find(Identity(node, operands)); known != table_->end()) return *known;
  auto* made = new (memory_.allocate(sizeof node + operands.size_bytes(), alignof(ExprNode))) ExprNode(node);
  std::uninitialized_copy(operands.begin(), operands.end(), reinterpret_cast<Expr*>(made + 1));
  made->serial = next_serial();
  table_->insert(made);
  return made;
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
