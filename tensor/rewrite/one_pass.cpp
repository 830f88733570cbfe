#include "tensor/rewrite/one_pass.h"

#include <algorithm>
#include <unordered_map>

#include "tensor/arith/graph_map.h"
#include "tensor/arith/simplify.h"
#include "tensor/ir/reducer.h"
#include "tensor/rewrite/contraction.h"
#include "tensor/rewrite/softmax.h"

namespace tdsl::rewrite {
namespace {

using ir::Expr;
using ir::Exprs;
using ir::Op;
using ir::Tensor;

/// How many element-wise tensors may lie between a statistic and the definition that uses it.
constexpr int kMaxSteps = 4;

/// Over (peak, sum of exp(x - peak)).
constexpr ir::ReducerDefinition kSumExp = {"sum_exp", [](DType type) { return empty_shifted(type, 1); },
                                           combine_shifted, [](const Exprs& state) { return state[1]; }};

Exprs combine_moments(const Exprs& a, const Exprs& b) {
  const Expr count = a[0] + b[0];
  const Expr gap = b[1] - a[1];
  const Expr step = gap * (b[0] / max(count, ir::real(count.type(), 1)));
  return {count, a[1] + step, a[2] + b[2] + gap * a[0] * step};
}

/// Over (count, mean, sum of squared deviations).
constexpr ir::ReducerDefinition kSquares = {"squares", [](DType type) { return Exprs(3, ir::real(type, 0)); },
                                            combine_moments, [](const Exprs& state) { return state[2]; }};

/// Two tensors of one shape, and the elements over `rows` that give them both in one pass.
struct Statistics {
  Tensor first;
  Tensor second;
  Exprs rows;
  Exprs elements;
  Expr row_bytes;
};

/// Given the second statistic's sum over `rows`, fills in `first` and `elements`.
using Matcher = bool (*)(const BoxReduction& sum, const Definition& definition, Statistics& found);

/// The read, at `rows`, of a tensor that holds `wanted` and that `e` is made from; and `e` in terms of it.
std::pair<Expr, Expr> first_statistic(Expr e, const BoxReduction& wanted, ir::Reducer reducer, const Exprs& rows,
                                      const Definition& definition) {
  for (int step = 0; step < kMaxSteps; ++step) {
    for (const Expr read : ir::collect(e, Op::Read)) {
      const Expr element = definition_at(read, definition);
      const auto found = element ? BoxReduction::of(element, reducer) : std::nullopt;
      if (found && found->term_over(wanted.axes) == wanted.term && read.tensor()->shape == ir::extents_of(rows) &&
          read == ir::simplify(ir::read(read.tensor(), rows)))
        return {read, e};
    }
    e = ir::simplify(ir::transform(e, [&](Expr node) {
      const Expr element = definition_at(node, definition);
      return element && !holds(element, ir::kLoops) ? element : node;
    }));
  }
  return {};
}

bool match_softmax(const BoxReduction& sum, const Definition& definition, Statistics& found) {
  const std::optional<Exponential> power = Exponential::of(sum.term, definition);
  if (!power || !axes_used(power->shift, sum.axes).empty()) return false;
  const auto [first, shift] =
      first_statistic(power->shift, {sum.axes, power->score}, ir::Reducer::Max, found.rows, definition);
  if (!first) return false;
  const Expr peak = reduce(ir::Reducer::Max, sum.axes, power->score);
  const Expr total = reduce(ir::Reducer(kSumExp), sum.axes, ir::tuple({power->score, ir::real(peak.type(), 1)}));
  // The factor is 1 unless the peak is infinite, and then makes of the sum what the definition does.
  const Expr factor = unary(Op::Exp, peak - ir::replace_values(shift, {{first, peak}}));
  found.first = first.tensor();
  found.elements = {peak, total * factor};
  return true;
}

bool match_variance(const BoxReduction& sum, const Definition& definition, Statistics& found) {
  const Expr square = behind_reads(sum.term, definition);
  const Expr deviation = square.is(Op::Mul) && square[0] == square[1] ? behind_reads(square[0], definition) : square;
  if (deviation == square || !deviation.is(Op::Sub) || !is_float(deviation.dtype())) return false;
  const Expr x = deviation[0];
  const auto [first, mean] = first_statistic(deviation[1], {sum.axes, x}, ir::Reducer::Sum, found.rows, definition);
  const Expr count = cast(x.dtype(), ir::product(ir::extents_of(sum.axes)));
  if (!first || mean != ir::simplify(first / count)) return false;
  // Counting from the first element keeps the running mean small, and so exact, where the data has an offset.
  const Expr origin = ir::substitute(x, sum.axes, Exprs(sum.axes.size(), 0));
  const Expr state = ir::tuple({ir::real(x.type(), 1), x - origin, ir::real(x.type(), 0)});
  found.first = first.tensor();
  found.elements = {sum_over(sum.axes, x), reduce(ir::Reducer(kSquares), sum.axes, state)};
  return true;
}

/// Looks at what `e` reads, and further only through tensors that are smaller than the definition's own.
std::optional<Statistics> statistics_in(Expr e, Matcher match, const Definition& definition, int steps) {
  for (const Tensor tensor : ir::tensors_read(e)) {
    Statistics found{.second = tensor, .rows = ir::axes_over(tensor->shape)};
    const Expr element = definition_at(ir::read(tensor, found.rows), definition);
    if (!element) continue;
    if (const auto sum = BoxReduction::of(element, ir::Reducer::Sum); sum && match(*sum, definition, found)) {
      found.row_bytes = ir::simplify(ir::product(ir::extents_of(sum->axes)) * size_of(tensor->dtype));
      return found;
    }
    const bool is_smaller = ir::product(tensor->shape) != ir::product(ir::extents_of(definition.axes));
    if (steps == 0 || !is_smaller || holds(element, ir::kLoops)) continue;
    if (auto further = statistics_in(element, match, definition, steps - 1)) return further;
  }
  return {};
}

std::optional<Statistics> statistics_in(const Definition& definition, Matcher match) {
  if (definition.elements.size() != 1) return {};
  return statistics_in(definition.elements[0], match, definition, kMaxSteps);
}

/// Makes expressions read the new statistics, through copies of the tensors between.
class Rerouter {
 public:
  Rerouter(const Statistics& statistics, const Definition& definition) : definition_(definition) {
    const ir::ResultType type{statistics.first->dtype, statistics.first->shape};
    const ir::Operation* both = ir::make_operation(ir::Compute{statistics.rows, ir::simplify(statistics.elements)},
                                                   {type, type}, definition.requirements);
    both->results[0]->label = "first";
    both->results[1]->label = "second";
    copies_ = {{statistics.first, both->results[0]}, {statistics.second, both->results[1]}};
  }

  Expr operator()(Expr e, int steps) {
    return ir::simplify(ir::transform(e, [&](Expr node) {
      if (!node.is(Op::Read)) return node;
      return ir::read(copy_of(node.tensor(), steps), {node.operands().begin(), node.operands().end()});
    }));
  }

 private:
  Tensor copy_of(Tensor tensor, int steps) {
    if (const auto known = copies_.find(tensor); known != copies_.end()) return known->second;
    const Exprs axes = ir::axes_over(tensor->shape);
    const Expr element = steps > 0 ? definition_at(ir::read(tensor, axes), definition_) : Expr();
    const Expr rerouted = element && !holds(element, ir::kLoops) ? (*this)(element, steps - 1) : element;
    return rerouted == element ? tensor : copies_[tensor] = ir::make_compute("part", axes, rerouted);
  }

  const Definition& definition_;
  std::unordered_map<Tensor, Tensor> copies_;
};

std::optional<Exprs> in_one_pass(const Definition& definition, Matcher match) {
  const std::optional<Statistics> statistics = statistics_in(definition, match);
  if (!statistics) return {};
  return Exprs{Rerouter(*statistics, definition)(definition.elements[0], kMaxSteps)};
}

Expr row_bytes(const Definition& definition, Matcher match) {
  const std::optional<Statistics> statistics = statistics_in(definition, match);
  return statistics ? statistics->row_bytes : Expr();
}

}  // namespace

std::optional<Exprs> softmax_online(const Definition& definition) { return in_one_pass(definition, match_softmax); }
std::optional<Exprs> variance_by_welford(const Definition& definition) {
  return in_one_pass(definition, match_variance);
}
Expr softmax_row_bytes(const Definition& definition) { return row_bytes(definition, match_softmax); }
Expr variance_row_bytes(const Definition& definition) { return row_bytes(definition, match_variance); }

}  // namespace tdsl::rewrite
