// Between values and the IR, for code inside the library.
#pragma once

#include <string_view>
#include <vector>

#include "tdsl/compute.h"
#include "tensor/ir/graph.h"

namespace tdsl {

/// Whether a number has a type of its own yet.
enum class Typing : uint8_t {
  Typed,
  Untyped,
  /// Untyped, and holds a whole-number division, so it may not become a float without a cast.
  Quotient,
};

struct ValueNode {
  Value::Kind kind;
  /// Of a scalar or tensor. An untyped one holds `i64` or `f64`.
  Typing typing = Typing::Typed;
  /// Of a type.
  DType type = f32;
  ir::Expr scalar = {};
  ir::Tensor tensor = nullptr;
  /// Of a list or tuple; of a slice, its three parts.
  std::vector<Value> items = {};
  std::string_view text = {};
};

Value wrap(ir::Expr scalar, Typing typing = Typing::Typed);
/// A tensor of rank 0 becomes the scalar that reads it.
Value wrap(ir::Tensor tensor, Typing typing = Typing::Typed);

/// A scalar, a tensor, or a list made into a tensor. Anything else is an error.
Value numeric(Value value);
/// `value` with a type: its own, or the one that it takes with none to meet.
Value settle(Value value);
/// `value` having met `type`. It is an error if it has another type, or is a literal that does not fit.
Value meet(Value value, DType type);
/// The values having met each other. If none has a type they stay untyped. `what` names the operator in errors.
std::vector<Value> unify(std::string_view what, std::vector<Value> values);

/// The type of a sum or a product of many. Integers of 8 and 16 bits widen to 64, as in NumPy.
DType total_type(DType term);

/// Of a scalar, as it is: `i64` or `f64` if untyped.
ir::Expr to_expr(Value value);
/// Of any numeric value, settled.
ir::Tensor to_tensor(Value value);
/// Any integer scalar as a simplified `i64`.
ir::Expr to_index(Value value);
/// The same, fit to be an extent: what it takes from data is marked as such.
ir::Expr to_extent(Value value);
/// A list, a tensor of rank 1 and known length, or one extent.
ir::Exprs to_shape(Value value);

/// One operation of the IR as the language applies it: types meet, tensors broadcast, integers that are untyped
/// become floats where `op` needs floats, and a type that `op` does not take is an error.
Value apply(ir::Op op, Value a);
Value apply(ir::Op op, Value a, Value b);

/// The operands broadcast to one shape, with `element` applied to their scalars at each point. If all are scalars,
/// just `element`. `what` names the operator in errors, and labels the result.
Value elementwise(std::string_view what, const std::vector<Value>& operands,
                  FunctionRef<Value(const std::vector<Value>&)> element);
/// The shape that two broadcast to. Of two extents not proved equal it has the known one, else that of `a`.
std::vector<Value> broadcast_shapes(std::string_view what, const std::vector<Value>& a, const std::vector<Value>& b);

/// The tensor seen under `shape`, which has its rank. Extents that differ are an error, with `message`, at build
/// time if that is proved and else at run time. Reads of the result within `shape` are then provably in bounds.
Value conform(Value tensor, const std::vector<Value>& shape, const std::string& message);

}  // namespace tdsl
