#include "tensor/rewrite/contraction.h"

#include <algorithm>
#include <cmath>

#include "tensor/arith/range.h"
#include "tensor/arith/simplify.h"
#include "tensor/ir/visit.h"
#include "tensor/value/known.h"

namespace tdsl::rewrite {

using ir::Expr;
using ir::Exprs;
using ir::Op;

std::optional<Contraction> Contraction::of(Expr e) {
  Contraction found{e};
  while (e.is(Op::Reduce) && e.reducer() == ir::Reducer::Sum) {
    found.axes.insert(found.axes.end(), e.operands().begin(), e.operands().end() - 1);
    e = e.operands().back();
  }
  if (found.axes.empty() || !e.is(Op::Mul) || holds(e, ir::kLoops | ir::kChecks) ||
      !std::ranges::all_of(found.axes, is_box))
    return {};
  const auto is_variable = [](Expr factor) { return !is_constant_read(factor) && !is_constant(factor); };
  const bool swaps = !is_variable(e[0]) && is_variable(e[1]);
  found.left = e[swaps ? 1 : 0];
  found.right = e[swaps ? 0 : 1];
  return found;
}

std::optional<Contraction> Contraction::in(const Definition& definition) {
  Exprs reductions;
  bool is_guarded = false;
  for (const Expr element : definition.elements) {
    ir::visit(element, [&](Expr e) {
      if (e.is(Op::Reduce) || e.is(Op::Fold)) reductions.push_back(e);
      const bool chooses = is_conditional(e.op());
      is_guarded |= chooses && holds(e, ir::kLoops) && !holds(e[0], ir::kLoops);
      return holds(e, ir::kLoops) && !e.is(Op::Reduce) && !e.is(Op::Fold) && !e.is(Op::Extent);
    });
  }
  return reductions.size() == 1 && !is_guarded ? of(reductions[0]) : std::nullopt;
}

bool is_box(Expr axis) {
  return axis.first() == 0 && !holds(axis.extent(), ir::kIndices | ir::kReads) && ir::range_of(axis.extent()).lo >= 0;
}

bool is_constant_read(Expr e) {
  return e.is(Op::Read) && e.tensor()->producer->is_constant &&
         std::ranges::none_of(e.operands(), [](Expr i) { return holds(i, ir::kReads); });
}

bool is_constant(Expr e) {
  bool constant = !holds(e, ir::kLoops | ir::kChecks);
  ir::visit(e, [&](Expr node) {
    constant &= node.is(Op::Read) ? is_constant_read(node) : !node.is(Op::Variable);
    return constant && !node.is(Op::Read);
  });
  const auto is_known = [](Expr v) { return !v.operands().empty() && v.extent().is(Op::Constant); };
  return constant && std::ranges::all_of(ir::collect(e, Op::Variable), is_known);
}

bool all_elements(Expr e, FunctionRef<bool(double)> test) {
  if (e.is(Op::Constant)) return test(e.float_value());
  const Array& values = contents_of(e.tensor());
  for (int64_t i = 0; i < values.size(); ++i) {
    if (!test(values.as_double(i))) return false;
  }
  return true;
}

Exprs indices_of(Expr read) { return {read.operands().begin(), read.operands().end()}; }

Exprs joined(Exprs a, const Exprs& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

bool is_known_finite(Expr e) {
  return is_constant_read(e) && all_elements(e, [](double value) { return std::isfinite(value); });
}

bool is_reused(Expr e, const Exprs& axes) {
  static constexpr int64_t kLeastSharers = 4;
  const Expr in_group = ir::transform(e, [](Expr node) {
    const bool is_group = node.is(Op::Div) && node[0].is(Op::Variable) && ir::constant_value(node[1]) >= kLeastSharers;
    return is_group && node.type() == i64 ? Expr(0) : node;
  });
  return std::ranges::any_of(axes, [&](Expr axis) { return axis.extent() != 1 && !depends_on(in_group, axis); });
}

bool is_dequantization(Expr e) {
  if (!e.is(Op::Mul) || !is_float(e.dtype()) || !e[0].is(Op::Cast) || holds(e, ir::kLoops | ir::kChecks)) return false;
  const Expr wide = e[0][0].is(Op::Sub) && is_constant(e[0][0][1]) ? e[0][0][0] : e[0][0];
  const Expr byte = wide.is(Op::Cast) ? wide[0] : wide;
  return byte.is(Op::Read) && size_of(byte.dtype()) == 1 && is_constant(e[1]);
}

Exprs axes_used(Expr e, const Exprs& axes) {
  Exprs used = axes;
  std::erase_if(used, [&](Expr axis) { return !depends_on(e, axis); });
  return used;
}

Expr definition_at(Expr read, const Definition& definition) {
  // A tensor with a requirement is computed for its sake, even if nothing reads it.
  if (!read.is(Op::Read) || !read.tensor()->producer->requirements.empty()) return {};
  const Expr element = definition.look_through(read);
  return element && !holds(element, ir::kChecks) ? ir::simplify(element) : Expr();
}

Expr written_out(Expr e, const Definition& definition, FunctionRef<bool(Expr)> is_wide) {
  constexpr int kMaxDepth = 6;
  for (int depth = 0; depth < kMaxDepth; ++depth) {
    e = ir::simplify(ir::transform(e, [&](Expr node) {
      const Expr inner = is_wide(node) ? definition.look_through(node) : Expr();
      return inner ? inner : node;
    }));
  }
  return e;
}

Expr sum_over(const Exprs& axes, Expr term) { return axes.empty() ? term : ir::reduce(ir::Reducer::Sum, axes, term); }

Exprs with_replaced(const Definition& definition, Expr node, Expr replacement) {
  Exprs elements;
  for (const Expr element : definition.elements)
    elements.push_back(ir::simplify(ir::replace_values(element, {{node, replacement}})));
  return elements;
}

}  // namespace tdsl::rewrite
