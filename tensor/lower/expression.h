// From the graph's expressions to those of loops.
#pragma once

#include <map>
#include <tuple>

#include "tensor/arith/facts.h"
#include "tensor/lower/def_context.h"

namespace tdsl::lowering {

/// Where an expression's value is needed.
struct Need {
  /// Checks fail the call only where this holds.
  ir::Expr where = ir::truth(true);
  /// It is also evaluated at points where it is not needed, and where its indices may be anything.
  bool is_speculative = false;

  Need narrowed(ir::Expr condition) const;
};

/// Turns reads into loads, requirements into reports, and reductions into folds or straight-line code.
///
/// The result evaluates every arm of every select, so a load that may not be needed is predicated on being inside
/// its buffer. Where it is needed it is inside, so its value is right; elsewhere its value does not matter.
class ExpressionLowering {
 public:
  /// `lane` is the variable of the vectorized loop, if there is one. `packed` maps reads to the loads that replace
  /// them.
  explicit ExpressionLowering(DefContext& context, ir::Facts facts = {}, ir::Expr lane = {}, ir::ExprMap packed = {})
      : context_(context), facts_(std::move(facts)), lane_(lane), packed_(std::move(packed)) {}

  /// Simplified.
  ir::Expr operator()(ir::Expr e, const Need& need = {});

 private:
  /// The enclosing need under which the last of the checks and loops in `e` has been made; null if one has not.
  const Need* need_that_made(ir::Expr e) const;
  ir::Expr lower(ir::Expr e, const Need& need);
  ir::Expr lower_read(ir::Expr e, const Need& need);
  ir::Expr lower_fold(ir::Expr e, const Need& need);

  DefContext& context_;
  ir::Facts facts_;
  ir::Expr lane_;
  ir::ExprMap packed_;
  /// The needs of the expressions around the one being lowered, outermost first.
  std::vector<Need> enclosing_;
  std::map<std::tuple<uint32_t, uint32_t, bool>, ir::Expr> memo_;
};

}  // namespace tdsl::lowering
