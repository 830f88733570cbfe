// pack and prefetch.
#include <algorithm>

#include "tensor/arith/graph_map.h"
#include "tensor/arith/simplify.h"
#include "tensor/ir/intrinsic.h"
#include "tensor/lower/dots.h"
#include "tensor/lower/nest.h"
#include "tensor/lower/passes.h"

namespace tdsl::lowering {
namespace {

using ir::Expr;
using ir::Exprs;
using ir::Op;

constexpr int64_t kMaxPrefetchedLines = 16;
/// A packed constant may be this many times the size of its source, and this many elements more.
constexpr double kMaxGrowth = 16;
constexpr double kSmallElements = 1 << 14;

/// The reads of a tensor whose indices follow from the loops alone.
Exprs packable_reads(const NestState& nest, ir::Tensor tensor) {
  const bool results_come_later = std::ranges::any_of(nest.space.levels(), &Level::is_shared_sum);
  Exprs roots = nest.body.expressions();
  if (results_come_later) roots.resize(nest.body.accumulators.size());
  Exprs reads;
  for (const Expr root : roots) {
    ir::visit(nest.space.at_point(root), [&](Expr e) {
      const auto is_total = [](Expr variable) { return variable.symbol()->role == ir::Symbol::Role::Other; };
      const bool is_packable = e.is(Op::Read) && e.tensor() == tensor && !nest.packed.contains(e) &&
                               std::ranges::none_of(ir::free_variables(e), is_total);
      if (is_packable && std::ranges::count(reads, e) == 0) reads.push_back(e);
      return !e.is(Op::Reduce) && !e.is(Op::Fold);
    });
  }
  return reads;
}

void pack_constant(NestState& nest, Expr read) {
  Exprs loops = ir::collect(read, Op::Variable);
  std::ranges::sort(loops, ir::ordered_before);
  double elements = 1;
  for (const Expr loop : loops) {
    if (loop.operands().empty() || !loop.extent().is(Op::Constant)) return;
    elements *= static_cast<double>(loop.extent().int_value());
  }
  const ir::Tensor source = read.tensor();
  const auto source_elements = static_cast<double>(ir::product(source->shape).int_value());
  if (elements > kMaxGrowth * source_elements + kSmallElements) return;
  Exprs inside;
  for (int axis = 0; axis < source->rank(); ++axis) {
    if (holds(read[axis], ir::kReads)) return;
    inside.push_back(ir::in_bounds(read[axis], source->shape[axis]));
  }

  const ir::Tensor copy =
      ir::make_compute("packed", loops, ir::simplify(select(ir::all_of(inside), read, ir::integer(read.type(), 0))));
  const Expr buffer = nest.context.module.data_of(copy, nest.context.schedule.name_of(source) + "/packed");
  nest.packed.emplace(read, ir::load(buffer, linear_index(loops)));
  nest.packed_buffers.emplace_back(source, buffer);
}

/// How far apart in memory two steps of a loop read, as far as one can tell.
double source_stride(Expr value, Expr index) {
  double stride = 0;
  for (const Expr load : ir::collect(value, Op::Load)) {
    const std::optional<Expr> step = ir::stride_of(load[1], index);
    const std::optional<int64_t> known = step ? ir::constant_value(*step) : std::nullopt;
    stride = std::max(stride, known ? std::abs(static_cast<double>(*known)) : static_cast<double>(INT64_MAX));
  }
  return stride;
}

ir::Stmts fill_pack(NestState& nest, int at, Expr read) {
  const ir::Tensors sources = ir::tensors_read(nest.context.schedule.expand(read));
  if (!std::ranges::all_of(sources, [&](ir::Tensor tensor) { return nest.context.is_stored(tensor); })) return {};
  const std::vector<Level>& all = nest.space.levels();
  std::vector<int> levels;
  Exprs indices;
  Exprs others;
  for (int level = at + 1; level < nest.space.size(); ++level) {
    const bool is_used = depends_on(read, all[level].index);
    (is_used ? indices : others).push_back(all[level].index);
    if (is_used) levels.push_back(level);
    if (is_used && ir::constant_value(all[level].bound()) > ir::kMaxExtent >> 31) return {};
  }
  if (levels.empty()) return {};
  // The axis of a dot product is no level, and comes last.
  Exprs within_word = ir::collect(read, Op::Variable);
  std::erase_if(within_word, [](Expr variable) { return variable.symbol()->depth != ir::kDotDepth; });
  indices.insert(indices.end(), within_word.begin(), within_word.end());

  const Expr buffer =
      ir::variable(nest.context.schedule.name_of(read.tensor()) + "/packed", ir::Type::handle_to(read.dtype()));
  const Expr value = nest.lowering_inside(at)(read, {ir::truth(false), true});
  ir::Stmt fill = ir::stmt(ir::Store{buffer, linear_index(indices), value});
  for (const Expr axis : within_word)
    fill = unroll_loops(ir::stmt(ir::For{axis, axis.extent(), ir::LoopKind::Unrolled, fill}),
                        nest.context.module.target());

  // The copy walks the source in its own order, which the hardware prefetches best.
  const auto key = [&](int level) {
    return std::tuple(all[level].is_expanded(), all[level].is_expanded() ? 0 : -source_stride(value, all[level].index),
                      level);
  };
  std::ranges::sort(levels, {}, key);
  for (size_t i = levels.size(); i-- > 0;) {
    fill = nest.loop(levels[i], nest.space.extent(levels[i], others), fill);
    others.push_back(all[levels[i]].index);
  }
  nest.packed.emplace(read, ir::load(buffer, linear_index(indices)));
  nest.packed_buffers.emplace_back(read.tensor(), buffer);
  return {allocate(buffer, ir::product(ir::extents_of(indices))), fill};
}

/// Prefetches what the iteration `ahead` of level `at` will load, a little in each iteration of the loops inside it.
void add_prefetches(const NestState& nest, int at, int64_t ahead, Expr load, ir::Stmts& statements) {
  const std::vector<Level>& levels = nest.space.levels();
  if (holds(load[1], ir::kReads | ir::kLoops) || !depends_on(load[1], levels[at].index)) return;
  ir::Intervals varying;
  std::vector<int> serial;
  int rereading = 0;
  for (int level = at + 1; level < nest.space.size(); ++level) {
    varying.try_emplace(levels[level].index);
    if (levels[level].is_expanded()) continue;
    serial.push_back(level);
    rereading += depends_on(load[1], levels[level].index) ? 0 : 1;
  }
  // An open loop over the same data may be short, so the hints are spread over its first steps alone.
  const auto is_foreign = [](Expr variable) { return variable.operands().empty(); };
  Expr step = 0;
  Expr steps = 1;
  for (const int level : serial) {
    const Expr index = levels[level].index;
    const bool is_open = !depends_on(load[1], index) &&
                         std::ranges::any_of(ir::collect(nest.space.extent(level), Op::Variable), is_foreign);
    const Expr count = is_open ? Expr(rereading == 1 ? 2 : 1) : index.extent();
    step = step * count + (is_open ? index % count : index);
    steps = steps * count;
  }
  const auto [lo, hi] = ir::interval_of(load[1], varying);
  if (!lo || !hi || std::ranges::any_of(ir::free_variables(lo), is_foreign)) return;

  const Expr start = ir::substitute(lo, {levels[at].index}, {levels[at].index + ahead});
  const Expr share = ir::ceil_div(hi - lo + 1, ir::simplify(steps));
  const int64_t line = kLineBytes / size_of(load.dtype());
  const int64_t lines = std::min((ir::constant_value(share).value_or(1) + line - 1) / line, kMaxPrefetchedLines);
  for (int64_t n = 0; n < lines; ++n) {
    const Expr offset = ir::simplify(start + step * share + n * line);
    statements.push_back(ir::stmt(ir::Evaluate{ir::prefetch(ir::address_of(load[0], offset, load.dtype()))}));
  }
}

}  // namespace

void pack_constants(NestState& nest) {
  for (const schedule::Staging& pack : nest.stage.loops().packs) {
    if (!nest.context.schedule.stage_of(pack.tensor).is_folded()) continue;
    for (const Expr read : packable_reads(nest, pack.tensor)) pack_constant(nest, read);
  }
}

ir::Stmts fill_packs(NestState& nest, int level) {
  ir::Stmts statements;
  for (const schedule::Staging& pack : nest.stage.loops().packs) {
    if (nest.context.schedule.stage_of(pack.tensor).is_folded() || nest.space.level_of(pack.at) != level) continue;
    for (const Expr read : packable_reads(nest, pack.tensor))
      std::ranges::copy(fill_pack(nest, level, read), std::back_inserter(statements));
  }
  return statements;
}

ir::Stmts prefetches_at(const NestState& nest, int level, const Exprs& values) {
  const std::vector<Level>& levels = nest.space.levels();
  if (level < 0 || levels[level].is_expanded() ||
      !std::all_of(levels.begin() + level + 1, levels.end(), std::mem_fn(&Level::is_expanded)))
    return {};
  ir::Stmts statements;
  for (const auto& [tensor, loop, ahead] : nest.stage.loops().prefetches) {
    const int at = nest.space.level_of(loop);
    if (at < 0 || at > level) continue;
    Exprs buffers;
    for (const auto& [source, buffer] : nest.packed_buffers) {
      if (source == tensor) buffers.push_back(buffer);
    }
    if (buffers.empty() && nest.context.is_stored(tensor)) buffers.push_back(nest.context.storage_of(tensor).buffer);
    for (const Expr value : values) {
      ir::visit(value, [&](Expr e) {
        if (e.is(Op::Load) && std::ranges::count(buffers, buffer_of(e)) > 0)
          add_prefetches(nest, at, ahead, e, statements);
        return !e.is(Op::Fold);
      });
    }
  }
  return statements;
}

}  // namespace tdsl::lowering
