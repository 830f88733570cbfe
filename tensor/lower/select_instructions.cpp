#include "tensor/ir/intrinsic.h"
#include "tensor/lower/passes.h"

namespace tdsl::lowering {
namespace {

using ir::Expr;
using ir::Op;

constexpr int kHalfBits = 16;

/// The operand of a shift by half a word, in every lane if the shift was; else null.
Expr shifted(Expr e, Op shift) {
  if (!e) return {};
  if (e.is(Op::Broadcast)) {
    const Expr scalar = shifted(e[0], shift);
    return scalar ? ir::broadcast(scalar, e.lanes()) : Expr();
  }
  return e.is(shift) && ir::constant_value(e[1]) == kHalfBits ? e[0] : Expr();
}

/// The instruction that multiplies the 16-bit halves of two vectors and adds each word's two products.
const char* pair_product(const Target& target, int lanes) {
  if (target.family != Target::Family::X86 || lanes > target.lanes(4)) return nullptr;
  const auto has = [&](std::string_view feature) { return target.features.find(feature) != std::string::npos; };
  if (lanes == 16) return has("+avx512bw") ? "llvm.x86.avx512.pmaddw.d.512" : nullptr;
  if (lanes == 8) return has("+avx2") ? "llvm.x86.avx2.pmadd.wd" : nullptr;
  return lanes == 4 ? "llvm.x86.sse2.pmadd.wd" : nullptr;
}

Expr selected(Expr e, const Target& target) {
  if (!e.is(Op::Add) || e.dtype() != i32 || !e[0].is(Op::Mul) || !e[1].is(Op::Mul)) return e;
  const char* name = pair_product(target, e.lanes());
  const Expr a = shifted(e[1][0], Op::Shr);
  const Expr b = shifted(e[1][1], Op::Shr);
  const auto low = [](Expr half) { return shifted(shifted(half, Op::Shr), Op::Shl); };
  return name != nullptr && a && b && low(e[0][0]) == a && low(e[0][1]) == b
             ? ir::llvm_intrinsic(name, e.type(), {a, b})
             : e;
}

}  // namespace

/// Replaces vector arithmetic that one instruction does, and that LLVM does not recognise.
///
///   (a << 16 >> 16) * (b << 16 >> 16) + (a >> 16) * (b >> 16)   becomes   pmaddwd(a, b)
ir::Stmt select_instructions(ir::Stmt root, const Target& target) {
  ir::ExprMap memo;
  return ir::map_expressions(
      root, [&](Expr e) { return ir::transform(e, [&](Expr node) { return selected(node, target); }, memo); });
}

}  // namespace tdsl::lowering
