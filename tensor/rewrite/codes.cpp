#include "tensor/rewrite/codes.h"

#include <algorithm>
#include <bit>

#include "tensor/arith/range.h"
#include "tensor/arith/simplify.h"
#include "tensor/ir/visit.h"
#include "tensor/rewrite/contraction.h"
#include "tensor/value/known.h"

namespace tdsl::rewrite {
namespace {

using ir::Expr;
using ir::Exprs;
using ir::Op;

constexpr int64_t kLargestBlock = 1024;
constexpr int kMostBits = 6;
/// A word is a `u16` of four fields, each of four bits. A code's bits lie in planes of 4, 2 and 1, and the codes of
/// the narrower planes share their fields.
constexpr int kFields = 4;
constexpr int kFieldBits = 4;
constexpr int kMantissaBits = 23;
constexpr int kExponentBias = 127;

Expr word(int64_t value) { return ir::integer(u32, value); }
Expr up(Expr bits, Expr count) { return binary(Op::Shl, bits, ir::cast(u32, count)); }
Expr down(Expr bits, Expr count) { return binary(Op::Shr, bits, ir::cast(u32, count)); }
Expr merged(Expr a, Expr b) { return binary(Op::BitOr, a, b); }

/// Whether a `u8` or an `i8` holds every value.
bool is_byte(Expr e) {
  const ir::Range range = ir::range_of(e);
  return range.exact && range.lo >= INT8_MIN && range.hi <= (range.lo < 0 ? INT8_MAX : UINT8_MAX);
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

 private:
  Expr recode(Expr e) {
    const auto looks_up = [](Expr index) { return holds(index, ir::kReads); };
    if (e.is(Op::Read) && is_float(e.dtype()) && std::ranges::any_of(e.operands(), looks_up) && e.tensor()->rank() == 1)
      return ir::read(e.tensor(), {place_in(e.tensor(), e[0])});
    if (e.is(Op::Cast) && e.dtype() == f32 && is_integer(e[0].dtype())) return converted(e[0]);
    if (e.is(Op::Read) || e.is(Op::Bitcast) || e.is(Op::Select) || !is_float(e.dtype())) return stored(e);
    return map_operands(e, [&](Expr operand) { return (*this)(operand); });
  }

  /// Of the steps along the sum, how many in a row `e` is the same for.
  int64_t block_of(Expr e) const {
    const int64_t count = term_.extent().int_value();
    if (!depends_on(e, term_)) return count;
    for (int64_t size = std::min(kLargestBlock, count); size > 1;
         size = static_cast<int64_t>(std::bit_floor(size - 1ULL))) {
      const Expr block = ir::index_variable("block", 0, (count + size - 1) / size);
      const Expr step = ir::index_variable("step", 0, size);
      if (!depends_on(ir::simplify(ir::substitute(e, {term_}, {block * size + step})), step)) return size;
    }
    return 1;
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
    if (e.is(Op::Read) && ir::as<ir::Constant>(e.tensor()->producer) != nullptr && is_plain(e)) return e;
    return tabulated("parts", e, block_of(e), [&](Expr first) { return at(e, first); });
  }

  /// Whether each index of a read is an axis, or the number of its block.
  static bool is_plain(Expr read) {
    return std::ranges::all_of(read.operands(), [](Expr index) {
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
    const bool has_sign = ir::range_of(e).lo < 0;
    const Expr read = stored(ir::simplify(ir::cast(has_sign ? i8 : u8, e)));
    if (block_of(read) > 1) return {read};
    const Array& values = contents_of(read.tensor());
    const auto measured = [&]<class T>(const T* first) {
      const auto [least, most] = std::ranges::minmax(std::span(first, values.size()));
      return Codes{read, 0, least, std::max(static_cast<int>(std::bit_width(static_cast<unsigned>(most - least))), 1)};
    };
    return has_sign ? measured(values.data<int8_t>()) : measured(values.data<uint8_t>());
  }

  /// Where the code of a term starts in what `fields_of` gives.
  Expr offset() const { return term_ % kFields * kFieldBits; }

  /// `others`, with `code - least` in the bits from `offset()` up.
  Expr fields_of(const Codes& codes, Expr others) const {
    int base = 0;
    for (const int width : {4, 2, 1}) {
      if ((codes.bits & width) == 0) continue;
      const int sharing = kFieldBits / width;
      const Expr mask = word((1 << width) - 1);
      const Expr words = tabulated("codes", codes.read, int64_t{kFields} * sharing, [&](Expr first) {
        Expr whole = word(0);
        for (int n = 0; n < kFields * sharing; ++n) {
          const Expr code = ir::cast(u32, ir::cast(i32, at(codes.read, first + n)) - ir::integer(i32, codes.least));
          whole = merged(
              whole, up(binary(Op::BitAnd, down(code, base), mask), n % kFields * kFieldBits + n / kFields * width));
        }
        return ir::cast(u16, whole);
      });
      const Expr aligned = up(down(ir::cast(u32, words), term_ / kFields % sharing * width), base);
      others = merged(others, binary(Op::BitAnd, aligned, up(mask, offset() + base)));
      base += width;
    }
    return others;
  }

  /// `f32(e)`. A field is left where it is, in the mantissa of a float whose exponent makes its lowest bit count 1.
  Expr converted(Expr e) const {
    const bool has_zero = e.is(Op::Sub) && e.dtype() == i32 && is_byte(e[0]) && is_byte(e[1]) &&
                          holds(e[1], ir::kReads) && block_of(e[1]) > 1;
    const Codes codes = codes_of(has_zero ? e[0] : e);
    const Expr zero = has_zero ? ir::cast(f32, codes_of(e[1]).as(i32)) : ir::real(f32, 0);
    const Expr whole = ir::cast(f32, codes.shift == 0 ? codes.read : codes.as(i32));
    if (codes.bits > kMostBits) return has_zero ? whole - zero : whole;
    const Expr exponent = up(ir::cast(u32, kExponentBias + kMantissaBits - offset()), kMantissaBits);
    const Expr empty = ir::bitcast(f32, exponent) - ir::real(f32, static_cast<double>(codes.least + codes.shift));
    return ir::bitcast(f32, fields_of(codes, exponent)) - (has_zero ? empty + zero : empty);
  }

  /// An index into a table of levels.
  Expr place_in(ir::Tensor table, Expr index) const {
    const Codes codes = codes_of(index);
    const Expr place = codes.bits <= kMostBits
                           ? ir::cast(i64, down(fields_of(codes, word(0)), offset())) + (codes.least + codes.shift)
                           : codes.as(i64);
    return max(min(place, table->shape[0] - 1), 0);
  }

  Expr term_;
  /// The others.
  Exprs axes_;
  ir::ExprMap memo_;
};

}  // namespace

Expr recoded(Expr weight, Expr term, const Exprs& axes) { return ir::simplify(Recoder(term, axes)(weight)); }

}  // namespace tdsl::rewrite
