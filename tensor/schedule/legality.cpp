#include "tensor/schedule/legality.h"

#include <algorithm>
#include <unordered_set>

#include "tdsl/text.h"
#include "tensor/arith/graph_map.h"
#include "tensor/arith/simplify.h"
#include "tensor/ir/fail.h"

namespace tdsl::schedule {
namespace {

using ir::Expr;
using ir::LoopKind;

constexpr int64_t kMaxUnrolled = 1024;

std::string quoted(const StageNode& stage) { return source_name(stage.name); }

/// Whether `wanted` is among `tensors`, or among what they are made from on the spot.
bool reaches(const Schedule& schedule, const ir::Tensors& tensors, const StageNode& wanted) {
  std::vector<const StageNode*> pending;
  std::unordered_set<const StageNode*> seen;
  for (const ir::Tensor tensor : tensors) pending.push_back(&schedule.stage_of(tensor));
  while (!pending.empty()) {
    const StageNode* stage = pending.back();
    pending.pop_back();
    if (stage == &wanted) return true;
    if (stage->rank < wanted.rank || stage->placement() == Placement::Root || !seen.insert(stage).second) continue;
    pending.insert(pending.end(), stage->producers.begin(), stage->producers.end());
  }
  return false;
}

/// The tensors that a stage needs outside its loops: to find how far they run, or once they have ended.
ir::Tensors needed_around_loops(const StageNode& stage) {
  ir::Tensors tensors = tensors_used_outside_loops(stage);
  if (!stage.is_open()) return tensors;
  ir::Exprs around;
  for (const Expr axis : stage.loops().body.reduce_axes) around.insert(around.end(), {axis.first(), axis.extent()});
  const auto is_shared_sum = [](const NestLoop& loop) { return loop.reduces && loop.kind == LoopKind::Parallel; };
  if (std::ranges::any_of(stage.loops().nest.loops, is_shared_sum))
    around.insert(around.end(), stage.loops().body.results.begin(), stage.loops().body.results.end());
  for (const Expr e : around) std::ranges::copy(ir::tensors_read(e), std::back_inserter(tensors));
  return tensors;
}

void check_ragged(const StageNode& stage, const Nest& nest, size_t axis) {
  const ir::Exprs axes = stage.loops().body.all_axes();
  uint64_t sources = 0;
  for (size_t other = 0; other < axes.size(); ++other) {
    if (depends_on(axes[axis].extent(), axes[other])) sources |= uint64_t{1} << other;
  }
  const std::string why =
      fmt::format("the range of {} in {} is read from data", source_name(nest.loops[axis].name), quoted(stage));
  const uint64_t own = uint64_t{1} << axis;
  for (const Relation& relation : nest.relations) {
    if (!relation.size && (nest.loops[relation.whole].axes & own) != 0) fail("{}, so its loops cannot be fused", why);
  }
  bool has_begun = false;
  for (const LoopId id : nest.order) {
    const NestLoop& loop = nest.loops[id];
    if ((loop.axes & own) != 0 && loop.kind == LoopKind::Parallel) fail("{}, so it cannot run in parallel", why);
    has_begun |= (loop.axes & own) != 0;
    if (has_begun && (loop.axes & sources) != 0)
      fail("{} at each {}, so it must stay inside that loop", why, source_name(loop.name));
  }
}

void check_scatter(const StageNode& stage, const Nest& nest) {
  for (const LoopId id : nest.order) {
    const NestLoop& loop = nest.loops[id];
    if (loop.reduces && (loop.kind == LoopKind::Parallel || loop.kind == LoopKind::Vectorized)) {
      fail("two steps of {} may update one element of {}, so they cannot run at once", source_name(loop.name),
           quoted(stage));
    }
  }
  if (stage.as<ir::Scatter>()->combine) return;

  // The last write wins, so the loops that may collide keep the order that splitting alone gives them.
  Nest unmoved = nest;
  unmoved.order.clear();
  for (size_t axis = 0; axis < stage.axes.size(); ++axis) unmoved.order.push_back(static_cast<LoopId>(axis));
  std::erase_if(unmoved.order, [&](LoopId id) { return !nest.loops[id].reduces; });
  bool in_order = true;
  for (const auto& [whole, outer, inner, size] : nest.relations) {
    if (!nest.loops[whole].reduces) continue;
    const int place = unmoved.position(size ? whole : outer);
    in_order = in_order && place >= 0 && (size || unmoved.position(inner) == place + 1);
    if (!in_order) break;
    unmoved.order[place] = size ? inner : whole;
    size ? void(unmoved.order.insert(unmoved.order.begin() + place, outer)) : void(std::erase(unmoved.order, inner));
  }
  std::vector<LoopId> actual = nest.order;
  std::erase_if(actual, [&](LoopId id) { return !nest.loops[id].reduces; });
  if (!in_order || actual != unmoved.order)
    fail("the last write to {} wins, so the order of its updates cannot change", quoted(stage));
}

}  // namespace

bool is_inside(const StageNode& stage, const StageNode& host, LoopId loop) {
  const StageNode* guest = &stage;
  while (guest->placement() == Placement::Attached && guest->host() != &host) guest = guest->host();
  return guest->placement() == Placement::Attached &&
         host.loops().nest.position(guest->host_loop()) >= host.loops().nest.position(loop);
}

bool feeds_fallback(const StageNode& stage, const StageNode& host) {
  std::unordered_set<const StageNode*> seen;
  for (Stages pending = stage.consumers; !pending.empty();) {
    const StageNode* user = pending.back();
    pending.pop_back();
    if (user->rank >= host.rank || !user->has_loops() || !seen.insert(user).second) continue;
    const bool is_undecided = user->placement() == Placement::Undecided;
    if (user->computed().is_held_outside || (is_undecided && ir::is_sparse(user->results()[0]))) return true;
    if (is_undecided || user->placement() == Placement::Inline)
      pending.insert(pending.end(), user->consumers.begin(), user->consumers.end());
  }
  return false;
}

Stages check_attachment(const Schedule& schedule, const StageNode& stage, const StageNode& host, LoopId loop) {
  const std::string refusal = fmt::format("{} cannot be computed inside {}", quoted(stage), quoted(host));
  if (stage.rank >= host.rank) fail("{}, which does not use it", refusal);
  if (!stage.is_live() || !host.is_live()) return {};
  if (reaches(schedule, needed_around_loops(host), stage)) fail("{}, which also needs it outside its loops", refusal);

  Stages between;
  std::unordered_set<const StageNode*> seen;
  for (Stages pending = stage.consumers; !pending.empty();) {
    StageNode* user = pending.back();
    pending.pop_back();
    if (user == &host || !seen.insert(user).second) continue;
    if (reaches(schedule, tensors_used_outside_loops(*user), stage))
      fail("{}: {} needs it for a shape or a condition", refusal, quoted(*user));
    const bool can_move = user->placement() == Placement::Inline || user->placement() == Placement::Undecided;
    if (can_move && !user->is_pinned() && user->rank < host.rank) {
      if (user->placement() == Placement::Undecided) between.push_back(user);
      pending.insert(pending.end(), user->consumers.begin(), user->consumers.end());
    } else if (!is_inside(*user, host, loop)) {
      fail("{}: {} needs it too, outside the loop {}", refusal, quoted(*user),
           source_name(host.loops().nest.loops[loop].name));
    }
  }
  return between;
}

void check_nest(const StageNode& stage, const Nest& nest) {
  const ir::Exprs axes = stage.loops().body.all_axes();
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    if (!longest_extent(axes[axis], axes)) check_ragged(stage, nest, axis);
  }
  if (stage.as<ir::Scatter>() != nullptr) check_scatter(stage, nest);

  const ir::Exprs extents = nest.extents(ir::extents_of(axes));
  int64_t copies = 1;
  int vectors = 0;
  for (const LoopId id : nest.order) {
    const NestLoop& loop = nest.loops[id];
    if (loop.kind != LoopKind::Unrolled && loop.kind != LoopKind::Vectorized) continue;
    const std::optional<int64_t> extent = ir::constant_value(extents[id]);
    if (!extent) {
      Error error(fmt::format("the loop {} of {} has no constant extent, so it cannot be {}", source_name(loop.name),
                              quoted(stage), loop.kind == LoopKind::Unrolled ? "unrolled" : "vectorized"));
      error.help.emplace_back("split it, and use the inner loop");
      throw error;
    }
    if (loop.kind == LoopKind::Vectorized && ++vectors > 1)
      fail("{} has a vectorized loop already; fuse the two, or unroll one", quoted(stage));
    if (loop.kind == LoopKind::Unrolled && (*extent > kMaxUnrolled || (copies *= *extent) > kMaxUnrolled)) {
      fail("unrolling {} would copy the body of {} more than {} times", source_name(loop.name), quoted(stage),
           kMaxUnrolled);
    }
  }
}

void Schedule::check() const {
  for (const StageNode* stage : order_) {
    if (stage->placement() == Placement::Attached) check_attachment(*this, *stage, *stage->host(), stage->host_loop());
  }
}

}  // namespace tdsl::schedule
