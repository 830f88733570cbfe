// Short spellings for the formulas of this folder.
#pragma once

#include <initializer_list>
#include <iterator>
#include <limits>
#include <numeric>

#include "tensor/ir/expr.h"

namespace tdsl::codegen {

using ir::Expr;
using ir::Op;

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

/// A constant of the same type as `x`.
inline Expr like(Expr x, double value) { return ir::real(x.type(), value); }
inline Expr word_like(Expr x, uint64_t value) { return ir::integer(x.type(), static_cast<int64_t>(value)); }

inline Expr bits_of(Expr x) { return ir::bitcast(x.dtype() == f64 ? u64 : u32, x); }
inline Expr float_of(Expr bits) { return ir::bitcast(size_of(bits.dtype()) == 8 ? f64 : f32, bits); }

inline Expr operator&(Expr a, uint64_t mask) { return ir::binary(Op::BitAnd, a, word_like(a, mask)); }
inline Expr operator|(Expr a, Expr b) { return ir::binary(Op::BitOr, a, b); }
inline Expr operator^(Expr a, Expr b) { return ir::binary(Op::BitXor, a, b); }
inline Expr operator<<(Expr a, uint64_t count) { return ir::binary(Op::Shl, a, word_like(a, count)); }
inline Expr operator>>(Expr a, uint64_t count) { return ir::binary(Op::Shr, a, word_like(a, count)); }

inline Expr abs(Expr x) { return ir::unary(Op::Abs, x); }
inline Expr is_nan(Expr x) { return ir::ne(x, x); }
inline Expr sign_bit(Expr x) { return bits_of(x) & uint64_t{1} << (8 * size_of(x.dtype()) - 1); }
inline Expr with_sign_of(Expr magnitude, Expr x) { return float_of(bits_of(abs(magnitude)) | sign_bit(x)); }
inline Expr any_lane(Expr flags) { return flags.lanes() == 1 ? flags : ir::across(ir::Reducer::Any, flags); }

/// By Horner's rule. The constant term comes first.
inline Expr polynomial(Expr x, std::initializer_list<double> coefficients) {
  auto next = std::rbegin(coefficients);
  Expr sum = like(x, *next);
  while (++next != std::rend(coefficients)) sum = ir::fma(sum, x, like(x, *next));
  return sum;
}

/// `count` lanes, from `first` on, of the vectors laid end to end.
inline Expr lanes_of(const ir::Exprs& vectors, int first, int count) {
  std::vector<int> picks(count);
  std::iota(picks.begin(), picks.end(), first);
  return ir::shuffle(vectors, picks);
}

/// Applies `rule` to `width` lanes of the operands at a time. `width` must divide their lanes.
template <class Rule>
Expr in_pieces(const ir::Exprs& operands, int width, const Rule& rule) {
  const int lanes = operands[0].lanes();
  if (lanes == width) return rule(operands);
  ir::Exprs results;
  for (int first = 0; first < lanes; first += width) {
    ir::Exprs pieces;
    for (const Expr operand : operands) pieces.push_back(lanes_of({operand}, first, width));
    results.push_back(rule(pieces));
  }
  return lanes_of(results, 0, lanes);
}

}  // namespace tdsl::codegen
