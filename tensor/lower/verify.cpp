#include <algorithm>
#include <unordered_set>

#include "tensor/ir/fail.h"
#include "tensor/ir/intrinsic.h"
#include "tensor/ir/print.h"
#include "tensor/lower/passes.h"

namespace tdsl::lowering {
namespace {

using ir::Expr;
using ir::Op;
using ir::Stmt;

class Verifier {
 public:
  Verifier(const ir::Exprs& parameters, std::string_view after) : after_(after) {
    for (const Expr parameter : parameters) bound_.insert(parameter.symbol());
  }

  void check(Stmt s) {
    current_ = s;
    const auto* let = ir::as<ir::Let>(s);
    const auto* allocate = ir::as<ir::Allocate>(s);
    const ir::Exprs parts = expressions_of(s);
    for (size_t i = let != nullptr || allocate != nullptr ? 1 : 0; i < parts.size(); ++i) check(parts[i]);
    check_types(s);
    if (let != nullptr || allocate != nullptr) return bind(parts[0]);

    const size_t outer = scope_.size();
    if (const auto* loop = ir::as<ir::For>(s)) bind(loop->index);
    for (const Stmt child : children_of(s)) check(child);
    for (; scope_.size() > outer; scope_.pop_back()) bound_.erase(bound_.find(scope_.back()));
  }

 private:
  void bind(Expr variable) { bound_.insert(scope_.emplace_back(variable.symbol())); }

  void check(Expr root) {
    for (const Expr variable : ir::free_variables(root))
      expect(bound_.contains(variable.symbol()), "a variable is bound before its use");
    ir::visit(root, [&](Expr e) {
      expect(!e.is(Op::Read) && !e.is(Op::Reduce) && !e.is(Op::Require) && !e.is(Op::Dot),
             "nothing of the graph is left");
      expect(!e.is(Op::Intrinsic) || matches(e.intrinsic(), e.type(), e.operands()),
             "a call has its intrinsic's types");
      return true;
    });
  }

  void check_types(Stmt s) const {
    if (const auto* let = ir::as<ir::Let>(s)) expect(let->variable.type() == let->value.type(), "a let keeps its type");
    if (const auto* loop = ir::as<ir::For>(s)) expect(loop->extent.type() == i64, "a loop's extent is an i64 scalar");
    if (const auto* branch = ir::as<ir::If>(s)) expect(branch->condition.type() == boolean, "a branch is on a scalar");
    if (const auto* allocate = ir::as<ir::Allocate>(s)) {
      expect(allocate->memory != ir::Memory::Stack || allocate->count.is(Op::Constant),
             "the stack holds constant sizes");
    }
    if (const auto* store = ir::as<ir::Store>(s)) {
      const int lanes = store->index.lanes();
      expect(store->buffer.type() == ir::Type::handle_to(store->value.dtype()), "a store has its buffer's type");
      expect(store->value.lanes() == lanes && (store->predicate.lanes() == 1 || store->predicate.lanes() == lanes),
             "a store's lanes agree");
    }
  }

  void expect(bool condition, std::string_view invariant) const {
    if (condition) return;
    throw std::logic_error(fmt::format("internal error: after {}, it does not hold that {}, in:\n{}", after_, invariant,
                                       to_string(current_)));
  }

  std::string_view after_;
  Stmt current_ = nullptr;
  std::unordered_multiset<const ir::Symbol*> bound_;
  std::vector<const ir::Symbol*> scope_;
};

}  // namespace

void verify(Stmt root, const ir::Exprs& parameters, std::string_view after) { Verifier(parameters, after).check(root); }

}  // namespace tdsl::lowering
