// pack and prefetch.
#include <algorithm>

#include "tensor/arith/graph_map.h"
#include "tensor/arith/polynomial.h"
#include "tensor/arith/range.h"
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
/// The same where size matters most: enough to fill the last vector of each row.
constexpr double kMaxGrowthForSize = 2;
constexpr double kSmallElementsForSize = 1 << 10;
/// From this size on, a product reads a constant across its layout sooner than have a second copy of it.
constexpr double kLeastTransposedBytes = 4 << 20;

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

/// Whether the vectors and words of a read over `loops` lie at `offset` as they would in a copy of its own.
bool suits(const NestState& nest, const Exprs& loops, Expr offset) {
  return std::ranges::all_of(loops, [&](Expr loop) {
    const bool is_dense = loop == nest.space.lane() || loop.symbol()->depth == ir::kDotDepth;
    return !is_dense || ir::stride_of(offset, loop) == ir::stride_of(linear_index(loops), loop);
  });
}

/// The steps of the loops that a read does not depend on.
double reuse_of(const NestState& nest, Expr read) {
  constexpr int64_t kOpenSteps = 64;
  double reuse = 1;
  for (const Level& level : nest.space.levels()) {
    if (!depends_on(read, level.index))
      reuse *= static_cast<double>(ir::constant_value(level.bound()).value_or(kOpenSteps));
  }
  return reuse;
}

/// Packs a read at run time, around the outermost loop that reads again what the second cache holds.
void repack(NestState& nest, Expr read) {
  double bytes = size_of(read.dtype());
  std::optional<int> around;
  for (int level = nest.space.size(); level-- > 0 && bytes <= nest.context.module.target().core->l2_bytes();) {
    const Level& own = nest.space.levels()[level];
    if (depends_on(read, own.index)) {
      bytes *= static_cast<double>(own.bound().int_value());
    } else if (level < nest.space.tile() && own.bound() != 1) {
      around = level;
    }
  }
  if (around) nest.repacked.emplace_back(read, *around - 1);
}

void read_from(NestState& nest, Expr read, const Exprs& loops, ir::Tensor copy) {
  const Expr buffer = nest.context.module.data_of(copy, nest.context.schedule.name_of(read.tensor()) + "/packed");
  nest.packed.emplace(read, ir::load(buffer, linear_index(loops)));
  nest.packed_buffers.emplace_back(read.tensor(), buffer);
  if (SharedCopies* shared = nest.context.module.shared_copies()) shared->offer(read, copy, loops);
}

/// A copy of `element` over `loops`. Blocks of tiles may reach whole tiles past the end, which never run and are left
/// out.
ir::Tensor packed_copy(const NestState& nest, Expr read, Exprs loops, Expr element) {
  const std::optional<schedule::Layout> layout = layout_of_walk(read, loops);
  const auto is_guarded = [&](Expr loop) {
    const auto levels = std::span(nest.space.levels()).first(nest.space.tile());
    return std::ranges::any_of(levels, [&](const Level& level) { return level.index == loop && !level.reduces; });
  };
  if (layout && loops.size() > 2 && layout->axes[0].axis == layout->axes[1].axis && is_guarded(loops[0]) &&
      is_guarded(loops[1])) {
    const int axis = layout->axes[0].axis;
    const Expr count = loops[1].extent();
    const int64_t step = layout->axes[1].cuts.back().size;
    if (layout->axes[0].cuts.size() == 1 && layout->axes[0].cuts[0].size == step * count.int_value()) {
      const Expr tile = ir::index_variable("tile", 0, ir::ceil_div(read.tensor()->shape[axis], step));
      element = ir::substitute(element, {loops[0], loops[1]}, {tile / count, tile % count});
      loops.erase(loops.begin());
      loops[0] = tile;
    }
  }
  return ir::make_compute("packed", loops, ir::simplify(element));
}

/// Returns whether a copy that other loops asked for will do.
bool share_copy(NestState& nest, Expr read, const Exprs& loops, const Arrangement& own) {
  const ir::Tensor source = read.tensor();
  const Exprs indices(read.operands().begin(), read.operands().end());
  if (const std::optional<SharedCopy> borrowed = nest.context.module.borrowed(source)) {
    if (!suits(nest, loops, borrowed->placing.at(indices))) repack(nest, read);
    return true;
  }
  Arrangements& arrangements = nest.context.module.arrangements();
  for (const Arrangement& copy : own.layout ? arrangements.of(source) : std::vector<Arrangement>()) {
    if (copy.layout.value().axes != own.layout->axes || copy.contents->shape != own.contents->shape) continue;
    read_from(nest, read, loops, copy.contents);
    return true;
  }
  const std::optional<Arrangement> agreed = arrangements.agreed(source);
  if (!agreed) return false;
  if (suits(nest, loops, agreed->layout.value().offset(indices, source->shape))) return true;
  const auto bytes = static_cast<double>(ir::product(source->shape).int_value() * size_of(source->dtype));
  if (bytes < kLeastTransposedBytes && !nest.context.module.target().optimize_size) return false;
  repack(nest, read);
  return true;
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
  const double most = nest.context.module.target().optimize_size
                          ? kMaxGrowthForSize * source_elements + kSmallElementsForSize
                          : kMaxGrowth * source_elements + kSmallElements;
  if (elements > most) return;
  Exprs inside;
  for (int axis = 0; axis < source->rank(); ++axis) {
    if (holds(read[axis], ir::kReads)) return;
    inside.push_back(ir::in_bounds(read[axis], source->shape[axis]));
  }

  const Expr element = select(ir::all_of(inside), through_views(read), ir::integer(read.type(), 0));
  const Arrangement own{packed_copy(nest, read, loops, element), layout_of_walk(read, loops), reuse_of(nest, read)};
  if (share_copy(nest, read, loops, own)) return;
  nest.context.module.arrangements().add(source, own);
  read_from(nest, read, loops, own.contents);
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

/// Whether what one iteration of level `at` reads at `offset` lies in a stretch that is not many times as long.
bool is_compact(const NestState& nest, int at, Expr offset) {
  constexpr int64_t kMostSpread = 16;
  ir::Intervals varying;
  Expr count = 1;
  for (const Level& level : std::span(nest.space.levels()).subspan(at + 1)) {
    varying.try_emplace(level.index);
    if (depends_on(offset, level.index)) count = count * level.index.extent();
  }
  const auto [lo, hi] = ir::interval_of(offset, varying);
  return lo && hi && is_true(ir::simplify(lt(hi - lo, count * kMostSpread)));
}

/// Prefetches what the iteration `ahead` of level `at` will load, a little in each iteration of the loops inside it.
void add_prefetches(const NestState& nest, int at, int64_t ahead, Expr load, ir::Stmts& statements) {
  const std::vector<Level>& levels = nest.space.levels();
  if (holds(load[1], ir::kReads | ir::kLoops) || !depends_on(load[1], levels[at].index)) return;
  ir::Intervals varying;
  std::vector<int> serial;
  for (int level = at + 1; level < nest.space.size(); ++level) {
    varying.try_emplace(levels[level].index);
    if (!levels[level].is_expanded()) serial.push_back(level);
  }
  // Open loops over the same data may be short, so the hints are spread as if each had two steps, and then repeat.
  const auto is_foreign = [](Expr variable) { return variable.operands().empty(); };
  Expr step = 0;
  Expr steps = 1;
  Expr open_step = 0;
  int64_t open_steps = 1;
  for (const int level : serial) {
    const Expr index = levels[level].index;
    const Expr extent = nest.space.extent(level);
    if (!depends_on(load[1], index) && std::ranges::any_of(ir::collect(extent, Op::Variable), is_foreign)) {
      open_step = open_step * (holds(extent, ir::kReads | ir::kLoops) ? Expr(1) : extent) + index;
      open_steps *= 2;
    } else {
      // A block may have room for more steps than there are.
      const int64_t most = ir::range_of(extent).hi;
      const Expr count = !depends_on(load[1], index) && most > 0 && most < ir::range_of(index.extent()).hi
                             ? Expr(most)
                             : index.extent();
      step = step * count + index;
      steps = steps * count;
    }
  }
  step = binary(Op::BitAnd, open_step, open_steps - 1) * steps + step;
  steps = steps * open_steps;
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
  for (const auto& [read, at] : nest.repacked) {
    if (at == level) std::ranges::copy(fill_pack(nest, level, read), std::back_inserter(statements));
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
    if (std::ranges::any_of(nest.repacked,
                            [&source = tensor](const auto& each) { return each.first.tensor() == source; }))
      continue;
    Exprs buffers;
    for (const auto& [source, buffer] : nest.packed_buffers) {
      if (source == tensor) buffers.push_back(buffer);
    }
    if (buffers.empty() && nest.context.is_stored(tensor)) buffers.push_back(nest.context.storage_of(tensor).buffer);
    // In a layout that other loops chose, the next step's part may be anywhere.
    ModuleBuilder& module = nest.context.module;
    const bool is_borrowed = nest.context.schedule.stage_of(tensor).is_folded() &&
                             (module.borrowed(tensor) || module.arrangements().agreed(tensor));
    const auto is_near = [&](Expr load) {
      return module.borrowed(tensor) ? is_compact(nest, at, load[1]) : ir::collect(load[1], Op::Div).empty();
    };
    for (const Expr value : values) {
      ir::visit(value, [&](Expr e) {
        if (e.is(Op::Load) && std::ranges::count(buffers, buffer_of(e)) > 0 && (!is_borrowed || is_near(e)))
          add_prefetches(nest, at, ahead, e, statements);
        return !e.is(Op::Fold);
      });
    }
  }
  return statements;
}

}  // namespace tdsl::lowering
