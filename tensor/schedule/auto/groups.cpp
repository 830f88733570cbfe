// Which producers are computed a piece at a time inside a consumer's loops, so that they never leave the caches.
// What that saves in traffic is weighed against the work that neighbouring pieces repeat, the inputs that each reads
// again, and the worse tiles that a small piece allows.
#include <algorithm>
#include <array>
#include <cmath>

#include "tdsl/text.h"
#include "tensor/arith/graph_map.h"
#include "tensor/arith/polynomial.h"
#include "tensor/ir/fail.h"
#include "tensor/ir/hash.h"
#include "tensor/rewrite/attention.h"
#include "tensor/schedule/auto/cost_model.h"
#include "tensor/schedule/auto/pieces.h"
#include "tensor/schedule/auto/steps.h"
#include "tensor/schedule/control_flow.h"

namespace tdsl::schedule {
namespace {

using ir::Expr;

constexpr size_t kMaxGuests = 12;
constexpr size_t kMaxOptions = 4;
/// Each stage of each piece starts its loops anew.
constexpr Work kPiece = {.loops = 6};
/// Starting a run of consecutive bytes costs as much as so many more.
constexpr double kBytesPerRun = 512;
/// A group must save this share of its time.
constexpr double kLeastGain = 0.005;
/// Memory past this much, for one tensor, is worth some time in itself. That keeps attention to blocks of rows.
constexpr double kFreeBytes = 4 << 20;
constexpr double kCyclesPerHeldByte = 0.3;
constexpr double kMostRepeats = 1.9;
/// The queries that meet a block of keys together, and the bytes of the second cache that each of them needs.
constexpr double kQueries = 128;
constexpr double kBytesPerQuery = 4096;

/// Where memory is saved, a guest may be computed so many times over, unless it has no more instructions than the
/// second; and a piece may need so much of it.
constexpr double kFewRepeats = 1.1;
constexpr double kCheapCopy = 4;
constexpr double kMostShare = 0.75;

using Box = std::vector<Bounds>;

bool widens(Expr e) {
  return e.is(ir::Op::Cast) && e[0].is(ir::Op::Read) && size_of(e[0].dtype()) < size_of(e.dtype());
}

bool divides_by_open_extent(Expr index) {
  return std::ranges::any_of(ir::collect(index, ir::Op::Div),
                             [](Expr e) { return holds(e[0], ir::kIndices) && !e[1].is(ir::Op::Constant); });
}

class Grouper {
 public:
  explicit Grouper(Plan& plan) : plan_(plan), flow_(plan.schedule) {
    for (const StageNode* stage : plan.schedule.stages()) {
      for (const ir::Tensor tensor : stage->is_live() ? tensors_used_outside_loops(*stage) : ir::Tensors())
        keep_whole(plan.schedule.stage_of(tensor));
    }
  }

  std::vector<Group> run() {
    const Stages& stages = plan_.schedule.stages();
    for (StageNode* stage : stages) {
      if (Plan::is_free(*stage)) options_.emplace(stage, options_for(*stage));
    }
    std::vector<Group> groups;
    std::unordered_set<const StageNode*> taken;
    for (size_t i = stages.size(); i-- > 0;) {
      if (!Plan::is_free(*stages[i]) || taken.contains(stages[i])) continue;
      const std::vector<Candidate>& options = options_.at(stages[i]);
      const auto describe = [&](size_t option) { return described(options[option]); };
      groups.push_back(options[plan_.choices.pick(stages[i]->name, "group", options.size(), describe)].group);
      for (const auto& [guest, part] : groups.back().guests) taken.insert(guest);
    }
    std::ranges::reverse(groups);
    return groups;
  }

 private:
  struct Candidate {
    /// In cycles, less what its guests would have gained as hosts themselves.
    double gain;
    Group group;
  };

  /// Its cycles are those that it adds to the stages computed apart.
  static Choices::Option described(const Candidate& candidate) {
    std::string text;
    for (const auto& [guest, part] : candidate.group.guests)
      text += (text.empty() ? "with " : ", ") + source_name(guest->name);
    for (size_t i = 0; i < candidate.group.piece.size(); ++i)
      text += fmt::format("{}{}", i == 0 ? " in pieces of " : " x ", candidate.group.piece[i]);
    return {text.empty() ? "alone" : text, 0 - candidate.gain};
  }

  void keep_whole(const StageNode& stage) {
    if (!needed_whole_.insert(&stage).second || stage.placement() != Placement::Inline) return;
    for (const StageNode* producer : stage.producers) keep_whole(*producer);
  }

  /// The first stage that is like this one, and meets the same layouts. Its sketch has the same numbers.
  const StageNode& first_like(const StageNode& stage) {
    const auto [entry, is_new] = first_like_.try_emplace(&stage, &stage);
    if (!is_new) return *entry->second;
    uint64_t key = plan_.fused(stage).likeness;
    std::vector<const StageNode*> stored = {&stage};
    for (const Expr read : plan_.fused(stage).reads) stored.push_back(&plan_.schedule.stage_of(read.tensor()));
    for (const StageNode* each : stored) {
      if (plan_.places.contains(each)) return stage;
      for (const StorageAxis& axis : plan_.layout_of(*each).axes) {
        if (!axis.cuts.empty()) return stage;
        key = ir::mix(key, axis.axis);
      }
      key = ir::mix(key, UINT64_MAX);
    }
    return *(entry->second = by_likeness_.try_emplace(key, &stage).first->second);
  }

  const Sketch& sketch_of(const StageNode& stage) { return sketches_.try_emplace(&stage, plan_, stage).first->second; }
  double bytes_of(const StageNode& stage) const {
    return plan_.estimate.bytes(stage.results()[0]) * static_cast<double>(stage.results().size()) *
           density_of(stage.results()[0]);
  }
  double traffic(double working_set) const {
    return cycles({.moved = 1, .working_set = working_set}, *plan_.target.core);
  }
  bool is_regular(const StageNode& stage) {
    const Body& body = plan_.fused(stage).body;
    const bool has_checks = std::ranges::any_of(body.expressions(), [](Expr e) { return holds(e, ir::kChecks); });
    return !has_checks && sketch_of(first_like(stage)).is_regular();
  }

  /// The producers that only the host needs, at first or second hand, consumers first.
  Stages possible_guests(StageNode& host) {
    Stages members = {&host};
    Stages pending = plan_.fused(host).inputs;
    while (!pending.empty() && members.size() <= kMaxGuests) {
      std::ranges::sort(pending, {}, &StageNode::rank);
      StageNode* next = pending.back();
      std::erase(pending, next);
      const bool is_movable = Plan::is_free(*next) && !next->is_pinned() && !needed_whole_.contains(next);
      const auto is_member = [&](const StageNode* reader) { return std::ranges::count(members, reader) > 0; };
      if (!is_movable || &flow_.of(*next) != &flow_.of(host) || !std::ranges::all_of(plan_.readers(*next), is_member) ||
          !is_regular(*next))
        continue;
      members.push_back(next);
      std::ranges::copy(plan_.fused(*next).inputs, std::back_inserter(pending));
    }
    return {members.begin() + 1, members.end()};
  }

  /// For one piece; infinite if the stage cannot be cut so.
  double cycles_of(const StageNode& stage, const Part& part, bool is_host) {
    const auto [entry, is_new] = cycles_[is_host].try_emplace({&first_like(stage), part}, HUGE_VAL);
    if (!is_new) return entry->second;
    Sketch sketch = sketch_of(first_like(stage));
    if (is_host) sketch.cut(part);
    if (!is_host && !sketch.narrow(part)) return HUGE_VAL;

    return entry->second = tilings_of(sketch, plan_.target)[0].cycles + cycles(kPiece, *plan_.target.core);
  }

  /// The room to allow for a part, with its share of the stage. What has two long, open extents grows with their
  /// product, and may well be far larger than estimated.
  double room_for(const StageNode& stage, const Part& part = {}, double share = 1) const {
    const ir::Exprs& shape = stage.results()[0]->shape;
    int open = 0;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const bool is_long =
          plan_.estimate.value(shape[axis]) > kLongExtent || std::ranges::count(shape, shape[axis]) > 1;
      open += (part.empty() || part[axis] == 0) && !plan_.estimate.is_sure(shape[axis]) && is_long ? 1 : 0;
    }
    return bytes_of(stage) * share * (open > 1 ? kRisk : 1);
  }

  /// A sparse stage takes all its room, however little of it is used.
  static double cycles_to_hold(const StageNode& stage, double bytes) {
    return std::max(bytes / density_of(stage.results()[0]) - kFreeBytes, 0.0) * kCyclesPerHeldByte;
  }

  /// The share of a stage's traffic that its arithmetic does not hide.
  double exposure(const StageNode& stage) {
    const double moving = 2 * bytes_of(stage) * traffic(2 * bytes_of(stage));
    return kExposed + (1 - kExposed) * moving / (moving + cycles_of(stage, {}, true));
  }

  /// Widens the boxes of what `stage` reads while its axes keep to `own`.
  void add_reads(const StageNode& stage, const Box& own, std::map<double, std::pair<const StageNode*, Box>>& boxes) {
    const Fused& fused = plan_.fused(stage);
    const ir::Exprs axes = fused.body.all_axes();
    BoundsMap known;
    for (size_t axis = 0; axis < own.size(); ++axis) known[axes[axis]] = own[axis];
    for (const Expr read : fused.reads) {
      const StageNode& source = plan_.schedule.stage_of(read.tensor());
      if (source.results().size() > 1 && !source.has_loops()) continue;
      Box& box = boxes.try_emplace(source.rank, &source, Box(read.operands().size(), {HUGE_VAL, -HUGE_VAL}))
                     .first->second.second;
      for (size_t axis = 0; axis < box.size(); ++axis) {
        Bounds needed = plan_.estimate.bounds(read[axis], known);
        const double last = plan_.estimate.value(read.tensor()->shape[axis]) - 1;
        // Lowering finds no bound on such a part, and visits the whole axis.
        if (divides_by_open_extent(read[axis])) needed = {0, last};
        // This piece misses that part of a concat, but another will need as much of it.
        if (needed.hi < 0 || needed.lo > last) needed = {0, needed.hi - needed.lo};
        box[axis] = {std::min(box[axis].lo, std::fmax(needed.lo, 0)),
                     std::max(box[axis].hi, std::fmin(needed.hi, last))};
      }
    }
  }

  /// The part of a stage that a box is, and its share of the whole.
  std::pair<Part, double> part_of(const StageNode& stage, const Box& box) const {
    Part part;
    double share = 1;
    for (size_t axis = 0; axis < box.size(); ++axis) {
      const double extent = std::max(plan_.estimate.value(stage.results()[0]->shape[axis]), 1.0);
      const double width = std::clamp(box[axis].width(), 1.0, extent);
      part.push_back(width < extent ? width : 0);
      share *= width / extent;
    }
    return {part, share};
  }

  /// What the pieces lose by taking a large tensor in short runs, each of which the hardware must start to prefetch.
  double broken_runs(const StageNode& stage, const Part& part, double share, double pieces) const {
    const Layout layout = plan_.layout_of(stage);
    double run = size_of(stage.results()[0]->dtype);
    for (size_t place = part.size(); place-- > 0;) {
      const size_t axis = layout.axes.empty() ? place : layout.axes[place].axis;
      run *= std::max(part[axis] > 0 ? part[axis] : plan_.estimate.value(stage.results()[0]->shape[axis]), 1.0);
      if (part[axis] > 0) return bytes_of(stage) * share * pieces / run * kBytesPerRun * traffic(2 * bytes_of(stage));
    }
    return 0;
  }

  bool is_only_read_inside(const StageNode& stage, const Group& group) {
    return std::ranges::all_of(plan_.readers(stage), [&](const StageNode* reader) {
      return reader == group.host ||
             std::ranges::count(group.guests, reader, [](const auto& g) { return g.first; }) > 0;
    });
  }

  /// Tries one piece with the first guest, the first two, and so on.
  void try_piece(StageNode& host, const Stages& guests, const Part& piece, std::vector<Candidate>& best) {
    const Sketch& sketch = sketch_of(host);
    BoundsMap middle;
    double pieces = 1;
    for (int position = 0; position < sketch.size(); ++position) {
      const double count = std::ceil(sketch.loops[position].extent / piece[position]);
      const double first = std::floor((count - 1) / 2) * piece[position];
      middle[sketch.loops[position].index] = {first, first + piece[position] - 1};
      pieces *= count;
    }
    Box own;
    for (const Expr axis : sketch.axes) own.push_back(plan_.estimate.bounds(axis, middle));
    std::map<double, std::pair<const StageNode*, Box>> boxes;
    add_reads(host, own, boxes);

    Group group{&host, piece};
    double apart = cycles_of(host, {}, true);
    double repeated = 0;
    const auto [own_part, own_share] = part_of(host, own);
    double spilled = -broken_runs(host, own_part, own_share, pieces);
    double kept_bytes = 0;
    double moved_bytes = 0;
    for (StageNode* guest : guests) {
      const auto found = boxes.find(guest->rank);
      if (found == boxes.end() || !is_only_read_inside(*guest, group)) continue;
      const Box box = found->second.second;
      const auto [part, share] = part_of(*guest, box);
      // One that most pieces need all over again stays outside, and others may still come in.
      if (share * pieces > kMostRepeats) continue;
      boxes.erase(found);
      add_reads(*guest, box, boxes);
      group.guests.emplace_back(guest, part);
      const double passes = 1.0 + static_cast<double>(plan_.readers(*guest).size());
      // What others would compute in place costs nothing apart.
      const double own_work = plan_.uncovered(*guest);
      apart += cycles_of(*guest, {}, true) * own_work;
      repeated += cycles_of(*guest, {}, true) * std::max(share * pieces - own_work, 0.0);
      spilled +=
          own_work * bytes_of(*guest) * passes * traffic(2 * room_for(*guest)) * exposure(*guest) +
          cycles({.barriers = plan_.target.threads > 1 ? density_of(guest->results()[0]) : 0}, *plan_.target.core);
      spilled -= options_.at(guest)[0].gain;
      spilled +=
          own_work * (cycles_to_hold(*guest, room_for(*guest)) - cycles_to_hold(*guest, room_for(*guest, part, share)));
      kept_bytes += room_for(*guest, part, share);
      moved_bytes += bytes_of(*guest) * share * pieces * passes * exposure(*guest);

      double working_set = kept_bytes + bytes_of(host) / pieces / 2;
      for (const auto& [rank, entry] : boxes)
        working_set += std::min(bytes_of(*entry.first) * part_of(*entry.first, entry.second).second / 2,
                                plan_.target.core->l2_bytes() / 8);
      double saved = spilled - moved_bytes * traffic(working_set);
      for (const auto& [rank, entry] : boxes) {
        const double bytes = bytes_of(*entry.first);
        const auto [read_part, read_share] = part_of(*entry.first, entry.second);
        saved -= bytes * std::max(read_share * pieces - 1, 0.0) * traffic(bytes + working_set) * kExposed;
        if (!entry.first->is_folded()) saved -= broken_runs(*entry.first, read_part, read_share, pieces);
      }
      const double bar =
          best.size() < kMaxOptions ? apart * kLeastGain : std::max(best.back().gain, apart * kLeastGain);
      if (saved - repeated <= bar) continue;

      double together = cycles_of(host, piece, true);
      for (const auto& [member, its_part] : group.guests) together += cycles_of(*member, its_part, false);
      const double gain =
          saved + apart -
          std::max(together * pieces, apart + repeated) / balance(sure_pieces(sketch, piece), plan_.target.threads);
      if (!(gain > bar)) continue;
      best.insert(std::ranges::upper_bound(best, gain, std::greater(), &Candidate::gain), {gain, group});
      if (best.size() > kMaxOptions) best.pop_back();
    }
  }

  /// How many steps of `index` in a read give elements that are made from the same operand, as heads that share keys.
  double sharers_of(Expr read, Expr index) {
    const auto place = std::ranges::find(read.operands(), index);
    const Fused& fused = plan_.fused(plan_.schedule.stage_of(read.tensor()));
    for (const Expr operand : place == read.operands().end() ? ir::Exprs() : fused.reads) {
      for (const Expr i : operand.operands()) {
        if (i.is(ir::Op::Div) && i[0] == fused.body.axes[place - read.operands().begin()] && i[1].is(ir::Op::Constant))
          return std::max(static_cast<double>(i[1].int_value()), 1.0);
      }
    }
    return 1;
  }

  /// For a host that merges blocks of keys: a tile of queries and one block at a time, with all that is made for it.
  /// This is no matter of cost, since it is what skips hidden blocks and keeps memory linear.
  std::optional<Group> group_by_blocks(StageNode& host) {
    const Body& body = plan_.fused(host).body;
    const Expr term = body.accumulators.size() == 1 ? body.accumulators[0].term : Expr();
    const Expr query = term ? rewrite::query_of(body.accumulators[0].reducer, term) : Expr();
    if (!query || !plan_.parts_of(host).empty()) return {};
    for (const ir::Tensor tensor : ir::tensors_read(plan_.schedule.body_of(host).reduce_axes[0].extent()))
      keep_whole(plan_.schedule.stage_of(tensor));
    // Twice as many pack the keys half as often, but skip less of a causal mask and leave threads fewer pieces.
    const ir::Exprs& rows = term[0].tensor()->shape;
    const double tiles = std::floor(plan_.estimate.points({rows.begin(), rows.end() - 1}) / (2 * kQueries));
    const bool takes_more = !depends_on(body.reduce_axes[0], query) && tiles >= 4 * plan_.target.threads &&
                            2 * kQueries * kBytesPerQuery <= plan_.target.core->l2_bytes();
    const double queries = takes_more ? 2 * kQueries : kQueries;
    Group group{.host = &host, .cuts_terms = true};
    BoundsMap first;
    double pieces = plan_.estimate.value(rows.back());
    // A window makes the sketch cut the queries into tiles itself.
    const Sketch& sketch = sketch_of(host);
    const auto own_axis = std::ranges::find(body.axes, query);
    const Expr tiled = own_axis == body.axes.end() ? query : sketch.axes[own_axis - body.axes.begin()];
    for (const SketchLoop& loop : sketch.loops) {
      const bool is_query = depends_on(tiled, loop.index);
      const bool is_column = !loop.reduces && !is_query && !depends_on(term[0], loop.index);
      const double sharers = term[2].is(ir::Op::Read) ? sharers_of(term[2], loop.index) : 1;
      const bool takes_sharers = sharers * plan_.estimate.value(rows.end()[-2]) <= queries;
      const double steps = is_query && ir::stride_of(tiled, loop.index) == Expr(1) ? queries
                           : takes_sharers                                         ? sharers
                                                                                   : 1;
      group.piece.push_back(is_column ? loop.extent : std::min(steps, loop.extent));
      first[loop.index] = {0, group.piece.back() - 1};
      if (!loop.reduces) pieces *= std::ceil(loop.extent / group.piece.back());
    }
    first[query] = plan_.estimate.bounds(tiled, first);
    Box own;
    for (const Expr axis : body.all_axes()) own.push_back(plan_.estimate.bounds(axis, first));
    std::map<double, std::pair<const StageNode*, Box>> boxes;
    add_reads(host, own, boxes);
    for (StageNode* guest : possible_guests(host)) {
      if (!boxes.contains(guest->rank) || !is_only_read_inside(*guest, group)) continue;
      const Box box = boxes.at(guest->rank).second;
      const auto [part, share] = part_of(*guest, box);
      // Widening a block of a cache again costs little beside its products, and the hidden blocks are spared.
      const bool is_cheap = widens(plan_.fused(*guest).body.results[0]);
      if ((share * pieces > kMostRepeats && !is_cheap) || !Sketch(sketch_of(*guest)).narrow(part, true)) continue;
      add_reads(*guest, box, boxes);
      group.guests.emplace_back(guest, part);
    }
    return group.guests.empty() ? Group{&host} : group;
  }

  /// For a target that saves memory: a row at a time, with the producers that this repeats little work of, and those
  /// that are too large to store.
  Group group_by_rows(StageNode& host, const Stages& guests) {
    const Sketch& sketch = sketch_of(host);
    Group group{&host, rows_of(sketch)};
    BoundsMap middle;
    double pieces = 1;
    for (int position = 0; position < sketch.size(); ++position) {
      const double count = std::ceil(sketch.loops[position].extent / group.piece[position]);
      const double first = std::floor((count - 1) / 2) * group.piece[position];
      middle[sketch.loops[position].index] = {first, first + group.piece[position] - 1};
      pieces *= count;
    }
    if (pieces == 1) return {&host};
    Box own;
    for (const Expr axis : sketch.axes) own.push_back(plan_.estimate.bounds(axis, middle));
    std::map<double, std::pair<const StageNode*, Box>> boxes;
    add_reads(host, own, boxes);
    for (StageNode* guest : guests) {
      if (!boxes.contains(guest->rank) || !is_only_read_inside(*guest, group)) continue;
      const Box box = boxes.at(guest->rank).second;
      const auto [part, share] = part_of(*guest, box);
      const Sketch& theirs = sketch_of(*guest);
      double work = 0;
      for (const Arithmetic& each : theirs.work) work += each.instructions;
      const bool is_cheap = share * pieces <= kFewRepeats || (theirs.accumulators == 0 && work <= kCheapCopy);
      const bool is_too_large = bytes_of(*guest) > static_cast<double>(plan_.target.largest_whole);
      if (share > kMostShare || !(is_cheap || is_too_large) || !Sketch(theirs).narrow(part)) continue;
      add_reads(*guest, box, boxes);
      group.guests.emplace_back(guest, part);
    }
    return group.guests.empty() ? Group{&host} : group;
  }

  /// Best first.
  std::vector<Candidate> options_for(StageNode& host) {
    if (const std::optional<Group> group = group_by_blocks(host)) return {{HUGE_VAL, *group}};
    const Stages guests = is_regular(host) && !ir::is_sparse(host.results()[0]) && plan_.parts_of(host).empty()
                              ? possible_guests(host)
                              : Stages();
    if (plan_.target.saves_memory) return {{0, guests.empty() ? Group{&host} : group_by_rows(host, guests)}};
    const auto is_large = [&](const StageNode* guest) { return bytes_of(*guest) > plan_.target.core->l1_bytes(); };
    std::vector<Candidate> best;
    for (const Part& piece : std::ranges::any_of(guests, is_large) ? pieces_of(sketch_of(host)) : std::vector<Part>())
      try_piece(host, guests, piece, best);
    best.insert(best.begin() + (best.empty() ? 0 : 1), {0, {&host}});
    return best;
  }

  Plan& plan_;
  const ControlFlow flow_;
  std::unordered_map<const StageNode*, std::vector<Candidate>> options_;
  std::unordered_set<const StageNode*> needed_whole_;
  std::unordered_map<const StageNode*, Sketch> sketches_;
  std::unordered_map<const StageNode*, const StageNode*> first_like_;
  std::unordered_map<uint64_t, const StageNode*> by_likeness_;
  /// Of guests, and of hosts.
  std::array<std::map<std::pair<const StageNode*, Part>, double>, 2> cycles_;
};

}  // namespace

std::vector<Group> choose_groups(Plan& plan) { return Grouper(plan).run(); }

}  // namespace tdsl::schedule
