// A stage's loops and memory accesses as numbers: all that the cost model sees.
#pragma once

#include <optional>
#include <vector>

#include "tensor/schedule/auto/plan.h"

namespace tdsl::schedule {

/// Loops of a sketch, one bit each.
using LoopSet = uint64_t;
constexpr LoopSet bit(int loop) { return loop < 0 ? 0 : LoopSet{1} << loop; }

inline constexpr LoopId kNoLoop = -1;
/// A longer reduction loop is not unrolled whole.
inline constexpr double kMaxWindow = 7;

/// A loop of the nest, and how many times it runs.
struct Run {
  LoopId id;
  double count;
  /// `count` is a constant; and if not, it is at least no guess.
  bool is_known;
  bool is_sure = is_known;
};
using Runs = std::vector<Run>;
double count_of(const Runs& runs);

struct SketchLoop {
  /// `kNoLoop` if `cut` took all of it.
  LoopId id;
  ir::Expr index;
  double extent;
  /// `extent` is a constant; and if not, it is at least no guess.
  bool is_known;
  bool is_sure;
  bool reduces;
  /// It is open, and as likely to run once as many times.
  bool is_batch;
  /// It covers all of an axis, or all that a split for a remainder left of it.
  bool is_whole = true;
  /// It picks among a few values, and unrolling it makes the choice at build time.
  bool is_switch = false;
  /// It is used outside the indices of reads.
  bool is_tested = false;
  /// Its range depends on another loop, or another's on it.
  bool is_entangled = false;
  /// Of a sparse stage: it picks what is computed, so it stays outside the tile.
  bool is_gate = false;
  /// It was merged from rows of this length, between which an operand skips; else 0.
  double row_length = 0;
};

struct Access {
  /// Null for the store.
  ir::Tensor tensor;
  bool is_constant;
  bool is_term;
  int element_bytes;
  double tensor_bytes;
  /// Of the points, those at which it happens.
  double share = 1;
  /// A factor of a dot product is read in words of so many elements, which its bytes and its strides then count.
  int word_depth = 1;
  /// The elements of a word are neighbours.
  bool is_whole_word = true;
  LoopSet loops = 0;
  /// The loops that its offset divides by an open extent, which takes a slow instruction for each element.
  LoopSet divided = 0;
  /// For each loop, in elements; none where the offset is not affine in it.
  std::vector<std::optional<double>> strides = {};
  /// Along one row of a loop that has a `row_length`.
  std::optional<double> row_stride = {};

  bool uses(int loop) const { return (loops & bit(loop)) != 0; }
};

/// Arithmetic that varies with the same loops.
struct Arithmetic {
  LoopSet loops;
  bool is_term;
  double instructions;
};

struct Sketch {
  /// An axis that an index divides is split by the divisor, which leaves the index affine in both parts.
  Sketch(Plan& plan, const StageNode& stage);

  /// The splits and fuses so far. The stage's own nest gets the same loop ids from them.
  Nest nest;
  std::vector<SketchLoop> loops;
  /// The store is first.
  std::vector<Access> accesses;
  std::vector<Arithmetic> work;
  /// Each output axis, in terms of the loops' variables.
  ir::Exprs axes;
  int accumulators = 0;
  /// Of its term, if that is a dot product.
  std::optional<ir::DotForm> dot;
  /// If the term scales that, the reduction loops along which the scale is the same.
  LoopSet block = 0;
  /// Its terms are integers, which no one instruction multiplies and adds.
  bool adds_apart = false;
  /// It has no floats.
  bool is_integral = true;
  /// See `density_of`.
  double density = 1;
  /// In one vector of the widest type that it computes with.
  int lanes = 1;
  /// See `Plan::panels`.
  std::optional<Panel> panel;
  /// The loops over pieces, outermost first.
  Runs outer;

  int size() const { return static_cast<int>(loops.size()); }
  const Access& store() const { return accesses[0]; }
  /// The output loops, by falling stride in the result.
  std::vector<int> output_loops() const;
  double points(LoopSet set) const;
  /// The bytes that an access touches while the loops of `set` run.
  double footprint(const Access& access, LoopSet set) const;

  /// How many steps of a short loop `window` one step of `row` is, if they meet the same elements; else 0.
  double overlap(const Access& access, int row, int window) const;
  /// The same question for a window that may be dilated: whether two rows read one element at different steps of it.
  bool meets_again(const Access& access, int row, int window) const;
  /// Whether it loads words that lie far apart along `vector`, a loop of at least a vector, and side by side along
  /// `row`.
  bool transposes(const Access& access, int vector, int row) const;
  /// No loop is entangled.
  bool is_regular() const;

  /// For a host: keeps so much of each loop, and moves the rest to `outer`.
  void cut(const Part& piece);
  /// For a host: moves its reduction loops to `outer` too.
  void cut_terms();
  /// For a guest: so much of each axis is computed. False if an axis that was split would be cut to
  /// more than one step, unless the part `is_aligned` and is one run of the inner loop.
  bool narrow(const Part& part, bool is_aligned = false);
  /// Fuses the loops that every access walks as one.
  void merge();
  /// Fuses a short or open output loop with the one outside it, though an operand skips between them, so that a tile
  /// can span both. False if there is no such pair.
  bool merge_rows();

 private:
  bool can_merge(int a, int b, bool loosely) const;
  void merge(int a, int b);
};

}  // namespace tdsl::schedule
