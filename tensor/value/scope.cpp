#include "tensor/value/scope.h"

#include <algorithm>

#include "tdsl/text.h"
#include "tensor/arith/graph_map.h"
#include "tensor/arith/range.h"
#include "tensor/arith/simplify.h"
#include "tensor/ir/fail.h"
#include "tensor/ir/print.h"
#include "tensor/value/internal.h"

namespace tdsl {
namespace {

using ir::Expr;
using ir::Exprs;
using ir::Tensor;

constexpr size_t kMaxRank = 32;
constexpr size_t kMaxBinders = 128;
constexpr int64_t kMaxElements = int64_t{1} << 48;

thread_local std::vector<Expr> open_scopes;

bool uses_any(Expr e, const Exprs& axes) {
  return std::ranges::any_of(axes, [&](Expr axis) { return ir::depends_on(e, axis); });
}

void add_axes(Value value, Exprs& axes) {
  if (value.kind() == Value::Kind::List) {
    for (const Value item : value.items()) add_axes(item, axes);
    return;
  }
  const Expr axis = value.kind() == Value::Kind::Scalar ? to_expr(value) : Expr();
  if (!axis || !axis.is(ir::Op::Variable) || axis.symbol()->role != ir::Symbol::Role::Index) {
    fail("expected an axis, found {}", value.describe());
  }
  if (std::ranges::count(axes, axis) > 0 || OpenBody::is_open_step(axis)) {
    fail("the axis {} is bound twice", source_name(axis.symbol()->name));
  }
  if (axes.size() == kMaxBinders) fail("more than {} axes are bound at once", kMaxBinders);
  axes.push_back(axis);
}

std::vector<ir::Requirement> extent_requirements(const Exprs& axes) {
  std::vector<ir::Requirement> requirements;
  const auto require_not_negative = [&](Expr e, const std::string& message) {
    if (const Expr condition = ir::simplify(le(0, e)); !is_true(condition))
      requirements.push_back({condition, message});
  };
  for (const Expr axis : axes) {
    if (axis.extent().is(ir::Op::Constant)) continue;
    // An extent in an arm was checked when the arm was made, and must not be read unless that arm runs.
    Exprs data;
    ir::visit(axis.extent(), [&](Expr e) {
      if (e.is(ir::Op::Extent)) data.push_back(e);
      return !e.is(ir::Op::Select);
    });
    for (const Expr extent : data) require_not_negative(extent[0], "an extent read from data is negative");
    const std::string text =
        data.empty() && axis.extent()->height < 12 ? "the extent " + to_string(axis.extent()) : "an extent";
    require_not_negative(axis.extent(), text + " is negative");
  }
  return requirements;
}

ir::Tensors plain_compute(const Exprs& axes, const Exprs& elements) {
  const Exprs shape = ir::extents_of(axes);
  check_size(shape);
  std::vector<ir::ResultType> types;
  for (const Expr element : elements) types.push_back({element.dtype(), shape});
  const ir::Tensors results =
      make_operation(ir::Compute{axes, ir::simplify(elements)}, types, extent_requirements(axes))->results;
  for (const Tensor result : results) result->label = "compute";
  return results;
}

/// Gives each of `inner` the axes that it depends on as leading ones, and returns `elements` reading the results.
Exprs lift(const std::vector<const ir::Operation*>& inner, const Exprs& axes, Exprs elements) {
  std::unordered_map<Tensor, std::pair<Tensor, Exprs>> lifted;
  ir::ExprMap memo;
  const auto redirect = [&](Expr e) {
    const auto found = e.is(ir::Op::Read) ? lifted.find(e.tensor()) : lifted.end();
    if (found == lifted.end()) return e;
    Exprs indices = found->second.second;
    indices.insert(indices.end(), e.operands().begin(), e.operands().end());
    return ir::read(found->second.first, indices);
  };
  for (const ir::Operation* operation : inner) {
    const auto& compute = *ir::as<ir::Compute>(operation);
    Exprs outer;
    std::ranges::copy_if(axes, std::back_inserter(outer),
                         [&](Expr axis) { return std::ranges::count(operation->free_variables, axis) > 0; });
    Exprs all = outer;
    all.insert(all.end(), compute.axes.begin(), compute.axes.end());
    Exprs own = compute.elements;
    for (Expr& element : own) element = ir::transform(element, redirect, memo);
    const ir::Tensors results = plain_compute(all, own);
    copy_names(operation, results[0]->producer);
    for (size_t i = 0; i < results.size(); ++i) lifted[operation->results[i]] = {results[i], outer};
  }
  for (Expr& element : elements) element = ir::transform(element, redirect, memo);
  return elements;
}

bool can_lift(const ir::Operation* operation, const Exprs& axes) {
  const auto* compute = ir::as<ir::Compute>(operation);
  const auto is_fixed = [&](Expr own) { return !uses_any(own, axes); };
  return compute != nullptr && std::ranges::all_of(compute->axes, is_fixed) && operation->requirements.empty();
}

/// Stacks `slices`, which depend on `axis`, by a loop over it.
ir::Tensors stack_by_loop(Expr axis, ir::Tensors slices) {
  const Expr step = ir::index_variable(axis.symbol()->name, 0, axis.extent());
  ir::GraphMap map;
  map.replace(axis, step);
  for (const ir::Operation* operation : ir::operations_using(slices, {axis})) map.copy(operation);

  ir::Loop loop{step, ir::truth(true), {}, {}, map(slices), true};
  std::vector<ir::ResultType> types;
  for (const Tensor slice : slices) {
    loop.states.push_back(make_operation(ir::State{step}, {{slice->dtype, slice->shape}})->results[0]);
    loop.initial.push_back(ir::make_compute("start", ir::axes_over(slice->shape), ir::integer(slice->dtype, 0)));
    types.push_back({slice->dtype, slice->shape});
    types.back().shape.insert(types.back().shape.begin(), axis.extent());
    check_size(types.back().shape);
  }
  slices = make_operation(std::move(loop), types, extent_requirements({axis}))->results;
  for (const Tensor result : slices) result->label = "compute";
  return slices;
}

}  // namespace

OpenBody::OpenBody(Expr step) { open_scopes.push_back(step); }
OpenBody::~OpenBody() { open_scopes.pop_back(); }
bool OpenBody::is_open_step(Expr variable) { return std::ranges::count(open_scopes, variable) > 0; }
bool OpenBody::is_any_open() { return !open_scopes.empty(); }

void check_size(const Exprs& shape) {
  if (shape.size() > kMaxRank) fail("a tensor has {} axes; the limit is {}", shape.size(), kMaxRank);
  double elements = 1;
  for (const Expr extent : shape) elements *= static_cast<double>(std::max<int64_t>(ir::range_of(extent).lo, 1));
  if (elements > kMaxElements) fail("a tensor of shape {} has more than 2^48 elements", ir::to_string(shape));
}

Exprs to_axes(Value axes) {
  Exprs found;
  add_axes(axes, found);
  return found;
}

bool reads_tensor_under(Expr e, const Exprs& axes) {
  return std::ranges::any_of(ir::tensors_read(e), [&](Tensor tensor) {
    const Exprs& used = tensor->producer->free_variables;
    return std::ranges::find_first_of(used, axes) != used.end();
  });
}

ir::Tensors close_over(const Exprs& axes, const Exprs& elements) {
  ir::Tensors read;
  for (const Expr element : elements) std::ranges::copy(ir::tensors_read(element), std::back_inserter(read));
  const std::vector<const ir::Operation*> inner = ir::operations_using(read, axes);
  if (inner.empty()) return plain_compute(axes, elements);
  if (std::ranges::all_of(inner, [&](const ir::Operation* operation) { return can_lift(operation, axes); })) {
    return plain_compute(axes, lift(inner, axes, elements));
  }
  return stack_by_loop(axes[0], close_over({axes.begin() + 1, axes.end()}, elements));
}

}  // namespace tdsl
