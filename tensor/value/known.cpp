#include "tensor/value/known.h"

#include <algorithm>

#include "tensor/arith/facts.h"
#include "tensor/arith/fold.h"
#include "tensor/arith/graph_map.h"
#include "tensor/arith/simplify.h"
#include "tensor/reference/effort.h"
#include "tensor/reference/evaluate.h"
#include "tensor/value/internal.h"

namespace tdsl {
namespace {

using ir::Expr;
using ir::Op;

/// How many tensors deep an element is followed, and how large they may be.
constexpr int kMaxDepth = 100;
constexpr int64_t kMaxElements = 256;

/// The row-major position that a read with known indices, all in bounds, refers to.
std::optional<int64_t> known_offset(Expr read) {
  const auto shape = ir::known_shape(read.tensor()->shape);
  if (!shape) return std::nullopt;
  int64_t offset = 0;
  for (size_t axis = 0; axis < shape->size(); ++axis) {
    const std::optional<int64_t> index = ir::constant_value(read[axis]);
    if (!index || *index < 0 || *index >= (*shape)[axis]) return std::nullopt;
    offset = offset * (*shape)[axis] + *index;
  }
  return offset;
}

class Resolver {
 public:
  Expr operator()(Expr e) {
    if (!ir::holds(e, ir::kReads)) return ir::simplify(e);
    return ir::transform(e, [&](Expr node) { return resolve_node(ir::simplify(node)); }, memo_);
  }

 private:
  Expr resolve_node(Expr e) {
    const std::optional<int64_t> offset = e.is(Op::Read) ? known_offset(e) : std::nullopt;
    if (!offset) return e;
    const ir::Tensor tensor = e.tensor();
    if (reference::is_quick_to_evaluate(tensor)) return ir::constant_at(contents_of(tensor), *offset);
    const bool is_small = ir::constant_value(ir::product(tensor->shape)) <= kMaxElements;
    if (ir::as<ir::Compute>(tensor) == nullptr || !is_small || depth_ >= kMaxDepth) return e;

    ++depth_;
    Expr element = (*this)(ir::simplify(ir::element_at(tensor, {e.operands().begin(), e.operands().end()})));
    --depth_;
    const bool is_known = !ir::holds(element, ir::kReads | ir::kLoops | ir::kChecks) || is_extent_formula(element);
    return is_known && tensor->producer->requirements.empty() ? element : e;
  }

  /// It reads data only through extents, as the shape of a tensor that data sizes does.
  static bool is_extent_formula(Expr e) {
    bool only_extents = true;
    ir::visit(e, [&](Expr node) {
      only_extents &= !node.is(Op::Read) && !node.is(Op::Reduce) && !node.is(Op::Fold);
      return !node.is(Op::Extent);
    });
    return only_extents;
  }

  ir::ExprMap memo_;
  int depth_ = 0;
};

bool is_closed_constant(Expr e) {
  const auto is_dimension = [](Expr v) { return v.symbol()->role == ir::Symbol::Role::Dimension; };
  return ir::free_variables(e).empty() && std::ranges::none_of(ir::collect(e, Op::Variable), is_dimension) &&
         std::ranges::all_of(ir::tensors_read(e), [](ir::Tensor tensor) { return tensor->producer->is_constant; });
}

/// The constant that a scalar is, or null.
Expr known_scalar(Value value) {
  if (value.kind() != Value::Kind::Scalar) return {};
  const Expr e = resolve(to_expr(value));
  if (e.is(Op::Constant)) return e;
  if (!is_closed_constant(e)) return {};
  const ir::Tensor scalar = ir::make_compute("scalar", {}, e);
  return reference::is_quick_to_evaluate(scalar) ? ir::constant_at(contents_of(scalar), 0) : Expr();
}

bool is_numeric(Value value) {
  if (value.kind() == Value::Kind::List) return std::ranges::all_of(value.node()->items, is_numeric);
  return value.kind() == Value::Kind::Scalar || value.kind() == Value::Kind::Tensor;
}

/// A tensor with the same contents that is quick to evaluate, or null. One that is only constant once its elements are
/// resolved counts, such as the known part of a shape.
ir::Tensor constant_tensor(Value value) {
  if (!is_numeric(value)) return nullptr;
  value = numeric(value);
  if (value.kind() == Value::Kind::Scalar) value = wrap(resolve(to_expr(value)), value.node()->typing);
  const ir::Tensor tensor = to_tensor(value);
  if (reference::is_quick_to_evaluate(tensor)) return tensor;

  const std::optional<int64_t> length = tensor->rank() == 1 ? ir::constant_value(tensor->shape[0]) : std::nullopt;
  if (!length || *length > kMaxElements || *length == 0) return nullptr;
  Resolver resolver;
  std::vector<Value> items;
  for (int64_t i = 0; i < *length; ++i) {
    const Expr element = resolver(ir::read(tensor, {i}));
    if (!element.is(Op::Constant)) return nullptr;
    items.push_back(wrap(element));
  }
  return to_tensor(items);
}

}  // namespace

Expr resolve(Expr e) { return Resolver()(e); }

const Array& contents_of(ir::Tensor tensor) {
  if (!tensor->folded) tensor->folded = reference::evaluate({tensor})[0];
  return *tensor->folded;
}

std::optional<int64_t> Value::as_int() const {
  if (kind() != Kind::Scalar || !is_integer(dtype())) return std::nullopt;
  const Expr e = known_scalar(*this);
  return e ? std::optional(e.int_value()) : std::nullopt;
}

std::optional<double> Value::as_double() const {
  const Expr e = known_scalar(*this);
  return e ? std::optional(ir::simplify(ir::cast(f64, e)).float_value()) : std::nullopt;
}

std::optional<bool> Value::as_bool() const {
  if (kind() != Kind::Scalar || dtype() != boolean) return std::nullopt;
  const Expr e = known_scalar(*this);
  return e ? std::optional(ir::is_true(e)) : std::nullopt;
}

std::optional<Array> Value::as_array() const {
  const ir::Tensor tensor = constant_tensor(*this);
  return tensor != nullptr ? std::optional(contents_of(tensor)) : std::nullopt;
}

bool Value::is_constant() const { return constant_tensor(*this) != nullptr; }

bool provably(Value condition) {
  return condition.kind() == Value::Kind::Scalar && condition.dtype() == boolean &&
         ir::Facts().proves(resolve(to_expr(condition)));
}

}  // namespace tdsl
