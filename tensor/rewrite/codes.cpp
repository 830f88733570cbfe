#include "tensor/rewrite/codes.h"

#include <algorithm>
#include <bit>

#include "tensor/arith/range.h"
#include "tensor/arith/simplify.h"
#include "tensor/ir/look_up.h"
#include "tensor/ir/visit.h"
#include "tensor/reference/evaluate.h"
#include "tensor/rewrite/contraction.h"

namespace tdsl::rewrite {
namespace {

using ir::Expr;
using ir::Exprs;
using ir::Op;

constexpr int64_t kLargestBlock = 1024;
constexpr int kMostBits = 6;
/// A code's bits lie in planes of 4, 2 and 1. A `u32` of a plane holds four neighbouring codes in the low bits of its
/// bytes, the next four above them, and so on. A shift and a mask then give the operand of a dot product.
constexpr int kBytes = 4;
constexpr int64_t kEachByte = 0x01010101;
constexpr int kMantissaBits = 23;
constexpr int kExponentBias = 127;

Expr word(int64_t value) { return ir::integer(u32, value); }
Expr up(Expr bits, Expr count) { return binary(Op::Shl, bits, ir::cast(u32, count)); }
Expr down(Expr bits, Expr count) { return binary(Op::Shr, bits, ir::cast(u32, count)); }
Expr merged(Expr a, Expr b) { return binary(Op::BitOr, a, b); }
Expr masked(Expr bits, Expr mask) { return binary(Op::BitAnd, bits, mask); }

/// Whether a `u8` or an `i8` holds every value.
bool is_byte(Expr e) {
  const ir::Range range = ir::range_of(e);
  return range.exact && range.lo >= INT8_MIN && range.hi <= (range.lo < 0 ? INT8_MAX : UINT8_MAX);
}

/// Of an integer, as far as the definitions of the constants that it reads tell.
ir::Range bound_of(Expr e) {
  constexpr int kMaxDepth = 4;
  const ir::Range own = ir::range_of(e);
  for (int depth = 0; depth < kMaxDepth; ++depth) {
    e = ir::transform(e, [](Expr node) {
      const bool is_made =
          node.is(Op::Read) && is_integer(node.dtype()) && ir::as<ir::Compute>(node.tensor()) != nullptr;
      return is_made ? ir::element_at(node.tensor(), indices_of(node)) : node;
    });
  }
  const ir::Range deep = ir::range_of(e);
  return deep.exact ? ir::Range{std::max(own.lo, deep.lo), std::min(own.hi, deep.hi), true} : own;
}

class Recoder {
 public:
  Recoder(Expr term, Exprs axes) : term_(term), axes_(std::move(axes)) { std::erase(axes_, term); }

  Expr operator()(Expr e) {
    if (!holds(e, ir::kReads)) return e;
    if (const auto known = memo_.find(e); known != memo_.end()) return known->second;
    const Expr result = recode(e);
    return memo_[e] = result;
  }

  std::optional<Code> code_of(Expr e, DType type, std::span<const int> levels) const {
    const Codes codes = codes_of(e);
    if (size_of(codes.read.dtype()) > 1 || is_steady(codes.read, term_, 2)) return {};
    const auto byte_of = [&](Expr bytes) { return ir::cast(type == u8 ? u8 : i8, down(bytes, term_ % kBytes * 8)); };
    if (!levels.empty()) {
      const auto [least, most] = std::ranges::minmax(levels);
      const int shift = type == u8 ? least : 0;
      std::array<uint8_t, 16> table{};
      for (size_t code = 0; code + codes.least + codes.shift < levels.size(); ++code)
        table[code] = static_cast<uint8_t>(levels[code + codes.least + codes.shift] - shift);
      // The mask changes nothing, but shows how small the bytes are.
      const int64_t mask = type == u8 ? std::bit_ceil(most - least + 1U) - 1 : UINT8_MAX;
      return Code{byte_of(masked(ir::look_up(bytes_of(codes), table), word(kEachByte * mask))), shift, true};
    }
    if (codes.bits <= kMostBits) return Code{byte_of(bytes_of(codes)), codes.least + codes.shift, true};
    if (size_of(type) > 1 || codes.read.dtype() == type) return Code{codes.read, codes.shift, false};
    const Expr flipped = binary(Op::BitXor, ir::bitcast(type, codes.read), ir::integer(type, INT8_MIN));
    return Code{flipped, codes.shift + (type == u8 ? INT8_MIN : -INT8_MIN), false};
  }

 private:
  Expr recode(Expr e) {
    const auto looks_up = [](Expr index) { return holds(index, ir::kReads); };
    if (e.is(Op::Read) && is_float(e.dtype()) && std::ranges::any_of(e.operands(), looks_up) && e.tensor()->rank() == 1)
      return level_at(e.tensor(), e[0]);
    if (e.is(Op::Cast) && e.dtype() == f32 && is_integer(e[0].dtype())) return converted(e[0]);
    if (e.is(Op::Read) || e.is(Op::Bitcast) || e.is(Op::Select) || !is_float(e.dtype())) return stored(e);
    return map_operands(e, [&](Expr operand) { return (*this)(operand); });
  }

  /// A read of a new constant that has one element for each `size` terms, which `make` gives from the first's position.
  template <class Make>
  Expr tabulated(std::string label, Expr source, int64_t size, const Make& make) const {
    Exprs axes = axes_used(source, axes_);
    Exprs indices = axes;
    Expr first = 0;
    if (depends_on(source, term_)) {
      axes.push_back(ir::index_variable(term_.symbol()->name, 0, ir::simplify(ir::ceil_div(term_.extent(), size))));
      indices.push_back(ir::simplify(term_ / size));
      first = axes.back() * size;
    }
    return ir::read(ir::make_compute(std::move(label), axes, ir::simplify(make(first))), indices);
  }

  Expr at(Expr e, Expr position) const { return ir::substitute(e, {term_}, {min(position, term_.extent() - 1)}); }

  Expr stored(Expr e) const {
    if (is_stored(e)) return e;
    return tabulated("parts", e, block_of(e, term_), [&](Expr first) { return at(e, first); });
  }

  /// Whether `e` reads an array, and each index is an axis or the number of its block.
  static bool is_stored(Expr e) {
    if (!e.is(Op::Read) || ir::as<ir::Constant>(e.tensor()) == nullptr) return false;
    return std::ranges::all_of(e.operands(), [](Expr index) {
      const Expr axis = index.is(Op::Div) && index[1].is(Op::Constant) ? index[0] : index;
      return axis.is(Op::Variable) || axis.is(Op::Constant);
    });
  }

  /// An integer as `read + shift`, where `read` is from `least` up, in so many bits.
  struct Codes {
    Expr read;
    int64_t shift = 0;
    int64_t least = 0;
    int bits = INT32_MAX;

    Expr as(DType type) const { return ir::cast(type, read) + ir::integer(type, shift); }
  };

  Codes codes_of(Expr e) const {
    if (e.is(Op::Cast) && is_integer(e[0].dtype()) && is_byte(e[0]) && size_of(e.dtype()) > 1 && is_signed(e.dtype()))
      return codes_of(e[0]);
    if ((e.is(Op::Add) || e.is(Op::Sub)) && e[1].is(Op::Constant) && ir::range_of(e).exact && is_byte(e[0]) &&
        is_byte(e[1])) {
      Codes codes = codes_of(e[0]);
      codes.shift += e.is(Op::Add) ? e[1].int_value() : -e[1].int_value();
      return codes;
    }
    if (!is_byte(e)) return {stored(e)};
    // What is stored anew loses its sign, which suits the commonest dot product.
    const ir::Range range = ir::range_of(e);
    const Expr given = ir::simplify(ir::cast(range.lo < 0 ? i8 : u8, e));
    const int64_t shift = range.lo < 0 && !is_stored(given) ? INT8_MIN : 0;
    const Expr byte = shift == 0 ? given : ir::simplify(ir::cast(u8, ir::cast(i32, e) - ir::integer(i32, shift)));
    const Expr read = stored(byte);
    if (is_steady(read, term_, 2)) return {read, shift};
    const auto spanning = [&](int64_t least, int64_t most) {
      return Codes{read, shift, least,
                   std::max(static_cast<int>(std::bit_width(static_cast<uint64_t>(most - least))), 1)};
    };
    const Codes bounded = spanning(bound_of(e).lo - shift, bound_of(e).hi - shift);
    if (bounded.bits <= kMostBits) return bounded;
    // Bytes may hold smaller numbers. If they do not, the first row nearly always shows it.
    const auto measured = [&](Expr sample) {
      const Exprs axes = joined(axes_used(sample, axes_), {term_});
      const std::vector<Array> ends =
          reference::evaluate({ir::make_compute("least", {}, reduce(ir::Reducer::Min, axes, sample)),
                               ir::make_compute("most", {}, reduce(ir::Reducer::Max, axes, sample))});
      return spanning(static_cast<int64_t>(ends[0].as_double(0)), static_cast<int64_t>(ends[1].as_double(0)));
    };
    const Expr first_row = ir::simplify(ir::substitute(byte, axes_, Exprs(axes_.size(), 0)));
    return measured(first_row).bits > kMostBits ? bounded : measured(read);
  }

  /// A `u32` whose bytes are `code - least`, for the four terms around this one.
  Expr bytes_of(const Codes& codes) const {
    Expr bytes = word(0);
    int base = 0;
    for (const int width : {4, 2, 1}) {
      if ((codes.bits & width) == 0) continue;
      const int sharing = 8 / width;
      const int64_t mask = (1 << width) - 1;
      const Expr words = tabulated("codes", codes.read, int64_t{kBytes} * sharing, [&](Expr first) {
        Expr whole = word(0);
        for (int n = 0; n < kBytes * sharing; ++n) {
          const Expr code = ir::cast(u32, ir::cast(i32, at(codes.read, first + n)) - ir::integer(i32, codes.least));
          whole = merged(whole, up(masked(down(code, base), word(mask)), n % kBytes * 8 + n / kBytes * width));
        }
        return whole;
      });
      const Expr aligned = up(down(words, term_ / kBytes % sharing * width), base);
      bytes = merged(bytes, masked(aligned, word(kEachByte * mask << base)));
      base += width;
    }
    return bytes;
  }

  /// `f32(e)`. A byte is left where it is in its half of the word, in the mantissa of a float whose exponent makes its
  /// lowest bit count 1.
  Expr converted(Expr e) const {
    const bool has_zero = e.is(Op::Sub) && e.dtype() == i32 && is_byte(e[0]) && is_byte(e[1]) &&
                          holds(e[1], ir::kReads) && is_steady(e[1], term_, 2);
    const Codes codes = codes_of(has_zero ? e[0] : e);
    const Expr zero = has_zero ? ir::cast(f32, codes_of(e[1]).as(i32)) : ir::real(f32, 0);
    const Expr whole = ir::cast(f32, codes.shift == 0 ? codes.read : codes.as(i32));
    if (codes.bits > kMostBits) return has_zero ? whole - zero : whole;
    const Expr offset = term_ % 2 * 8;
    const Expr field = masked(down(bytes_of(codes), term_ / 2 % 2 * 16), up(word(UINT8_MAX), offset));
    const Expr exponent = up(ir::cast(u32, kExponentBias + kMantissaBits - offset), kMantissaBits);
    const Expr empty = ir::bitcast(f32, exponent) - ir::real(f32, static_cast<double>(codes.least + codes.shift));
    return ir::bitcast(f32, merged(field, exponent)) - (has_zero ? empty + zero : empty);
  }

  /// A short table of levels is filled up, so that shuffles can look it up.
  Expr level_at(ir::Tensor table, Expr index) const {
    const Codes codes = codes_of(index);
    const auto level = [&](Expr place) { return ir::read(table, {max(min(place, table->shape[0] - 1), 0)}); };
    if (codes.bits > kMostBits) return level(codes.as(i64));
    const Expr bits = masked(down(bytes_of(codes), term_ % kBytes * 8), word((1 << codes.bits) - 1));
    const Expr code = ir::index_variable("code", 0, std::max(ir::table_length(table->dtype), int64_t{1} << codes.bits));
    const ir::Tensor levels =
        ir::make_compute("levels", {code}, ir::simplify(level(code + (codes.least + codes.shift))));
    return ir::read(levels, {ir::cast(i64, bits)});
  }

  Expr term_;
  /// The others.
  Exprs axes_;
  ir::ExprMap memo_;
};

}  // namespace

bool is_steady(Expr e, Expr term, int64_t size) {
  if (!depends_on(e, term)) return true;
  const Expr block = ir::index_variable("block", 0, (term.extent().int_value() + size - 1) / size);
  const Expr step = ir::index_variable("step", 0, size);
  return !depends_on(ir::simplify(ir::substitute(e, {term}, {block * size + step})), step);
}

int64_t block_of(Expr e, Expr term) {
  constexpr int64_t kUsualBlock = 32;
  if (!depends_on(e, term)) return term.extent().int_value();
  if (!is_steady(e, term, 2)) return 1;
  int64_t size = is_steady(e, term, kUsualBlock) ? kUsualBlock : 2;
  while (size < kLargestBlock && is_steady(e, term, 2 * size)) size *= 2;
  return size;
}

Expr recoded(Expr weight, Expr term, const Exprs& axes) { return ir::simplify(Recoder(term, axes)(weight)); }

std::optional<Code> code_of(Expr e, DType type, Expr term, const Exprs& axes, std::span<const int> levels) {
  return Recoder(term, axes).code_of(e, type, levels);
}

}  // namespace tdsl::rewrite
