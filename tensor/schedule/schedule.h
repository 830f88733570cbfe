// A def as a list of stages, each with the decisions made for it so far.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "tensor/rewrite/algorithm.h"
#include "tensor/schedule/body.h"
#include "tensor/schedule/directive.h"
#include "tensor/schedule/layout.h"
#include "tensor/schedule/nest.h"
#include "tensor/value/def_node.h"

namespace tdsl::schedule {

struct StageNode;
using Stages = std::vector<StageNode*>;

enum class Placement : uint8_t { Undecided, Root, Inline, Attached };

/// Stands for "before the whole nest" where a loop is expected.
inline constexpr LoopId kBeforeLoops = -1;

/// A `pack` or a `prefetch`.
struct Staging {
  ir::Tensor tensor;
  LoopId at;
  int64_t ahead = 0;
};

/// One operation of the graph.
struct StageNode {
  std::string name;
  /// Its results are what other stages read. What it computes is `axes` and `elements`, which may have moved on.
  const ir::Operation* operation;
  /// Grows from producers to consumers.
  double rank = 0;

  /// Of a compute, with its reads guarded. A scatter's elements are its indices, whether they are in bounds, and its
  /// update. A branch has its condition, and a loop the condition to proceed.
  ir::Exprs axes;
  ir::Exprs elements;
  std::vector<ir::Requirement> requirements;

  Stages producers;
  Stages consumers;
  /// The copies through which a scatter, loop or branch writes its buffers: see `build_stages`.
  Stages copies;
  /// Of such a copy.
  StageNode* owner = nullptr;
  /// It is evaluated at build time, whatever its directives say.
  bool is_folded = false;
  /// It could be, and so may what is made from it.
  bool is_foldable = false;
  /// Why it must be computed whole and stored; empty if it need not.
  std::string_view pinned_because;
  bool is_output = false;

  bool is_directed = false;
  Placement placement = Placement::Undecided;
  StageNode* host = nullptr;
  LoopId host_loop = 0;
  /// The stages attached to its loops.
  Stages guests;
  /// Both are set by the first directive that names one of its loops.
  std::optional<Body> body;
  Nest nest;
  Layout layout;
  /// The stage in whose buffer it is stored, if not in its own, and its first element's indices there.
  StageNode* container = nullptr;
  ir::Exprs corner;
  /// The stages that are stored in its buffer.
  Stages parts;
  std::vector<Staging> packs;
  std::vector<Staging> prefetches;

  template <class Kind>
  const Kind* as() const {
    return ir::as<Kind>(operation);
  }
  const ir::Tensors& results() const { return operation->results; }
  bool has_loops() const { return as<ir::Compute>() != nullptr || as<ir::Scatter>() != nullptr; }
  /// Some output needs it at run time.
  bool is_live() const { return !is_folded && (is_output || !consumers.empty()); }
};

class Schedule {
 public:
  explicit Schedule(const DefNode& def);
  Schedule(const Schedule&) = delete;
  Schedule& operator=(const Schedule&) = delete;

  const DefNode& def() const { return def_; }
  /// Producers before consumers.
  const Stages& stages() const { return order_; }
  /// For each output of the def, the tensor to store there. They are distinct, and each is computed at run time.
  const ir::Tensors& outputs() const { return outputs_; }
  const std::vector<Directive>& directives() const { return log_; }

  StageNode& stage_of(ir::Tensor tensor) const { return *stage_of_.at(tensor->producer); }
  bool has(ir::Tensor tensor) const { return stage_of_.contains(tensor->producer); }
  /// Throws, with a suggestion, if there is none.
  ir::Tensor tensor_named(const std::string& name) const;
  const std::string& name_of(ir::Tensor tensor) const { return name_of_.at(tensor); }

  /// Checks a directive, carries it out and records it. Returns the loops that it made. Throws if it is not legal.
  std::vector<std::string> apply(Directive directive);
  /// Throws if the directives, each legal alone, do not hold together.
  void check() const;

  /// Fixes the stage's body and axes, if no directive has yet.
  void open(StageNode& stage) const;
  /// The body that `open` would give it.
  Body body_of(const StageNode& stage) const;
  /// `e` with each read of an inlined tensor replaced by its definition, but for those that `keep` accepts.
  ir::Expr expand(ir::Expr e) const;
  ir::Expr expand(ir::Expr e, FunctionRef<bool(ir::Tensor)> keep) const;

  /// Gives a stage new elements. Tensors that they read and that are new become stages named after it.
  void redefine(StageNode& stage, ir::Exprs elements);

 private:
  void build_stages();
  StageNode& add_stage(const ir::Operation* operation, Stages& order);
  StageNode& add_copy(StageNode& owner, ir::Tensor source, std::string_view label, Stages& order);
  void add_copies(StageNode& stage, Stages& order);
  void give_name(StageNode& stage, const std::string& path);
  void connect(StageNode& stage);
  void disconnect(StageNode& stage);

  const DefNode& def_;
  std::deque<StageNode> nodes_;
  Stages order_;
  ir::Tensors outputs_;
  std::unordered_map<const ir::Operation*, StageNode*> stage_of_;
  std::unordered_map<std::string, ir::Tensor> named_;
  std::unordered_map<ir::Tensor, std::string> name_of_;
  std::vector<Directive> log_;
};

/// A stage as an algorithm sees it.
rewrite::Definition definition_of(const Schedule& schedule, const StageNode& stage);

/// Every tensor that a stage uses outside its loops: in its extents and requirements, and a control stage's own.
ir::Tensors tensors_used_outside_loops(const StageNode& stage);

}  // namespace tdsl::schedule
