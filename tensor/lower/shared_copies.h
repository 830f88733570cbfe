// The copies of constants that the code for one CPU stores, and that the code for the others reads where they lie.
#pragma once

#include <optional>
#include <unordered_map>

#include "tensor/schedule/schedule.h"

namespace tdsl::lowering {

/// Where a tensor's elements are in a buffer.
struct Placing {
  ir::Exprs axes;
  /// Over those.
  ir::Expr offset;

  ir::Expr at(const ir::Exprs& indices) const;
};

struct SharedCopy {
  ir::Tensor contents;
  Placing placing;
};

class SharedCopies {
 public:
  /// Says that the constants of two schedules are equal where their names are.
  void pair(const schedule::Schedule& leader, const schedule::Schedule& follower);

  // The first copy of a constant is the one to share. Small constants have none.

  void offer(ir::Tensor constant, ir::Tensor contents, const schedule::Layout& layout);
  /// `contents` holds a constant's `read` for each step of `loops` in turn. Nothing is offered unless that is all of
  /// it.
  void offer(ir::Expr read, ir::Tensor contents, const ir::Exprs& loops);
  std::optional<SharedCopy> find(ir::Tensor constant) const;

 private:
  ir::Tensor leader_of(ir::Tensor constant) const;
  bool wants(ir::Tensor constant) const;

  std::unordered_map<ir::Tensor, ir::Tensor> leaders_;
  std::unordered_map<ir::Tensor, SharedCopy> copies_;
};

}  // namespace tdsl::lowering
