// Random index notation. Floats hold whole numbers, kept small enough that no order of evaluation rounds.
#include <fmt/core.h>

#include <algorithm>

#include "tests/property/generator.h"

namespace tdsl::property {
namespace {

constexpr int64_t kMaxPoints = 150'000;

/// Leaves room for the longest sum.
double exact_limit(DType type) { return is_half(type) ? 120 : 2000; }

Number converted(const Number& number, DType from, DType to) {
  if (from == to) return number;
  if (to == boolean) return {fmt::format("({} != 0)", number.text), 1};
  if (is_integer(from) && is_float(to)) return {fmt::format("{}({} % 11)", name_of(to), number.text), 10};
  if (is_half(to) && from != boolean) return {fmt::format("{}({} % 11)", name_of(to), number.text), 10};
  return {fmt::format("{}({})", name_of(to), number.text), number.bound};
}

}  // namespace

Number Generator::within(Number number, DType type, double bound) {
  if (!is_float(type) || number.bound <= bound) return number;
  return {fmt::format("({} % 7)", number.text), 6};
}

std::string Generator::subscript(const Extent& extent, Texts& guards) {
  std::vector<Index> same;
  for (const Index& index : indices_) {
    if (index.extent.text == extent.text) same.push_back(index);
  }
  if (!same.empty() && random_.percent(75)) return random_.pick(same).name;
  if (indices_.empty()) return random_.percent(50) ? "0" : extent.text + " - 1";
  const std::string i = random_.pick(!same.empty() ? same : indices_).name;
  const std::string j = random_.pick(indices_).name;
  const int offset = random_.between(-2, 2);
  switch (random_.below(8)) {
    case 0: return fmt::format("{0} - 1 - {1} % {0}", extent.text, i);
    case 1: return fmt::format("clamp({} + {}, 0, {} - 1)", i, offset, extent.text);
    case 2: return fmt::format("({} * {} + {}) % {}", i, random_.between(1, 3), j, extent.text);
    case 3: return fmt::format("min({} / {}, {} - 1)", i, random_.between(2, 4), extent.text);
    case 4: return fmt::format("{} % {}", read(i64).text, extent.text);
    default: break;
  }
  const std::string at = random_.percent(30) ? fmt::format("{} + {} + {}", i, j, offset)
                                             : fmt::format("{} * {} + {}", i, random_.pick({1, 1, 2}), offset);
  guards.push_back(fmt::format("{0} >= 0 && {0} < {1}", at, extent.text));
  return at;
}

Number Generator::read(DType type) {
  const Tensor tensor = any_tensor();
  Texts guards;
  Texts subscripts;
  for (const Extent& extent : tensor.shape) subscripts.push_back(subscript(extent, guards));
  std::string text = subscripts.empty() ? tensor.name : fmt::format("{}[{}]", tensor.name, joined(subscripts));
  if (!guards.empty())
    text = fmt::format("({} ? {} : {})", joined(guards, " && "), text, tensor.type == boolean ? "false" : "1");
  return within(converted({text, std::max(tensor.bound, 1.0)}, tensor.type, type), type, exact_limit(type));
}

std::string Generator::condition(int depth) {
  const char* relation = random_.pick({"<", "<=", ">", ">=", "==", "!="});
  const int choice = random_.below(depth > 0 ? 6 : 3);
  if (choice == 0 && !indices_.empty()) {
    const Texts sides = {random_.pick(indices_).name,
                         random_.percent(50) ? random_.pick(indices_).name : std::to_string(random_.below(9))};
    return fmt::format("({} {} {})", sides[0], relation, sides[1]);
  }
  if (choice == 3) return "!" + condition(depth - 1);
  if (choice == 4)
    return "(" + joined({condition(depth - 1), condition(depth - 1)}, random_.percent(50) ? " && " : " || ") + ")";
  if (choice == 5) return reduction(boolean, depth).text;
  const DType type = any_type();
  if (type == boolean) return read(boolean).text;
  const Texts sides = {scalar(type, depth - 1).text, scalar(type, depth - 1).text};
  return fmt::format("({} {} {})", sides[0], relation, sides[1]);
}

Number Generator::arithmetic(DType type, int depth) {
  Number a = scalar(type, depth - 1);
  Number b = random_.percent(25) ? Number{std::to_string(random_.between(1, 5)), 5} : scalar(type, depth - 1);
  const int choice = random_.below(is_float(type) ? 8 : 12);
  if (choice < 3) {
    a = within(a, type, exact_limit(type) / 2);
    b = within(b, type, exact_limit(type) / 2);
    return {fmt::format("({} {} {})", a.text, choice == 0 ? '-' : '+', b.text), a.bound + b.bound};
  }
  if (choice < 5) {
    const double room = is_half(type) ? 10 : 44;
    a = within(a, type, room);
    b = within(b, type, room);
    return {fmt::format("({} * {})", a.text, b.text), a.bound * b.bound};
  }
  const double bound = std::max(a.bound, b.bound);
  if (choice == 5) return {fmt::format("{}({}, {})", random_.pick({"min", "max"}), a.text, b.text), bound};
  if (choice == 6) return {fmt::format("{}({})", random_.pick({"abs", "relu", "-"}), a.text), a.bound};
  if (choice == 7 && is_float(type))
    return {fmt::format("{}({} * 0.25)", random_.pick({"floor", "ceil", "round"}), a.text), a.bound};
  return {fmt::format("({} {} {})", a.text, random_.pick({"/", "%", "/", "%", "&", "|", "^", "<<", ">>"}), b.text),
          bound};
}

Number Generator::reduction(DType type, int depth) {
  const size_t outer = indices_.size();
  int64_t points = 1;
  for (const Index& index : indices_) points *= std::max<int64_t>(index.extent.size, 1);
  Texts binders;
  double terms = 1;
  for (int n = random_.pick({1, 1, 1, 2}); n > 0; --n) {
    Extent extent = any_extent();
    if (points * extent.size > kMaxPoints) extent = {"2", 2};
    std::string range = extent.text;
    if (!indices_.empty() && random_.percent(15)) {
      const Index bounding = random_.pick(indices_);
      range = random_.percent(50) ? bounding.name + " + 1" : bounding.name + ".." + bounding.extent.text;
      extent = bounding.extent;
    } else if (random_.percent(10)) {
      range = "-1..2";
      extent = {"", 3};
    }
    points *= std::max<int64_t>(extent.size, 1);
    terms *= static_cast<double>(extent.size + 1);
    indices_.push_back({fresh("k"), extent});
    binders.push_back(indices_.back().name + ": " + range);
  }
  if (points > kMaxPoints) throw Error("too much work");
  const Number term = scalar(type, depth - 1);
  indices_.resize(outer);

  const auto over = [&](const char* reducer, const std::string& text) {
    return fmt::format("{}[{}]({})", reducer, joined(binders), text);
  };
  // Totals of short integers widen.
  const auto total = [&](const char* reducer, const std::string& text) {
    return is_integer(type) ? fmt::format("{}({})", name_of(type), over(reducer, text)) : over(reducer, text);
  };
  if (type == boolean) return {over(random_.pick({"any", "all"}), term.text), 1};
  const int choice = random_.below(10);
  if (choice == 0 && binders.size() == 1)
    return converted({over(random_.pick({"argmax", "argmin"}), term.text), 0}, i64, type);
  if (choice == 1 && is_integer(type)) return {total("prod", term.text + " | 1"), 0};
  if (choice < 4) {
    // An empty one is infinite.
    const std::string text = over(random_.pick({"max", "min"}), term.text);
    return {is_float(type) && depth < 3 ? fmt::format("clamp({}, -100, 100)", text) : text,
            std::max(term.bound, 100.0)};
  }
  return {total("sum", term.text), term.bound * terms};
}

Number Generator::scalar(DType type, int depth) {
  if (type == boolean) return {condition(depth), 1};
  const int choice = depth <= 0 ? random_.below(4) : random_.below(16);
  if (choice == 0 && !indices_.empty() && random_.percent(50))
    return {fmt::format("{}({} % 9)", name_of(type), random_.pick(indices_).name), 8};
  if (choice < 5) return read(type);
  if (choice < 11) return arithmetic(type, depth);
  if (choice < 13) return within(reduction(type, std::min(depth, 2)), type, exact_limit(type));
  if (choice == 13) {
    const DType other = any_type();
    return converted(scalar(other, depth - 1), other, type);
  }
  const Number a = scalar(type, depth - 1);
  const Number b = scalar(type, depth - 1);
  const std::string test = condition(depth - 1);
  const double bound = std::max(a.bound, b.bound);
  if (random_.percent(70)) return {fmt::format("({} ? {} : {})", test, a.text, b.text), bound};
  if (random_.percent(40)) return {fmt::format("if {} {{ {} }} else {{ {} }}", test, a.text, b.text), bound};
  if (random_.percent(50))
    return {fmt::format("{{ {0} = {1}; {2} ? {0} : max({0}, {3}) }}", fresh("v"), a.text, test, b.text), bound};
  return {fmt::format("fold[{1}: 3]({0} = {2}) {{ ({0} + {3}) % 7 }}", fresh("v"), fresh("k"), a.text, b.text), 6};
}

}  // namespace tdsl::property
