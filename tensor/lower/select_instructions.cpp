#include "tensor/ir/intrinsic.h"
#include "tensor/lower/passes.h"
#include "tensor/rewrite/paired.h"

namespace tdsl::lowering {
namespace {

using ir::Expr;

/// The instruction that multiplies the 16-bit halves of two vectors and adds each word's two products.
const char* pair_product(const Target& target, int lanes) {
  if (lanes * size_of(i32) > target.pair_product_bytes) return nullptr;
  if (lanes == 16) return "llvm.x86.avx512.pmaddw.d.512";
  if (lanes == 8) return "llvm.x86.avx2.pmadd.wd";
  return lanes == 4 ? "llvm.x86.sse2.pmadd.wd" : nullptr;
}

Expr selected(Expr e, const Target& target) {
  const auto words = rewrite::paired_words(e);
  const char* name = words ? pair_product(target, e.lanes()) : nullptr;
  return words && name != nullptr ? ir::llvm_intrinsic(name, e.type(), {words->first, words->second}) : e;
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
