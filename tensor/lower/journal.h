// What a call has overwritten in its `inout` parameters, so that a failure can put it back.
#pragma once

#include <array>

#include <vector>

#include "tensor/lower/def_context.h"

namespace tdsl::lowering {

/// One list of places, and of the runs of old values there, for each parameter that needs it, at the start of the
/// workspace.
class Journals {
 public:
  /// The scatters that follow are those of another version of the def, which runs in place of the earlier ones.
  void begin_version();
  /// Emits code that notes the elements which `scatter` is about to write. `length` is the most that this may note
  /// in one call.
  void record(DefContext& context, const schedule::StageNode& scatter, ir::Expr length);

  bool empty() const { return journals_.empty(); }
  /// In terms of the dimensions.
  ir::Expr bytes() const;
  /// `body`, after statements that bind the journals in `workspace` and empty them.
  ir::Stmt around(ir::Stmt body, ir::Expr workspace) const;
  /// Puts the old values back, the newest entry first.
  ir::Stmt undo(ir::Expr workspace) const;

 private:
  struct Journal {
    /// Handles. There are two counts: of places, and of values.
    ir::Expr state;
    ir::Expr counts;
    ir::Expr places;
    ir::Expr values;
    /// Of places and of values: for the version in hand, and the most for any.
    std::array<ir::Expr, 2> length = {0, 0};
    std::array<ir::Expr, 2> capacity = {0, 0};
  };

  /// Each buffer with its offset, and last a null one with the total.
  std::vector<std::pair<ir::Expr, ir::Expr>> layout() const;
  ir::Stmts bindings(ir::Expr workspace) const;

  std::vector<Journal> journals_;
};

}  // namespace tdsl::lowering
