#include "tensor/lower/loop_space.h"

#include <algorithm>
#include <bit>

#include "tensor/arith/interval.h"
#include "tensor/arith/polynomial.h"
#include "tensor/arith/range.h"
#include "tensor/arith/simplify.h"
#include "tensor/ir/fail.h"

namespace tdsl::lowering {
namespace {

using ir::Expr;
using ir::Exprs;
using ir::LoopKind;
using schedule::LoopId;
using schedule::Nest;

constexpr uint64_t kMaxLanes = 64;
constexpr int64_t kMaxUnrolledVectors = 64;

/// Moves the vectorized loop innermost, which changes no result, and gives it a width that registers can have.
/// Returns the loops that now stand for it.
std::vector<LoopId> legalize_vector(Nest& nest, const schedule::Body& body, const Exprs& bounds, int lanes) {
  const auto found =
      std::ranges::find(nest.order, LoopKind::Vectorized, [&](LoopId id) { return nest.loops[id].kind; });
  if (found == nest.order.end()) return {};
  const LoopId loop = *found;
  const int64_t width = nest.extents(bounds)[loop].int_value();

  // It must stay outside a ragged axis that it measures.
  const Exprs axes = body.all_axes();
  bool measures_ragged = false;
  for (size_t i = 0; i < axes.size(); ++i) {
    const auto is_measured = [&](Expr axis) {
      return !schedule::longest_extent(axis, axes) && depends_on(axis.extent(), axes[i]);
    };
    measures_ragged |= (nest.loops[loop].axes >> i & 1) != 0 && std::ranges::any_of(axes, is_measured);
  }
  if (width < 2 || measures_ragged) {
    nest.loops[loop].kind = LoopKind::Serial;
    return {};
  }

  std::rotate(found, found + 1, nest.order.end());
  const uint64_t rounded = std::bit_ceil(static_cast<uint64_t>(width));
  if (std::cmp_equal(rounded, width) && rounded <= kMaxLanes) return {loop};
  const auto part = static_cast<int64_t>(std::min<uint64_t>(rounded, std::max(lanes, 2)));
  const auto [outer, inner] = nest.split(loop, part, "vectors", nest.loops[loop].name + "_lane");
  const Exprs extents = nest.extents(bounds);
  int64_t vectors = extents[outer].int_value();
  for (const LoopId id : nest.order) vectors *= nest.loops[id].kind == LoopKind::Unrolled ? extents[id].int_value() : 1;
  nest.loops[outer].kind = vectors <= kMaxUnrolledVectors ? LoopKind::Unrolled : LoopKind::Serial;
  nest.loops[inner].kind = LoopKind::Vectorized;
  return {outer, inner};
}

}  // namespace

LoopSpace::LoopSpace(const Nest& directed, const schedule::Body& body, const std::vector<Span>& spans,
                     const std::vector<LoopId>& occupied, int lanes, int depth, ir::SharedIndices& shared) {
  const Exprs axes = body.all_axes();
  Exprs bounds;
  for (size_t i = 0; i < axes.size(); ++i) {
    const bool is_own = i >= spans.size() || !spans[i].bound;
    const Expr longest = is_own ? schedule::longest_extent(axes[i], axes) : spans[i].bound;
    bounds.push_back(longest ? ir::simplify(max(longest, 0)) : Expr(ir::kMaxExtent));
  }
  Nest nest = directed;
  const std::vector<LoopId> moved = legalize_vector(nest, body, bounds, lanes);
  const Exprs extents = nest.extents(bounds);

  // What was put at the vectorized loop goes in the loop that was around it.
  level_of_.assign(nest.loops.size(), -1);
  for (int level = -1; const LoopId id : directed.order) {
    level_of_[id] = moved.empty() || directed.loops[id].kind != LoopKind::Vectorized ? ++level : level;
  }
  for (const LoopId id : nest.order) {
    const LoopKind kind = extents[id] == 1   ? LoopKind::Unrolled
                          : extents[id] == 0 ? LoopKind::Serial
                                             : nest.loops[id].kind;
    levels_.push_back({{}, kind, nest.loops[id].reduces && !body.accumulators.empty()});
  }
  find_tile(occupied);

  Exprs indices;
  for (int level = 0; level < size(); ++level) {
    const LoopId id = nest.order[level];
    const bool must_run = levels_[level].reduces && level < tile_;
    const Expr bound = must_run ? ir::simplify(max(extents[id], 1)) : extents[id];
    indices.push_back(levels_[level].index = shared(nest.loops[id].name, 0, bound, depth + level + 1));
  }
  const Exprs values = nest.values(indices, extents);
  const Exprs reached = nest.values(indices, extents, true);

  for (size_t i = 0; i < axes.size(); ++i) {
    const bool is_own = i >= spans.size() || !spans[i].bound;
    const Expr first = is_own ? at_point(axes[i].first()) : spans[i].first;
    const Expr count = is_own ? at_point(axes[i].extent()) : spans[i].count;
    // Wherever a fused loop is within its extent, its parts are within theirs.
    const auto fuses = [&](const schedule::Relation& r) {
      return !r.size && (std::cmp_equal(r.outer, i) || std::cmp_equal(r.inner, i));
    };
    const bool is_implied = i < spans.size() && count == bounds[i] && std::ranges::any_of(nest.relations, fuses);
    const auto split = std::ranges::find(nest.relations, static_cast<LoopId>(i), &schedule::Relation::whole);
    // A sum that is split evenly ends where its parts do, which leaves the inner ones without a guard. An empty one
    // needs it, since its outer loops run once.
    const int64_t terms = i >= spans.size() && count == bounds[i] ? ir::constant_value(count).value_or(0) : 0;
    const bool is_even = terms > 0 && split != nest.relations.end() && split->size && terms % *split->size == 0;
    if (!is_implied && !is_even) add_limit(values[i], count, i >= spans.size());
    point_[axes[i]] = ir::simplify(first + values[i]);
    reached_[axes[i]] = ir::simplify(first + reached[i]);
    // Lanes past the end of a group, which are not needed, would else read the next group's operands.
    if (split == nest.relations.end() || split->size.value_or(1) == 1 || ir::simplify(first % *split->size) != 0)
      continue;
    if (const Expr group = ir::simplify(axes[i] / *split->size); group.is(ir::Op::Div)) {
      point_[group] = ir::simplify(first / *split->size + values[split->outer]);
      reached_[group] = ir::simplify(first / *split->size + reached[split->outer]);
    }
  }
  for (const auto& [whole, outer, inner, size] : nest.relations) {
    const bool reduces = nest.loops[whole].reduces && !body.accumulators.empty();
    if (size && std::cmp_greater_equal(whole, axes.size())) add_limit(values[whole], extents[whole], reduces);
  }
}

void LoopSpace::find_tile(const std::vector<LoopId>& occupied) {
  int floor = 0;
  for (const LoopId loop : occupied) floor = std::max(floor, level_of(loop) + 1);
  const auto fits_tile = [](const Level& level) {
    return level.is_expanded() || (level.reduces && !level.is_shared_sum());
  };
  tile_ = size();
  while (tile_ > floor && fits_tile(levels_[tile_ - 1])) --tile_;
  const auto first_reduction =
      std::find_if(levels_.begin() + tile_, levels_.end(), [](const Level& level) { return level.reduces; });
  if (first_reduction != levels_.end()) tile_ = static_cast<int>(first_reduction - levels_.begin());
}

bool LoopSpace::can_shorten(int level, bool for_reduction) const {
  const Level& loop = levels_[level];
  return loop.reduces == for_reduction && !loop.is_expanded() && !loop.is_shared_sum();
}

void LoopSpace::add_limit(Expr value, Expr count, bool reduces) {
  Expr slack = ir::simplify(count - value - 1);
  // The outer part of a fused loop: f / n <= m is f <= m * n + n - 1, which can shorten f.
  for (bool changed = true; changed;) {
    changed = false;
    const ir::Polynomial sum = ir::Polynomial::of(slack);
    for (const auto& [monomial, coefficient] : sum.terms()) {
      if (changed || coefficient != -1 || !monomial.is(ir::Op::Div) || !holds(monomial[0], ir::kIndices)) continue;
      if (holds(monomial[1], ir::kIndices) || !ir::is_nonzero_divisor(monomial[1], monomial[0])) continue;
      const Expr scaled = ir::simplify((slack + monomial + 1) * monomial[1] - monomial[0] - 1);
      changed = ir::range_of(scaled).exact && scaled != slack;
      if (changed) slack = scaled;
    }
  }
  Limit limit{slack, reduces, size() - 1, false};
  if (is_true(limit.condition())) return;
  while (limit.level >= 0 && !depends_on(slack, levels_[limit.level].index)) --limit.level;
  if (limit.level >= 0 && can_shorten(limit.level, reduces) && (!reduces || limit.level >= tile_)) {
    const std::optional<Expr> stride = ir::stride_of(slack, levels_[limit.level].index);
    limit.is_met = stride && ir::constant_value(*stride).value_or(0) < 0;
  }
  limits_.push_back(limit);
}

Expr LoopSpace::Limit::condition() const { return ir::simplify(le(0, slack)); }

Expr LoopSpace::lane() const {
  return !levels_.empty() && levels_.back().kind == LoopKind::Vectorized ? levels_.back().index : Expr();
}

Exprs LoopSpace::inside(int level) const {
  Exprs indices;
  for (int inner = level + 1; inner < size(); ++inner) indices.push_back(levels_[inner].index);
  return indices;
}

Expr LoopSpace::at_point(Expr e) const { return ir::simplify(ir::substitute(e, point_)); }

Expr LoopSpace::at_reached_point(Expr e) const { return ir::simplify(ir::substitute(e, reached_)); }

Expr LoopSpace::extent(int level, const Exprs& inner) const {
  const Level& loop = levels_[level];
  ir::Intervals varying;
  for (const Expr index : inner) varying.try_emplace(index);
  Expr extent = loop.bound();
  for (const Limit& limit : limits_) {
    const std::optional<Expr> stride =
        can_shorten(level, limit.reduces) ? ir::stride_of(limit.slack, loop.index) : std::nullopt;
    const int64_t step = stride ? -ir::constant_value(*stride).value_or(0) : 0;
    if (step <= 0) continue;
    const Expr rest = ir::simplify(limit.slack + loop.index * step);
    const bool is_fixed = std::ranges::none_of(inner, [&](Expr index) { return depends_on(rest, index); });
    if (const Expr room = is_fixed ? rest : ir::interval_of(rest, varying).hi)
      extent = ir::simplify(min(extent, room / step + 1));
  }
  return loop.reduces && level < tile_ ? ir::simplify(max(extent, 1)) : extent;
}

Expr LoopSpace::guards(FunctionRef<bool(const Limit&)> select) const {
  Exprs conditions;
  for (const Limit& limit : limits_) {
    if (!limit.is_met && select(limit)) conditions.push_back(limit.condition());
  }
  return ir::all_of(conditions);
}

Expr LoopSpace::guard_at(int level) const {
  return guards([&](const Limit& limit) { return !limit.reduces && limit.level == level; });
}

Expr LoopSpace::element_guard() const {
  return guards([&](const Limit& limit) { return !limit.reduces && limit.level >= tile_; });
}

Expr LoopSpace::term_guard() const {
  return guards([](const Limit& limit) { return limit.reduces; });
}

/// Whether it counts off the steps of that level, and is the same for the rest of the tile.
bool LoopSpace::is_only_on(const Limit& limit, int level) const {
  if (limit.reduces || limit.level != level || ir::stride_of(limit.slack, levels_[level].index) != Expr(-1))
    return false;
  return !holds(limit.slack, ir::kReads | ir::kLoops | ir::kChecks) &&
         std::none_of(levels_.begin() + tile_, levels_.begin() + level,
                      [&](const Level& other) { return depends_on(limit.slack, other.index); });
}

std::optional<LoopSpace::Tail> LoopSpace::tail() const {
  const auto is_open = [&](Expr variable) {
    return std::ranges::count(levels_, variable, &Level::index) == 0 || !variable.extent().is(ir::Op::Constant);
  };
  for (int level = tile_; level < size(); ++level) {
    if (levels_[level].kind != LoopKind::Unrolled || levels_[level].bound() == 1) continue;
    Expr steps;
    for (const Limit& limit : limits_) {
      if (!is_only_on(limit, level)) continue;
      const Expr own = limit.slack + levels_[level].index + 1;
      steps = ir::simplify(steps ? min(steps, own) : own);
    }
    if (!steps) continue;
    const ir::Exprs variables = ir::collect(steps, ir::Op::Variable);
    const int64_t rest = ir::constant_value(ir::simplify(steps % levels_[level].bound())).value_or(0);
    if (std::ranges::any_of(variables, is_open) || (!variables.empty() && rest > 0)) return Tail{level, steps, rest};
  }
  return {};
}

LoopSpace LoopSpace::within(const Tail& tail, Expr first, Expr index) const {
  const auto moved = [&](Expr e) {
    return ir::simplify(ir::substitute(e, {levels_[tail.level].index}, {first + index}));
  };
  LoopSpace part = *this;
  part.levels_[tail.level].index = index;
  for (ir::ExprMap* map : {&part.point_, &part.reached_}) {
    for (auto& [axis, value] : *map) value = moved(value);
  }
  for (Limit& limit : part.limits_) {
    limit.is_met |= is_only_on(limit, tail.level);
    limit.slack = moved(limit.slack);
  }
  return part;
}

ir::Facts LoopSpace::facts_inside(int level, ir::Facts outer) const {
  for (const Limit& limit : limits_) {
    const bool is_known = limit.is_met || (!limit.reduces && limit.level < tile_);
    if (is_known && limit.level <= level) outer = outer.with(limit.condition());
  }
  return outer;
}

}  // namespace tdsl::lowering
