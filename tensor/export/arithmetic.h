// The IR's operations on fields. ONNX leaves much open that tdsl defines: rounding of quotients, division by zero,
// long shifts, casts out of range. Each is spelt out here, so that any engine gives tdsl's answer.
#pragma once

#include <optional>

#include "tensor/export/fields.h"
#include "tensor/ir/expr.h"

namespace tdsl::onnx_export {

/// The unary or binary node `e`, given the fields of its operands.
Field arithmetic(const Fields& fields, ir::Expr e, const std::vector<Field>& operands);

/// `signbit(x)` of a float, which the IR spells as a comparison of its bits with zero; or the opposite.
struct SignTest {
  ir::Expr x;
  bool is_set;
};
std::optional<SignTest> as_sign_test(ir::Expr e);
/// The sign of a NaN cannot be told, and counts as clear.
Field test_sign(const Fields& fields, const Field& x, bool is_set);

/// Rounds or wraps what was computed in the carrier to the field's own type.
Field narrowed(const Fields& fields, const Field& field);

/// A field whose carrier orders as the field's type does. Applied again, it gives the field back.
Field ordered(const Fields& fields, const Field& field);

}  // namespace tdsl::onnx_export
