#include "tensor/lower/dots.h"

#include "tensor/arith/polynomial.h"
#include "tensor/arith/simplify.h"
#include "tensor/ir/intrinsic.h"
#include "tensor/ir/visit.h"

namespace tdsl::lowering {
namespace {

using ir::Expr;
using ir::Op;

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

}  // namespace

Expr at_step(Expr e, Expr axis, int64_t step) { return ir::simplify(ir::substitute(e, {axis}, {step})); }

Expr lowered_dot(Expr dot, Expr left, Expr right, Expr lane, const Target& target) {
  const ir::DotForm form = dot.dot_form();
  const Expr axis = dot[0];
  if (const Expr scalar = lane ? Expr() : scalar_dot(dot, left, right, target)) return scalar;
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
