#include "tensor/codegen/math/dots.h"

#include "tensor/codegen/math/tools.h"
#include "tensor/ir/intrinsic.h"

namespace tdsl::codegen {
namespace {

/// The bits of a word that its masks leave.
int64_t bits_left(Expr word) {
  if (word.is(Op::BitOr)) return bits_left(word[0]) | bits_left(word[1]);
  return word.is(Op::BitAnd) ? ir::constant_value(word[1]).value_or(-1) : -1;
}

/// Whether the machine is an x86 whose instructions on bytes come in so many 32-bit lanes, 8 or more.
bool has_wide_bytes(const Machine& machine, int lanes) {
  return machine.family == Target::Family::X86 && lanes >= 8 && machine.find_dot({i16, i16, 2}, lanes) != nullptr;
}

/// `pmaddubsw` saturates, but not if the unsigned bytes are under 128. Null where it might, or is missing.
Expr by_pairs(Expr e, const Machine& machine) {
  const ir::DotForm form = e.dot_form();
  if (form.left != u8 || form.right != i8 || form.depth != 4 || !has_wide_bytes(machine, e.lanes())) return {};
  if ((bits_left(e[0]) & 0x80808080) != 0) return {};
  const bool is_wide = e.lanes() == 16;
  const Expr pairs = ir::llvm_intrinsic(is_wide ? "llvm.x86.avx512.pmaddubs.w.512" : "llvm.x86.avx2.pmadd.ub.sw",
                                        e.type(), {e[0], e[1]});
  return ir::llvm_intrinsic(is_wide ? "llvm.x86.avx512.pmaddw.d.512" : "llvm.x86.avx2.pmadd.wd", e.type(),
                            {pairs, word_like(pairs, 0x00010001)});
}

}  // namespace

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
  if (machine.find_dot(form, e.lanes()) != nullptr && (!machine.is_small() || is_pair_of_halves(e))) return {};
  if (const Expr quick = by_pairs(e, machine)) return quick;
  if (widens_words(form, e.lanes(), machine)) return {};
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

Expr expand_look_up(Expr e, const Machine& machine) {
  ir::Exprs table;
  for (const Expr word : e.operands().subspan(1)) table.push_back(word.is(Op::Broadcast) ? word[0] : word);
  if (has_wide_bytes(machine, e.lanes())) {
    std::vector<int> picks(e.lanes());
    for (int lane = 0; lane < e.lanes(); ++lane) picks[lane] = lane % 4;
    return ir::llvm_intrinsic(e.lanes() == 16 ? "llvm.x86.avx512.pshuf.b.512" : "llvm.x86.avx2.pshuf.b", e.type(),
                              {ir::shuffle(table, picks), e[0]});
  }
  Expr bytes = word_like(e, 0);
  for (uint64_t place = 0; place < 32; place += 8) {
    const Expr code = e[0] >> place;
    const auto has = [&](uint64_t bit) { return ne(code & bit, word_like(e, 0)); };
    const Expr word = select(has(8), select(has(4), e[4], e[3]), select(has(4), e[2], e[1]));
    bytes = bytes | (binary(Op::Shr, word, (code & 3) << 3) & 0xFF) << place;
  }
  return bytes;
}

}  // namespace tdsl::codegen
