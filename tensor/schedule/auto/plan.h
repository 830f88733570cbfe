// What the steps of the automatic scheduler have decided so far, and what they all ask of a stage.
#pragma once

#include <map>
#include <unordered_map>
#include <unordered_set>

#include "tdsl/lower.h"
#include "tensor/ir/indices.h"
#include "tensor/ir/visit.h"
#include "tensor/schedule/auto/choices.h"
#include "tensor/schedule/auto/estimate.h"
#include "tensor/schedule/schedule.h"
#include "tensor/target/target.h"

namespace tdsl::schedule {

/// A stage once everything is inlined into it, as `Estimator::plain` gives it, over axes that like stages share.
struct Fused {
  Body body;
  ir::Exprs reads;
  /// The stages that it reads, constants aside.
  Stages inputs;
  /// Equal for stages that differ only in which tensors they read, as the layers of a network do.
  uint64_t likeness = 0;
};

/// For each axis of a stage, how much of it is computed at a time. Empty if all of it is.
using Part = std::vector<double>;

/// The elements of a packed constant that lie side by side for the vectors of one tile.
struct Panel {
  bool is_along_reduction = false;
  /// 0 if it is the whole of its loop.
  int64_t width = 0;

  /// Whether a tile of that width reads a part of one panel, or whole ones.
  bool suits(int64_t step) const { return width % step == 0 || step % width == 0; }
};

class Plan {
 public:
  Plan(Schedule& schedule, const Target& target, const Options& options, Choices& choices)
      : schedule(schedule), target(target), options(options), choices(choices), estimate(schedule.def(), options) {}

  Schedule& schedule;
  const Target& target;
  const Options& options;
  Choices& choices;
  const Estimator estimate;

  /// By the names of the stages whose constants another target's schedule has packed already.
  std::unordered_map<std::string, Panel> panels;

  /// The axis that a stage is to store innermost, if not its last.
  std::unordered_map<const StageNode*, int> innermost;

  /// Where a stage is to be stored in another's buffer.
  std::unordered_map<const StageNode*, Container> places;

  /// It is a live compute that nothing has directed.
  static bool is_free(const StageNode& stage) {
    return stage.is_live() && !stage.is_directed() && stage.as<ir::Compute>() != nullptr;
  }
  /// Only after inlining is decided.
  const Fused& fused(const StageNode& stage);
  /// The stages with loops of their own that read it. Only after inlining is decided.
  const Stages& readers(const StageNode& stage);
  /// The stages that are to be stored in its buffer, and the share of its elements that they leave to it.
  Stages parts_of(const StageNode& stage);
  double uncovered(const StageNode& stage);
  /// Of the constants that a call reads. Each is met once in a call, so this is what decides where they come from.
  double constant_bytes();
  Layout layout_of(const StageNode& stage) const;
  /// Of an element, in the buffer that is to hold it.
  ir::Expr offset_of(ir::Tensor tensor, ir::Exprs indices) const;

  /// A loop's index as `outer * size + inner`, and the expressions that have been rewritten so. Every sketch of a
  /// stage makes the same splits, and shares them.
  struct Split {
    ir::Expr outer;
    ir::Expr inner;
    ir::ExprMap rewritten;
  };
  Split& split_of(ir::Expr index, int64_t size);

 private:
  void find_readers();
  Body over_shared_axes(Body body);
  uint64_t likeness_of(const StageNode& stage, const Body& body) const;

  std::unordered_map<ir::Expr, std::map<int64_t, Split>> splits_;
  std::unordered_map<const StageNode*, Stages> readers_;
  std::unordered_map<const StageNode*, Fused> fused_;
  std::optional<double> constant_bytes_;
  ir::SharedIndices indices_;
};

/// The share of a tensor's elements that a call is expected to compute: all, unless it is sparse.
inline double density_of(ir::Tensor tensor) { return ir::is_sparse(tensor) ? 1.0 / 64 : 1; }

/// About how many vector instructions one node comes to, its operands aside.
double cost_of_operation(ir::Expr node);

/// The variables that decide, by comparison with constants, which of several values `e` takes.
ir::Exprs switches_of(ir::Expr e);

}  // namespace tdsl::schedule
