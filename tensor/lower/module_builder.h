// What the defs of a module share: constants, messages and kernels.
#pragma once

#include <string>
#include <unordered_map>

#include "tdsl/lower.h"
#include "tensor/ir/graph.h"
#include "tensor/ir/indices.h"
#include "tensor/ir/module.h"
#include "tensor/lower/arrangements.h"
#include "tensor/target/target.h"

namespace tdsl::lowering {

class ModuleBuilder {
 public:
  ModuleBuilder(const Options& options, const Target& target, Arrangements& arrangements)
      : options_(options), target_(target), arrangements_(arrangements) {}

  const Options& options() const { return options_; }
  const Target& target() const { return target_; }
  Arrangements& arrangements() { return arrangements_; }
  ir::Module& module() { return module_; }
  ir::SharedIndices& indices() { return indices_; }

  /// The buffer that will hold a constant tensor, row-major.
  ir::Expr data_of(ir::Tensor tensor, std::string_view name);
  /// The `i32` status that stands for a message.
  ir::Expr code_of(const std::string& message);

  /// Statements that run a simplified loop nest: they allocate its scratch and call its kernel. Nests that differ only
  /// in their buffers share one kernel.
  ir::Stmts call_kernel(ir::Stmt nest);

  ir::Module finish();

 private:
  struct Kernel {
    std::string name;
    /// Those of the nest that it was made from, and those of them that it still needs.
    ir::Exprs variables;
    ir::Exprs used;
    std::vector<ir::Allocate> scratch;
  };

  Kernel make_kernel(ir::Stmt nest, const ir::Exprs& variables);

  const Options& options_;
  const Target& target_;
  Arrangements& arrangements_;
  ir::Module module_;
  ir::SharedIndices indices_;
  ir::Tensors constants_;
  std::unordered_map<ir::Tensor, ir::Expr> data_;
  std::unordered_map<std::string, int> codes_;
  std::unordered_map<std::string, Kernel> kernels_;
};

}  // namespace tdsl::lowering
