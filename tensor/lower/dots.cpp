#include "tensor/lower/dots.h"

#include "tensor/arith/polynomial.h"
#include "tensor/arith/simplify.h"
#include "tensor/ir/intrinsic.h"
#include "tensor/ir/visit.h"

namespace tdsl::lowering {
namespace {

using ir::Expr;
using ir::Op;

Expr at_step(Expr e, Expr axis, int64_t step) { return ir::simplify(ir::substitute(e, {axis}, {step})); }

/// Null unless the elements are neighbours that are read all or none, and the lanes are whole words apart.
Expr one_load(Expr load, Expr axis, Expr lane, DType word) {
  const int64_t depth = axis.extent().int_value();
  if (ir::stride_of(load[1], axis) != Expr(1)) return {};
  // A predicate may stand for padding with zeros, which can start in the middle of a word.
  const Expr predicate = at_step(load[2], axis, 0);
  for (int64_t step = 1; step < depth; ++step) {
    if (at_step(load[2], axis, step) != predicate) return {};
  }
  const ir::Polynomial first = ir::Polynomial::of(at_step(load[1], axis, 0));
  Expr words = first.constant() / depth;
  Expr rest = first.constant() % depth;
  for (const auto& [monomial, coefficient] : first.terms()) {
    if (coefficient % depth == 0) words = words + monomial * (coefficient / depth);
    if (coefficient % depth != 0) rest = rest + monomial * coefficient;
  }
  if (lane && depends_on(rest, lane)) return {};
  return ir::load(ir::address_of(load[0], rest, word), words, predicate);
}

/// Whether the target has `sxtb16` for it, which widens the even or the odd bytes of a word for `smlad`.
bool takes_alternate_bytes(const ir::DotForm& form, const Target& target) {
  const Target::Dot* found = target.find_dot(form, 1);
  return found != nullptr && found->instruction->name == "sxtb16";
}

/// 0, 2, 1, 3.
Expr middle_swapped(Expr step) { return step % 2 * 2 + step / 2; }

/// The even or the odd ones of a factor's four elements, as two `i16` in a word.
Expr alternate(Expr element, Expr axis, int odd) {
  if (element.dtype() == i8) {
    const Expr word = word_of(element, axis, {});
    const Expr turned = ir::llvm_intrinsic("llvm.fshr.i32", u32, {word, word, ir::integer(u32, 8)});
    return ir::llvm_intrinsic("llvm.arm.sxtb16", u32, {odd == 0 ? word : turned});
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
  if (!e.is(Op::Dot) || e.dot_form().left != i16 || !takes_alternate_bytes(e.dot_form(), target)) return e;
  // The even bytes of a packed word then meet two neighbours.
  const auto shuffled = [&](Expr factor) { return ir::substitute(factor, {e[0]}, {middle_swapped(e[0])}); };
  return ir::simplify(ir::dot(e[0], shuffled(e[1]), shuffled(e[2])));
}

Expr lowered_dot(Expr dot, Expr left, Expr right, Expr lane, const Target& target) {
  const ir::DotForm form = dot.dot_form();
  const Expr axis = dot[0];
  if (!lane && takes_alternate_bytes(form, target)) {
    const auto half = [&](int odd) {
      return ir::word_dot({i16, i16, 2}, alternate(left, axis, odd), alternate(right, axis, odd));
    };
    return half(0) + half(1);
  }
  if (const Target::Dot* found = target.find_dot(form, 1); !lane && found != nullptr && form.depth == 2) {
    const Expr word = word_of(ir::simplify(ir::cast(i16, left)), axis, lane);
    return ir::word_dot(found->instruction->form, word, word_of(ir::simplify(ir::cast(i16, right)), axis, lane));
  }
  if (!lane && target.integer_lanes > 1 && form.depth >= target.integer_lanes && !is_float(form.left)) {
    const Expr mine = lanes_of(left, axis);
    if (const Expr theirs = lanes_of(right, axis); mine && theirs) return ir::across(ir::Reducer::Sum, mine * theirs);
  }
  constexpr int kLongestWord = 8;
  if (form.depth * size_of(form.left) <= kLongestWord) {
    const Expr word = word_of(left, axis, lane);
    return ir::word_dot(form, word, word_of(right, axis, lane));
  }
  Expr sum = ir::integer(i32, 0);
  for (int step = 0; step < form.depth; ++step)
    sum = sum + at_step(ir::cast(i32, left) * ir::cast(i32, right), axis, step);
  return sum;
}

Expr word_of(Expr element, Expr axis, Expr lane) {
  const int64_t depth = axis.extent().int_value();
  const int bytes = size_of(element.dtype());
  const DType word = ir::unsigned_of(bytes * static_cast<int>(depth));
  if (element.is(Op::Select) && !depends_on(element[0], axis))
    return select(element[0], word_of(element[1], axis, lane), word_of(element[2], axis, lane));
  if (element.is(Op::Bitcast)) return word_of(element[0], axis, lane);
  if (element.is(Op::BitXor))
    return binary(Op::BitXor, word_of(element[0], axis, lane), word_of(element[1], axis, lane));
  const Expr place = ir::simplify(ir::cast(word, axis * bytes * 8));
  if (element.is(Op::Cast) && element[0].is(Op::Shr) && element[0][1] == place && !depends_on(element[0][0], axis))
    return element[0][0];
  if (const Expr load = element.is(Op::Load) && depth > 1 ? one_load(element, axis, lane, word) : Expr()) return load;
  Expr whole;
  for (int64_t step = 0; step < depth; ++step) {
    const Expr bits = ir::cast(word, ir::bitcast(ir::unsigned_of(bytes), at_step(element, axis, step)));
    whole = whole ? binary(Op::BitOr, whole, binary(Op::Shl, bits, ir::integer(word, step * bytes * 8))) : bits;
  }
  return whole;
}

Expr buffer_of(Expr load) { return load[0].is(Op::Variable) ? load[0] : load[0][0]; }

}  // namespace tdsl::lowering
