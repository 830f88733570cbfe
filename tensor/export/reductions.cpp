// Reductions and folds inside expressions.
#include <algorithm>
#include <cmath>

#include "tensor/export/arithmetic.h"
#include "tensor/export/translator.h"
#include "tensor/ir/fail.h"
#include "tensor/ir/reducer.h"
#include "tensor/ir/visit.h"

namespace tdsl::onnx_export {
namespace {

using ir::Expr;
using ir::Reducer;

constexpr size_t kLetters = 26;

bool seeks_greatest(Reducer reducer) { return reducer == Reducer::Max || reducer == Reducer::ArgMax; }

bool may_be_empty(const Fields& fields, const Layout& layout) {
  return std::ranges::any_of(layout, [&](int axis) { return fields.extent_of(axis).known.value_or(0) == 0; });
}

/// The tensor with a zero along each axis that is empty. ONNX Runtime 1.24 crashes on an empty operand of Einsum.
Name not_empty(const Fields& fields, const Name& tensor, const Layout& layout) {
  if (!may_be_empty(fields, layout)) return tensor;
  Writer& writer = fields.writer;
  const Name zeros = writer.integers(Ints(layout.size()));
  const Name after = fields.cast(writer.add("Equal", {fields.shape_of(layout), zeros}), boolean, i64);
  return writer.add("Pad", {tensor, writer.add("Concat", {zeros, after}, {{"axis", int64_t{0}}})});
}

}  // namespace

Field Translator::reduce(Expr e) {
  const SubgraphFrame scope(*this);
  const std::span<const Expr> axes = e.operands().first(e.operands().size() - 1);
  const Expr term = ir::parts_of(e.operands().back())[0];
  const Reducer reducer = e.reducer();
  const Domain domain = open(axes);
  if (reducer == Reducer::Sum && !domain.inside) {
    if (const std::optional<Field> total = contract(term, domain.axes)) return narrowed(fields_, *total);
  }
  Field terms = value(term);
  if (domain.inside) terms = fields_.select(*domain.inside, terms, value(identity_of(reducer, term.dtype())));
  if (reducer == Reducer::Sum) return narrowed(fields_, fields_.reduce("ReduceSum", terms, domain.axes));
  if (reducer == Reducer::Prod) return narrowed(fields_, fields_.reduce("ReduceProd", terms, domain.axes));
  if (reducer == Reducer::Any) return fields_.any(terms, domain.axes);
  if (reducer == Reducer::All) return fields_.test("Not", {fields_.any(fields_.test("Not", {terms}), domain.axes)});
  if (reducer == Reducer::Max || reducer == Reducer::Min) return extreme(reducer, terms, domain.axes);
  ensure(reducer == Reducer::ArgMax || reducer == Reducer::ArgMin, "a def holds only the language's reducers");
  Field position = winner(reducer, terms, domain.axes[0]);
  if (ir::constant_value(axes[0].first()) == 0) return position;
  return fields_.apply("Add", {position, value(axes[0].first())});
}

/// A sum of products as Einsum, which need not hold every product at once.
std::optional<Field> Translator::contract(Expr term, const Layout& axes) {
  if (!term.is(ir::Op::Mul)) return std::nullopt;
  const std::vector<Field> factors{value(term[0]), value(term[1])};
  const Layout all = union_of(factors[0].layout, factors[1].layout);
  if (factors[0].axes().empty() || factors[1].axes().empty() || union_of(all, axes) != all || all.size() > kLetters) {
    return std::nullopt;
  }
  const auto spelt = [&](const Layout& layout) {
    std::string letters;
    for (const int axis : layout) letters += static_cast<char>('a' + (std::ranges::find(all, axis) - all.begin()));
    return letters;
  };
  Names inputs;
  std::string equation;
  for (const Field& factor : factors) {
    Layout layout = factor.layout;
    std::erase(layout, kUnit);
    inputs.push_back(not_empty(fields_, fields_.expanded(factor, layout), layout));
    equation += (equation.empty() ? "" : ",") + spelt(layout);
  }
  Layout kept = all;
  for (const int axis : axes) std::erase(kept, axis);
  Name total = fields_.writer.add("Einsum", inputs, {{"equation", equation + "->" + spelt(kept)}});
  if (may_be_empty(fields_, kept)) {
    total = fields_.writer.add("Slice", {total, fields_.writer.integers(Ints(kept.size())), fields_.shape_of(kept)});
  }
  return Field{total, term.dtype(), kept};
}

Field Translator::extreme(Reducer reducer, const Field& terms, const Layout& axes) {
  const bool greatest = seeks_greatest(reducer);
  if (is_float(terms.type)) {
    const Field best = fields_.reduce(greatest ? "ReduceMax" : "ReduceMin", terms, axes);
    const Field any_nan = fields_.any(fields_.test("IsNaN", {terms}), axes);
    return fields_.select(any_nan, fields_.real(NAN, terms.type), best);
  }
  // On integers, ONNX Runtime 1.24's ReduceMax gives 0 over nothing, and misorders some i64. Its ArgMax is right.
  Writer& writer = fields_.writer;
  const Field limit = ordered(fields_, value(identity_of(reducer, terms.type)));
  Field best = ordered(fields_, terms);
  for (const int axis : union_of(axes, {})) {
    Layout layout = best.axes();
    std::erase(layout, axis);
    layout.insert(layout.begin(), axis);
    Ints margins(2 * layout.size());
    margins[layout.size()] = 1;
    const Name rows = writer.add("Pad", {fields_.expanded(best, layout), writer.integers(margins), limit.name});
    layout[0] = kUnit;
    best = {writer.add("GatherElements", {rows, writer.add(greatest ? "ArgMax" : "ArgMin", {rows})}), terms.type,
            layout};
  }
  return ordered(fields_, best);
}

Field Translator::winner(Reducer reducer, const Field& terms, int axis) {
  Layout kept = terms.axes();
  if (std::erase(kept, axis) == 0) return fields_.integer(0);
  Layout layout = kept;
  layout.push_back(axis);
  const auto position = [&](const char* op, const Field& field) {
    const Attributes attributes{{"axis", std::ssize(kept)}, {"keepdims", int64_t{0}}};
    return Field{fields_.writer.add(op, {fields_.expanded(field, layout)}, attributes), i64, kept};
  };
  Field best = position(seeks_greatest(reducer) ? "ArgMax" : "ArgMin", ordered(fields_, terms));
  if (!is_float(terms.type)) return best;
  const Field is_nan = fields_.test("IsNaN", {terms});
  const Field first_nan = position("ArgMax", fields_.convert(is_nan, i32));
  return fields_.select(fields_.any(is_nan, {axis}), first_nan, best);
}

/// All points step together, until none goes on. The last carried value tells those that still do.
std::vector<Field> Translator::fold(Expr e) {
  const ir::FoldView loop(e);
  Writer& writer = fields_.writer;
  Layout layout;
  for (const Expr variable : ir::free_variables(e)) layout = union_of(layout, find(variable)->field.layout);

  Names inputs{longest(loop.step.extent()).name, value(ir::truth(true)).name};
  Ports carried{{writer.unique("step"), i64, Port::Shape()}, {writer.unique("proceed"), boolean, Port::Shape()}};
  std::vector<Field> states;
  for (size_t n = 0; n <= loop.states.size(); ++n) {
    const Field initial = value(n < loop.states.size() ? loop.initial[n] : ir::truth(true));
    inputs.push_back(fields_.expanded(initial, layout));
    carried.push_back({writer.unique("state"), carrier_of(initial.type)});
    states.push_back({carried.back().name, initial.type, layout});
  }
  const Field first = value(loop.step.first());
  const Field extent = value(loop.step.extent());
  const Attribute body = writer.subgraph("body", carried, [&] {
    const SubgraphFrame scope(*this);
    const Field done{carried[0].name};
    bind(loop.step, Variable{.field = fields_.apply("Add", {done, first}), .loose = !extent.axes().empty()});
    for (size_t n = 0; n < loop.states.size(); ++n) bind(loop.states[n], states[n]);
    const bool is_counted = is_true(loop.proceed) && extent.axes().empty();
    const Field running =
        is_counted ? states.back()
                   : fields_.test("And", {fields_.test("And", {states.back(), fields_.test("Less", {done, extent})}),
                                          value(loop.proceed)});
    Ports outputs{
        {is_counted ? carried[1].name : fields_.expanded(fields_.any(running, layout), {}), boolean, Port::Shape()}};
    for (size_t n = 0; n < loop.states.size(); ++n) {
      const Field next = is_counted ? value(loop.next[n]) : fields_.select(running, value(loop.next[n]), states[n]);
      outputs.push_back({fields_.expanded(next, layout), carrier_of(next.type)});
    }
    outputs.push_back({fields_.expanded(running, layout), boolean});
    return outputs;
  });
  const Names results = writer.add_several("Loop", inputs, states.size(), {body});
  states.pop_back();
  for (size_t n = 0; n < states.size(); ++n) states[n].name = results[n];
  return states;
}

}  // namespace tdsl::onnx_export
