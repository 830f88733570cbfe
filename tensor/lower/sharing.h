// Which tensors lie in one buffer, so that the copies between them need not be made.
#pragma once

#include <unordered_map>
#include <unordered_set>

#include "tensor/schedule/control_flow.h"

namespace tdsl::lowering {

/// Scatters, loops, branches and `inout` parameters are all written through copies. As a register allocator does with
/// moves, this gives the two sides of a copy one buffer unless one is written while the other's value is still needed.
///
/// A call that fails must leave its `inout` parameters as they were. So their buffers are written only where nothing
/// can fail any more, or by scatters that first note what they overwrite: see `Journals`.
class Sharing {
 public:
  Sharing(const schedule::Schedule& schedule, const schedule::ControlFlow& flow);

  /// The same for all the tensors in a buffer: the parameter or the output among them, if there is one.
  ir::Tensor owner_of(ir::Tensor tensor) const;
  /// It would copy a buffer to itself.
  bool is_idle(const schedule::StageNode& stage) const { return idle_.contains(&stage); }
  /// How many elements a scatter may have to note in one call, in terms of the dimensions; null if it need not.
  ir::Expr journal_length(const schedule::StageNode& scatter) const;

 private:
  friend class Coalescer;

  const schedule::Schedule& schedule_;
  std::unordered_map<ir::Tensor, ir::Tensor> owners_;
  std::unordered_set<const schedule::StageNode*> idle_;
  std::unordered_map<const schedule::StageNode*, ir::Expr> journal_lengths_;
};

}  // namespace tdsl::lowering
