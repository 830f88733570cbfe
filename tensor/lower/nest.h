// From a stage and its directives to loops.
#pragma once

#include "tensor/lower/expression.h"
#include "tensor/lower/loop_space.h"

namespace tdsl::lowering {

/// One stage's nest as it is being built, from the outside in.
struct NestState {
  DefContext& context;
  const schedule::StageNode& stage;
  /// Over the stage's axes, with inlined tensors written out unless they are packed.
  schedule::Body body;
  /// The part of each output axis that it computes.
  std::vector<Span> spans;
  LoopSpace space;
  /// What is known outside the nest.
  ir::Facts facts;
  /// Reads, over the loops, and the loads of packed copies that replace them.
  ir::ExprMap packed = {};
  /// The buffers that each packed tensor is now read from.
  std::vector<std::pair<ir::Tensor, ir::Expr>> packed_buffers = {};
  /// Reads of constants that are stored in an order which does not suit them, and the level at which each is packed.
  std::vector<std::pair<ir::Expr, int>> repacked = {};

  ExpressionLowering lowering_inside(int level) const;
  /// A level's loop, as far as its limits let it run.
  ir::Stmt loop(int level, ir::Stmt body) const;
  ir::Stmt loop(int level, ir::Expr extent, ir::Stmt body) const;
};

/// The loops that compute `spans` of a stage into the storage that its results have, with everything attached to
/// them. No spans stand for the whole of it.
ir::Stmt build_nest(DefContext& context, const schedule::StageNode& stage, std::vector<Span> spans = {},
                    const ir::Facts& facts = {}, int depth = 0);

/// Allocates and computes the stages attached at a level.
ir::Stmts attach_guests(NestState& nest, int level);

/// Packs constants, at build time.
void pack_constants(NestState& nest);
/// Allocates and fills the scratch of the packs at a level.
ir::Stmts fill_packs(NestState& nest, int level);
/// The prefetches to issue in each iteration of a level, for the loads in `values`.
ir::Stmts prefetches_at(const NestState& nest, int level, const ir::Exprs& values);

/// Row-major, over the ranges of index variables.
ir::Expr linear_index(const ir::Exprs& indices);

}  // namespace tdsl::lowering
