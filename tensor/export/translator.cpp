#include "tensor/export/translator.h"

#include "tensor/arith/range.h"
#include "tensor/arith/simplify.h"
#include "tensor/export/arithmetic.h"
#include "tensor/ir/fail.h"

namespace tdsl::onnx_export {

using ir::Expr;
using ir::Op;

void Translator::bind(Expr variable, Field field) { bind(variable, Variable{std::move(field)}); }

void Translator::bind(Expr variable, Variable meaning) {
  Frame& frame = frames_.back();
  if (find(variable) != nullptr) {
    frame.hides = true;
    frame.values.clear();
  }
  frame.variables[variable] = std::move(meaning);
}

const Translator::Variable* Translator::find(Expr variable) const {
  for (auto frame = frames_.rbegin(); frame != frames_.rend(); ++frame) {
    if (const auto found = frame->variables.find(variable); found != frame->variables.end()) return &found->second;
  }
  return nullptr;
}

Field Translator::value(Expr e) {
  for (auto frame = frames_.rbegin(); frame != frames_.rend(); ++frame) {
    if (const auto found = frame->values.find(e); found != frame->values.end()) return found->second;
    if (frame->hides) break;
  }
  Field field = compute_value(e);
  frames_.back().values[e] = field;
  return field;
}

Field Translator::compute_value(Expr e) {
  switch (e.op()) {
    case Op::Constant:
      return is_float(e.dtype()) ? fields_.real(e.float_value(), e.dtype()) : fields_.integer(e.int_value(), e.dtype());
    case Op::Variable: ensure(find(e) != nullptr, "an exported variable is bound"); return find(e)->field;
    case Op::Read: return read(e);
    case Op::Reduce: return reduce(e);
    case Op::Require: return value(e[0]);
    case Op::Extent: return value(max(e[0], 0));
    case Op::Fma: return value(e[0] * e[1] + e[2]);
    case Op::Member: {
      const std::vector<Field> members = fold(e[0]);
      for (int n = 0; n < std::ssize(members); ++n) frames_.back().values[ir::member(e[0], n)] = members[n];
      return members[e.member()];
    }
    default: break;
  }
  if (const auto sign = as_sign_test(e)) return test_sign(fields_, value(sign->x), sign->is_set);
  std::vector<Field> operands;
  for (const Expr operand : e.operands()) operands.push_back(value(operand));
  return e.is(Op::Select) ? fields_.select(operands[0], operands[1], operands[2]) : arithmetic(fields_, e, operands);
}

Size Translator::size(Expr e) { return {scalar(e), ir::constant_value(e)}; }

Name Translator::list(const ir::Exprs& numbers) {
  std::vector<Size> sizes;
  for (const Expr number : numbers) sizes.push_back(size(number));
  return fields_.list(sizes);
}

void Translator::check(Expr condition, const std::string& message) {
  fields_.writer.fail_unless_zero(scalar(ir::cast(i64, condition.is(Op::Not) ? condition[0] : negate(condition))),
                                  message);
}

/// The greatest that an extent is at any point. If it varies, at least 1.
Size Translator::longest(Expr extent) {
  const Field each = value(extent);
  if (each.axes().empty())
    return size(extent.is(Op::Constant) || ir::range_of(extent).lo >= 0 ? extent : max(extent, 0));
  return {
      fields_.expanded(fields_.apply("Max", {fields_.reduce("ReduceMax", each, each.axes()), fields_.integer(1)}), {})};
}

Translator::Domain Translator::open(std::span<const Expr> axes) {
  Domain domain;
  for (const Expr variable : axes) {
    const Field extent = value(variable.extent());
    const int axis = fields_.new_axis(longest(variable.extent()));
    Variable meaning{fields_.counter(axis), axis, !extent.axes().empty()};
    if (meaning.loose) {
      const Field inside = fields_.test("Less", {meaning.field, extent});
      domain.inside = domain.inside ? fields_.test("And", {*domain.inside, inside}) : inside;
    }
    if (ir::constant_value(variable.first()) != 0) {
      meaning.field = fields_.apply("Add", {meaning.field, value(variable.first())});
      meaning.axis.reset();
    }
    bind(variable, meaning);
    domain.axes.push_back(axis);
  }
  return domain;
}

Names Translator::translate(const ir::Compute& compute) {
  const SubgraphFrame scope(*this);
  const Layout layout = open(compute.axes).axes;
  Names results;
  for (const Expr element : compute.elements) {
    results.push_back(
        fields_.cast(fields_.expanded(value(element), layout), carrier_of(element.dtype()), element.dtype()));
  }
  return results;
}

}  // namespace tdsl::onnx_export
