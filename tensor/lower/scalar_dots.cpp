// Dot products that add to one sum, as a microcontroller's do.
#include "tensor/arith/polynomial.h"
#include "tensor/arith/simplify.h"
#include "tensor/ir/intrinsic.h"
#include "tensor/ir/visit.h"
#include "tensor/lower/dots.h"

namespace tdsl::lowering {
namespace {

using ir::Expr;
using ir::Op;

/// 0, 2, 1, 3.
Expr middle_swapped(Expr step) { return step % 2 * 2 + step / 2; }

/// The even or the odd ones of a factor's four elements, as two `i16` in a word.
Expr alternate(const Instruction& widen, Expr element, Expr axis, int odd) {
  if (element.dtype() == i8) {
    const Expr word = word_of(element, axis, {});
    const Expr turned = ir::llvm_intrinsic("llvm.fshr.i32", u32, {word, word, ir::integer(u32, 8)});
    return ir::llvm_intrinsic(widen.encodings[0].intrinsic, u32, {odd == 0 ? word : turned});
  }
  // In the order that undoes `with_terms_in_order`, they are one load.
  const auto swapped = [&](Expr e) {
    const Expr first = at_step(e, axis, 0);
    const bool is_swapped = at_step(e, axis, 1) == ir::simplify(first + 2) &&
                            at_step(e, axis, 2) == ir::simplify(first + 1) &&
                            at_step(e, axis, 3) == ir::simplify(first + 3);
    return is_swapped ? first + axis : ir::substitute(e, {axis}, {middle_swapped(axis)});
  };
  const Expr words = word_of(element.is(Op::Load) && element.dtype() == i16 && !depends_on(element[2], axis)
                                 ? ir::load(element[0], ir::simplify(swapped(element[1])), element[2])
                                 : ir::substitute(ir::cast(i16, element), {axis}, {middle_swapped(axis)}),
                             axis, {});
  return ir::cast(u32, binary(Op::Shr, words, ir::integer(u64, odd == 0 ? 0 : 32)));
}

/// A factor's elements as the lanes of a vector of `i32`; null unless they are neighbours in memory.
Expr lanes_of(Expr element, Expr axis) {
  if (!element.is(Op::Load) || ir::stride_of(element[1], axis) != Expr(1) || depends_on(element[2], axis)) return {};
  const auto depth = static_cast<int>(axis.extent().int_value());
  return ir::cast(i32, ir::load(element[0], ir::ramp(at_step(element[1], axis, 0), 1, depth), element[2]));
}

}  // namespace

Expr with_terms_in_order(Expr e, const Target& target) {
  const Target::Dot* found = e.is(Op::Dot) && e.dot_form().left == i16 ? target.find_dot(e.dot_form(), 1) : nullptr;
  if (found == nullptr || !found->instruction->takes_alternate_bytes) return e;
  // The even bytes of a packed word then meet two neighbours.
  const auto shuffled = [&](Expr factor) { return ir::substitute(factor, {e[0]}, {middle_swapped(e[0])}); };
  return ir::simplify(ir::dot(e[0], shuffled(e[1]), shuffled(e[2])));
}

Expr scalar_dot(Expr dot, Expr left, Expr right, const Target& target) {
  const ir::DotForm form = dot.dot_form();
  const Expr axis = dot[0];
  const Target::Dot* found = target.find_dot(form, 1);
  if (found != nullptr && found->instruction->takes_alternate_bytes) {
    const auto half = [&](int odd) {
      const Expr mine = alternate(*found->instruction, left, axis, odd);
      return ir::word_dot({i16, i16, 2}, mine, alternate(*found->instruction, right, axis, odd));
    };
    const Expr even = half(0);
    return even + half(1);
  }
  if (found != nullptr && form.depth == 2) {
    const Expr word = word_of(ir::simplify(ir::cast(i16, left)), axis, {});
    return ir::word_dot(found->instruction->form, word, word_of(ir::simplify(ir::cast(i16, right)), axis, {}));
  }
  if (target.integer_lanes == 1 || form.depth < target.integer_lanes || is_float(form.left)) return {};
  const Expr mine = lanes_of(left, axis);
  const Expr theirs = lanes_of(right, axis);
  return mine && theirs ? ir::across(ir::Reducer::Sum, mine * theirs) : Expr();
}

}  // namespace tdsl::lowering
