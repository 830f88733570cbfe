// The state of lowering one def.
#pragma once

#include <unordered_map>

#include "tensor/arith/interval.h"
#include "tensor/ir/visit.h"
#include "tensor/lower/module_builder.h"
#include "tensor/lower/storage.h"
#include "tensor/schedule/regions.h"

namespace tdsl::lowering {

/// The *host* is the def's own function, which runs control flow and calls the kernels.
class DefContext {
 public:
  DefContext(const schedule::Schedule& schedule, ModuleBuilder& module, ir::Expr pool);

  const schedule::Schedule& schedule;
  ModuleBuilder& module;
  /// Handles: to the `i32` in which kernels report failures, and to the thread pool.
  const ir::Expr status;
  const ir::Expr pool;
  /// The bounds of each variable that holds an extent read from data, or the step of a loop.
  ir::Intervals run_time_sizes;
  /// The dimensions whose sizes this version knows.
  ir::ExprMap known_sizes;
  /// For an attached stage, the boxes that loops further out have allowed for.
  std::unordered_map<const schedule::StageNode*, std::vector<schedule::Box>> outer_boxes;

  bool is_stored(ir::Tensor tensor) const;
  const Storage& storage_of(ir::Tensor tensor);
  void place(ir::Tensor tensor, Storage storage) { storage_[tensor] = std::move(storage); }
  void forget(ir::Tensor tensor) { storage_.erase(tensor); }

  /// Appends to the host's current block.
  void emit(ir::Stmt statement) { blocks_.back().body.push_back(statement); }
  /// Calls a nest's kernel from the host, which stops if that reports a failure. In a loop, it runs a tiny one itself.
  void emit_kernel(ir::Stmt nest);
  /// What `fill` emits, as a block of its own. `step` is the variable of the loop that it is the body of, if any.
  ir::Stmt nested_block(FunctionRef<void()> fill, ir::Expr step = {});

  /// A scalar of the graph as an expression that the host can evaluate here.
  ir::Expr on_host(ir::Expr e);
  /// `e` with each extent read from data that the host can evaluate replaced by a variable that it has, and
  /// each known dimension by its size.
  ir::Expr hoist_extents(ir::Expr e);
  /// The same indices. If the first picks a large slab of a state by number, it becomes a variable that the host sets,
  /// so that layers which each have their part of one cache share their kernels.
  ir::Exprs hoist_slab(const Storage& storage, ir::Exprs indices);
  /// Whether each extent has its variable already, and `e` reads nothing else.
  bool is_hoisted(ir::Expr e) const;
  ir::Exprs shape_of(ir::Tensor tensor);

 private:
  struct HostBlock {
    ir::Stmts body;
    ir::Expr step;
    ir::ExprMap extents;
  };

  bool is_host_value(ir::Expr e) const;
  ir::Expr known_variable(ir::Expr extent) const;
  ir::Expr variable_for(ir::Expr extent);

  std::unordered_map<ir::Tensor, Storage> storage_;
  std::vector<HostBlock> blocks_;
};

/// A buffer for `count` elements: on the stack if it is small, else in the workspace.
ir::Stmt allocate(ir::Expr buffer, ir::Expr count);

}  // namespace tdsl::lowering
