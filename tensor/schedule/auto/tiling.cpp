#include "tensor/schedule/auto/tiling.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

namespace tdsl::schedule {
namespace {

// A core of today, in round numbers.
constexpr double kArithmeticPerCycle = 2;
constexpr double kLoadsPerCycle = 2;
constexpr double kInstructionsPerCycle = 4;
constexpr double kCyclesPerStreamed = 1.3;
constexpr double kLatency = 4;
constexpr double kCyclesPerTile = 1;
constexpr double kCyclesPerLoop = 7;
constexpr double kCyclesAcrossLanes = 5;
constexpr double kLineBytes = 64;

/// A reduction of no more terms is unrolled whole, and a window no wider along a row.
constexpr double kMaxUnrolledTerms = 9;
constexpr double kMaxWindow = 7;
/// Each row may need a pointer of its own.
constexpr int kMaxRows = 12;
constexpr int kMaxVectors = 12;
constexpr int kMaxChained = 12;
/// For a large tile, which needs no more accumulators: the loop's own instructions then hardly count.
constexpr int kStepsUnrolled = 4;

/// Instructions, by the unit that runs them.
struct Load {
  double arithmetic = 0;
  double memory = 0;
  /// Of operands too large for the nearest cache, in vectors.
  double streamed = 0;

  double cycles() const {
    const double bound = std::max({arithmetic / kArithmeticPerCycle, memory / kLoadsPerCycle,
                                   (arithmetic + memory) / kInstructionsPerCycle, streamed * kCyclesPerStreamed});
    // Of two that reach the same bound, the one with less to do besides gets nearer to it.
    return bound + memory / 40 + streamed / 12;
  }
};

class Model {
 public:
  Model(const Sketch& sketch, const Target& target) : sketch_(sketch), target_(target) {}

  std::vector<Tiling> search(size_t most) const {
    std::vector<Tiling> found;
    const auto keep = [&](Tiling& tiling) {
      tiling.cycles = cycles(tiling);
      const auto place = std::ranges::upper_bound(found, tiling.cycles, {}, &Tiling::cycles);
      if (static_cast<size_t>(place - found.begin()) < most) found.insert(place, tiling);
      if (found.size() > most) found.pop_back();
    };
    for (int vector = -1; vector < sketch_.size(); ++vector) {
      if (vector >= 0 && !is_candidate(vector)) continue;
      for (int row = -1; row < sketch_.size(); ++row) {
        if (row < 0 || can_be_rows(row, vector)) try_sizes(outline(vector, row), keep);
      }
    }
    return found;
  }

 private:
  const SketchLoop& loop(int position) const { return sketch_.loops[position]; }
  bool is_candidate(int position) const {
    return loop(position).extent > 1 && !loop(position).is_switch && !loop(position).is_entangled;
  }
  bool can_be_rows(int row, int vector) const {
    return sketch_.accumulators > 0 && row != vector && is_candidate(row) && !loop(row).reduces;
  }
  bool sums_lanes(const Tiling& tiling) const { return tiling.vector >= 0 && loop(tiling.vector).reduces; }

  /// All that follows from the two loops, whatever the tile's size.
  Tiling outline(int vector, int row) const {
    Tiling tiling{.vector = vector, .row = row};
    if (vector >= 0) {
      const auto extent = static_cast<unsigned>(std::min<double>(loop(vector).extent, sketch_.lanes));
      tiling.lanes = loop(vector).is_known ? static_cast<int>(std::bit_ceil(extent)) : sketch_.lanes;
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
      return std::ranges::any_of(sketch_.accesses,
                                 [&](const Access& a) { return !a.uses(vector) && overlap(a, row, window) > 0; });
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
    const bool may_unroll = !has_integer_terms() || row < 0;
    const bool is_small = may_unroll && terms <= kMaxUnrolledTerms && std::ranges::none_of(tiling.reductions, crowds);
    const auto slides =
        std::ranges::find_if(tiling.reductions, [&](int position) { return slides_along(position, tiling); });
    if (is_small && slides != tiling.reductions.end()) std::rotate(slides, slides + 1, tiling.reductions.end());
    for (const int position : tiling.reductions) {
      const bool is_single = loop(position).is_known && loop(position).extent == 1;
      if (position != vector &&
          (is_small || is_single || (may_unroll && position == tiling.reductions.back() && is_short(position))))
        tiling.unrolled |= bit(position);
    }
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

  template <class Keep>
  void try_sizes(Tiling tiling, const Keep& keep) const {
    const auto most = [&](int position, double step, int limit) {
      return position < 0 || sketch_.accumulators == 0
                 ? 1
                 : static_cast<int>(std::min<double>(std::ceil(loop(position).extent / step), limit));
    };
    const int row = tiling.row;
    for (tiling.vectors = 1; tiling.vectors <= most(tiling.vector, tiling.lanes, kMaxVectors); ++tiling.vectors) {
      for (tiling.rows = row < 0 ? 1 : 2; tiling.rows <= most(row, 1, kMaxRows) && fits(tiling); ++tiling.rows) {
        tiling.chains = chains_for(tiling);
        tiling.slides = sliding_loop(tiling) >= 0 && kept_by_window(tiling) <= kept_by_rows(tiling);
        keep(tiling);
      }
    }
  }

  bool fits(const Tiling& tiling) const {
    const int cells = tiling.vectors * tiling.rows;
    if (sums_lanes(tiling) && tiling.vectors > 1 && cells > kMaxChained) return false;
    double operands = tiling.rows == 1 ? 2 : std::min(tiling.vectors, tiling.rows) + 1;
    if (sliding_loop(tiling) >= 0) operands = std::min(kept_by_window(tiling), kept_by_rows(tiling));
    // A product that is not fused needs a register on its way.
    if (!target_.has_fma || sketch_.store().element_bytes < 4 || has_integer_terms()) operands += 1;
    // With no register to spare, LLVM's allocator at times spills in the loop.
    return cells * sketch_.accumulators + operands < target_.vector_registers || cells == 1;
  }

  /// A sliding window keeps its weights and its samples while the rows pass.
  double kept_by_window(const Tiling& tiling) const {
    const int window = sliding_loop(tiling);
    const auto operands = std::ranges::count_if(sketch_.accesses, [&](const Access& a) { return a.uses(window); });
    return static_cast<double>(operands) * loop(window).extent * tiling.vectors;
  }

  /// Or the rows keep their samples while the window passes.
  double kept_by_rows(const Tiling& tiling) const {
    double kept = 1;
    for (const Access& access : sketch_.accesses)
      kept += overlap(access, tiling.row, sliding_loop(tiling)) * tiling.rows;
    return kept * tiling.vectors;
  }

  bool has_integer_terms() const {
    return std::ranges::any_of(sketch_.accesses,
                               [](const Access& a) { return a.is_term && !is_float(a.tensor->dtype); });
  }

  /// The unrolled reduction loop along which the rows' vectors overlap, or -1.
  int sliding_loop(const Tiling& tiling) const {
    if (tiling.row < 0 || tiling.reductions.empty() || (tiling.unrolled & bit(tiling.reductions.back())) == 0)
      return -1;
    const int window = tiling.reductions.back();
    return slides_along(window, tiling) ? window : -1;
  }

  bool slides_along(int window, const Tiling& tiling) const {
    return std::ranges::any_of(
        sketch_.accesses, [&](const Access& a) { return a.uses(tiling.vector) && overlap(a, tiling.row, window) > 0; });
  }

  /// How many steps of `window` one step of `row` is, if they meet the same elements.
  double overlap(const Access& access, int row, int window) const {
    if (!access.uses(row) || !access.uses(window) || !access.strides[row] || !access.strides[window]) return 0;
    const double steps = *access.strides[row] / *access.strides[window];
    return steps >= 1 && steps < loop(window).extent && loop(window).extent <= kMaxWindow && steps == std::floor(steps)
               ? steps
               : 0;
  }

  int chains_for(const Tiling& tiling) const {
    if (tiling.reductions.empty() || sums_lanes(tiling) || has_integer_terms()) return 1;
    const int last = tiling.reductions.back();
    const int cells = tiling.vectors * tiling.rows * sketch_.accumulators;
    if ((tiling.unrolled & bit(last)) != 0 || loop(last).is_entangled || loop(last).extent < 16) return 1;
    if (cells > kMaxChained / 2)
      return (loop(last).extent >= 64 || std::fmod(loop(last).extent, kStepsUnrolled) == 0) ? kStepsUnrolled : 1;
    return static_cast<int>(std::bit_floor(static_cast<unsigned>(kMaxChained / cells)));
  }

  /// One vector of an access.
  Load cost_of(const Access& access, const Tiling& tiling) const {
    const bool is_store = access.tensor == nullptr;
    if (!access.uses(tiling.vector) || (is_store && sums_lanes(tiling))) return {0, is_store ? 2.0 : 1.0};
    const double stride = access.is_constant ? 1 : std::abs(access.strides[tiling.vector].value_or(HUGE_VAL));
    if (stride == 1) return {0, is_store ? 2.0 : 1.0};
    const double spanned = std::ceil(stride * tiling.lanes * access.element_bytes / std::max(target_.vector_bytes, 1));
    if (stride <= 4 && !is_store) return {spanned, spanned};
    const double lanes = std::min<double>(tiling.lanes, loop(tiling.vector).extent);
    // Far apart, each lane also brings in a line of its own.
    const double far =
        stride * access.element_bytes >= kLineBytes && access.tensor_bytes > static_cast<double>(target_.l1_bytes) ? 1.5
                                                                                                                   : 1;
    return {lanes * (std::isfinite(stride) ? 1 : 3), lanes * far * (is_store ? 2 : 1)};
  }

  /// How many tiles read the same elements.
  double reuse_of(const Access& access, const Tiling& tiling) const {
    double reuse = 1;
    for (int position = 0; position < sketch_.size(); ++position) {
      if (!loop(position).reduces && !access.uses(position))
        reuse *= std::ceil(loop(position).extent / tiling.step(position));
    }
    return reuse;
  }

  /// Whether each step of the reduction jumps to other lines of something too large to stay in the nearest cache.
  bool jumps(const Access& access, const Tiling& tiling) const {
    if (access.is_constant || !access.is_term || tiling.reductions.empty() || !access.uses(tiling.reductions.back()))
      return false;
    const double stride = std::abs(access.strides[tiling.reductions.back()].value_or(HUGE_VAL));
    return stride * access.element_bytes > kLineBytes && stride > tiling.step(tiling.vector) &&
           access.tensor_bytes > static_cast<double>(target_.l1_bytes);
  }

  bool should_pack(const Access& access, const Tiling& tiling) const {
    if (!access.is_term || access.is_constant || !access.uses(tiling.vector) || access.uses(tiling.row)) return false;
    if (std::ranges::any_of(sketch_.loops, &SketchLoop::is_entangled)) return false;
    if (std::ranges::count(sketch_.accesses, access.tensor, &Access::tensor) > 2) return false;
    const double reuse = reuse_of(access, tiling);
    if (access.strides[tiling.vector] != 1) return reuse >= 2;
    const bool overlaps =
        sketch_.footprint(access, access.loops) * 2 < sketch_.points(access.loops) * access.element_bytes;
    return reuse >= 6 && !overlaps && jumps(access, tiling) &&
           sketch_.footprint(access, access.loops) > static_cast<double>(target_.l1_bytes) / 2;
  }

  /// How slowly an operand's vectors arrive: 0 from the first cache and 1 from the second, where blocks keep them
  /// unless the lanes are summed.
  double farness(const Access& access, const Tiling& tiling) const {
    if (access.tensor_bytes <= static_cast<double>(target_.l1_bytes) / 2) return 0;
    return sums_lanes(tiling) && access.tensor_bytes > static_cast<double>(target_.l2_bytes) ? 1.5 : 1;
  }

  /// How many times a tile of this size has what varies with `loops`.
  double copies(LoopSet loops, const Tiling& tiling, double vectors, double rows) const {
    return sketch_.points(loops & tiling.unrolled) * ((loops & bit(tiling.vector)) != 0 ? vectors : 1) *
           ((loops & bit(tiling.row)) != 0 ? rows : 1);
  }

  double tile_cycles(const Tiling& tiling, double vectors, double rows, double steps) const {
    Load term;
    Load finish;
    for (const Work& work : sketch_.work) {
      if ((work.loops & ~tiling.unrolled) == 0) continue;
      (work.is_term ? term : finish).arithmetic +=
          work.instructions * copies(work.loops, tiling, work.is_term || !sums_lanes(tiling) ? vectors : 1, rows);
    }
    const int window = sliding_loop(tiling);
    for (int i = 0; i < std::ssize(sketch_.accesses); ++i) {
      const Access& access = sketch_.accesses[i];
      // What is the same for every tile is mostly in registers already.
      double count = copies(access.loops, tiling, vectors, rows) * ((access.loops & ~tiling.unrolled) == 0 ? 0.2 : 1);
      if (const double shift = window < 0 ? 0 : overlap(access, tiling.row, window); shift > 0) {
        count *= ((rows - 1) * shift + loop(window).extent) / (rows * loop(window).extent);
      }
      const bool is_packed = std::ranges::count(tiling.packed, i) > 0;
      const Load each = is_packed ? Load{0, 1} : cost_of(access, tiling);
      Load& load = access.is_term ? term : finish;
      load.arithmetic += count * each.arithmetic;
      load.memory += count * each.memory;
      if (access.is_term && access.uses(tiling.vector) && steps > 1) load.streamed += count * farness(access, tiling);
      if (!is_packed && !sums_lanes(tiling) &&
          (tiling.unrolled & bit(tiling.reductions.empty() ? -1 : tiling.reductions.back())) == 0 &&
          jumps(access, tiling)) {
        load.arithmetic += 0.6;
        load.memory += 0.6;
      }
    }
    if (sketch_.accumulators == 0) return finish.cycles() + 0.25;

    // Where there are few terms, the next tile starts while this one waits.
    LoopSet reductions = 0;
    for (const int position : tiling.reductions) reductions |= bit(position);
    const int chains = tiling.vectors * tiling.rows * tiling.chains <= kMaxChained ? tiling.chains : 1;
    const double chain =
        sketch_.points(reductions & tiling.unrolled) * kLatency * (has_integer_terms() ? 0.25 : 1) / chains;
    const double waits = chain * std::min(1.0, steps * chain / 128) * 1.1;
    const double across = sums_lanes(tiling) ? rows * sketch_.accumulators * (kCyclesAcrossLanes + vectors)
                                             : (chains - 1) * vectors * rows;
    const double loops = steps > 1 ? kCyclesPerLoop : 0;
    const double crowding = vectors * rows * sketch_.accumulators > 8 && steps == 1 ? 1.05 : 1;
    return steps * std::max(term.cycles() * crowding + (steps > 1 ? 0.1 : 0), waits) + finish.cycles() + across +
           loops + kCyclesPerTile;
  }

  /// The tiles along a loop: how many of which size.
  struct Stretch {
    double count;
    double size;
  };

  std::array<Stretch, 2> stretches_along(int position, double unit, double size) const {
    if (position < 0) return {Stretch{1, 1}, Stretch{0, 1}};
    const double units = std::ceil(loop(position).extent / unit);
    // A tail that is only known at run time costs more than a whole tile.
    if (!loop(position).is_known) return {Stretch{units / size + 0.7, size}, Stretch{0, 1}};
    const double rest = std::fmod(units, size);
    return {Stretch{std::floor(units / size), size}, Stretch{rest > 0 ? 1.0 : 0.0, std::max(rest, 1.0)}};
  }

  double cycles(Tiling& tiling) const {
    double total = 0;
    tiling.packed.clear();
    for (int i = 1; i < std::ssize(sketch_.accesses); ++i) {
      const Access& access = sketch_.accesses[i];
      if (!should_pack(access, tiling)) continue;
      tiling.packed.push_back(i);
      total += sketch_.points(access.loops) / tiling.lanes * (cost_of(access, tiling).cycles() + 1.5);
    }
    double steps = 1;
    double tiles = 1;
    for (int position = 0; position < sketch_.size(); ++position) {
      const bool is_tiled = position == tiling.row || (position == tiling.vector && !loop(position).reduces);
      if (is_tiled || (tiling.unrolled & bit(position)) != 0) continue;
      (loop(position).reduces ? steps : tiles) *= std::ceil(loop(position).extent / tiling.step(position));
    }
    const auto across = sums_lanes(tiling) ? std::array{Stretch{1, static_cast<double>(tiling.vectors)}, Stretch{0, 1}}
                                           : stretches_along(tiling.vector, tiling.lanes, tiling.vectors);
    for (const Stretch& vectors : across) {
      for (const Stretch& rows : stretches_along(tiling.row, 1, tiling.rows)) {
        if (vectors.count * rows.count > 0)
          total += tiles * vectors.count * rows.count * tile_cycles(tiling, vectors.size, rows.size, steps);
      }
    }
    return total;
  }

  const Sketch& sketch_;
  const Target& target_;
};

}  // namespace

std::vector<Tiling> tilings_of(Sketch& sketch, const Target& target, size_t most) {
  // Each row then works out an address of its own.
  constexpr double kLoosePenalty = 1.02;
  sketch.merge();
  std::vector<Tiling> found = Model(sketch, target).search(most);
  if (sketch.accumulators == 0) return found;
  Sketch loose = sketch;
  if (!loose.merge_rows()) return found;
  std::vector<Tiling> others = Model(loose, target).search(most);
  if (others[0].cycles * kLoosePenalty >= found[0].cycles) return found;
  sketch = std::move(loose);
  return others;
}

double cycles_per_byte(double working_set, const Target& target) {
  // The last cache is shared with other cores and other programs, so it fades into memory.
  constexpr double kFromSharedCache = 0.035;
  constexpr double kFromMemory = 0.16;
  constexpr double kSharedCacheBytes = 32 << 20;
  if (working_set <= static_cast<double>(target.l1_bytes)) return 0;
  if (working_set <= static_cast<double>(target.l2_bytes) * 0.75) return 0.01;
  return std::lerp(kFromSharedCache, kFromMemory, std::min(working_set / kSharedCacheBytes, 1.0));
}

double balance(double count, int threads) { return count / (std::ceil(count / threads) * threads); }

}  // namespace tdsl::schedule
