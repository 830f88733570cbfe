// From a stage's tiling to directives: the tile, the loops around it, packs and threads.
#include <algorithm>
#include <bit>
#include <cmath>
#include <ranges>

#include "tdsl/text.h"
#include "tensor/arith/polynomial.h"
#include "tensor/ir/fail.h"
#include "tensor/schedule/auto/cost_model.h"
#include "tensor/schedule/auto/order.h"
#include "tensor/schedule/auto/steps.h"
#include "tensor/schedule/updates.h"

namespace tdsl::schedule {
namespace {

constexpr size_t kTilingOptions = 6;
/// Less work than so many barriers is done sooner than another core has fetched its share of the data.
constexpr double kLeastSharedBarriers = 4.8;
constexpr double kUsualBlocks = 4;
constexpr double kFarCaches = 4;
/// What comes from memory is as near to one core as to another, so half as much of it is worth sharing.
constexpr double kFetchingWeight = 2;
constexpr int kStreamedVectors = 4;
/// Enough to hide an add's latency. Each is read and written at once, and more could overflow one set of the cache.
constexpr int kRunningRows = 4;

class LoopDirector {
 public:
  LoopDirector(Plan& plan, StageNode& stage, Sketch sketch, bool is_block = false)
      : plan_(plan), stage_(stage), writer_(plan.schedule, stage), sketch_(std::move(sketch)), is_block_(is_block) {
    const std::vector<Tiling> tilings = tilings_of(sketch_, plan.target, kTilingOptions);
    const auto describe = [&](size_t i) { return Choices::Option{text_of(tilings[i]), tilings[i].cycles}; };
    tiling_ = tilings[plan.choices.pick(stage.name, "tile", tilings.size(), describe)];
    if (plan.fused(stage).body.running_axis()) tiling_.rows = std::min(tiling_.rows, kRunningRows);
    // Memory feeds several rows at once best when each gives a line or two at a time.
    const bool has_one_row = tiling_.row < 0 && !tiling_.sums_lanes && operand_of(sketch_, tiling_, false) != nullptr;
    const Access* right = has_one_row ? operand_of(sketch_, tiling_, true) : nullptr;
    if (right != nullptr && is_streamed(*right, sketch_.footprint(*right, right->loops), tiling_, plan.target)) {
      tiling_.vectors = std::min(tiling_.vectors, kStreamedVectors);
      tiling_.chains = 1;
    }
  }

  /// Its arithmetic, or its traffic where that takes longer.
  double cycles() const {
    double bytes = 0;
    double far = 0;
    for (const Access& access : sketch_.accesses) {
      bytes += sketch_.footprint(access, access.loops);
      if ((access.is_constant && sketch_.outer.empty()) || is_history(access))
        far += sketch_.footprint(access, access.loops);
    }
    const Core& core = *plan_.target.core;
    // A call may take a branch that reads only some of the constants.
    if (!outgrows_caches()) far = 0;
    const double fetching = tdsl::cycles({.moved = far * sketch_.density, .working_set = plan_.constant_bytes()}, core);
    return std::max({tiling_.cycles, tdsl::cycles({.moved = bytes * sketch_.density, .working_set = bytes}, core),
                     fetching * kFetchingWeight});
  }

  /// `cycles` is what the whole nest takes, or 0 if it may not use threads. Returns the innermost loop over pieces.
  LoopId run(double cycles) {
    plan_.schedule.open(stage_);
    for (const auto& [whole, outer, inner, size] : sketch_.nest.relations)
      size ? writer_.direct("split", {whole}, {*size}) : writer_.direct("fuse", {outer, inner});
    const bool is_open = std::ranges::any_of(sketch_.loops, [](const SketchLoop& loop) { return !loop.is_sure; });
    const double least = tdsl::cycles({.barriers = kLeastSharedBarriers}, *plan_.target.core);
    bool is_shared = plan_.target.threads > 1 && cycles >= least * (is_open ? 4 : 1);
    if (plan_.target.threads > 1 && cycles > least / 8 && plan_.choices.pick(stage_.name, "threads", 2) == 1)
      is_shared = !is_shared;
    const int threads = is_shared && sketch_.outer.empty() ? plan_.target.threads : 1;

    cut_tile();
    order_ = order_loops(plan_, writer_, {sketch_, tiling_, rests_, terms_, threads});
    prefetch_history();
    // A running reduction is only carried along a loop that is serial, and innermost.
    running_ = stage_.loops().body.running_axis().value_or(kNoLoop);
    if (const auto step = std::ranges::find(order_.outer, running_, &Run::id); step != order_.outer.end())
      std::rotate(step, step + 1, order_.outer.end());
    write_order();
    if (is_shared) share_out();
    write_stagings();
    if (const auto place = plan_.places.find(&stage_); place != plan_.places.end()) {
      writer_.direct("store_in", {}, {}, place->second.stage->name);
    } else if (plan_.innermost.contains(&stage_)) {
      std::vector<LoopId> axes;
      for (const StorageAxis& stored : plan_.layout_of(stage_).axes) axes.push_back(stored.axis);
      writer_.direct("store", axes);
    }
    return sketch_.outer.empty() ? kNoLoop : sketch_.outer.back().id;
  }

 private:
  bool outgrows_caches() const { return plan_.constant_bytes() >= kFarCaches * plan_.target.core->l2_bytes(); }

  /// Whether it sums over a part of a state, such as a block of keys, which the weights have pushed out of the caches.
  bool is_history(const Access& access) const {
    return is_block_ && access.is_term && updates_state(access.tensor->producer, plan_.schedule.def()) &&
           outgrows_caches();
  }

  /// Asks for the next part of such a state while this one is summed.
  void prefetch_history() {
    const auto access = std::ranges::find_if(sketch_.accesses, [&](const Access& each) { return is_history(each); });
    if (access == sketch_.accesses.end()) return;
    const auto stride = [&](int position) {
      return rests_[position].count > 1 ? access->strides[position].value_or(0) : 0;
    };
    const Run& run = rests_[std::ranges::max(std::views::iota(0, sketch_.size()), {}, stride)];
    if (run.count > 1 &&
        std::ranges::count(order_.outer, run.id, &Run::id) + std::ranges::count(order_.terms, run.id, &Run::id) > 0)
      order_.prefetch = {access->tensor, run.id, std::llround(run.count)};
  }

  std::string text_of(const Tiling& tiling) const {
    const auto name = [&](int position) { return source_name(sketch_.loops[position].index.symbol()->name); };
    std::string text = tiling.vector < 0
                           ? "scalar"
                           : fmt::format("{} x {} lanes of {}", tiling.vectors, tiling.lanes, name(tiling.vector));
    return tiling.row < 0 ? text : fmt::format("{} by {} of {}", text, tiling.rows, name(tiling.row));
  }

  /// Takes `size` steps off a loop for the tile, and returns the loop over them.
  LoopId take(int position, double size) {
    Run& rest = rests_[position];
    if (size == 1) return kNoLoop;
    // In a guest, a loop's extent is only known once it is lowered.
    const bool is_exact =
        rest.is_known && rest.count == size && (sketch_.loops[position].is_whole || !sketch_.outer.empty());
    const auto [outer, inner] = is_exact ? std::pair(kNoLoop, rest.id) : writer_.split(rest.id, size);
    rest = {outer, std::ceil(rest.count / size), rest.is_known, rest.is_sure};
    return inner;
  }

  void cut_tile() {
    for (const SketchLoop& loop : sketch_.loops) rests_.push_back({loop.id, loop.extent, loop.is_known, loop.is_sure});
    LoopId vectors = kNoLoop;
    if (tiling_.vector >= 0) lane_ = take(tiling_.vector, tiling_.step(tiling_.vector));
    if (tiling_.vectors > 1)
      std::tie(vectors, lane_) = tiling_.lanes > 1 ? writer_.split(lane_, tiling_.lanes) : std::pair(lane_, kNoLoop);
    const LoopId rows = tiling_.row >= 0 ? take(tiling_.row, tiling_.rows) : kNoLoop;

    for (const int position : tiling_.reductions) {
      if ((tiling_.unrolled & bit(position)) != 0) unrolled_.push_back(std::exchange(rests_[position].id, kNoLoop));
    }
    if (tiling_.chains > 1) unrolled_.push_back(take(tiling_.reductions.back(), tiling_.chains));
    // The operand that the tile has fewer of stays in registers while the other passes.
    const bool rows_first = tiling_.rows >= tiling_.vectors;
    if (rows_first) unrolled_.insert(unrolled_.end() - (tiling_.slides ? 1 : 0), rows);
    unrolled_.push_back(vectors);
    if (!rows_first) unrolled_.push_back(rows);
    for (int position = 0; position < sketch_.size(); ++position) {
      if (sketch_.loops[position].is_switch) unrolled_.push_back(std::exchange(rests_[position].id, kNoLoop));
    }
    std::erase(unrolled_, kNoLoop);
    for (const int position : tiling_.reductions) {
      if (rests_[position].id != kNoLoop) terms_.push_back(rests_[position]);
    }
  }

  void write_order() {
    std::vector<LoopId> loops;
    for (const Runs* runs : {&order_.outer, &order_.terms}) {
      for (const Run& run : *runs) loops.push_back(run.id);
    }
    loops.insert(loops.end(), unrolled_.begin(), unrolled_.end());
    if (lane_ != kNoLoop) loops.push_back(lane_);
    if (loops != stage_.loops().nest.order) writer_.direct("reorder", loops);
    for (const LoopId loop : unrolled_) writer_.direct("unroll", {loop});
    if (lane_ != kNoLoop) writer_.direct("vectorize", {lane_});
  }

  /// Leading loops are shared out together, until they make enough tasks.
  void share_out() {
    double tasks = 1;
    const size_t most = !sketch_.outer.empty()    ? sketch_.outer.size()
                        : order_.shared_terms > 0 ? order_.shared_terms
                                                  : order_.outer.size();
    for (size_t i = 0; i < most && balance(tasks, plan_.target.thread_limit) < kGoodBalance; ++i) {
      const Run& run = order_.outer[i];
      const bool is_past_pack = !tiling_.packed.empty() && i > 0 && order_.outer[i - 1].id == order_.pack_at;
      if (is_past_pack || run.id == running_ || (stage_.loops().nest.loops[run.id].reduces && order_.shared_terms == 0))
        return;
      if (run.is_known && run.count == 1) continue;
      writer_.direct("parallel", {run.id});
      // Of an open extent, only a long one is relied on.
      tasks *= run.is_sure || run.count > 100 ? run.count : 1;
    }
  }

  void write_stagings() {
    ir::Tensors done;
    for (int i = 1; i < std::ssize(sketch_.accesses); ++i) {
      const Access& access = sketch_.accesses[i];
      const bool is_packed = std::ranges::count(tiling_.packed, i) > 0;
      if ((!is_packed && !is_worth_arranging(access)) || std::ranges::count(done, access.tensor) > 0) continue;
      done.push_back(access.tensor);
      writer_.direct("pack",
                     is_packed && order_.pack_at != kNoLoop ? std::vector{order_.pack_at} : std::vector<LoopId>(), {},
                     plan_.schedule.name_of(access.tensor));
    }
    if (order_.prefetch.tensor != nullptr)
      writer_.direct("prefetch", {order_.prefetch.at}, {order_.prefetch.ahead},
                     plan_.schedule.name_of(order_.prefetch.tensor));
  }

  /// Whether a constant is better stored in the order in which the loops read it.
  bool is_worth_arranging(const Access& access) const {
    if (!access.is_constant || access.loops == 0) return false;
    if (access.is_term && std::popcount(access.loops) > 1)
      return sketch_.points(access.loops) * access.element_bytes <= 2 * access.tensor_bytes ||
             access.uses(tiling_.vector);
    return access.uses(tiling_.vector) &&
           (access.strides[tiling_.vector] != 1 || std::fmod(sketch_.loops[tiling_.vector].extent, tiling_.lanes) != 0);
  }

  Plan& plan_;
  StageNode& stage_;
  Writer writer_;
  Sketch sketch_;
  /// It is computed for one block of its host's terms at a time.
  bool is_block_;
  Tiling tiling_;

  /// What the tile leaves of each loop of the sketch, and those of them that reduce.
  Runs rests_;
  Runs terms_;
  // The nest, from the outside in.
  LoopOrder order_;
  std::vector<LoopId> unrolled_;
  LoopId lane_ = kNoLoop;
  LoopId running_ = kNoLoop;
};

}  // namespace

void direct_loops(Plan& plan, const Group& group) {
  Sketch sketch(plan, *group.host);
  sketch.cut(group.piece);
  if (group.cuts_terms) sketch.cut_terms();
  double pieces = count_of(sketch.outer);
  // Where data says how many blocks of a cache are in use, that is more likely many than the few of an estimate.
  const ir::Expr blocks = group.cuts_terms ? plan.schedule.body_of(*group.host).reduce_axes[0].extent() : ir::Expr();
  if (blocks && holds(blocks, ir::kReads)) pieces *= kUsualBlocks;
  LoopDirector host(plan, *group.host, std::move(sketch));
  std::vector<LoopDirector> guests;
  double cycles = host.cycles() * plan.uncovered(*group.host);
  for (const auto& [guest, part] : group.guests) {
    Sketch own(plan, *guest);
    own.narrow(part, group.cuts_terms);
    cycles += guests.emplace_back(plan, *guest, std::move(own), group.cuts_terms).cycles();
  }

  const LoopId place = host.run(cycles * pieces);
  for (size_t i = 0; i < guests.size(); ++i) {
    plan.schedule.apply({"compute_at",
                         group.guests[i].first->name,
                         {group.host->loops().nest.loops[place].name},
                         {},
                         group.host->name});
    guests[i].run(0);
  }
}

void direct_scatter(Plan& plan, StageNode& stage) {
  if (stage.axes.empty() || stage.elements.size() < 3) return;
  plan.schedule.open(stage);
  const ir::Expr last = stage.axes.back();
  const int lanes = plan.target.lanes(size_of(stage.results()[0]->dtype));
  const auto moves_with_last = [&](ir::Expr index) { return depends_on(index, last); };
  const bool is_dense = ir::stride_of(stage.elements.end()[-3], last) == ir::Expr(1) &&
                        std::none_of(stage.elements.begin(), stage.elements.end() - 3, moves_with_last);
  if (!is_dense || stage.loops().nest.loops.back().reduces || lanes == 1 || plan.estimate.value(last.extent()) < 4)
    return;
  const std::vector<std::string> made =
      plan.schedule.apply({"split", stage.name, {stage.loops().nest.loops.back().name}, {lanes}});
  plan.schedule.apply({"vectorize", stage.name, {made[1]}});
}

}  // namespace tdsl::schedule
