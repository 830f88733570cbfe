// A def as a list of stages, each with the decisions made for it so far.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "tensor/rewrite/algorithm.h"
#include "tensor/schedule/directive.h"
#include "tensor/schedule/stage_node.h"
#include "tensor/value/def_node.h"

namespace tdsl::schedule {

class Schedule {
 public:
  /// With `has_weights_file`, a trained tensor of one element stays out of the code.
  explicit Schedule(const DefNode& def, bool has_weights_file = false);
  Schedule(const Schedule&) = delete;
  Schedule& operator=(const Schedule&) = delete;

  const DefNode& def() const { return def_; }
  /// Producers before consumers.
  const Stages& stages() const { return order_; }
  /// For each output of the def, the tensor to store there. They are distinct, and each is computed at run time.
  const ir::Tensors& outputs() const { return outputs_; }
  /// The `inout` parameter that a stage copies the new value into, or null. Those stages come last, and cannot fail.
  ir::Tensor state_replaced_by(const StageNode& stage) const;
  const std::vector<Directive>& directives() const { return log_; }

  StageNode& stage_of(ir::Tensor tensor) const { return *stage_of_.at(tensor->producer); }
  bool has(ir::Tensor tensor) const { return stage_of_.contains(tensor->producer); }
  /// Throws, with a suggestion, if there is none.
  ir::Tensor tensor_named(const std::string& name) const;
  const std::string& name_of(ir::Tensor tensor) const { return name_of_.at(tensor); }

  /// Checks a directive, carries it out and records it. Returns the loops that it made. Throws if it is not legal.
  std::vector<std::string> apply(Directive directive);
  /// The same for a directive that redefines an undirected tensor, but gives false if it does not apply there, or
  /// would not pay.
  bool try_algorithm(Directive directive);
  /// Throws if the directives, each legal alone, do not hold together.
  void check() const;

  /// Fixes the stage's body and axes, if no directive has yet.
  void open(StageNode& stage) const;
  /// The body that `open` would give it.
  Body body_of(const StageNode& stage) const;
  /// `e` with each read of an inlined tensor replaced by its definition, but for those that `keep` accepts.
  ir::Expr expand(ir::Expr e) const;
  ir::Expr expand(ir::Expr e, FunctionRef<bool(ir::Tensor)> keep) const;

  /// Gives a stage the elements that an algorithm makes of its own, if that applies. Tensors that they read and that
  /// are new become stages named after it.
  bool redefine(StageNode& stage, const rewrite::Algorithm& algorithm, bool may_decline = false);

 private:
  void build_stages();
  StageNode& add_stage(const ir::Operation* operation, Stages& order);
  StageNode& add_copy(StageNode& owner, ir::Tensor source, std::string_view label, Stages& order);
  void add_copies(StageNode& stage, Stages& order);
  void stage_update(StageNode& scatter, Stages& order);
  void add_commits();
  void give_name(StageNode& stage, const std::string& path);
  void connect(StageNode& stage);
  void disconnect(StageNode& stage);

  const DefNode& def_;
  bool has_weights_file_;
  std::deque<StageNode> nodes_;
  Stages order_;
  ir::Tensors outputs_;
  std::unordered_map<const StageNode*, ir::Tensor> commits_;
  std::unordered_map<const ir::Operation*, StageNode*> stage_of_;
  std::unordered_map<std::string, ir::Tensor> named_;
  std::unordered_map<ir::Tensor, std::string> name_of_;
  std::vector<Directive> log_;
};

/// Of a directive that `redefines`. Throws if it names none.
rewrite::Algorithm algorithm_of(const Directive& directive);
/// A stage as an algorithm sees it.
rewrite::Definition definition_of(const Schedule& schedule, const StageNode& stage);

/// Every tensor that a stage uses outside its loops: in its extents and requirements, and a control stage's own.
ir::Tensors tensors_used_outside_loops(const StageNode& stage);

}  // namespace tdsl::schedule
