#include "tensor/lower/arguments.h"

#include "tensor/arith/range.h"
#include "tensor/ir/visit.h"

namespace tdsl::lowering {
namespace {

using ir::Expr;
using ir::Op;

bool is_byte(Expr e) { return is_integer(e.dtype()) && size_of(e.dtype()) == 1; }

/// Whether `e` is a float that counts steps: one made from an integer that memory or a rounding gave.
bool is_steps(Expr e) {
  return e.is(Op::Cast) && e.dtype() == f32 && is_integer(e[0].dtype()) && size_of(e[0].dtype()) <= 4 &&
         holds(e, ir::kReads);
}

class Lifter {
 public:
  explicit Lifter(ir::Stmts& lets) : lets_(lets) {}

  /// One node, whose operands are done.
  Expr operator()(Expr e) {
    if (e.is(Op::Report) && e[2].is(Op::Constant)) return ir::report(e[0], e[1], argument("code", e[2]), e[3]);
    if (e.is(Op::Mul) && is_steps(e[0])) return with_scale(e);
    if (is_steps(e) && e[0].is(Op::Sub) && e[0].dtype() == i32 && e[0][0].is(Op::Cast) && is_byte(e[0][0][0]))
      return ir::cast(f32, with_zero(e[0], e[0][0][0].dtype()));
    if (!e.is(Op::Cast) || !is_byte(e) || e[0].dtype() != f32 || !e[0].is(Op::Add)) return e;
    const Expr steps = e[0][0].is(Op::Select) ? e[0][0][2] : e[0][0];
    if (!steps.is(Op::Round)) return e;
    const Expr sum = steps[0].is(Op::Div) ? ir::substitute(e[0], {steps[0]}, {with_scale(steps[0])}) : e[0];
    return ir::cast(e.dtype(), with_zero(sum, e.dtype()));
  }

 private:
  Expr argument(std::string_view name, Expr literal) {
    const auto [entry, is_new] = variables_.try_emplace(literal);
    if (is_new) lets_.push_back(ir::stmt(ir::Let{entry->second = ir::variable(name, literal.type()), literal}));
    return entry->second;
  }

  Expr with_scale(Expr e) { return e[1].is(Op::Constant) ? binary(e.op(), e[0], argument("scale", e[1])) : e; }

  /// 0 and the least value stay, since they save instructions and many layers have them.
  Expr with_zero(Expr e, DType type) {
    if (!e[1].is(Op::Constant)) return e;
    const double value = e.dtype() == f32 ? e[1].float_value() : static_cast<double>(e[1].int_value());
    const ir::Range range = ir::range_of(ir::variable("", type));
    if (value == 0 || !(value > static_cast<double>(range.lo) && value <= static_cast<double>(range.hi))) return e;
    const Expr zero = ir::real(type, value);
    if (static_cast<double>(zero.int_value()) != value) return e;
    return binary(e.op(), e[0], ir::cast(e.dtype(), argument("zero", zero)));
  }

  ir::Stmts& lets_;
  ir::ExprMap variables_;
};

}  // namespace

ir::Stmt with_arguments(ir::Stmt nest, ir::Stmts& lets) {
  Lifter lifter(lets);
  return map_expressions(nest, [&](Expr e) { return ir::transform(e, [&](Expr node) { return lifter(node); }); });
}

}  // namespace tdsl::lowering
