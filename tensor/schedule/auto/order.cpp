#include "tensor/schedule/auto/order.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "tensor/schedule/auto/cost_model.h"

namespace tdsl::schedule {
namespace {

/// The terms that a block of a packed operand holds, and those taken at a time from one that is only streamed.
constexpr double kPackedDepth = 320;
constexpr double kStreamedDepth = 8;
/// Of the second cache, for the block of an operand that is read again and again while the other passes through.
constexpr double kResidentShare = 0.42;
constexpr double kTransposedRun = 32;
/// A reduction that threads share is cut into so many parts however many there are, so that it rounds alike.
constexpr double kReductionShares = 32;
constexpr int kStreamedShares = 8;

void append(Runs& to, const Runs& from) { to.insert(to.end(), from.begin(), from.end()); }

class Orderer {
 public:
  Orderer(Plan& plan, const Writer& writer, const TiledStage& stage)
      : plan_(plan),
        writer_(writer),
        sketch_(stage.sketch),
        tiling_(stage.tiling),
        rests_(stage.rests),
        threads_(stage.threads),
        l1_(plan.target.core->l1_bytes()),
        l2_(plan.target.core->l2_bytes()),
        order_{stage.sketch.outer, stage.terms} {}

  LoopOrder run() {
    if (!order_contraction()) order_plainly();
    return order_;
  }

 private:
  /// The loops over tiles, in the result's order.
  template <class Test>
  Runs tile_loops(const Test& is_wanted) const {
    Runs runs;
    for (const int position : sketch_.output_loops()) {
      if (rests_[position].id != kNoLoop && is_wanted(position)) runs.push_back(rests_[position]);
    }
    return runs;
  }

  /// For a product of a left operand, whose elements are broadcast, and a right one, which fills the vectors. Either
  /// a block of the right stays in the second cache while rows of the left pass, or the other way about.
  bool order_contraction() {
    const Access* left = operand_of(sketch_, tiling_, false);
    const Access* right = operand_of(sketch_, tiling_, true);
    if (left == nullptr || right == nullptr || !sketch_.is_regular() || sketch_.density < 1 ||
        sketch_.loops[tiling_.vector].reduces)
      return false;
    // In a stencil the vectors are each used at one place, and the weights are too few to matter.
    const auto is_used = [&](int position) { return right->uses(position) || sketch_.loops[position].extent == 1; };
    if (std::ranges::all_of(sketch_.output_loops(), is_used) && count_of(order_.terms) <= 2 * kStreamedDepth)
      return false;
    LoopSet batch = 0;
    for (const int position : sketch_.output_loops())
      batch |= left->uses(position) && right->uses(position) && position != tiling_.row && position != tiling_.vector
                   ? bit(position)
                   : 0;
    append(order_.outer, tile_loops([&](int position) { return (batch & bit(position)) != 0; }));
    Runs rows = tile_loops([&](int position) {
      return (batch & bit(position)) == 0 && (!right->uses(position) || position == tiling_.row);
    });
    Runs columns = tile_loops(
        [&](int position) { return (batch & bit(position)) == 0 && right->uses(position) && position != tiling_.row; });
    double left_bytes = sketch_.footprint(*left, ~batch);
    double right_bytes = sketch_.footprint(*right, ~batch);

    const bool is_packed = std::ranges::count(tiling_.packed, right - sketch_.accesses.data()) > 0;
    const bool streams = is_streamed(*right, right_bytes, tiling_, plan_.target) && count_of(rows) < 6;
    bool keeps_right = !right->is_constant
                           ? is_packed || right_bytes < left_bytes
                           : right_bytes <= l1_ * 0.75 || (right_bytes <= l2_ / 2 && left_bytes > l2_ / 2);
    if (!is_packed && count_of(rows) > 1 && count_of(columns) > 1 &&
        plan_.choices.pick(writer_.stage().name, "order", 2) == 1)
      keeps_right = !keeps_right;
    const double scale = right_bytes + left_bytes > l2_ / 4
                             ? std::array{1.0, 0.5, 2.0}[plan_.choices.pick(writer_.stage().name, "blocks", 3)]
                             : 1;
    // Memory serves threads best when each reads whole rows.
    if (streams && count_of(order_.outer) == 1 && count_of(rows) == 1)
      share_terms(std::max(threads_, kStreamedShares), 64);
    const auto [row_parts, column_parts] = parts_for(rows, columns, right_bytes * (is_packed ? 8 : 1) > left_bytes);

    const double terms = count_of(order_.terms);
    double depth = is_packed ? kPackedDepth * scale / tiling_.chains
                   : streams ? kStreamedDepth / tiling_.chains
                             : HUGE_VAL;
    // The last block of terms is padded in the packed weights.
    if (right->is_constant && !keeps_right && count_of(rows) > 1 && !plan_.target.optimize_size) {
      depth = terms * l2_ / 6 * scale / (right_bytes / count_of(columns));
      if (right_bytes > left_bytes) {
        // Each block of rows reads the weights again, and each pass over some of the terms the results.
        const double blocks = left_bytes / row_parts / (l2_ * kResidentShare * scale);
        const double results = sketch_.footprint(sketch_.store(), ~batch) / row_parts;
        const double passes = std::sqrt(kExposed * right_bytes * blocks / (2 * results));
        depth = std::min(depth, terms / std::min(passes, blocks));
      }
    }
    // A block of some taps would be padded to as many as the others have.
    if (right->is_constant && depth < terms * 0.8 && !order_.terms.empty() && order_.terms.front().count <= kMaxWindow)
      depth = std::min(depth, terms / order_.terms.front().count);
    const Runs carried = depth < terms * 0.8 ? writer_.block(order_.terms, depth) : Runs();
    left_bytes *= count_of(order_.terms) / terms;
    right_bytes *= count_of(order_.terms) / terms;

    const double most_columns = keeps_right && !streams ? count_of(columns) * l2_ / 2 * scale / right_bytes : HUGE_VAL;
    const bool has_one_row = count_of(rows) == 1;
    const double most_rows =
        keeps_right || has_one_row ? HUGE_VAL : count_of(rows) * l2_ * kResidentShare * scale / left_bytes;
    append(order_.outer, writer_.block(columns, most_columns, column_parts));
    append(order_.outer, writer_.block(rows, most_rows, row_parts));
    append(order_.outer, carried);
    order_.pack_at = order_.outer.empty() ? kNoLoop : order_.outer.back().id;
    append(order_.outer, keeps_right ? rows : columns);
    const bool has_panels = !keeps_right && !columns.empty() && count_of(rows) > 1;
    if (has_panels && right->is_constant && right->tensor_bytes > l1_)
      order_.prefetch = {right->tensor, columns.back().id, 1};
    // Weights that are read once come as fast as they are asked for, and some cores ask only to the end of a page.
    if (has_one_row && right->is_constant && right->tensor_bytes > l1_ && plan_.constant_bytes() > l2_ &&
        tiling_.matrix_words == 0) {
      const auto run = std::ranges::find_if(order_.terms, [](const Run& each) { return each.count > 1; });
      const double step = run == order_.terms.end() ? HUGE_VAL : right_bytes / count_of(columns) / run->count;
      const double lead = plan_.target.core->stream_lead;
      if (step < lead) order_.prefetch = {right->tensor, run->id, std::llround(lead / step)};
    }
    append(order_.outer, keeps_right ? columns : rows);
    return true;
  }

  /// Into how many parts the rows and the columns are cut for threads. Each part of one reads all of the other.
  std::pair<int, int> parts_for(const Runs& rows, const Runs& columns, bool prefers_columns) const {
    if (std::ranges::all_of(order_.outer, &Run::is_sure) && balance(count_of(order_.outer), threads_) >= kGoodBalance)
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
    const int across = sketch_.is_regular() && tiling_.packed.empty() && sketch_.density == 1 ? transposed_loop() : -1;
    Runs dense = tile_loops([&](int position) { return position == across; });
    append(order_.outer,
           tile_loops([&](int position) { return position != across && (across < 0 || position != tiling_.vector); }));
    if (across >= 0) {
      append(order_.outer, writer_.block(dense, kTransposedRun));
      append(order_.outer, tile_loops([&](int position) { return position == tiling_.vector; }));
      append(order_.outer, dense);
    }
    order_.pack_at = sketch_.outer.empty() ? kNoLoop : sketch_.outer.back().id;
    if (!sketch_.is_regular() || !tiling_.packed.empty() || count_of(order_.outer) > 2 ||
        !std::ranges::all_of(order_.outer, &Run::is_known))
      return;
    share_terms(kReductionShares, 16);
  }

  /// Puts so many parts of the reduction outermost, for threads, if each then has `least` steps.
  void share_terms(double parts, double least) {
    if (threads_ == 1 || count_of(order_.terms) < parts * least) return;
    const Runs shares = writer_.block(order_.terms, order_.terms[0].is_known ? count_of(order_.terms) / parts : 512);
    order_.shared_terms = shares.size();
    order_.outer.insert(order_.outer.begin(), shares.begin(), shares.end());
  }

  Plan& plan_;
  const Writer& writer_;
  const Sketch& sketch_;
  const Tiling& tiling_;
  const Runs& rests_;
  int threads_;
  double l1_;
  double l2_;
  LoopOrder order_;
};

}  // namespace

LoopOrder order_loops(Plan& plan, const Writer& writer, const TiledStage& stage) {
  return Orderer(plan, writer, stage).run();
}

const Access* operand_of(const Sketch& sketch, const Tiling& tiling, bool is_vector) {
  const Access* found = nullptr;
  for (const Access& access : sketch.accesses) {
    if (!access.is_term || access.uses(tiling.vector) != is_vector) continue;
    if (found == nullptr || sketch.footprint(access, access.loops) > sketch.footprint(*found, found->loops))
      found = &access;
  }
  return found;
}

bool is_streamed(const Access& access, double bytes, const Tiling& tiling, const Target& target) {
  return tiling.packed.empty() && !access.is_constant && bytes > 4 * target.core->l2_bytes();
}

}  // namespace tdsl::schedule
