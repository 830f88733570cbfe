#include "tensor/codegen/math/dots.h"

#include "tensor/codegen/math/tools.h"

namespace tdsl::codegen {

bool widens_words(const ir::DotForm& form, int lanes, const Machine& machine) {
  if (form.depth != 4 || size_of(form.left) != 1 || size_of(form.right) != 1) return false;
  // NEON adds neighbouring products up, if they fit 16 signed bits.
  const bool has_neon =
      machine.family == Target::Family::AArch64 && lanes == 4 && (form.left == i8 || form.right == i8);
  const Target::Dot* pairs = machine.find_dot({i16, i16, 2}, lanes);
  return has_neon || (pairs != nullptr && !pairs->instruction->accumulates);
}

bool is_pair_of_halves(Expr e) {
  return e.is(Op::WordDot) && e.type() == i32 && e.dot_form().depth == 2 && e.dot_form().left == i16 &&
         e.dot_form().right == i16;
}

Expr expand_dot(Expr e, const Machine& machine) {
  const ir::DotForm form = e.dot_form();
  if (widens_words(form, e.lanes(), machine)) return {};
  if (machine.find_dot(form, e.lanes()) != nullptr && (!machine.is_small() || is_pair_of_halves(e))) return {};
  for (int lanes = e.lanes(); lanes % 2 == 0 && !machine.is_small();) {
    if (machine.find_dot(form, lanes /= 2) == nullptr) continue;
    return in_pieces({e[0], e[1]}, lanes,
                     [&](const ir::Exprs& words) { return ir::word_dot(form, words[0], words[1]); });
  }
  Expr sum;
  for (uint64_t place = 0; std::cmp_less(place, form.depth); ++place) {
    const auto element = [&](Expr word, DType type) {
      // Helium multiplies by a scalar, if that is wide already.
      if (word.is(Op::Broadcast) && machine.is_small()) word = word[0];
      const Expr bits = ir::cast(ir::unsigned_of(size_of(type)), word >> place * 8 * size_of(type));
      return ir::broadcast(ir::cast(e.dtype(), ir::bitcast(type, bits)), e.lanes());
    };
    const Expr product = element(e[0], form.left) * element(e[1], form.right);
    sum = sum ? sum + product : product;
  }
  return sum;
}

}  // namespace tdsl::codegen
