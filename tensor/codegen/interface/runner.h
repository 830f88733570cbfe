// What the entry points of one def have in common.
#pragma once

#include <string>

#include "tensor/codegen/interface/interface.h"

namespace tdsl::codegen {

/// Makes the statements that check a def's dimensions and run it. They use the variables of its `ir::Entry`, which
/// the entry point must have bound.
class Runner {
 public:
  /// Adds the functions that those statements call.
  Runner(const ir::Module& module, size_t position, const Machine& machine, Interface& interface);

  /// Adds a function under a name of this def's.
  std::string add(std::string_view name, ir::Exprs parameters, const ir::Stmts& body) const;

  /// Binds the dimensions to `values`, if those are in range and no size that follows from them overflows.
  ir::Stmts bind_dimensions(const ir::Exprs& values) const;
  /// Runs the def in the workspace that is bound, if `bytes` of it are enough, and gives the status.
  ir::Expr run(ir::Expr bytes) const;
  /// Runs the def in a workspace of the module's, and gives the status.
  ir::Expr run_in_own_workspace() const;

  const ir::Entry& entry;
  const Machine& machine;
  Interface& interface;

 private:
  ir::Stmts check_sizes() const;
  ir::Stmts check_workspace(ir::Expr bytes) const;
  ir::Stmts with_own_workspace() const;
  ir::Stmts with_static_workspace(int64_t bytes) const;
  ir::Stmts with_growing_workspace() const;
  ir::Exprs parameters_with(ir::Expr bytes) const;

  size_t position_;
  /// What an entry point binds, other than the workspace.
  ir::Exprs parameters_;
  std::string check_;
  std::string run_;
  std::string run_in_own_workspace_;
};

/// The extents of every output in turn, with -1 where data decides.
ir::Exprs output_extents(const ir::Entry& entry);

/// Whether the def needs a workspace from the runtime.
bool borrows_workspace(const ir::Entry& entry, const Machine& machine);

}  // namespace tdsl::codegen
