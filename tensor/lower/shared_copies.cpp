#include "tensor/lower/shared_copies.h"

#include <algorithm>

#include "tensor/arith/polynomial.h"
#include "tensor/arith/simplify.h"
#include "tensor/ir/visit.h"
#include "tensor/lower/nest.h"

namespace tdsl::lowering {
namespace {

using ir::Expr;
using ir::Op;

/// A smaller constant is not worth a slower loop.
constexpr int64_t kLeastSharedBytes = 4096;

/// Finds the step of a nest at which indices take given values, by undoing the splits and fuses that made them.
class Inverter {
 public:
  /// Asks that `index` be `value`, which is from 0 to below `limit`. False if that cannot be worked out.
  bool require(Expr index, Expr value, int64_t limit) {
    const ir::Polynomial sum = ir::Polynomial::of(index);
    std::vector<ir::Term> terms = sum.terms();
    std::ranges::sort(terms, std::greater(), &ir::Term::coefficient);
    if (sum.constant() != 0 || (terms.empty() ? limit > 1 : terms.back().coefficient != 1)) return false;
    for (const auto& [atom, step] : terms) {
      if (!require_atom(atom, value / step, (limit + step - 1) / step)) return false;
      value = value % step;
      limit = std::min(limit, step);
    }
    return true;
  }

  /// The value of each loop, once all the indices have been required.
  std::optional<ir::ExprMap> finish() {
    while (!digits_.empty()) {
      const Expr whole = digits_[0].whole;
      const auto is_own = [&](const Digit& each) { return each.whole == whole; };
      std::vector<Digit> digits;
      std::ranges::copy_if(digits_, std::back_inserter(digits), is_own);
      std::erase_if(digits_, is_own);
      std::ranges::sort(digits, {}, &Digit::unit);
      Expr value = 0;
      int64_t limit = 1;
      for (int64_t unit = 1; const Digit& digit : digits) {
        if (digit.unit != unit) return {};
        value = value + digit.value * unit;
        limit += (digit.limit - 1) * unit;
        unit *= digit.count;
      }
      if (!require(whole, value, limit)) return {};
    }
    return loops_;
  }

 private:
  /// `whole / unit % count`, where a count of 0 takes no remainder.
  struct Digit {
    Expr whole;
    int64_t unit;
    int64_t count;
    Expr value;
    int64_t limit;
  };

  bool require_atom(Expr atom, Expr value, int64_t limit) {
    if (atom.is(Op::Variable))
      return atom.first() == 0 && limit <= atom.extent().int_value() && loops_.emplace(atom, value).second;
    const auto take = [&](Op op, int64_t otherwise) {
      if (!atom.is(op) || ir::constant_value(atom[1]).value_or(0) <= 0) return otherwise;
      return std::exchange(atom, atom[0])[1].int_value();
    };
    const int64_t count = take(Op::Mod, 0);
    const int64_t unit = take(Op::Div, 1);
    digits_.push_back({atom, unit, count, value, limit});
    return count > 0 ? limit <= count : unit > 1;
  }

  ir::ExprMap loops_;
  std::vector<Digit> digits_;
};

}  // namespace

Expr Placing::at(const ir::Exprs& indices) const { return ir::simplify(ir::substitute(offset, axes, indices)); }

void SharedCopies::pair(const schedule::Schedule& leader, const schedule::Schedule& follower) {
  std::unordered_map<std::string, ir::Tensor> named;
  for (const schedule::Schedule* each : {&leader, &follower}) {
    for (const schedule::StageNode* stage : each->stages()) {
      for (const ir::Tensor tensor : stage->is_folded() ? stage->results() : ir::Tensors())
        leaders_.emplace(tensor, named.try_emplace(each->name_of(tensor), tensor).first->second);
    }
  }
}

ir::Tensor SharedCopies::leader_of(ir::Tensor constant) const {
  const auto found = leaders_.find(constant);
  return found == leaders_.end() ? constant : found->second;
}

bool SharedCopies::wants(ir::Tensor constant) const {
  return ir::product(constant->shape).int_value() * size_of(constant->dtype) >= kLeastSharedBytes &&
         !copies_.contains(leader_of(constant));
}

void SharedCopies::offer(ir::Tensor constant, ir::Tensor contents, const schedule::Layout& layout) {
  if (!wants(constant)) return;
  const ir::Exprs axes = ir::axes_over(constant->shape);
  copies_.emplace(leader_of(constant), SharedCopy{contents, {axes, layout.offset(axes, constant->shape)}});
}

void SharedCopies::offer(Expr read, ir::Tensor contents, const ir::Exprs& loops) {
  const ir::Tensor constant = read.tensor();
  if (!wants(constant)) return;
  const ir::Exprs axes = ir::axes_over(constant->shape);
  Inverter inverter;
  for (int axis = 0; axis < constant->rank(); ++axis) {
    if (!inverter.require(read[axis], axes[axis], constant->shape[axis].int_value())) return;
  }
  const std::optional<ir::ExprMap> steps = inverter.finish();
  if (!steps) return;
  const Expr offset = ir::simplify(ir::substitute(linear_index(loops), *steps));
  copies_.emplace(leader_of(constant), SharedCopy{contents, {axes, offset}});
}

std::optional<SharedCopy> SharedCopies::find(ir::Tensor constant) const {
  const auto found = copies_.find(leader_of(constant));
  return found == copies_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace tdsl::lowering
