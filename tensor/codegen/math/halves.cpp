#include "tensor/codegen/math/halves.h"

#include "tensor/codegen/math/tools.h"
#include "tensor/ir/intrinsic.h"

namespace tdsl::codegen {
namespace {

using ir::bitcast;
using ir::cast;

constexpr int kExtraMantissaBits = 13;
constexpr uint32_t kExtraBias = uint32_t{127 - 15} << 23;

Expr widen_f16(Expr bits) {
  const Expr magnitude = bits & 0x7fff;
  const Expr rebias = word_like(bits, kExtraBias);
  const Expr normal = (magnitude << kExtraMantissaBits) + rebias;
  const Expr whole = cast(f32, bitcast(i32, magnitude));
  const Expr denormal = bits_of(whole * like(whole, 0x1p-24));
  const Expr large = select(lt(magnitude, word_like(bits, 0x7c00)), normal, normal + rebias);
  return float_of(select(lt(magnitude, word_like(bits, 0x400)), denormal, large) | (bits & 0x8000) << 16);
}

/// Drops the low `count` bits, rounding to nearest and ties to even.
Expr round_off(Expr bits, int count) {
  return (bits + word_like(bits, (1U << (count - 1)) - 1) + (bits >> count & 1)) >> count;
}

Expr narrow_to_f16(Expr x) {
  const Expr a = abs(x);
  const Expr bits = bits_of(a);
  const Expr normal = min(round_off(bits - word_like(bits, kExtraBias), kExtraMantissaBits), word_like(bits, 0x7c00));
  // The last bit of an f32 near a half is worth as much as that of a denormal f16, so the addition rounds.
  const Expr half = like(x, 0.5);
  const Expr denormal = bits_of(a + half) - bits_of(half);
  const Expr number = select(lt(a, like(x, 0x1p-14)), denormal, normal);
  return select(is_nan(x), word_like(bits, 0x7e00), number) | sign_bit(x) >> 16;
}

Expr narrow_to_bf16(Expr x) {
  const Expr bits = bits_of(x);
  return select(is_nan(x), bits >> 16 | word_like(bits, 0x40), round_off(bits, 16));
}

Expr expand_cast(DType to, Expr x, const Machine& machine) {
  const DType from = x.dtype();
  if (from == to) return x;
  if (from != f32 && to != f32) return cast(to, cast(f32, x));
  if ((from == f16 || to == f16) && machine.converts_f16) return {};
  if (to == bf16 && machine.converts_bf16 && (x.lanes() == 8 || x.lanes() == 16)) {
    const char* name = x.lanes() == 8 ? "llvm.x86.avx512bf16.cvtneps2bf16.256" : "llvm.x86.avx512bf16.cvtneps2bf16.512";
    return bitcast(to, ir::llvm_intrinsic(name, x.type().with(u16), {x}));
  }
  if (from == f32) return bitcast(to, cast(u16, to == f16 ? narrow_to_f16(x) : narrow_to_bf16(x)));
  const Expr bits = cast(u32, bitcast(u16, x));
  return from == f16 ? widen_f16(bits) : float_of(bits << 16);
}

}  // namespace

Expr expand_halves(Expr e, const Machine& machine) {
  const bool computes = is_unary(e.op()) || is_binary(e.op()) || e.is(Op::Fma) || e.is(Op::Across);
  if (!computes || e.is(Op::Bitcast) || !(is_half(e.dtype()) || is_half(e[0].dtype()))) return {};
  if (e.is(Op::Cast)) return expand_cast(e.dtype(), e[0], machine);

  ir::Exprs operands;
  for (const Expr operand : e.operands()) operands.push_back(cast(f32, operand));
  const Expr wide = ir::rebuild(e, operands);
  return is_comparison(e.op()) ? wide : cast(e.dtype(), wide);
}

}  // namespace tdsl::codegen
