#include "tensor/ops/operator.h"

namespace tdsl::ops {
namespace {

[[noreturn]] void refuse(const Given& given, std::string_view wanted) {
  fail("'{}' must be {}, not {}", given.parameter, wanted, given.value.describe());
}

bool is_scalar(const Given& given) { return given.value.kind() == Value::Kind::Scalar; }

}  // namespace

Numeric::Numeric(Value value) : Value(value.is_none() ? value : numeric(value)) {}

Real::Real(Value value) : Value(value.is_none() ? value : settle(floating(numeric(value)))) {}

template <>
int64_t argument(const Given& given) {
  if (is_scalar(given) && is_integer(given.value.dtype())) {
    if (const auto number = given.value.as_int()) return *number;
  }
  refuse(given, "a whole number that is known at build time");
}

template <>
std::optional<int64_t> argument(const Given& given) {
  if (given.value.is_none()) return std::nullopt;
  return argument<int64_t>(given);
}

template <>
double argument(const Given& given) {
  if (is_scalar(given) && given.value.dtype() != boolean) {
    if (const auto number = cast(f64, given.value).as_double()) return *number;
  }
  refuse(given, "a number that is known at build time");
}

template <>
bool argument(const Given& given) {
  if (is_scalar(given) && given.value.dtype() == boolean) {
    if (const auto flag = given.value.as_bool()) return *flag;
  }
  refuse(given, "true or false");
}

template <>
std::string_view argument(const Given& given) {
  if (given.value.kind() != Value::Kind::Text) refuse(given, "text in quotes");
  return given.value.text();
}

template <>
DType argument(const Given& given) {
  if (given.value.kind() != Value::Kind::Type) refuse(given, "an element type such as f32");
  return given.value.as_dtype();
}

template <>
Ints argument(const Given& given) {
  Ints numbers;
  for (const Value item : wholes(given.value)) numbers.push_back(argument<int64_t>({given.parameter, item}));
  return numbers;
}

Operator in_f32(Operator definition) {
  definition.define = [define = std::move(definition.define)](std::span<const Given> given) {
    std::vector<Given> wide(given.begin(), given.end());
    Values floats;
    for (Given& each : wide) {
      const bool is_numeric = each.value.kind() == Value::Kind::Scalar || each.value.kind() == Value::Kind::Tensor;
      if (!is_numeric || each.value.is_untyped() || !is_float(each.value.dtype())) continue;
      floats.push_back(each.value);
      each.value = widened(each.value);
    }
    const Value result = define(wide);
    if (floats.empty()) return result;
    if (result.kind() != Value::Kind::Tuple) return narrowed(result, floats.front());
    Values members = result.items();
    for (Value& member : members) member = narrowed(member, floats.front());
    return tuple(members);
  };
  return definition;
}

}  // namespace tdsl::ops
