#include "tensor/schedule/auto/tiling.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "tensor/schedule/auto/cost_model.h"
#include "tensor/schedule/auto/scalar_tiling.h"
#include "tensor/target/matrix.h"

namespace tdsl::schedule {
namespace {

/// A reduction of no more terms is unrolled whole.
constexpr double kMaxUnrolledTerms = 9;
/// Each row may need a pointer of its own.
constexpr int kMaxRows = 12;
constexpr int kMaxVectors = 12;
constexpr int kMaxShortSums = 4;
constexpr double kShortSum = 8;
constexpr int kMaxRareCells = 8;
/// Half vectors take twice the instructions, so they must spare this share of the lanes.
constexpr double kLeastSpared = 0.08;
/// For a large tile, which needs no more accumulators: the loop's own instructions then hardly count.
constexpr int kStepsUnrolled = 4;

class Search {
 public:
  Search(const Sketch& sketch, const Target& target) : sketch_(sketch), target_(target) {}

  std::vector<Tiling> best(size_t most) const {
    std::vector<Tiling> found;
    const auto keep = [&](Tiling& tiling) {
      estimate_cycles(tiling, sketch_, target_);
      const auto place = std::ranges::upper_bound(found, tiling.cycles, {}, &Tiling::cycles);
      if (static_cast<size_t>(place - found.begin()) < most) found.insert(place, tiling);
      if (found.size() > most) found.pop_back();
    };
    for (int vector = -1; vector < sketch_.size(); ++vector) {
      if (vector >= 0 && (!is_candidate(vector) || !suits_blocks(vector))) continue;
      if (vector >= 0 && sketch_.panel && sketch_.panel->is_along_reduction != loop(vector).reduces) continue;
      try_widths(outline(vector, -1), keep);
      for (const int row : rows_for(vector)) {
        try_widths(outline(vector, row), keep);
        if (suits_matrix_unit(vector, row)) try_matrices(vector, row, keep);
      }
    }
    return found;
  }

 private:
  const SketchLoop& loop(int position) const { return sketch_.loops[position]; }
  /// What seldom runs should take little room, as should all where size matters most.
  bool is_compact() const { return sketch_.density < 1 || target_.optimize_size; }
  bool is_candidate(int position) const {
    return loop(position).extent > 1 && !loop(position).is_switch && !loop(position).is_entangled &&
           !loop(position).is_gate;
  }
  /// Weights in blocks lie along the lanes, and in as many vectors, whatever the rows. Then all versions share them.
  bool suits_blocks(int vector) const {
    const auto is_weight = [&](const Access& a) { return a.is_term && a.is_constant && a.uses(vector); };
    return sketch_.block == 0 || (!loop(vector).reduces && std::ranges::any_of(sketch_.accesses, is_weight));
  }
  bool can_be_rows(int row, int vector) const {
    if (row == vector || !is_candidate(row) || loop(row).reduces) return false;
    const auto is_transposed = [&](const Access& a) { return sketch_.transposes(a, vector, row); };
    return sketch_.accumulators > 0 || (loop(row).extent >= 4 && std::ranges::any_of(sketch_.accesses, is_transposed));
  }

  /// Of equal tiles the first is kept. Rows that lie side by side share more lines and pages, so they come first,
  /// unless a window slides over their broadcast elements, which keeps it from being the innermost loop.
  std::vector<int> rows_for(int vector) const {
    std::vector<int> rows;
    for (const int row : sketch_.output_loops()) {
      if (!can_be_rows(row, vector)) continue;
      const auto is_crowded = [&](const Access& a) {
        return a.is_term && !a.is_constant && !a.uses(vector) && a.uses(row) &&
               std::abs(a.strides[row].value_or(HUGE_VAL)) <= kMaxWindow;
      };
      rows.insert(std::ranges::any_of(sketch_.accesses, is_crowded) ? rows.end() : rows.begin(), row);
    }
    return rows;
  }

  /// All that follows from the two loops, whatever the tile's size.
  Tiling outline(int vector, int row) const {
    Tiling tiling{.vector = vector, .sums_lanes = vector >= 0 && loop(vector).reduces, .row = row};
    if (vector >= 0) {
      const auto extent = static_cast<unsigned>(std::min<double>(loop(vector).extent, sketch_.lanes));
      tiling.lanes = loop(vector).is_sure ? static_cast<int>(std::bit_ceil(extent)) : sketch_.lanes;
    }
    double terms = 1;
    bool is_entangled = false;
    for (int position = 0; position < sketch_.size(); ++position) {
      if (loop(position).is_switch) tiling.unrolled |= bit(position);
      if (!loop(position).reduces) continue;
      tiling.reductions.push_back(position);
      is_entangled |= loop(position).is_entangled;
      if (position != vector) terms *= loop(position).is_known ? loop(position).extent : HUGE_VAL;
    }
    if (is_entangled) return tiling;
    // Unrolled, a window over broadcast elements would keep each in a register until its last use.
    const auto crowds = [&](int window) {
      return std::ranges::any_of(
          sketch_.accesses, [&](const Access& a) { return !a.uses(vector) && sketch_.meets_again(a, row, window); });
    };
    const auto is_short = [&](int position) {
      return position != vector && loop(position).is_known && loop(position).extent <= kMaxWindow && !crowds(position);
    };
    const auto key = [&](int position) { return std::pair(position == vector ? -1 : distance(position), -position); };
    std::ranges::sort(tiling.reductions, std::greater(), key);
    if (!tiling.reductions.empty() && crowds(tiling.reductions.back())) {
      const auto other = std::ranges::find_if(
          tiling.reductions, [&](int position) { return is_short(position) && loop(position).extent > 1; });
      if (other != tiling.reductions.end()) std::rotate(other, other + 1, tiling.reductions.end());
    }
    // LLVM regroups an unrolled sum of integers, and runs out of registers.
    const bool may_unroll = (!sketch_.adds_apart || row < 0) && sketch_.block == 0 && !is_compact();
    const bool is_small = may_unroll && terms <= kMaxUnrolledTerms && std::ranges::none_of(tiling.reductions, crowds);
    const auto slides =
        std::ranges::find_if(tiling.reductions, [&](int position) { return slides_along(position, tiling); });
    if (may_unroll && slides != tiling.reductions.end() && (is_small || is_short(*slides)))
      std::rotate(slides, slides + 1, tiling.reductions.end());
    for (const int position : tiling.reductions) {
      const bool is_single = loop(position).is_known && loop(position).extent == 1;
      if (position != vector &&
          (is_small || is_single || (may_unroll && position == tiling.reductions.back() && is_short(position))))
        tiling.unrolled |= bit(position);
    }
    const int last = tiling.reductions.empty() ? -1 : tiling.reductions.back();
    if ((tiling.unrolled & bit(last)) != 0 && slides_along(last, tiling)) tiling.window = last;
    return tiling;
  }

  /// How far apart the steps of a reduction loop read. Constants do not count, as they are laid out to suit.
  double distance(int position) const {
    if (loop(position).extent == 1) return HUGE_VAL;
    double least = HUGE_VAL;
    for (const Access& access : sketch_.accesses) {
      if (access.is_term && !access.is_constant && access.uses(position))
        least = std::min(least, std::abs(access.strides[position].value_or(1e12)));
    }
    return least;
  }

  /// A core that takes a vector in two turns is as quick with half vectors, of which a loop may leave fewer lanes idle.
  template <class Keep>
  void try_widths(Tiling tiling, const Keep& keep) const {
    try_sizes(tiling, keep);
    if (tiling.lanes != sketch_.lanes || tiling.lanes == 1 || target_.core->unit_bytes >= target_.vector_bytes) return;
    const double extent = loop(tiling.vector).is_known ? loop(tiling.vector).extent : 0;
    const double idle = std::ceil(extent / tiling.lanes) * tiling.lanes - extent;
    tiling.lanes /= 2;
    const bool gains = idle >= tiling.lanes && tiling.lanes >= kLeastSpared * extent;
    if (gains && sketch_.accumulators > 0 && sketch_.block == 0 && !sketch_.panel) try_sizes(tiling, keep);
  }

  template <class Keep>
  void try_sizes(Tiling tiling, const Keep& keep) const {
    // Without a reduction, rows only serve to transpose.
    if (sketch_.accumulators == 0) {
      tiling.rows = tiling.row < 0 ? 1 : 4;
      return keep(tiling);
    }
    const auto most = [&](int position, double step, int limit) {
      if (position < 0) return 1;
      return loop(position).is_batch && step == 1
                 ? limit
                 : static_cast<int>(std::min<double>(std::ceil(loop(position).extent / step), limit));
    };
    const int row = tiling.row;
    for (tiling.vectors = 1; tiling.vectors <= most(tiling.vector, tiling.lanes, kMaxVectors); ++tiling.vectors) {
      if (tiling.vectors > 1 && sketch_.panel && !sketch_.panel->suits(int64_t{tiling.vectors} * tiling.lanes))
        continue;
      for (tiling.rows = row < 0 ? 1 : 2; tiling.rows <= most(row, 1, kMaxRows) && fits(tiling); ++tiling.rows) {
        tiling.chains = chains_for(tiling);
        tiling.slides = tiling.window >= 0 && kept_by_window(tiling) <= kept_by_rows(tiling);
        keep(tiling);
      }
    }
  }

  /// Whether each term is a dot product of a row's word and a vector's words, as they lie in memory.
  bool suits_matrix_unit(int vector, int row) const {
    if (!sketch_.dot || target_.find_matrix(*sketch_.dot) == nullptr || sketch_.accumulators != 1) return false;
    if (vector < 0 || loop(vector).reduces || loop(vector).extent <= kMatrixSide / 2.0) return false;
    const Access* left = term(0);
    const Access* right = term(1);
    const auto computes = [](const Arithmetic& work) { return work.is_term && work.instructions > 0; };
    return left != nullptr && right != nullptr && term(2) == nullptr && sketch_.is_regular() && !is_compact() &&
           std::ranges::none_of(sketch_.work, computes) && left->is_whole_word && !left->is_constant &&
           left->uses(row) && !left->uses(vector) && right->uses(vector) && !right->uses(row);
  }

  const Access* term(int position) const {
    const auto found =
        std::ranges::find_if(sketch_.accesses, [&](const Access& a) { return a.is_term && position-- == 0; });
    return found == sketch_.accesses.end() ? nullptr : &*found;
  }

  template <class Keep>
  void try_matrices(int vector, int row, const Keep& keep) const {
    Tiling tiling{.vector = vector, .lanes = kMatrixSide, .row = row};
    for (int position = 0; position < sketch_.size(); ++position) {
      if (loop(position).reduces) tiling.reductions.push_back(position);
      if (loop(position).reduces && loop(position).is_tested) return;
    }
    const auto key = [&](int position) { return std::pair(distance(position), -position); };
    std::ranges::sort(tiling.reductions, std::greater(), key);
    const int last = tiling.reductions.empty() ? -1 : tiling.reductions.back();
    if (last < 0 || !loop(last).is_known || term(0)->strides[last] != 1) return;
    tiling.matrix_words = matrix_words(static_cast<int64_t>(loop(last).extent));
    const double length = term(0)->strides[row] ? 0 : loop(row).row_length;
    if (tiling.matrix_words == 1 || (!term(0)->strides[row] && (length == 0 || length > kMatrixSide))) return;
    const double vectors = std::ceil(loop(vector).extent / kMatrixSide);
    for (tiling.rows = 2; tiling.rows <= std::min(2.0 * kMatrixSide, loop(row).extent); ++tiling.rows) {
      if (length > 0 ? tiling.rows != 2 * length : tiling.rows > kMatrixSide && tiling.rows % 2 != 0) continue;
      const int blocks = length > 0 || tiling.rows > kMatrixSide ? 2 : 1;
      for (tiling.vectors = 1; tiling.vectors <= vectors && tiling.vectors * blocks <= kMatrixSums; ++tiling.vectors)
        keep(tiling);
    }
  }

  bool fits(const Tiling& tiling) const {
    const int cells = tiling.vectors * tiling.rows;
    if (tiling.sums_lanes && tiling.vectors > 1 && cells > kMaxChained) return false;
    if (is_compact() && cells > kMaxRareCells) return false;
    if (sketch_.block != 0 && tiling.vector >= 0 && loop(tiling.vector).extent > tiling.lanes &&
        tiling.vectors != target_.vector_registers / 16)
      return false;
    // Where each sum is a few vectors, adding up its lanes is most of the work, and more rows only make more code.
    if (tiling.sums_lanes && cells > kMaxShortSums &&
        sketch_.points(~sketch_.store().loops) <= kShortSum * tiling.lanes)
      return false;
    double operands = tiling.rows == 1 ? 2 : std::min(tiling.vectors, tiling.rows) + 1;
    if (tiling.window >= 0) operands = std::min(kept_by_window(tiling), kept_by_rows(tiling));
    // While the fields of its words pass, a vector keeps them and their scales, beside the masks that all share.
    if (std::ranges::any_of(sketch_.loops, &SketchLoop::is_switch))
      operands = 2 * tiling.vectors + target_.vector_registers / 4.0;
    // With no instruction for a dot product, each word is taken apart.
    if (sketch_.dot && target_.find_dot(*sketch_.dot, target_.lanes(4)) == nullptr) operands *= 2;
    // Each sum has a subtotal too, and the fields of a word pass one at a time.
    if (sketch_.block != 0) operands = cells + tiling.vectors + 2;
    // A product that is not fused needs a register on its way.
    if (!target_.has_fma || sketch_.adds_apart) operands += 1;
    // With less than a sixteenth of the registers to spare, LLVM's allocator at times spills in the loop.
    return (cells * sketch_.accumulators + operands) * 16 <= target_.vector_registers * 15 || cells == 1;
  }

  /// A sliding window keeps its weights and its samples while the rows pass.
  double kept_by_window(const Tiling& tiling) const {
    const int window = tiling.window;
    const auto operands = std::ranges::count_if(sketch_.accesses, [&](const Access& a) { return a.uses(window); });
    return static_cast<double>(operands) * loop(window).extent * tiling.vectors;
  }

  /// Or the rows keep their samples while the window passes.
  double kept_by_rows(const Tiling& tiling) const {
    double kept = 1;
    for (const Access& access : sketch_.accesses)
      kept += sketch_.overlap(access, tiling.row, tiling.window) * tiling.rows;
    return kept * tiling.vectors;
  }

  bool slides_along(int window, const Tiling& tiling) const {
    return std::ranges::any_of(sketch_.accesses, [&](const Access& a) {
      return a.uses(tiling.vector) && sketch_.overlap(a, tiling.row, window) > 0;
    });
  }

  int chains_for(const Tiling& tiling) const {
    if (tiling.reductions.empty() || tiling.sums_lanes || sketch_.adds_apart || sketch_.block != 0 || is_compact())
      return 1;
    const int last = tiling.reductions.back();
    const int cells = tiling.vectors * tiling.rows * sketch_.accumulators;
    if ((tiling.unrolled & bit(last)) != 0 || loop(last).is_entangled || loop(last).extent < 16) return 1;
    if (cells > kMaxChained / 2)
      return (loop(last).extent >= 64 || std::fmod(loop(last).extent, kStepsUnrolled) == 0) ? kStepsUnrolled : 1;
    if (sketch_.dot && !is_float(sketch_.dot->sum())) return 1;
    return static_cast<int>(std::bit_floor(static_cast<unsigned>(kMaxChained / cells)));
  }

  const Sketch& sketch_;
  const Target& target_;
};

}  // namespace

std::vector<Tiling> tilings_of(Sketch& sketch, const Target& target, size_t most) {
  // Each row then works out an address of its own.
  constexpr double kLoosePenalty = 1.02;
  // Either of two open loops may turn out short.
  constexpr double kOpenGain = 0.97;
  sketch.merge();
  if (suits_scalar_tiles(sketch, target)) return scalar_tilings(sketch, target, most);
  std::vector<Tiling> found = Search(sketch, target).best(most);
  if (sketch.accumulators == 0) return found;
  Sketch loose = sketch;
  if (!loose.merge_rows()) return found;
  std::vector<Tiling> others = Search(loose, target).best(most);
  const int row = others[0].row;
  const bool spans_open =
      row >= 0 && !loose.loops[row].is_known && found[0].row >= 0 && !sketch.loops[found[0].row].is_known;

  if (others[0].cycles * (spans_open ? kOpenGain : kLoosePenalty) >= found[0].cycles) return found;
  sketch = std::move(loose);
  return others;
}

}  // namespace tdsl::schedule
