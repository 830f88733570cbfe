#include "tensor/lower/tile.h"

#include <algorithm>
#include <numeric>

#include "tensor/arith/facts.h"
#include "tensor/arith/simplify.h"
#include "tensor/ir/intrinsic.h"
#include "tensor/ir/reducer.h"
#include "tensor/schedule/scaled_dot.h"

namespace tdsl::lowering {
namespace {

using ir::Expr;
using ir::Exprs;
using ir::Stmt;
using ir::Stmts;
using schedule::Accumulator;

Exprs load_state(const Exprs& buffers, Expr index, Expr predicate = ir::truth(true)) {
  Exprs state;
  for (const Expr buffer : buffers) state.push_back(ir::load(buffer, index, predicate));
  return state;
}

/// From the last part to the first, since each may use the old values of those before it.
void store_state(Stmts& statements, const Exprs& buffers, Expr index, const Exprs& state,
                 Expr predicate = ir::truth(true)) {
  for (size_t i = buffers.size(); i-- > 0;)
    statements.push_back(ir::stmt(ir::Store{buffers[i], index, state[i], predicate}));
}

Exprs empty_state(const Accumulator& accumulator) { return accumulator.reducer->initial(accumulator.term.dtype()); }

Stmt clear(const std::vector<Accumulator>& accumulators, const std::vector<Exprs>& buffers, Expr index) {
  Stmts statements;
  for (size_t i = 0; i < buffers.size(); ++i) store_state(statements, buffers[i], index, empty_state(accumulators[i]));
  return ir::block(statements);
}

Stmt merge_into(const std::vector<Accumulator>& accumulators, const std::vector<Exprs>& to, Expr to_index,
                const std::vector<Exprs>& from, Expr from_index, Expr predicate = ir::truth(true)) {
  Stmts statements;
  for (size_t i = 0; i < to.size(); ++i) {
    store_state(
        statements, to[i], to_index,
        accumulators[i].reducer->combine(load_state(to[i], to_index), load_state(from[i], from_index, predicate)));
  }
  return ir::block(statements);
}

void allocate_registers(Stmts& statements, const std::vector<Exprs>& buffers, Expr count) {
  for (const Exprs& parts : buffers) {
    for (const Expr buffer : parts) statements.push_back(ir::stmt(ir::Allocate{buffer, count, ir::Memory::Stack}));
  }
}

/// The results with each total read from `buffers`.
Exprs with_totals(const schedule::Body& body, Exprs results, const std::vector<Exprs>& buffers, Expr index) {
  ir::ExprMap totals;
  for (size_t i = 0; i < buffers.size(); ++i)
    totals.emplace(body.accumulators[i].total, body.accumulators[i].reducer->finish(load_state(buffers[i], index)));
  for (Expr& result : results) result = ir::substitute(result, totals);
  return results;
}

/// The one sum of integers with the constants that are added to it or taken from it, if it is used in no other way;
/// else null.
Expr with_bias(const schedule::Body& body) {
  if (body.accumulators.size() != 1 || body.results.size() != 1) return {};
  const Expr total = body.accumulators[0].total;
  if (body.accumulators[0].reducer != ir::Reducer::Sum || total.dtype() != i32) return {};
  const auto is_bias = [](Expr e) {
    return e.is(ir::Op::Read) && e.tensor()->producer->is_constant && !holds(e, ir::kChecks) &&
           std::ranges::none_of(e.operands(), [](Expr index) { return holds(index, ir::kReads); });
  };
  Expr biased = total;
  // From the leaves up, so each step may build on the last.
  ir::transform(body.results[0], [&](Expr e) {
    const bool adds = ((e.is(ir::Op::Add) || e.is(ir::Op::Sub)) && e[0] == biased && is_bias(e[1])) ||
                      (e.is(ir::Op::Add) && e[1] == biased && is_bias(e[0]));
    if (adds && !depends_on(ir::substitute(body.results[0], {e}, {ir::integer(i32, 0)}), total)) biased = e;
    return e;
  });
  return biased == total ? Expr() : biased;
}

Exprs merge_in_pairs(ir::Reducer reducer, std::span<const Exprs> states) {
  if (states.size() == 1) return states[0];
  const Exprs first = merge_in_pairs(reducer, states.first(states.size() / 2));
  return reducer->combine(first, merge_in_pairs(reducer, states.subspan(states.size() / 2)));
}

/// Merges the upper half of the lanes into the lower, until one is left.
Exprs merge_lanes(ir::Reducer reducer, const Exprs& state) {
  if (reducer->operation) return {ir::across(reducer, state[0])};
  const int half = state[0].lanes() / 2;
  if (half == 0) return state;
  const auto lanes_from = [&](int first) {
    std::vector<int> picks(half);
    std::iota(picks.begin(), picks.end(), first);
    Exprs parts;
    for (const Expr part : state) parts.push_back(ir::shuffle({part}, picks));
    return parts;
  };
  const Exprs lower = lanes_from(0);
  return merge_lanes(reducer, reducer->combine(lower, lanes_from(half)));
}

}  // namespace

Tile::Tile(NestState& nest, bool is_running) : nest_(nest), is_running_(is_running) {
  for (int level = 0; level < nest.space.size(); ++level) {
    const Level& loop = nest.space.levels()[level];
    if (level >= nest.space.tile()) {
      if (!loop.reduces) outputs_.push_back(level);
    } else if (loop.is_shared_sum()) {
      shared_.push_back(loop.index);
    } else if (loop.reduces && loop.bound() != 1) {
      carried_.push_back(level);
    }
  }
}

Tile::Buffers Tile::make_buffers(std::string_view name) const {
  Buffers buffers;
  for (const Accumulator& accumulator : nest_.body.accumulators) {
    buffers.emplace_back();
    for (const Expr part : empty_state(accumulator))
      buffers.back().push_back(ir::variable(name, ir::Type::handle_to(part.dtype())));
  }
  return buffers;
}

Stmts Tile::prologue() {
  if (carried_.empty() && shared_.empty()) return {};
  const Storage& result = nest_.context.storage_of(nest_.stage.results()[0]);
  partials_ = make_buffers("partial");
  if (shared_.empty() && partials_.size() == 1 && partials_[0].size() == 1 &&
      partials_[0][0].type() == result.buffer.type()) {
    partials_[0][0] = result.buffer;
    return {};
  }
  Stmts statements;
  for (const Exprs& parts : partials_) {
    for (const Expr buffer : parts)
      statements.push_back(allocate(buffer, ir::simplify(result.size() * ir::product(ir::extents_of(shared_)))));
  }
  return statements;
}

Expr Tile::partial_offset(const Exprs& indices, Expr share) const {
  const Storage& result = nest_.context.storage_of(nest_.stage.results()[0]);
  if (partials_[0][0] == result.buffer) return result.offset(indices);
  return Storage{partials_[0][0], result.extents, result.layout, result.origin, share * result.size()}.offset(indices);
}

Exprs Tile::indices_of(const std::vector<int>& levels) const {
  Exprs indices;
  for (const int level : levels) indices.push_back(nest_.space.levels()[level].index);
  return indices;
}

Exprs Tile::output_indices() const {
  Exprs indices;
  for (const Expr axis : nest_.body.axes) indices.push_back(nest_.space.at_point(axis));
  return indices;
}

Stmt Tile::wrap(const std::vector<int>& levels, Stmt body) const {
  for (size_t i = levels.size(); i-- > 0;) body = nest_.loop(levels[i], body);
  return body;
}

std::vector<int> Tile::levels_with_own_accumulators() const {
  const std::vector<Level>& levels = nest_.space.levels();
  int innermost_serial = -1;
  for (int level = nest_.space.tile(); level < nest_.space.size(); ++level) {
    if (!levels[level].is_expanded()) innermost_serial = level;
  }
  std::vector<int> own;
  int64_t registers = 1;
  for (int level = nest_.space.tile(); level < nest_.space.size(); ++level) {
    if (levels[level].kind != ir::LoopKind::Unrolled || (levels[level].reduces && level < innermost_serial)) continue;
    registers *= levels[level].bound().int_value();
    if (levels[level].reduces && levels[level].bound() != 1) own.push_back(level);
  }
  // They are there to hide the latency of floating-point adds in a loop.
  const Expr term = nest_.body.accumulators[0].term;
  if (innermost_serial < 0 || registers > schedule::kMaxChained || !is_float(term.dtype()) ||
      schedule::ScaledDot::of(term))
    own.clear();
  if (nest_.space.lane() && levels.back().reduces) own.push_back(nest_.space.size() - 1);
  return own;
}

Expr Tile::biased_total() const {
  const bool is_whole = !is_running_ && carried_.empty() && shared_.empty() && kept_ == outputs_;
  // A matrix unit clears its sums itself.
  return is_whole && nest_.context.module.target().matrices.empty() ? with_bias(nest_.body) : Expr();
}

Stmts Tile::start() {
  kept_.clear();
  std::ranges::merge(outputs_, levels_with_own_accumulators(), std::back_inserter(kept_));
  cells_ = make_buffers("acc");
  Stmts statements;
  allocate_registers(statements, cells_, ir::product(ir::extents_of(indices_of(kept_))));
  const Expr index = linear_index(indices_of(kept_));
  Stmt first = clear(nest_.body.accumulators, cells_, index);
  if (const Expr biased = biased_total()) {
    const Expr bias = nest_.space.at_point(
        ir::simplify(ir::substitute(biased, {nest_.body.accumulators[0].total}, {ir::integer(i32, 0)})));
    first = ir::stmt(
        ir::Store{cells_[0][0], index, nest_.lowering_inside(nest_.space.tile() - 1)(bias, {.is_speculative = true})});
  }
  statements.push_back(wrap(kept_, first));
  return statements;
}

Stmt Tile::build() {
  if (nest_.body.accumulators.empty()) {
    ExpressionLowering lower = nest_.lowering_inside(nest_.space.size());
    Exprs results;
    for (const Expr result : nest_.body.results) results.push_back(nest_.space.at_point(result));
    return wrap(outputs_, store_results(lower, output_indices(), results,
                                        lower(nest_.space.element_guard(), {.is_speculative = true})));
  }

  const std::vector<int> own = levels_with_own_accumulators();
  Stmts statements = is_running_ ? Stmts() : start();
  statements.push_back(prefetch_partials());
  statements.push_back(accumulate(cells_, linear_index(indices_of(kept_))));

  const Buffers totals = own.empty() ? cells_ : make_buffers("total");
  if (!own.empty()) {
    allocate_registers(statements, totals, ir::product(ir::extents_of(indices_of(outputs_))));
    statements.push_back(collapse(cells_, kept_, own, totals));
  }
  statements.push_back(conclude(totals, linear_index(indices_of(outputs_))));
  return ir::block(statements);
}

// They are needed as soon as the tile's loops end, and have usually left the nearer caches since the last block.
Stmt Tile::prefetch_partials() const {
  const Expr lane = nest_.space.lane();
  if (carried_.empty() || outputs_.size() < 2 || !lane || nest_.space.levels().back().reduces) return nullptr;
  const Expr buffer = partials_[0][0];
  const Expr offset = partial_offset(output_indices(), linear_index(shared_));
  const auto hint = [&](Expr at) {
    return ir::stmt(ir::Evaluate{
        ir::prefetch(ir::address_of(buffer, ir::simplify(ir::substitute(offset, {lane}, {at})), buffer.dtype()))});
  };
  const bool fills_line = lane.extent().int_value() * size_of(buffer.dtype()) >= kLineBytes;
  return wrap({outputs_.begin(), outputs_.end() - 1},
              ir::block({hint(0), fills_line ? hint(lane.extent() - 1) : nullptr}));
}

Stmt Tile::accumulate(const Buffers& cells, Expr index) {
  if (const Stmt blocks = accumulate_by_blocks(cells, index)) return blocks;
  const LoopSpace& space = nest_.space;
  ExpressionLowering lower = nest_.lowering_inside(space.size());
  const Need outer = Need{.is_speculative = nest_.body.is_guarded}.narrowed(space.element_guard());
  // A matrix unit takes no load that has a guard, so the rows past a tile's end must be gone, and not merely unused.
  Exprs guards = {space.term_guard()};
  const Expr first = nest_.body.accumulators[0].term;
  if (first.is(ir::Op::Dot) && nest_.context.module.target().find_matrix(first.dot_form()) != nullptr && space.lane()) {
    std::ranges::copy_if(ir::conjuncts(space.element_guard()), std::back_inserter(guards),
                         [&](Expr guard) { return !depends_on(guard, space.lane()); });
  }
  const Expr live = lower(guards.size() == 1 ? guards[0] : ir::all_of(guards), {outer.where, true});
  const Need need = outer.narrowed(live);
  // Merging a tuple into the empty state may be real work, which the simplifier cannot take out.
  const bool has_one_term =
      !is_running_ && std::none_of(space.levels().begin() + space.tile(), space.levels().end(),
                                   [](const Level& level) { return level.reduces && level.bound() != 1; });
  Stmts updates;
  for (size_t i = 0; i < cells.size(); ++i) {
    const Accumulator& accumulator = nest_.body.accumulators[i];
    Exprs term;
    for (const Expr part : ir::parts_of(space.at_point(accumulator.term)))
      term.push_back(values_.emplace_back(lower(part, need)));
    const Exprs before = load_state(cells[i], index);
    Exprs after = has_one_term && term.size() > 1 ? term : accumulator.reducer->combine(before, term);
    for (size_t part = 0; part < after.size(); ++part) after[part] = select(live, after[part], before[part]);
    store_state(updates, cells[i], index, after);
  }

  return loops_from(space.tile(), [](int) { return true; }, ir::block(updates));
}

Stmt Tile::loops_from(int first, FunctionRef<bool(int)> is_wanted, Stmt body) const {
  for (int level = nest_.space.size() - 1; level >= first; --level) {
    if (!is_wanted(level)) continue;
    Stmts statements = prefetches_at(nest_, level, values_);
    statements.push_back(body);
    body = nest_.loop(level, ir::block(statements));
  }
  return body;
}

Stmt Tile::collapse(const Buffers& cells, const std::vector<int>& kept, const std::vector<int>& own,
                    const Buffers& totals) const {
  const std::vector<Accumulator>& accumulators = nest_.body.accumulators;
  const Expr from = linear_index(indices_of(kept));
  const Expr to = linear_index(indices_of(outputs_));
  const Exprs steps = indices_of(own);
  const bool has_lanes = steps.back() == nest_.space.lane();

  std::vector<Expr> places = {from};
  for (const Expr step : steps) {
    const int64_t count = has_lanes && step == steps.back() ? 1 : step.extent().int_value();
    for (const Expr place : std::exchange(places, {})) {
      for (int64_t n = 0; n < count; ++n) places.push_back(ir::simplify(ir::substitute(place, {step}, {n})));
    }
  }
  const int lanes = has_lanes ? static_cast<int>(steps.back().extent().int_value()) : 1;

  Stmts statements;
  for (size_t i = 0; i < cells.size(); ++i) {
    const ir::Reducer reducer = accumulators[i].reducer;
    std::vector<Exprs> states;
    for (const Expr place : places)
      states.push_back(load_state(cells[i], has_lanes ? ir::ramp(place, 1, lanes) : place));
    store_state(statements, totals[i], to, merge_lanes(reducer, merge_in_pairs(reducer, states)));
  }
  return wrap(outputs_, ir::block(statements));
}

Stmt Tile::conclude(const Buffers& totals, Expr index) {
  const LoopSpace& space = nest_.space;
  const Expr guard = space.element_guard();
  Stmt finish = nullptr;
  if (shared_.empty()) {
    Exprs results;
    for (const Expr result : nest_.body.results) results.push_back(space.at_point(result));
    if (const Expr biased = biased_total())
      results = {space.at_point(ir::substitute(nest_.body.results[0], {biased}, {nest_.body.accumulators[0].total}))};
    ExpressionLowering lower = nest_.lowering_inside(space.tile() - 1);
    finish =
        wrap(outputs_, store_results(lower, output_indices(), with_totals(nest_.body, results, totals, index), guard));
  }
  if (partials_.empty()) return finish;

  Expr is_first = ir::truth(true);
  Expr is_last = ir::truth(true);
  for (const int level : carried_) {
    const Expr step = space.levels()[level].index;
    is_first = both(is_first, eq(step, 0));
    is_last = both(is_last, eq(step + 1, ir::as<ir::For>(nest_.loop(level, finish))->extent));
  }
  const Expr offset = partial_offset(output_indices(), linear_index(shared_));
  const Stmt resume = wrap(outputs_, merge_into(nest_.body.accumulators, totals, index, partials_, offset, guard));
  Stmts saves;
  for (size_t i = 0; i < totals.size(); ++i)
    store_state(saves, partials_[i], offset, load_state(totals[i], index), guard);
  const Stmt save = wrap(outputs_, ir::block(saves));

  const bool saving_finishes = partials_[0][0] == nest_.context.storage_of(nest_.stage.results()[0]).buffer &&
                               nest_.body.results == Exprs{nest_.body.accumulators[0].total};
  return ir::block({ir::stmt(ir::If{negate(is_first), resume}),
                    finish == nullptr || saving_finishes ? save : ir::stmt(ir::If{is_last, finish, save})});
}

Stmt Tile::store_results(ExpressionLowering& lower, const Exprs& indices, const Exprs& results, Expr guard) {
  const Need need = Need().narrowed(guard);
  Exprs values;
  for (const Expr result : results) values.push_back(lower(result, need));
  if (values_.empty()) values_ = values;

  if (const auto* scatter = nest_.stage.as<ir::Scatter>()) {
    const Storage& storage = nest_.context.storage_of(nest_.stage.results()[0]);
    const Expr offset = storage.offset(nest_.context.hoist_slab(storage, {values.begin(), values.end() - 2}));
    const Expr predicate = both(guard, values.end()[-2]);
    const Expr value = scatter->combine
                           ? ir::combine(*scatter->combine, ir::load(storage.buffer, offset, predicate), values.back())
                           : values.back();
    return ir::stmt(ir::Store{storage.buffer, offset, value, predicate});
  }
  Stmts stores;
  for (const ir::Tensor result : nest_.stage.results()) {
    const Storage& storage = nest_.context.storage_of(result);
    stores.push_back(ir::stmt(ir::Store{storage.buffer, storage.offset(indices), values[result->position], guard}));
  }
  return ir::block(stores);
}

Stmt Tile::epilogue() {
  if (shared_.empty()) return nullptr;
  const schedule::Body& body = nest_.body;
  const int depth = nest_.space.levels().back().index.symbol()->depth;
  Exprs loops;
  Exprs indices;
  for (size_t i = 0; i < body.axes.size(); ++i) {
    const Span& span = nest_.spans[i];
    loops.push_back(ir::index_variable(body.axes[i].symbol()->name, 0, span.bound ? span.bound : body.axes[i].extent(),
                                       depth + static_cast<int>(i)));
    indices.push_back(ir::simplify(span.bound ? span.first + loops.back() : loops.back()));
  }
  const Expr share =
      ir::index_variable("share", 0, ir::product(ir::extents_of(shared_)), depth + static_cast<int>(loops.size()));

  const Buffers totals = make_buffers("total");
  Stmts statements;
  allocate_registers(statements, totals, 1);
  statements.push_back(clear(body.accumulators, totals, 0));
  statements.push_back(
      ir::stmt(ir::For{share, share.extent(), ir::LoopKind::Serial,
                       merge_into(body.accumulators, totals, 0, partials_, partial_offset(indices, share))}));
  Exprs results;
  for (const Expr result : body.results) results.push_back(ir::simplify(ir::substitute(result, body.axes, indices)));
  ExpressionLowering lower(nest_.context, nest_.facts);
  statements.push_back(store_results(lower, indices, with_totals(body, results, totals, 0), ir::truth(true)));

  Stmt nest = ir::block(statements);
  for (size_t i = loops.size(); i-- > 0;) {
    nest = ir::stmt(
        ir::For{loops[i], nest_.spans[i].bound ? nest_.spans[i].count : loops[i].extent(), ir::LoopKind::Serial, nest});
  }
  return nest;
}

}  // namespace tdsl::lowering
