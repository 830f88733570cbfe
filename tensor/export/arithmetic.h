// The IR's operations on fields. ONNX leaves much open that tdsl defines: rounding of quotients, division by zero,
// long shifts, casts out of range. Each is spelt out here, so that any engine gives tdsl's answer.
#pragma once

#include "tensor/export/fields.h"
#include "tensor/ir/expr.h"

namespace tdsl::onnx_export {

/// The unary or binary node `e`, given the fields of its operands.
Field arithmetic(const Fields& fields, ir::Expr e, const std::vector<Field>& operands);

/// Rounds or wraps what was computed in the carrier to the field's own type.
Field narrowed(const Fields& fields, const Field& field);

/// A field whose carrier orders as the field's type does. Applied again, it gives the field back.
Field ordered(const Fields& fields, const Field& field);

}  // namespace tdsl::onnx_export
