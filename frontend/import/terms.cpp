#include "frontend/import/terms.h"

#include <charconv>

namespace tdsl::imports {

double as_written(float number) {
  const std::string digits = fmt::format("{}", number);
  double decimal = number;
  std::from_chars(digits.data(), digits.data() + digits.size(), decimal);
  return static_cast<float>(decimal) == number ? decimal : number;
}

bool is_tensor(const Term& term) { return !term.is_none() && term.value().kind() != Value::Kind::Tuple; }

std::optional<int64_t> known_size(const Term& term) {
  Value size = 1;
  for (const Value extent : term.value().shape()) size = size * extent;
  return size.as_int();
}

Term sole(const Term& term) {
  if (known_size(term) != 1) throw Error(fmt::format("expected one number, not {}", term.value().describe()));
  if (term.value().kind() == Value::Kind::List) return sole(term.items()[0]);
  return term.rank() == 0 ? term : term.at(Terms(term.rank(), 0));
}

Terms replaced(Terms x, int position, const Term& value) {
  x[position_of(position, static_cast<int>(x.size()))] = value;
  return x;
}

Term product(const Terms& extents, int first, int last) {
  int64_t number = 1;
  Term symbols;
  for (int a = first; a < last; ++a) {
    if (const std::optional<int64_t> known = extents[a].value().as_int()) {
      if (__builtin_mul_overflow(number, *known, &number)) throw Error("a product of extents is too large");
    } else {
      symbols = symbols.is_none() ? extents[a] : symbols * extents[a];
    }
  }
  if (symbols.is_none()) return number;
  return number == 1 ? symbols : symbols * number;
}

std::optional<Ints> known_ints(const Term& list) {
  const std::optional<Array> array = list.value().as_array();
  if (!array || !is_integer(array->dtype())) return std::nullopt;
  Ints numbers;
  for (int64_t i = 0; i < array->size(); ++i) numbers.push_back(array->as_int(i));
  return numbers;
}

int position_of(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) throw Error(fmt::format("there is no axis {} among {}", axis, rank));
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Term widened(Builder& builder, const Term& x) { return is_tensor(x) && is_half(x.dtype()) ? builder.cast(f32, x) : x; }

Terms narrowed(Builder& builder, Terms results, DType type) {
  for (Term& result : results) {
    if (is_half(type) && is_tensor(result) && result.dtype() == f32) result = builder.cast(type, result);
  }
  return results;
}

Term reshape_copying_zeros(Builder& builder, const Term& x, Terms extents) {
  bool may_be_zero = false;
  for (int a = 0; a < std::min<int64_t>(x.rank(), std::ssize(extents)); ++a) {
    if (extents[a].value().as_int() == 0) extents[a] = x.extent(a);
    const Value extent = cast(i64, extents[a].value());
    may_be_zero = may_be_zero || !(provably(extent != 0) || provably(extent == x.value().extent(a)));
  }
  return builder.call("reshape", {x, extents}, {{"copy_zeros", may_be_zero}});
}

Options with(Options options, const Options& more) {
  options.insert(options.end(), more.begin(), more.end());
  return options;
}

std::string by_rank(const char* name, const Term& x) { return std::string(name) + (x.rank() == 4 ? "2d" : ""); }

}  // namespace tdsl::imports
