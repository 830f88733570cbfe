#include "tensor/schedule/auto/scalar_tiling.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tdsl::schedule {
namespace {

/// In instructions: one more step of a loop, and starting one.
constexpr double kStep = 4;
constexpr double kStart = 6;
/// The most instructions that the innermost loop of a reduction is unrolled to, and any other.
constexpr double kMostTerms = 180;
constexpr double kMostElements = 48;
constexpr int kMostCells = 16;
/// What an instruction in flash is worth: so much of the time, and so many cycles more.
constexpr double kRoom = 1e-4;
constexpr double kRoomCycles = 10;
constexpr int kCopiedBytes = 16;
constexpr int kVectorRegisters = 8;

class ScalarSearch {
 public:
  ScalarSearch(const Sketch& sketch, const Target& target) : sketch_(sketch), target_(target) {
    const Target::Dot* found = sketch.dot ? target.find_dot(*sketch.dot, 1) : nullptr;
    takes_vectors_ = found != nullptr && found->encoding.feature == "mve";
    words_ = found == nullptr ? 1 : takes_vectors_ ? 0 : std::max(sketch.dot->depth / 2, 1);
    product_ = !sketch.dot ? 0 : found == nullptr ? 3 * sketch.dot->depth : std::max(words_, 1);
    const Access& store = sketch.store();
    share_ = std::min(sketch.points(store.loops) * store.element_bytes / std::max(store.tensor_bytes, 1.0), 1.0);
    for (int position = 0; position < sketch.size(); ++position) {
      const SketchLoop& own = loop(position);
      if (own.reduces) plain_.reductions.push_back(position);
      if (own.is_switch || (own.reduces && own.is_known && own.extent == 1)) plain_.unrolled |= bit(position);
      if (!own.reduces && !own.is_switch && own.extent > 1) outputs_.push_back(position);
    }
    std::ranges::sort(plain_.reductions, std::greater(),
                      [&](int position) { return std::pair(distance(position), -position); });
  }

  std::vector<Tiling> best(size_t most) && {
    try_unrolling(plain_);
    for (const int column : outputs_) {
      // Where a piece starts is only known as it runs, so each copy would have a test of its own.
      if (loop(column).is_tested && !loop(column).is_whole) continue;
      for (const int lanes : lanes_along(column)) {
        Tiling tiling = plain_;
        tiling.vector = column;
        tiling.lanes = lanes;
        for (tiling.vectors = 1; tiling.vectors <= std::min<double>(loop(column).extent / lanes, kMostCells);
             ++tiling.vectors)
          try_rows(tiling);
      }
    }
    found_.resize(std::min(most, found_.size()));
    return std::move(found_);
  }

 private:
  const SketchLoop& loop(int position) const { return sketch_.loops[position]; }

  double distance(int position) const {
    double least = HUGE_VAL;
    for (const Access& access : sketch_.accesses) {
      if (access.is_term && !access.is_constant && access.uses(position) && loop(position).extent > 1)
        least = std::min(least, std::abs(access.strides[position].value_or(1e12)));
    }
    return least;
  }

  /// Neighbours are copied a word at a time, and computed together by a vector unit.
  std::vector<int> lanes_along(int column) const {
    const auto is_dense = [&](const Access& access) {
      return access.strides[column] == 1 || (access.tensor != nullptr && (!access.uses(column) || access.is_constant));
    };
    if (!loop(column).is_known || loop(column).is_tested || !std::ranges::all_of(sketch_.accesses, is_dense) ||
        (sketch_.dot && sketch_.dot->depth > 1))
      return {1};
    const int lanes = is_copy()             ? kCopiedBytes / sketch_.store().element_bytes
                      : sketch_.is_integral ? target_.integer_lanes
                                            : 1;
    const int dividing = std::gcd(lanes, static_cast<int64_t>(loop(column).extent));
    return dividing > 1 && (is_copy() || dividing == lanes) ? std::vector{1, dividing} : std::vector{1};
  }

  bool is_copy() const {
    return std::ranges::all_of(sketch_.work, [](const Arithmetic& work) { return work.instructions == 0; }) &&
           sketch_.accumulators == 0;
  }

  void try_rows(Tiling tiling) {
    try_unrolling(tiling);
    // With nothing to add up, rows only spread the cost of a step over a short loop.
    if (sketch_.accumulators == 0 && tiling.step(tiling.vector) < loop(tiling.vector).extent) return;
    for (const int row : outputs_) {
      if (sketch_.accumulators == 0 && loop(row).is_tested) continue;
      tiling.row = row;
      for (tiling.rows = 2;
           row != tiling.vector && tiling.rows <= loop(row).extent && tiling.rows * tiling.vectors <= kMostCells;
           ++tiling.rows)
        try_unrolling(tiling);
    }
  }

  /// Whether two cells meet one word within so many steps of a reduction, and would keep it in registers between.
  bool crowds(const Tiling& tiling, int position, double steps) const {
    const auto meet_along = [&](const Access& access, int output) {
      if (tiling.step(output) == 1 || !access.uses(output) || !access.uses(position) || access.is_constant)
        return false;
      const double gap = access.strides[output].value_or(0) / access.strides[position].value_or(HUGE_VAL);
      return gap >= 1 && gap < steps && gap == std::floor(gap);
    };
    return !takes_vectors_ && std::ranges::any_of(sketch_.accesses, [&](const Access& access) {
      return meet_along(access, tiling.row) || meet_along(access, tiling.vector);
    });
  }

  /// As it is, and with its innermost reduction loop unrolled in part or whole.
  void try_unrolling(Tiling tiling) {
    consider(tiling);
    const int last = tiling.reductions.empty() ? -1 : tiling.reductions.back();
    if (last < 0 || !loop(last).is_known) return;
    for (tiling.chains = 2; tiling.chains < std::min<double>(loop(last).extent, kMostCells); ++tiling.chains) {
      if (std::fmod(loop(last).extent, tiling.chains) == 0 && !crowds(tiling, last, tiling.chains)) consider(tiling);
    }
    tiling.chains = 1;
    tiling.unrolled |= bit(last);
    tiling.slides = tiling.row >= 0 && std::ranges::any_of(sketch_.accesses, [&](const Access& access) {
                      return access.uses(tiling.vector) && sketch_.overlap(access, tiling.row, last) > 0;
                    });
    if (tiling.slides) tiling.window = last;
    // A vector unit has few registers, and the rows' samples may take fewer than the window's weights and samples.
    if (tiling.slides && tiling.lanes > 1) tiling.slides = kept_by_window(tiling) < kept_by_rows(tiling);
    // The loops around it follow.
    for (size_t i = tiling.reductions.size(); i-- > 0 && loop(tiling.reductions[i]).is_known;) {
      const int position = tiling.reductions[i];
      if (position != tiling.window && crowds(tiling, position, loop(position).extent)) return;
      tiling.unrolled |= bit(position);
      consider(tiling);
    }
  }

  /// How many times the body of the tile has what varies with `loops`.
  double copies(LoopSet loops, const Tiling& tiling) const {
    const bool is_chained = !tiling.reductions.empty() && (loops & bit(tiling.reductions.back())) != 0;
    return sketch_.points(loops & tiling.unrolled) * (is_chained ? tiling.chains : 1) *
           ((loops & bit(tiling.vector)) != 0 ? tiling.vectors : 1) *
           ((loops & bit(tiling.row)) != 0 ? tiling.rows : 1);
  }

  double instructions_for(const Access& access, const Tiling& tiling) const {
    if (tiling.lanes > 1) return is_copy() ? std::ceil(tiling.lanes * access.element_bytes / 8.0) : 1;
    if (!access.is_constant && !access.is_whole_word) return 2.0 * access.word_depth;
    // A word of bytes is widened in halves.
    return access.word_depth > 1 && access.element_bytes == access.word_depth ? 1 + words_ : 1;
  }

  double kept_by_window(const Tiling& tiling) const { return (2 * loop(tiling.window).extent - 1) * tiling.vectors; }
  double kept_by_rows(const Tiling& tiling) const {
    double kept = 1;
    for (const Access& access : sketch_.accesses)
      kept += sketch_.overlap(access, tiling.row, tiling.window) * tiling.rows;
    return kept * tiling.vectors;
  }

  bool fits(const Tiling& tiling) const {
    const int cells = tiling.vectors * tiling.rows * sketch_.accumulators;
    if (tiling.vectors * tiling.rows == 1 || cells == 0) return true;
    const double held =
        tiling.slides ? loop(tiling.window).extent * tiling.vectors : std::min(tiling.vectors, tiling.rows);
    if (tiling.lanes > 1 && tiling.window >= 0)
      return cells + std::min(kept_by_window(tiling), kept_by_rows(tiling)) + 1 <= kVectorRegisters;
    if (tiling.lanes > 1) return cells + held + 2 <= kVectorRegisters;
    // A pointer to each factor, and a counter. The sums of a vector unit go in even registers alone.
    constexpr int kPointers = 3;
    if (takes_vectors_) return 2 * (cells + 1) <= target_.general_registers && held + 1 <= kVectorRegisters;
    // Only Thumb-2 multiplies and adds at once.
    constexpr int kThumbRegisters = 14;
    const bool adds_apart = target_.general_registers != kThumbRegisters;
    return cells + (held + 1) * words_ + kPointers + (adds_apart ? 1 : 0) <= target_.general_registers;
  }

  void consider(Tiling tiling) {
    if (!fits(tiling)) return;
    // A vector unit multiplies and adds at once only by a scalar.
    const auto is_scalar = [&](const Access& access) { return access.is_term && !access.uses(tiling.vector); };
    const bool adds_apart = tiling.lanes > 1 && std::ranges::none_of(sketch_.accesses, is_scalar);
    double term = product_ * copies(~LoopSet{0}, tiling) * (adds_apart ? 2 : 1);
    double finish = sketch_.accumulators * tiling.vectors * tiling.rows;
    for (const Arithmetic& work : sketch_.work) {
      if (!sketch_.dot || !work.is_term)
        (work.is_term ? term : finish) += work.instructions * copies(work.loops, tiling);
    }
    for (const Access& access : sketch_.accesses) {
      double count = access.share * copies(access.loops, tiling);
      if (const double shift = tiling.window >= 0 ? sketch_.overlap(access, tiling.row, tiling.window) : 0; shift > 0)
        count *= ((tiling.rows - 1) * shift + loop(tiling.window).extent) / (tiling.rows * loop(tiling.window).extent);
      (access.is_term ? term : finish) += count * instructions_for(access, tiling);
    }
    const bool is_plain = tiling.vectors * tiling.rows * tiling.chains == 1 && tiling.unrolled == plain_.unrolled;
    if (!is_plain && (sketch_.accumulators > 0 ? term > kMostTerms : finish > kMostElements)) return;

    double tiles = 1;
    double room = term + finish;
    for (const int position : outputs_) {
      const double count = loop(position).extent / tiling.step(position);
      tiles *= std::ceil(count);
      // What is left over needs a tile of its own.
      if (tiling.step(position) > 1 && (count != std::floor(count) || !loop(position).is_known)) room *= 3;
    }
    // Along any loop but the innermost, neighbouring elements are not stored together.
    if (sketch_.accumulators == 0 && tiling.vector >= 0 && sketch_.store().strides[tiling.vector] != 1) return;
    double each = term;
    for (size_t i = tiling.reductions.size(); i-- > 0;) {
      const int position = tiling.reductions[i];
      const double steps = loop(position).extent / (i + 1 == tiling.reductions.size() ? tiling.chains : 1);
      if ((tiling.unrolled & bit(position)) == 0) each = (each + kStep) * steps + kStart;
    }
    tiling.cycles = tiles * (each + finish + kStep) * (1 + room * kRoom) + room * kRoomCycles * share_;
    found_.insert(std::ranges::upper_bound(found_, tiling.cycles, {}, &Tiling::cycles), tiling);
  }

  const Sketch& sketch_;
  const Target& target_;
  /// Of a product: whether its factors are vectors, else the general registers that each takes, and its instructions.
  bool takes_vectors_;
  int words_;
  int product_;
  /// Of the stage, what one run of the sketch's loops computes.
  double share_;
  Tiling plain_;
  std::vector<int> outputs_;
  std::vector<Tiling> found_;
};

}  // namespace

bool suits_scalar_tiles(const Sketch& sketch, const Target& target) {
  return target.is_small() && (sketch.is_integral || sketch.accumulators == 0) && sketch.is_regular() &&
         sketch.density == 1;
}

std::vector<Tiling> scalar_tilings(const Sketch& sketch, const Target& target, size_t most) {
  return ScalarSearch(sketch, target).best(most);
}

}  // namespace tdsl::schedule
