// When a call fails, as a condition that can be exported like any other.
#pragma once

#include "tensor/arith/facts.h"
#include "tensor/ir/graph.h"

namespace tdsl::onnx_export {

/// What an operation's requirements let its expressions assume.
ir::Facts facts_of(const ir::Operation* operation);

/// Whether evaluating `e` needs a read that is out of bounds, or a `Require` that does not hold.
ir::Expr fault_in(ir::Expr e, const ir::Facts& facts);

/// The scalar conditions under which an operation runs without fault, less those that are proved. A loop's condition
/// is not covered, since it belongs to the body.
std::vector<ir::Requirement> checks_of(const ir::Operation* operation);

}  // namespace tdsl::onnx_export
