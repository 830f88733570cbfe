#include "tensor/codegen/math/narrow.h"

#include <cstdlib>

#include "tensor/arith/range.h"
#include "tensor/arith/simplify.h"
#include "tensor/ir/intrinsic.h"

namespace tdsl::codegen {
namespace {

using ir::cast;
using ir::Expr;
using ir::Op;

bool within(Expr e, int64_t limit) {
  const ir::Range range = ir::range_of(e);
  return range.lo >= -limit && range.hi <= limit;
}

/// A 32-bit machine has no more liking for a scalar `i64`: it divides and converts one by calling a library.
bool is_too_wide(Expr e, const Machine& machine) {
  return e.dtype() == i64 && !e.type().handle && (e.lanes() > 1 || machine.pointer_bytes == 4);
}

Expr narrowed(Expr e, DType type = i32) {
  if (const auto value = ir::constant_value(e)) return ir::integer(e.type().with(type), *value);
  return e.dtype() == type ? e : cast(type, e);
}

bool operands_fit(Expr e) { return fits_i32(e[0]) && fits_i32(e[1]); }

/// The low 32 bits of `e` from those of its operands, or null.
Expr distribute(Expr e) {
  switch (e.op()) {
    case Op::Cast: return is_float(e[0].dtype()) ? Expr() : narrowed(e[0]);
    case Op::Broadcast: return ir::broadcast(narrowed(e[0]), e.lanes());
    case Op::Ramp: return ir::ramp(narrowed(e[0]), narrowed(e[1]), e.lanes());
    case Op::Neg: return -narrowed(e[0]);
    case Op::Select: return ir::select(e[0], narrowed(e[1]), narrowed(e[2]));
    case Op::Div:
    case Op::Mod:
      // The ranges would be lost in the casts, so the type carries what matters of them.
      if (operands_fit(e) && ir::range_of(e[0]).lo >= 0 && ir::range_of(e[1]).lo >= 0) {
        return cast(i32, ir::binary(e.op(), narrowed(narrowed(e[0]), u32), narrowed(narrowed(e[1]), u32)));
      }
      [[fallthrough]];
    case Op::Min:
    case Op::Max:
      if (!operands_fit(e)) return {};
      [[fallthrough]];
    case Op::Add:
    case Op::Sub:
    case Op::Mul:
    case Op::BitAnd:
    case Op::BitOr:
    case Op::BitXor: return ir::binary(e.op(), narrowed(e[0]), narrowed(e[1]));
    default: return {};
  }
}

/// Compares the ramp's offsets with the distance from its base to the bound, which is clamped to just past them.
Expr compare_with_bound(Expr e, const Machine& machine) {
  const bool ramp_first = e[0].is(Op::Ramp);
  const Expr ramp = e[ramp_first ? 0 : 1];
  const Expr bound = e[ramp_first ? 1 : 0];
  if (!ramp.is(Op::Ramp) || !bound.is(Op::Broadcast) || !ir::range_of(ramp).exact) return {};
  const auto stride = ir::constant_value(ramp[1]);
  if (!stride || !within(ramp[1], INT32_MAX / e.lanes())) return {};
  const int64_t reach = std::abs(*stride) * (e.lanes() - 1) + 1;

  constexpr int64_t kCannotOverflow = INT64_MAX / 2;
  const Expr distance = within(bound[0], kCannotOverflow) && within(ramp[0], kCannotOverflow)
                            ? bound[0] - ramp[0]
                            : ir::llvm_intrinsic("llvm.ssub.sat.i64", i64, {bound[0], ramp[0]});
  DType type = i32;
  if (e.lanes() * 2 >= machine.vector_bytes && reach <= INT16_MAX) type = i16;
  if (e.lanes() >= machine.vector_bytes && reach <= INT8_MAX) type = i8;
  // Without mask registers, a mask is best made as wide as the floats that it is likely to guard.
  if (!machine.has_masks) type = i32;
  const Expr offsets = ir::ramp(ir::integer(type, 0), ir::integer(type, *stride), e.lanes());
  const Expr limit = ir::broadcast(cast(type, max(min(distance, reach), -reach)), e.lanes());
  return ramp_first ? ir::binary(e.op(), offsets, limit) : ir::binary(e.op(), limit, offsets);
}

}  // namespace

bool fits_i32(Expr e) { return within(e, INT32_MAX); }

Expr narrow_indices(Expr e, const Machine& machine) {
  if (e.operands().empty() || !is_too_wide(e[0], machine)) return {};
  if (is_comparison(e.op())) {
    if (operands_fit(e)) return ir::binary(e.op(), narrowed(e[0]), narrowed(e[1]));
    return compare_with_bound(e, machine);
  }
  if (e.is(Op::Div) || e.is(Op::Mod)) return operands_fit(e) ? cast(i64, distribute(e)) : Expr();
  if (!e.is(Op::Cast) || e.dtype() == i64) return {};
  if (e.dtype() == i32) return distribute(e[0]);
  const bool truncates = is_integer(e.dtype()) && size_of(e.dtype()) <= 4;
  return truncates || fits_i32(e[0]) ? cast(e.dtype(), narrowed(e[0])) : Expr();
}

}  // namespace tdsl::codegen
