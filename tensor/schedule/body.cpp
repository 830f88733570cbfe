#include "tensor/schedule/body.h"

#include <algorithm>
#include <set>

#include "tensor/arith/interval.h"
#include "tensor/arith/range.h"
#include "tensor/arith/simplify.h"
#include "tensor/ir/visit.h"

namespace tdsl::schedule {
namespace {

using ir::Expr;
using ir::Exprs;
using ir::Op;

struct Candidate {
  Expr reduction;
  Exprs axes;
  Expr term;
  bool is_guarded;
};

Candidate flattened(Expr reduction, bool is_guarded) {
  Candidate candidate{reduction, {}, reduction, is_guarded};
  do {
    const std::span<const Expr> operands = candidate.term.operands();
    candidate.axes.insert(candidate.axes.end(), operands.begin(), operands.end() - 1);
    candidate.term = operands.back();
  } while (candidate.term.is(Op::Reduce) && candidate.term.reducer() == reduction.reducer());
  return candidate;
}

/// Whether running it where it is not needed can neither fail the call nor take unbounded time.
bool may_speculate(const Candidate& candidate) {
  const auto is_tame = [](Expr axis) { return !holds(axis.first(), ir::kReads) && !holds(axis.extent(), ir::kReads); };
  return !holds(candidate.term, ir::kChecks | ir::kLoops) && std::ranges::all_of(candidate.axes, is_tame);
}

void find_candidates(Expr e, bool is_guarded, std::set<std::pair<uint32_t, bool>>& seen,
                     std::vector<Candidate>& found) {
  if (!holds(e, ir::kLoops) || e.is(Op::Fold) || e.is(Op::Extent) || !seen.emplace(e->serial, is_guarded).second)
    return;
  if (e.is(Op::Reduce)) {
    const Candidate candidate = flattened(e, is_guarded);
    const auto known = std::ranges::find(found, e, &Candidate::reduction);
    if (known != found.end()) {
      known->is_guarded &= is_guarded;
    } else if (!is_guarded || may_speculate(candidate)) {
      found.push_back(candidate);
    }
    return;
  }
  const bool chooses = is_conditional(e.op());
  for (size_t i = 0; i < e.operands().size(); ++i) find_candidates(e[i], is_guarded || (chooses && i > 0), seen, found);
}

/// The candidate's term over `axes`, if its own have the same ranges.
Expr term_over(const Candidate& candidate, const Exprs& axes) {
  if (candidate.axes.size() != axes.size()) return {};
  ir::ExprMap same;
  for (size_t i = 0; i < axes.size(); ++i) {
    for (size_t part = 0; part < 2; ++part) {
      if (ir::simplify(ir::substitute(candidate.axes[i][part], same)) != axes[i][part]) return {};
    }
    same.emplace(candidate.axes[i], axes[i]);
  }
  return ir::simplify(ir::substitute(candidate.term, same));
}

/// Whether an extent has a known bound, and all that it reads is the same at every point.
bool is_bounded(Expr extent) {
  constexpr int64_t kLargestBound = 1 << 24;
  bool reads_alike = holds(extent, ir::kReads);
  ir::visit(extent, [&](Expr e) {
    reads_alike &= e.is(Op::Extent) ? ir::free_variables(e).empty() : !e.is(Op::Read);
    return !e.is(Op::Extent);
  });
  return reads_alike && ir::range_of(extent).hi <= kLargestBound;
}

/// Whether an extent is the least of several, one of which holds none of `contents`; or is as good as that.
bool has_cap(Expr extent, unsigned contents) {
  return !holds(extent, contents) || (extent.is(Op::Max) && is_bounded(extent)) ||
         (extent.is(Op::Min) && (has_cap(extent[0], contents) || has_cap(extent[1], contents)));
}

}  // namespace

Body Body::of(Exprs axes, Exprs elements) {
  Body body{.axes = std::move(axes), .results = std::move(elements)};
  std::vector<Candidate> candidates;
  std::set<std::pair<uint32_t, bool>> seen;
  for (const Expr element : body.results) find_candidates(element, false, seen, candidates);
  if (candidates.empty()) return body;

  body.reduce_axes = candidates[0].axes;
  ir::ExprMap totals;
  for (const Candidate& candidate : candidates) {
    const Expr term = term_over(candidate, body.reduce_axes);
    if (!term) continue;
    body.accumulators.push_back(
        {candidate.reduction.reducer(), term, ir::variable("total", candidate.reduction.type())});
    body.is_guarded |= candidate.is_guarded;
    totals.emplace(candidate.reduction, body.accumulators.back().total);
  }
  for (Expr& result : body.results) result = ir::replace_values(result, totals);
  return body;
}

std::optional<int> Body::running_axis() const {
  if (reduce_axes.size() != 1 || !holds(reduce_axes[0].extent(), ir::kIndices)) return {};
  const Expr k = reduce_axes[0];
  const auto step =
      std::ranges::find_if(axes, [&](Expr axis) { return ir::simplify(k.extent() - axis).is(Op::Constant); });
  if (step == axes.end() || !ir::range_of(k.extent()).exact || depends_on(k.first(), *step)) return {};
  const auto is_fixed = [&](const Accumulator& accumulator) {
    return !depends_on(ir::substitute(accumulator.term, {k}, {ir::variable("k", i64)}), *step);
  };
  return std::ranges::all_of(accumulators, is_fixed) ? std::optional(static_cast<int>(step - axes.begin()))
                                                     : std::nullopt;
}

Body Body::increments() const {
  const Expr k = reduce_axes[0];
  const Expr step = axes[running_axis().value_or(0)];
  const bool starts_late = ir::simplify(k.extent() - step).int_value() > 1;
  const Expr done = starts_late ? select(eq(step, 0), 0, k.extent() - 1) : max(k.extent() - 1, 0);
  Body body = *this;
  body.reduce_axes = {
      ir::index_variable(k.symbol()->name, ir::simplify(k.first() + done), ir::simplify(k.extent() - done))};
  for (Accumulator& accumulator : body.accumulators)
    accumulator.term = ir::simplify(ir::substitute(accumulator.term, {k}, body.reduce_axes));
  return body;
}

Exprs Body::all_axes() const {
  Exprs all = axes;
  all.insert(all.end(), reduce_axes.begin(), reduce_axes.end());
  return all;
}

Exprs Body::expressions() const {
  Exprs all;
  for (const Accumulator& accumulator : accumulators) all.push_back(accumulator.term);
  all.insert(all.end(), results.begin(), results.end());
  return all;
}

Body Body::mapped(FunctionRef<Expr(Expr)> map) const {
  Body body = *this;
  for (Expr& axis : body.axes) axis = map_operands(axis, map);
  for (Expr& axis : body.reduce_axes) axis = map_operands(axis, map);
  for (Accumulator& accumulator : body.accumulators) accumulator.term = map(accumulator.term);
  for (Expr& result : body.results) result = map(result);
  return body;
}

bool is_cut_short(Expr axis) { return axis.first() == 0 && has_cap(axis.extent(), ir::kIndices | ir::kReads); }

Expr longest_extent(Expr axis, const Exprs& all_axes) {
  const Expr extent = axis.extent();
  if (std::ranges::none_of(all_axes, [&](Expr other) { return ir::depends_on(extent, other); })) return extent;
  if (!has_cap(extent, ir::kReads | ir::kLoops)) return {};
  ir::Intervals varying;
  for (const Expr other : all_axes) varying.try_emplace(other);
  return ir::interval_of(extent, varying).hi;
}

}  // namespace tdsl::schedule
