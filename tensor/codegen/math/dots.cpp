#include "tensor/codegen/math/dots.h"

#include "tensor/codegen/math/tools.h"

namespace tdsl::codegen {

Expr expand_dot(Expr e, const Machine& machine) {
  const ir::DotForm form = e.dot_form();
  if (machine.find_dot(form, e.lanes()) != nullptr) return {};
  for (int lanes = e.lanes(); lanes % 2 == 0;) {
    if (machine.find_dot(form, lanes /= 2) == nullptr) continue;
    return in_pieces({e[0], e[1]}, lanes,
                     [&](const ir::Exprs& words) { return ir::word_dot(form, words[0], words[1]); });
  }
  Expr sum;
  for (uint64_t place = 0; std::cmp_less(place, form.depth); ++place) {
    const auto element = [&](Expr word, DType type) {
      const Expr bits = ir::cast(ir::unsigned_of(size_of(type)), word >> place * 8 * size_of(type));
      return ir::cast(e.dtype(), ir::bitcast(type, bits));
    };
    const Expr product = element(e[0], form.left) * element(e[1], form.right);
    sum = sum ? sum + product : product;
  }
  return sum;
}

}  // namespace tdsl::codegen
