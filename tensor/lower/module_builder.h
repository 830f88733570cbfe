// What the defs of a module share: constants, messages and kernels.
#pragma once

#include <string>
#include <unordered_map>

#include "tdsl/lower.h"
#include "tensor/ir/graph.h"
#include "tensor/ir/indices.h"
#include "tensor/ir/module.h"
#include "tensor/lower/arrangements.h"
#include "tensor/lower/leads.h"
#include "tensor/lower/shared_copies.h"
#include "tensor/target/target.h"

namespace tdsl::lowering {

class ModuleBuilder {
 public:
  ModuleBuilder(const Options& options, const std::vector<Target>& targets, Arrangements& arrangements)
      : options_(options), targets_(targets), arrangements_(arrangements) {}

  /// What is added from now on is for the next of the targets.
  void begin_follower();
  /// The position of the target in hand.
  size_t position() const { return position_; }
  /// See `ir::Function::variant`.
  int variant() const { return targets_.size() > 1 ? static_cast<int>(position_) : -1; }

  const Options& options() const { return options_; }
  const Target& target() const { return targets_[position_]; }
  Arrangements& arrangements() { return arrangements_; }
  /// Null if there is only one target.
  SharedCopies* shared_copies() { return targets_.size() > 1 ? &shared_copies_ : nullptr; }
  /// The copy of a constant that the target in hand is to read, if an earlier one has laid it out.
  std::optional<SharedCopy> borrowed(ir::Tensor constant) const {
    return position_ > 0 ? shared_copies_.find(constant) : std::nullopt;
  }
  ir::Module& module() { return module_; }
  ir::SharedIndices& indices() { return indices_; }
  /// Empty unless the workspace is to be as small as can be.
  const Leads& leads() const { return leads_; }
  bool saves_memory() const { return target().saves_memory || options_.ram; }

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
  const std::vector<Target>& targets_;
  size_t position_ = 0;
  Arrangements& arrangements_;
  SharedCopies shared_copies_;
  ir::Module module_;
  ir::SharedIndices indices_;
  Leads leads_;
  ir::Tensors constants_;
  std::unordered_map<ir::Tensor, ir::Expr> data_;
  std::unordered_map<std::string, int> codes_;
  std::unordered_map<std::string, Kernel> kernels_;
};

}  // namespace tdsl::lowering
