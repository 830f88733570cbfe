// From a stage's tiling to directives: the order of the loops around the tile, their blocks, packs and threads.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "tensor/arith/polynomial.h"
#include "tensor/schedule/auto/cost_model.h"
#include "tensor/schedule/auto/steps.h"

namespace tdsl::schedule {
namespace {

constexpr size_t kTilingOptions = 6;
/// Less work than this is done sooner than another core has fetched its share of the data.
constexpr double kLeastSharedCycles = 12000;
constexpr double kGoodBalance = 0.9;
/// The terms that a block of a packed operand holds, and those taken at a time from one that is only streamed.
constexpr double kPackedDepth = 320;
constexpr double kStreamedDepth = 8;
constexpr int kStreamedVectors = 4;
/// Of the second cache, for the block of an operand that is read again and again while the other passes through.
constexpr double kResidentShare = 0.42;
constexpr double kTransposedRun = 32;
/// A reduction that threads share is cut into so many parts however many there are, so that it rounds alike.
constexpr double kReductionShares = 32;

double count_of(const Runs& runs) {
  double count = 1;
  for (const Run& run : runs) count *= run.count;
  return count;
}

void append(Runs& to, const Runs& from) { to.insert(to.end(), from.begin(), from.end()); }

class LoopDirector {
 public:
  LoopDirector(Survey& survey, StageNode& stage, Sketch sketch)
      : survey_(survey),
        stage_(stage),
        sketch_(std::move(sketch)),
        l1_(static_cast<double>(survey.target.l1_bytes)),
        l2_(static_cast<double>(survey.target.l2_bytes)) {
    const std::vector<Tiling> tilings = tilings_of(sketch_, survey.target, kTilingOptions);
    tiling_ = tilings[survey.choices.pick(stage.name, "tile", tilings.size())];
    // Memory feeds several rows at once best when each gives a line or two at a time.
    const Access* right = tiling_.row < 0 && !tiling_.sums_lanes && operand(false) != nullptr ? operand(true) : nullptr;
    if (right != nullptr && is_streamed(*right, right->loops)) {
      tiling_.vectors = std::min(tiling_.vectors, kStreamedVectors);
      tiling_.chains = 1;
    }
  }

  /// Its arithmetic, or its traffic where that takes longer.
  double cycles() const {
    double bytes = 0;
    for (const Access& access : sketch_.accesses) bytes += sketch_.footprint(access, access.loops);
    return std::max(tiling_.cycles, bytes * cycles_per_byte(bytes, survey_.target));
  }

  /// `cycles` is what the whole nest takes, or 0 if it may not use threads. Returns the innermost loop over pieces.
  LoopId run(double cycles) {
    survey_.schedule.open(stage_);
    for (const auto& [whole, outer, inner, size] : sketch_.nest.relations)
      size ? void(split(whole, static_cast<double>(*size))) : direct(Verb::Fuse, {outer, inner});
    const bool is_open = std::ranges::any_of(sketch_.loops, [](const SketchLoop& loop) { return !loop.is_known; });
    bool is_shared = survey_.target.threads > 1 && cycles >= kLeastSharedCycles * (is_open ? 4 : 1);
    if (survey_.target.threads > 1 && cycles > kLeastSharedCycles / 8 &&
        survey_.choices.pick(stage_.name, "threads", 2) == 1)
      is_shared = !is_shared;
    threads_ = is_shared && sketch_.outer.empty() ? survey_.target.threads : 1;

    cut_tile();
    order_ = sketch_.outer;
    if (!order_contraction()) order_plainly();
    write_order();
    if (is_shared) share_out();
    write_stagings();
    if (survey_.innermost.contains(&stage_)) {
      std::vector<LoopId> axes;
      for (const StorageAxis& stored : survey_.layout_of(stage_).axes) axes.push_back(stored.axis);
      direct(Verb::Store, axes);
    }
    return sketch_.outer.empty() ? kNoLoop : sketch_.outer.back().id;
  }

 private:
  void direct(Verb verb, const std::vector<LoopId>& loops, std::vector<int64_t> numbers = {}, std::string other = {}) {
    std::vector<std::string> names;
    for (const LoopId loop : loops) names.push_back(stage_.nest.loops[loop].name);
    made_ = survey_.schedule.apply({verb, stage_.name, std::move(names), std::move(numbers), std::move(other)});
  }

  LoopId made(size_t position) const { return stage_.nest.find(made_[position]).value_or(kNoLoop); }

  std::pair<LoopId, LoopId> split(LoopId loop, double size) {
    direct(Verb::Split, {loop}, {static_cast<int64_t>(size)});
    return {made(0), made(1)};
  }

  /// Takes `size` steps off a loop for the tile, and returns the loop over them.
  LoopId take(int position, double size) {
    Run& rest = rests_[position];
    if (size == 1) return kNoLoop;
    // In a guest, a loop's extent is only known once it is lowered.
    const bool is_exact =
        rest.is_known && rest.count == size && (sketch_.loops[position].is_whole || !sketch_.outer.empty());
    const auto [outer, inner] = is_exact ? std::pair(kNoLoop, rest.id) : split(rest.id, size);
    rest = {outer, std::ceil(rest.count / size), rest.is_known};
    return inner;
  }

  void cut_tile() {
    for (const SketchLoop& loop : sketch_.loops) rests_.push_back({loop.id, loop.extent, loop.is_known});
    LoopId vectors = kNoLoop;
    if (tiling_.vector >= 0) lane_ = take(tiling_.vector, tiling_.step(tiling_.vector));
    if (tiling_.vectors > 1)
      std::tie(vectors, lane_) = tiling_.lanes > 1 ? split(lane_, tiling_.lanes) : std::pair(lane_, kNoLoop);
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

  /// The loops over tiles, in the result's order.
  template <class Test>
  Runs tile_loops(const Test& is_wanted) const {
    Runs runs;
    for (const int position : sketch_.output_loops()) {
      if (rests_[position].id != kNoLoop && is_wanted(position)) runs.push_back(rests_[position]);
    }
    return runs;
  }

  /// Leaves in `runs` a block of at most `most` steps, and returns the loops over such blocks. Their number is a
  /// multiple of `parts` if it can be.
  Runs block(Runs& runs, double most, double parts = 1) {
    const double blocks = std::ceil(std::max(count_of(runs) / std::max(most, 1.0), 1.0) / parts) * parts;
    const bool is_open = !std::ranges::all_of(runs, &Run::is_known);
    double room = is_open ? std::min(most, parts > 1 ? kStreamedDepth : HUGE_VAL) : count_of(runs) / blocks;
    size_t place = runs.size();
    while (place > 0 && runs[place - 1].count <= room + 1e-9 && (runs[place - 1].is_known || std::isinf(room)))
      room /= runs[--place].count;
    Runs outer(runs.begin(), runs.begin() + static_cast<std::ptrdiff_t>(place));
    runs.erase(runs.begin(), runs.begin() + static_cast<std::ptrdiff_t>(place));
    if (outer.empty()) return outer;
    Run& cut = outer.back();
    const double size =
        cut.is_known ? std::ceil(cut.count / std::ceil(cut.count / room - 1e-9)) : std::floor(std::min(room, 1e6));
    if (size < 2) return outer;
    const auto [over, within] = split(cut.id, size);
    runs.insert(runs.begin(), {within, size, true});
    cut = {over, std::ceil(cut.count / size), cut.is_known};
    return outer;
  }

  /// The largest operand of the terms that has, or has not, a vector of its own.
  const Access* operand(bool is_vector) const {
    const Access* found = nullptr;
    for (const Access& access : sketch_.accesses) {
      if (!access.is_term || access.uses(tiling_.vector) != is_vector) continue;
      if (found == nullptr || sketch_.footprint(access, access.loops) > sketch_.footprint(*found, found->loops))
        found = &access;
    }
    return found;
  }

  /// It comes from far away as it lies, while the loops of `set` run.
  bool is_streamed(const Access& access, LoopSet set) const {
    return tiling_.packed.empty() && !access.is_constant && sketch_.footprint(access, set) > 4 * l2_;
  }

  /// For a product of a left operand, whose elements are broadcast, and a right one, which fills the vectors. Either
  /// a block of the right stays in the second cache while rows of the left pass, or the other way about.
  bool order_contraction() {
    const Access* left = operand(false);
    const Access* right = operand(true);
    if (left == nullptr || right == nullptr || !sketch_.is_regular() || sketch_.loops[tiling_.vector].reduces)
      return false;
    // In a stencil the vectors are each used at one place, and the weights are too few to matter.
    const auto is_used = [&](int position) { return right->uses(position) || sketch_.loops[position].extent == 1; };
    if (std::ranges::all_of(sketch_.output_loops(), is_used) && count_of(terms_) <= 2 * kStreamedDepth) return false;
    LoopSet batch = 0;
    for (const int position : sketch_.output_loops())
      batch |= left->uses(position) && right->uses(position) && position != tiling_.row && position != tiling_.vector
                   ? bit(position)
                   : 0;
    append(order_, tile_loops([&](int position) { return (batch & bit(position)) != 0; }));
    Runs rows = tile_loops([&](int position) {
      return (batch & bit(position)) == 0 && (!right->uses(position) || position == tiling_.row);
    });
    Runs columns = tile_loops(
        [&](int position) { return (batch & bit(position)) == 0 && right->uses(position) && position != tiling_.row; });
    double left_bytes = sketch_.footprint(*left, ~batch);
    double right_bytes = sketch_.footprint(*right, ~batch);

    const bool is_packed = std::ranges::count(tiling_.packed, right - sketch_.accesses.data()) > 0;
    const bool streams = is_streamed(*right, ~batch) && count_of(rows) < 6;
    bool keeps_right = !right->is_constant
                           ? is_packed || right_bytes < left_bytes
                           : right_bytes <= l1_ * 0.75 || (right_bytes <= l2_ / 2 && left_bytes > l2_ / 2);
    if (!is_packed && count_of(rows) > 1 && count_of(columns) > 1 && survey_.choices.pick(stage_.name, "order", 2) == 1)
      keeps_right = !keeps_right;
    const double scale = right_bytes + left_bytes > l2_ / 4
                             ? std::array{1.0, 0.5, 2.0}[survey_.choices.pick(stage_.name, "blocks", 3)]
                             : 1;
    const auto [row_parts, column_parts] = parts_for(rows, columns, right_bytes * (is_packed ? 8 : 1) > left_bytes);

    const double terms = count_of(terms_);
    double depth = is_packed ? kPackedDepth * scale / tiling_.chains
                   : streams ? kStreamedDepth / tiling_.chains
                             : HUGE_VAL;
    if (right->is_constant && !keeps_right && count_of(rows) > 1) {
      depth = terms * l2_ / 6 * scale / (right_bytes / count_of(columns));
      if (right_bytes > left_bytes)
        depth = std::min(depth, terms * l2_ * kResidentShare * scale / (left_bytes / row_parts));
    }
    const Runs carried = depth < terms * 0.8 ? block(terms_, depth) : Runs();
    left_bytes *= count_of(terms_) / terms;
    right_bytes *= count_of(terms_) / terms;

    const double most_columns = keeps_right && !streams ? count_of(columns) * l2_ / 2 * scale / right_bytes : HUGE_VAL;
    const double most_rows = keeps_right ? HUGE_VAL : count_of(rows) * l2_ * kResidentShare * scale / left_bytes;
    append(order_, block(columns, most_columns, column_parts));
    append(order_, block(rows, most_rows, row_parts));
    append(order_, carried);
    pack_at_ = order_.empty() ? kNoLoop : order_.back().id;
    append(order_, keeps_right ? rows : columns);
    const bool has_panels = !keeps_right && !columns.empty() && count_of(rows) > 1;
    if (has_panels && right->is_constant && right->tensor_bytes > l1_) prefetch_ = {right->tensor, columns.back().id};
    append(order_, keeps_right ? columns : rows);
    return true;
  }

  /// Into how many parts the rows and the columns are cut for threads. Each part of one reads all of the other.
  std::pair<int, int> parts_for(const Runs& rows, const Runs& columns, bool prefers_columns) const {
    if (std::ranges::all_of(order_, &Run::is_known) && balance(count_of(order_), threads_) >= kGoodBalance)
      return {1, 1};
    std::pair<int, int> best = {1, 1};
    double best_score = 0;
    for (int column_parts = 1; column_parts <= threads_; ++column_parts) {
      const int row_parts = threads_ / column_parts;
      const double busy =
          balance(count_of(rows), row_parts) * balance(count_of(columns), column_parts) * row_parts * column_parts;
      const double score =
          busy * (1 - 0.1 * std::log2(prefers_columns ? row_parts : column_parts) / std::log2(threads_ + 1));
      if (score > best_score) std::tie(best_score, best) = std::pair(score, std::pair(row_parts, column_parts));
    }
    return best;
  }

  /// The output loop along which a large access is dense, where the vector crosses its lines; else -1.
  int transposed_loop() const {
    for (const Access& access : sketch_.accesses) {
      const bool crosses = access.uses(tiling_.vector) && !access.is_constant && access.strides[tiling_.vector] > 16;
      for (int position = 0; crosses && access.tensor_bytes > l1_ && position < sketch_.size(); ++position) {
        if (access.strides[position] == 1 && rests_[position].id != kNoLoop && !sketch_.loops[position].reduces)
          return position;
      }
    }
    return -1;
  }

  void order_plainly() {
    const int across = sketch_.is_regular() && tiling_.packed.empty() ? transposed_loop() : -1;
    Runs dense = tile_loops([&](int position) { return position == across; });
    append(order_,
           tile_loops([&](int position) { return position != across && (across < 0 || position != tiling_.vector); }));
    if (across >= 0) {
      append(order_, block(dense, kTransposedRun));
      append(order_, tile_loops([&](int position) { return position == tiling_.vector; }));
      append(order_, dense);
    }
    pack_at_ = sketch_.outer.empty() ? kNoLoop : sketch_.outer.back().id;
    if (!sketch_.is_regular() || threads_ == 1 || terms_.empty() || !tiling_.packed.empty() || count_of(order_) > 2 ||
        !std::ranges::all_of(order_, &Run::is_known))
      return;
    if (count_of(terms_) < kReductionShares * 16) return;
    Runs shares = block(terms_, terms_[0].is_known ? count_of(terms_) / kReductionShares : 512);
    shared_terms_ = shares.size();
    order_.insert(order_.begin(), shares.begin(), shares.end());
  }

  void write_order() {
    std::vector<LoopId> loops;
    for (const Runs* runs : {&order_, &terms_}) {
      for (const Run& run : *runs) loops.push_back(run.id);
    }
    loops.insert(loops.end(), unrolled_.begin(), unrolled_.end());
    if (lane_ != kNoLoop) loops.push_back(lane_);
    if (loops != stage_.nest.order) direct(Verb::Reorder, loops);
    for (const LoopId loop : unrolled_) direct(Verb::Unroll, {loop});
    if (lane_ != kNoLoop) direct(Verb::Vectorize, {lane_});
  }

  /// Leading loops are shared out together, until they make enough tasks.
  void share_out() {
    double tasks = 1;
    const size_t most = !sketch_.outer.empty() ? sketch_.outer.size()
                        : shared_terms_ > 0    ? shared_terms_
                                               : order_.size();
    for (size_t i = 0; i < most && balance(tasks, survey_.target.threads) < kGoodBalance; ++i) {
      const Run& run = order_[i];
      const bool is_past_pack = !tiling_.packed.empty() && i > 0 && order_[i - 1].id == pack_at_;
      if (is_past_pack || (stage_.nest.loops[run.id].reduces && shared_terms_ == 0)) return;
      if (run.is_known && run.count == 1) continue;
      direct(Verb::Parallel, {run.id});
      // Of an open extent, only a long one is relied on.
      tasks *= run.is_known || run.count > 100 ? run.count : 1;
    }
  }

  void write_stagings() {
    ir::Tensors done;
    for (int i = 1; i < std::ssize(sketch_.accesses); ++i) {
      const Access& access = sketch_.accesses[i];
      const bool is_packed = std::ranges::count(tiling_.packed, i) > 0;
      if ((!is_packed && !is_worth_arranging(access)) || std::ranges::count(done, access.tensor) > 0) continue;
      done.push_back(access.tensor);
      direct(Verb::Pack, is_packed && pack_at_ != kNoLoop ? std::vector{pack_at_} : std::vector<LoopId>(), {},
             survey_.schedule.name_of(access.tensor));
    }
    if (prefetch_.tensor != nullptr)
      direct(Verb::Prefetch, {prefetch_.at}, {1}, survey_.schedule.name_of(prefetch_.tensor));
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

  Survey& survey_;
  StageNode& stage_;
  Sketch sketch_;
  Tiling tiling_;
  double l1_;
  double l2_;
  int threads_ = 1;
  std::vector<std::string> made_;

  /// What the tile leaves of each loop of the sketch.
  Runs rests_;
  // The nest, from the outside in.
  Runs order_;
  Runs terms_;
  std::vector<LoopId> unrolled_;
  LoopId lane_ = kNoLoop;

  /// How many of the leading loops run over parts of the reduction.
  size_t shared_terms_ = 0;
  LoopId pack_at_ = kNoLoop;
  Staging prefetch_ = {};
};

}  // namespace

void direct_loops(Survey& survey, const Group& group) {
  Sketch sketch(survey, *group.host);
  sketch.cut(group.piece);
  const double pieces = count_of(sketch.outer);
  LoopDirector host(survey, *group.host, std::move(sketch));
  std::vector<LoopDirector> guests;
  double cycles = host.cycles();
  for (const auto& [guest, part] : group.guests) {
    Sketch own(survey, *guest);
    own.narrow(part);
    cycles += guests.emplace_back(survey, *guest, std::move(own)).cycles();
  }

  const LoopId place = host.run(cycles * pieces);
  for (size_t i = 0; i < guests.size(); ++i) {
    survey.schedule.apply(
        {Verb::ComputeAt, group.guests[i].first->name, {group.host->nest.loops[place].name}, {}, group.host->name});
    guests[i].run(0);
  }
}

void direct_scatter(Survey& survey, StageNode& stage) {
  if (stage.axes.empty() || stage.elements.size() < 3) return;
  survey.schedule.open(stage);
  const ir::Expr last = stage.axes.back();
  const int lanes = survey.target.lanes(size_of(stage.results()[0]->dtype));
  const auto moves_with_last = [&](ir::Expr index) { return depends_on(index, last); };
  const bool is_dense = ir::stride_of(stage.elements.end()[-3], last) == ir::Expr(1) &&
                        std::none_of(stage.elements.begin(), stage.elements.end() - 3, moves_with_last);
  if (!is_dense || stage.nest.loops.back().reduces || lanes == 1 || survey.estimate.value(last.extent()) < 4) return;
  const std::vector<std::string> made =
      survey.schedule.apply({Verb::Split, stage.name, {stage.nest.loops.back().name}, {lanes}});
  survey.schedule.apply({Verb::Vectorize, stage.name, {made[1]}});
}

}  // namespace tdsl::schedule
