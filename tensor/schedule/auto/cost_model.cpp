#include "tensor/schedule/auto/cost_model.h"

#include <algorithm>
#include <array>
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
/// For each further time that the innermost loop starts.
constexpr double kCyclesPerRestart = 2;
constexpr double kCyclesAcrossLanes = 5;
/// Of the cost of a gather. Shuffles save instructions, but the lines that they read lie as far apart.
constexpr double kTransposed = 0.85;
/// Finding an element by dividing 64-bit integers, in instructions.
constexpr double kDivision = 30;
/// An open extent may well be short, and lanes along it are then idle.
constexpr double kOpenLanes = 1.15;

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
    const auto across = tiling.sums_lanes ? std::array{Stretch{1, static_cast<double>(tiling.vectors)}, Stretch{0, 1}}
                                          : stretches_along(tiling.vector, tiling.lanes, tiling.vectors);
    for (const Stretch& vectors : across) {
      for (const Stretch& rows : stretches_along(tiling.row, 1, tiling.rows)) {
        if (vectors.count * rows.count > 0)
          total += tiles * vectors.count * rows.count * tile_cycles(tiling, vectors.size, rows.size, steps);
      }
    }
    const bool has_open_lanes = tiling.vector >= 0 && !loop(tiling.vector).is_known;
    return total * (has_open_lanes ? kOpenLanes : 1);
  }

 private:
  const SketchLoop& loop(int position) const { return sketch_.loops[position]; }

  /// Whether the tile gathers it in fours of neighbours, which lowering transposes in registers.
  bool is_transposed(const Access& access, const Tiling& tiling) const {
    return sketch_.accumulators == 0 && tiling.row >= 0 && tiling.lanes % 4 == 0 &&
           sketch_.transposes(access, tiling.vector, tiling.row);
  }

  /// One vector of an access.
  Load cost_of(const Access& access, const Tiling& tiling) const {
    const bool is_store = access.tensor == nullptr;
    if (!access.uses(tiling.vector) || (is_store && tiling.sums_lanes)) return {0, is_store ? 2.0 : 1.0};
    const double stride = access.is_constant ? 1 : std::abs(access.strides[tiling.vector].value_or(HUGE_VAL));
    if (stride == 1) return {0, is_store ? 2.0 : 1.0};
    const double spanned = std::ceil(stride * tiling.lanes * access.element_bytes / std::max(target_.vector_bytes, 1));
    if (stride <= 4 && !is_store) return {spanned, spanned};
    const double lanes =
        std::min<double>(tiling.lanes, loop(tiling.vector).extent) * (is_transposed(access, tiling) ? kTransposed : 1);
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

  /// Whether the rows of a tile each take one element of a line, and of more lines than the nearest cache keeps for
  /// the next tile.
  bool takes_a_line_each(const Access& access, const Tiling& tiling) const {
    if (access.uses(tiling.vector) || !access.uses(tiling.row)) return false;
    const double lines = sketch_.points(access.loops & ~sketch_.store().loops) * tiling.rows;
    return std::abs(access.strides[tiling.row].value_or(0)) * access.element_bytes >= kLineBytes &&
           lines * kLineBytes > static_cast<double>(target_.l1_bytes);
  }

  bool should_pack(const Access& access, const Tiling& tiling) const {
    if (!access.is_term || access.is_constant || !access.uses(tiling.vector) || access.uses(tiling.row)) return false;
    if (!sketch_.is_regular()) return false;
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
    return tiling.sums_lanes && access.tensor_bytes > static_cast<double>(target_.l2_bytes) ? 1.5 : 1;
  }

  /// How many times a tile of this size has what varies with `loops`.
  double copies(LoopSet loops, const Tiling& tiling, double vectors, double rows) const {
    return sketch_.points(loops & tiling.unrolled) * ((loops & bit(tiling.vector)) != 0 ? vectors : 1) *
           ((loops & bit(tiling.row)) != 0 ? rows : 1);
  }

  /// Of the innermost loop that stays a loop.
  double innermost_steps(const Tiling& tiling) const {
    double steps = 1;
    for (const int position : tiling.reductions) {
      if ((tiling.unrolled & bit(position)) == 0) steps = std::ceil(loop(position).extent / tiling.step(position));
    }
    return steps;
  }

  static LoopSet innermost_loops(const Tiling& tiling) {
    if (!tiling.reductions.empty()) return bit(tiling.vector) | bit(tiling.reductions.back());
    return tiling.vector < 0 ? ~LoopSet{0} : bit(tiling.vector);
  }

  double tile_cycles(const Tiling& tiling, double vectors, double rows, double steps) const {
    Load term;
    Load finish;
    for (const Work& work : sketch_.work) {
      if ((work.loops & ~tiling.unrolled) == 0) continue;
      (work.is_term ? term : finish).arithmetic +=
          work.instructions * copies(work.loops, tiling, work.is_term || !tiling.sums_lanes ? vectors : 1, rows);
    }
    const int window = tiling.window;
    for (int i = 0; i < std::ssize(sketch_.accesses); ++i) {
      const Access& access = sketch_.accesses[i];
      // What is the same for every tile is mostly in registers already.
      double count = access.share * copies(access.loops, tiling, vectors, rows) *
                     ((access.loops & ~tiling.unrolled) == 0 ? 0.2 : 1);
      if (const double shift = window < 0 ? 0 : sketch_.overlap(access, tiling.row, window); shift > 0) {
        count *= ((rows - 1) * shift + loop(window).extent) / (rows * loop(window).extent);
      }
      const bool is_packed = std::ranges::count(tiling.packed, i) > 0;
      const Load each = is_packed ? Load{0, 1} : cost_of(access, tiling);
      Load& load = access.is_term ? term : finish;
      load.arithmetic += count * each.arithmetic;
      load.memory += count * each.memory;
      if ((access.divided & innermost_loops(tiling)) != 0)
        load.arithmetic += count * kDivision * ((access.divided & bit(tiling.vector)) != 0 ? tiling.lanes : 1);
      if (access.is_term && access.uses(tiling.vector) && steps > 1) load.streamed += count * farness(access, tiling);
      if (!is_packed && !tiling.sums_lanes &&
          (tiling.unrolled & bit(tiling.reductions.empty() ? -1 : tiling.reductions.back())) == 0 &&
          jumps(access, tiling)) {
        load.arithmetic += 0.6;
        load.memory += 0.6;
        if (takes_a_line_each(access, tiling)) load.streamed += count * 2;
      }
    }
    if (sketch_.accumulators == 0) return finish.cycles() + 0.25;

    // Where there are few terms, the next tile starts while this one waits.
    LoopSet reductions = 0;
    for (const int position : tiling.reductions) reductions |= bit(position);
    const int chains = tiling.vectors * tiling.rows * tiling.chains <= kMaxChained ? tiling.chains : 1;
    const double chain =
        sketch_.points(reductions & tiling.unrolled) * kLatency * (sketch_.has_integer_terms() ? 0.25 : 1) / chains;
    const double waits = chain * std::min(1.0, steps * chain / 128) * 1.1;
    const double across = tiling.sums_lanes ? rows * sketch_.accumulators * (kCyclesAcrossLanes + vectors)
                                            : (chains - 1) * vectors * rows;
    const double loops = steps > 1 ? kCyclesPerLoop + kCyclesPerRestart * (steps / innermost_steps(tiling) - 1) : 0;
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
    // A batch is as likely to be 1 as to fill its tiles.
    if (loop(position).is_batch && unit == 1) return {Stretch{units / 2 / size, size}, Stretch{units / 2, 1}};
    // At an open end, masked vectors cost more than a whole tile, and the rows left over get smaller, slower tiles.
    const double tail = unit > 1 ? 0.7 : 0.4;
    if (!loop(position).is_known) return {Stretch{units / size + tail, size}, Stretch{0, 1}};
    const double rest = std::fmod(units, size);
    return {Stretch{std::floor(units / size), size}, Stretch{rest > 0 ? 1.0 : 0.0, std::max(rest, 1.0)}};
  }

  const Sketch& sketch_;
  const Target& target_;
};

}  // namespace

void estimate_cycles(Tiling& tiling, const Sketch& sketch, const Target& target) {
  tiling.cycles = Model(sketch, target).cycles(tiling);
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
