#include "tensor/schedule/auto/cost_model.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "tensor/target/matrix.h"

namespace tdsl::schedule {
namespace {

/// In instructions: starting a tile, and adding up the lanes of a vector.
constexpr double kTileStart = 2;
constexpr double kAcrossLanes = 10;
/// In cycles: clearing a matrix unit's sums, and waiting for the last product.
constexpr double kMatrixStart = 100;
/// Left idle for longer than the first, it takes the second to wake.
constexpr double kMatrixPatience = 600;
constexpr double kMatrixWaking = 500;
/// Of the cost of a gather. Shuffles save instructions, but the lines that they read lie as far apart.
constexpr double kTransposed = 0.85;
/// In accesses: a store to a line that nothing near it in time writes.
constexpr double kStrewnStore = 6;
/// Finding an element by dividing 64-bit integers, in instructions.
constexpr double kDivision = 30;
/// An open extent may well be short, and lanes along it are then idle.
constexpr double kOpenLanes = 1.15;
/// One way of the nearest cache spans a page.
constexpr double kWayBytes = 4096;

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
      total += sketch_.points(access.loops) / tiling.lanes *
               (cycles_of(cost_of(access, tiling), tiling) + cycles_of({.accesses = 3}, tiling));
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
    const bool has_open_lanes = tiling.vector >= 0 && !loop(tiling.vector).is_sure;
    return total * (has_open_lanes ? kOpenLanes : 1) * sketch_.density;
  }

 private:
  const SketchLoop& loop(int position) const { return sketch_.loops[position]; }

  int vector_bytes(const Tiling& tiling) const { return tiling.lanes * target_.vector_bytes / sketch_.lanes; }

  double cycles_of(Work work, const Tiling& tiling) const {
    work.vector_bytes = vector_bytes(tiling);
    return tdsl::cycles(work, *target_.core);
  }

  /// Whether the tile gathers it in fours of neighbours, which lowering transposes in registers.
  bool is_transposed(const Access& access, const Tiling& tiling) const {
    return sketch_.accumulators == 0 && tiling.row >= 0 && tiling.lanes % 4 == 0 &&
           sketch_.transposes(access, tiling.vector, tiling.row);
  }

  /// One vector of an access. A word whose elements are not neighbours is put together from as many.
  Work cost_of(const Access& access, const Tiling& tiling) const {
    const double stride = access.uses(tiling.vector) ? access.strides[tiling.vector].value_or(1) : 1;
    if (access.is_constant || (access.is_whole_word && stride == std::floor(stride)))
      return cost_of_elements(access, tiling, 1);
    const Work each = cost_of_elements(access, tiling, access.word_depth);
    return {(each.arithmetic + 3) * access.word_depth, each.accesses * access.word_depth};
  }

  /// The strides of a word count in words, and those of its elements are `scale` times as long.
  Work cost_of_elements(const Access& access, const Tiling& tiling, double scale) const {
    const bool is_store = access.tensor == nullptr;
    if (!access.uses(tiling.vector) || (is_store && tiling.sums_lanes)) return {0, is_store ? 2.0 : 1.0};
    const double stride = access.is_constant ? 1 : std::abs(access.strides[tiling.vector].value_or(HUGE_VAL)) * scale;
    if (stride == 1) return {0, is_store ? 2.0 : 1.0};
    const double spanned = std::ceil(stride * tiling.lanes * access.element_bytes / std::max(target_.vector_bytes, 1));
    if (stride <= 4 && !is_store) return {spanned, spanned};
    const double lanes =
        std::min<double>(tiling.lanes, loop(tiling.vector).extent) * (is_transposed(access, tiling) ? kTransposed : 1);
    // Far apart, each lane also brings in a line of its own.
    const double far =
        stride * access.element_bytes >= kLineBytes && access.tensor_bytes > target_.core->l1_bytes() ? 1.5 : 1;
    // A tile's rows share the lines that they store to only if they lie side by side.
    const bool is_strewn = is_store && far > 1 && tiling.row >= 0 && sketch_.accumulators > 0 &&
                           std::abs(access.strides[tiling.row].value_or(1)) * access.element_bytes >= kLineBytes;
    return {lanes * (std::isfinite(stride) ? 1 : 3), lanes * far * (is_strewn ? kStrewnStore : is_store ? 2 : 1)};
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
           access.tensor_bytes > target_.core->l1_bytes();
  }

  /// Whether the rows of a tile each take one element of a line, and of more lines than the nearest cache keeps for
  /// the next tile.
  bool takes_a_line_each(const Access& access, const Tiling& tiling) const {
    if (access.uses(tiling.vector) || !access.uses(tiling.row)) return false;
    const double lines = sketch_.points(access.loops & ~sketch_.store().loops) * tiling.rows;
    return std::abs(access.strides[tiling.row].value_or(0)) * access.element_bytes >= kLineBytes &&
           lines * kLineBytes > target_.core->l1_bytes();
  }

  /// Whether the rows of a tile fall in one set of the nearest cache, and outnumber its ways.
  bool rows_collide(const Access& access, const Tiling& tiling, double rows) const {
    if (!access.is_term || access.is_constant || access.uses(tiling.vector) || !access.uses(tiling.row)) return false;
    const double bytes = std::abs(access.strides[tiling.row].value_or(0)) * access.element_bytes;
    return bytes > 0 && std::fmod(bytes, kWayBytes) == 0 && rows > target_.core->l1_bytes() / kWayBytes;
  }

  bool should_pack(const Access& access, const Tiling& tiling) const {
    if (!access.is_term || access.is_constant || !access.uses(tiling.vector) || access.uses(tiling.row)) return false;
    if (!sketch_.is_regular() || sketch_.density < 1) return false;
    if (std::ranges::count(sketch_.accesses, access.tensor, &Access::tensor) > 2) return false;
    const double reuse = reuse_of(access, tiling);
    if (access.strides[tiling.vector] != 1) return reuse >= 2;
    const bool overlaps =
        sketch_.footprint(access, access.loops) * 2 < sketch_.points(access.loops) * access.element_bytes;
    return reuse >= 6 && !overlaps && jumps(access, tiling) &&
           sketch_.footprint(access, access.loops) > target_.core->l1_bytes() / 2;
  }

  /// The bytes that one vector of an operand takes from the second cache, where blocks keep it. Summed lanes have no
  /// blocks, and wait longer.
  double streamed_bytes(const Access& access, const Tiling& tiling) const {
    if (access.tensor_bytes <= target_.core->l1_bytes() / 2) return 0;
    const bool is_further = tiling.sums_lanes && access.tensor_bytes > target_.core->l2_bytes();
    return tiling.lanes * access.element_bytes * (is_further ? 1.5 : 1);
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
    Work term;
    Work finish;
    for (const Arithmetic& work : sketch_.work) {
      if ((work.loops & ~tiling.unrolled) == 0) continue;
      (work.is_term ? term : finish).arithmetic +=
          work.instructions * copies(work.loops, tiling, work.is_term || !tiling.sums_lanes ? vectors : 1, rows);
    }
    if (sketch_.dot) {
      const double dots = copies(~LoopSet{0}, tiling, vectors, rows);
      const Work each = dot_work(tiling);
      term.arithmetic += each.arithmetic * dots;
      term.additions += each.additions * dots;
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
      const Work each = is_packed ? Work{0, 1} : cost_of(access, tiling);
      Work& load = access.is_term ? term : finish;
      load.arithmetic += count * each.arithmetic;
      load.accesses += count * each.accesses;
      if ((access.divided & innermost_loops(tiling)) != 0)
        load.arithmetic += count * kDivision * ((access.divided & bit(tiling.vector)) != 0 ? tiling.lanes : 1);
      if (access.is_term && access.uses(tiling.vector) && steps > 1)
        load.streamed += count * streamed_bytes(access, tiling);
      if (rows_collide(access, tiling, rows)) load.streamed += count * kLineBytes;
      if (!is_packed && !tiling.sums_lanes &&
          (tiling.unrolled & bit(tiling.reductions.empty() ? -1 : tiling.reductions.back())) == 0 &&
          jumps(access, tiling)) {
        load.arithmetic += 0.6;
        load.accesses += 0.6;
        if (takes_a_line_each(access, tiling)) load.streamed += count * kLineBytes;
      }
    }
    const auto instructions = [&](double count) { return cycles_of({.arithmetic = count}, tiling); };
    if (sketch_.accumulators == 0) return cycles_of(finish, tiling) + instructions(0.5);

    if (tiling.matrix_words > 0) {
      const int blocks = rows > kMatrixSide || (rows == tiling.rows && loop(tiling.row).row_length > 0) ? 2 : 1;
      const double step = MatrixStep{rows, blocks, vectors, tiling.matrix_words}.cycles(*target_.core);
      // The sums leave the unit through memory.
      finish.accesses += 2 * vectors * rows;
      const double idle = cycles_of(finish, tiling);
      return steps * step / tiling.matrix_words + kMatrixStart + idle + (idle > kMatrixPatience ? kMatrixWaking : 0);
    }

    // Where there are few terms, the next tile starts while this one waits.
    LoopSet reductions = 0;
    for (const int position : tiling.reductions) reductions |= bit(position);
    const int chains = tiling.vectors * tiling.rows * tiling.chains <= kMaxChained ? tiling.chains : 1;
    const double chain =
        sketch_.points(reductions & tiling.unrolled & ~sketch_.block) * (sketch_.adds_apart ? 0.25 : 1) / chains;
    const double waits = cycles_of({.dependent = chain * std::min(1.0, steps * chain / 32) * 1.1}, tiling);
    const double across = tiling.sums_lanes ? rows * sketch_.accumulators * (kAcrossLanes + 2 * vectors)
                                            : 2 * (chains - 1) * vectors * rows;
    const Work loops = steps > 1 ? Work{.loops = 1, .restarts = steps / innermost_steps(tiling) - 1} : Work();
    const double crowding =
        vectors * rows * sketch_.accumulators > target_.vector_registers / 2.0 && steps == 1 ? 1.05 : 1;
    return steps * std::max(cycles_of(term, tiling) * crowding + (steps > 1 ? 0.1 : 0), waits) +
           cycles_of(finish, tiling) + instructions(across + kTileStart) + cycles_of(loops, tiling);
  }

  /// What one dot product counts as. Without an instruction, each of its terms is taken out, multiplied and added.
  Work dot_work(const Tiling& tiling) const {
    const Target::Dot* found = target_.find_dot(sketch_.dot.value(), tiling.lanes);
    // Small codes take one multiplication of pairs, and an addition.
    if (found == nullptr && sketch_.block != 0 && tiling.lanes >= 8) return {.arithmetic = 1.2};
    if (found == nullptr) return {.arithmetic = 3.0 * sketch_.dot.value().depth};
    return {.arithmetic = target_.core->arithmetic_rate / std::max(target_.core->*found->instruction->rate, 0.25),
            .additions = found->instruction->accumulates ? 0.0 : 1.0};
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
    if (!loop(position).is_sure) return {Stretch{units / size + tail, size}, Stretch{0, 1}};
    const double rest = std::fmod(units, size);
    if (!loop(position).is_known) {
      const double pieces = unit > 1 ? (std::fmod(loop(position).extent, unit * size) > 0 ? 1.3 : 0)
                                     : std::popcount(static_cast<unsigned>(rest));
      const double whole = std::floor(loop(position).extent / unit / size);
      return {Stretch{whole, size}, Stretch{pieces, unit > 1 ? size : std::max(rest / std::max(pieces, 1.0), 1.0)}};
    }
    return {Stretch{std::floor(units / size), size}, Stretch{rest > 0 ? 1.0 : 0.0, std::max(rest, 1.0)}};
  }

  const Sketch& sketch_;
  const Target& target_;
};

}  // namespace

void estimate_cycles(Tiling& tiling, const Sketch& sketch, const Target& target) {
  tiling.cycles = Model(sketch, target).cycles(tiling);
}

}  // namespace tdsl::schedule
