// Generated code against arith/meaning.h, on every pair of awkward values.
#include <bit>
#include <functional>

#include "tensor/arith/meaning.h"
#include "tensor/ir/half.h"
#include "tests/codegen/kernel.h"

namespace tdsl::codegen {
namespace {

using ir::Op;

template <class T>
std::vector<T> awkward_values() {
  using Limits = std::numeric_limits<T>;
  if constexpr (std::is_floating_point_v<T>) {
    return {0,
            -T{0},
            1,
            -1,
            0.5,
            -0.5,
            1.5,
            -2.5,
            7,
            T(0.1),
            127.5,
            -128.75,
            255.5,
            256,
            32768,
            -32769,
            65536,
            8388607.5,
            0x1p31,
            -0x1p31,
            0x1p32,
            0x1p63,
            -0x1p63,
            0x1p64,
            T(3e-40),
            Limits::denorm_min(),
            Limits::min(),
            Limits::max(),
            Limits::lowest(),
            Limits::infinity(),
            -Limits::infinity(),
            Limits::quiet_NaN()};
  } else {
    return {0,
            1,
            T(-1),
            2,
            T(-2),
            3,
            7,
            T(-7),
            8,
            100,
            8 * sizeof(T) - 1,
            8 * sizeof(T),
            Limits::max(),
            Limits::max() - 1,
            Limits::min(),
            Limits::min() + 1};
  }
}

template <class T>
bool same(T a, T b, bool signs_of_zero) {
  if constexpr (std::is_floating_point_v<T>) {
    return a != a ? b != b : a == b && (!signs_of_zero || std::signbit(a) == std::signbit(b));
  }
  return a == b;
}

/// Collects operations on two operands, compiles them together, and compares each with its meaning.
template <class T>
class Table {
 public:
  Table(DType type, const std::string& cpu, int lanes) : type_(type), lanes_(lanes) {
    kernel_.options.cpu = cpu;
    for (const T first : awkward_values<T>()) {
      for (const T second : awkward_values<T>()) {
        firsts_.push_back(first);
        seconds_.push_back(second);
      }
    }
    step_ = ir::index_variable("i", 0, std::ssize(firsts_) / lanes);
    a = ir::load(kernel_.input("a", type, {std::ssize(firsts_)}), block_of(step_, lanes));
    b = ir::load(kernel_.input("b", type, {std::ssize(firsts_)}), block_of(step_, lanes));
  }

  template <class Meaning>
  void expect(const std::string& name, Expr e, Meaning meaning, bool signs_of_zero = true) {
    body_.push_back(store(kernel_.output(name, e.dtype(), {std::ssize(firsts_)}), block_of(step_, lanes_), e));
    checks_.emplace_back([=, this](const Array& output) {
      using Result = decltype(meaning(T{}, T{}));
      for (size_t i = 0; i < firsts_.size(); ++i) {
        const Result got = output.data<Result>()[i];
        if (same<Result>(got, meaning(firsts_[i], seconds_[i]), signs_of_zero)) continue;
        FAIL_CHECK(name << " of " << +firsts_[i] << " and " << +seconds_[i] << " gave " << +got);
        return;
      }
    });
  }

  void run() {
    const Function function = kernel_.compile({ir::stmt(ir::For{step_, step_.extent(), {}, ir::block(body_)})});
    const std::vector<Array> outputs = function({array_of(type_, firsts_), array_of(type_, seconds_)});
    REQUIRE(outputs.size() == checks_.size());
    for (size_t i = 0; i < outputs.size(); ++i) checks_[i](outputs[i]);
  }

  Expr a;
  Expr b;

 private:
  Kernel kernel_;
  DType type_;
  int lanes_;
  Expr step_;
  std::vector<T> firsts_;
  std::vector<T> seconds_;
  Stmts body_;
  std::vector<std::function<void(const Array&)>> checks_;
};

template <class To, class T>
void expect_cast(Table<T>& table, DType to) {
  table.expect(
      "cast to " + std::string(name_of(to)), ir::cast(to, table.a), +[](T x, T) { return meaning::cast<To>(x); });
}

template <class T>
void expect_of_integers(Table<T>& table) {
  const Expr a = table.a;
  table.expect("shl", binary(Op::Shl, a, table.b), meaning::shl<T>);
  table.expect("shr", binary(Op::Shr, a, table.b), meaning::shr<T>);
  for (const T divisor : {T(0), T(-1), T(7), T(8), std::numeric_limits<T>::min()}) {
    const Expr constant = ir::integer(a.type(), static_cast<int64_t>(divisor));
    table.expect("div by a constant", a / constant, [=](T x, T) { return meaning::div(x, divisor); });
    table.expect("mod by a constant", a % constant, [=](T x, T) { return meaning::mod(x, divisor); });
  }
}

template <class T>
void expect_of_floats(Table<T>& table) {
  const Expr a = table.a;
  table.expect("floor", unary(Op::Floor, a), +[](T x, T) { return std::floor(x); });
  table.expect("ceil", unary(Op::Ceil, a), +[](T x, T) { return std::ceil(x); });
  table.expect("trunc", unary(Op::Trunc, a), +[](T x, T) { return std::trunc(x); });
  table.expect("round", unary(Op::Round, a), +[](T x, T) { return std::nearbyint(x); });
  table.expect("sqrt", unary(Op::Sqrt, a), +[](T x, T) { return std::sqrt(x); });
  table.expect("relu", max(a, ir::real(a.type(), 0)), +[](T x, T) { return meaning::max<T>(x, 0); }, false);
  table.expect("cap", min(ir::real(a.type(), 6), a), +[](T x, T) { return meaning::min<T>(6, x); });
}

template <class T>
void check_type(DType type) {
  for (const std::string& cpu : cpus()) {
    for (const int lanes : {1, 4}) {
      CAPTURE(name_of(type));
      CAPTURE(cpu);
      CAPTURE(lanes);
      Table<T> table(type, cpu, lanes);
      const Expr a = table.a;
      const Expr b = table.b;
      table.expect("add", a + b, meaning::add<T>);
      table.expect("sub", a - b, meaning::sub<T>);
      table.expect("mul", a * b, meaning::mul<T>);
      table.expect("div", a / b, meaning::div<T>);
      table.expect("mod", a % b, meaning::mod<T>);
      table.expect("min", min(a, b), meaning::min<T>, false);
      table.expect("max", max(a, b), meaning::max<T>, false);
      table.expect("neg", -a, +[](T x, T) { return meaning::neg(x); });
      table.expect("abs", unary(Op::Abs, a), +[](T x, T) { return meaning::abs(x); });
      table.expect("lt", lt(a, b), +[](T x, T y) { return x < y; });
      table.expect("le", le(a, b), +[](T x, T y) { return x <= y; });
      table.expect("ne", ne(a, b), +[](T x, T y) { return x != y; });
      table.expect("wrapping sum", lt(a, a + b), +[](T x, T y) { return x < meaning::add(x, y); });
      expect_cast<float>(table, f32);
      expect_cast<double>(table, f64);
      expect_cast<int8_t>(table, i8);
      expect_cast<uint16_t>(table, u16);
      expect_cast<int32_t>(table, i32);
      expect_cast<uint32_t>(table, u32);
      expect_cast<int64_t>(table, i64);
      expect_cast<uint64_t>(table, u64);
      expect_cast<bool>(table, boolean);
      if constexpr (std::is_integral_v<T>) {
        expect_of_integers(table);
      } else {
        expect_of_floats(table);
      }
      table.run();
    }
  }
}

TEST_CASE("integer arithmetic has its meaning, and never traps") {
  check_type<int8_t>(i8);
  check_type<uint8_t>(u8);
  check_type<int32_t>(i32);
  check_type<int64_t>(i64);
  check_type<uint64_t>(u64);
}

TEST_CASE("float arithmetic has its meaning") {
  check_type<float>(f32);
  check_type<double>(f64);
}

TEST_CASE("every half float converts exactly, and every tie rounds to even") {
  constexpr int kCount = 1 << 16;
  for (const std::string& cpu : cpus()) {
    for (const DType type : {f16, bf16}) {
      CAPTURE(cpu);
      CAPTURE(name_of(type));
      std::vector<uint16_t> halves(kCount);
      std::vector<float> floats(kCount);
      for (int i = 0; i < kCount; ++i) {
        halves[i] = i;
        // Half way to the next, or one step of an f32 to either side of that.
        const float tie = ir::half_value(type, i) / 2 + ir::half_value(type, i + 1) / 2;
        floats[i] = std::bit_cast<float>(std::bit_cast<int32_t>(tie) + i % 3 - 1);
      }
      floats[0] = 65520;
      Kernel kernel;
      kernel.options.cpu = cpu;
      const Expr h = kernel.input("h", type, {kCount});
      const Expr f = kernel.input("f", f32, {kCount});
      const Expr wide = kernel.output("wide", f32, {kCount});
      const Expr narrow = kernel.output("narrow", type, {kCount});
      const Expr square = kernel.output("square", type, {kCount});
      const auto outputs = kernel.compile({for_each(kCount / 8, [&](Expr i) -> Stmts {
        const Expr at = block_of(i, 8);
        return {store(wide, at, cast(f32, load(h, at))), store(narrow, at, cast(type, load(f, at))),
                store(square, at, load(h, at) * load(h, at))};
      })})({array_of(type, halves), array_of(f32, floats)});

      const auto value = [&](int output, int i) { return ir::half_value(type, outputs[output].data<uint16_t>()[i]); };
      const auto rounded = [&](float x) { return ir::half_value(type, ir::half_bits(type, x)); };
      int wrong = 0;
      for (int i = 0; i < kCount; ++i) {
        const float x = ir::half_value(type, i);
        wrong += !same(outputs[0].data<float>()[i], x, true) || !same(value(1, i), rounded(floats[i]), true) ||
                 !same(value(2, i), rounded(x * x), true);
      }
      CHECK(wrong == 0);
    }
  }
}

TEST_CASE("vectors of indices are right on both sides of 32 bits") {
  Kernel kernel;
  const Expr n = kernel.dimension("n");
  kernel.entry.parameters.push_back(n);
  const Expr bound = load(kernel.input("bound", i64, {}), 0);
  const Expr below = kernel.output("below", boolean, {16});
  const Expr above = kernel.output("above", boolean, {16});
  const Expr rest = kernel.output("rest", f32, {16});
  const Expr all = ir::ramp(0, 1, 16);
  const Expr five = ir::broadcast(5, 16);
  const Function function =
      kernel.compile({store(below, all, lt(ramp(n, 3, 16), broadcast(bound, 16))),
                      store(above, all, le(broadcast(bound, 16), ramp(n, -2, 16))),
                      store(rest, all, cast(f32, ramp(n % 100 - 50, 7, 16) / five + all % five))});
  for (const int64_t start : {int64_t{0}, int64_t{17}, int64_t{1} << 32, int64_t{1} << 47}) {
    for (const int64_t limit : {INT64_MIN, int64_t{-3}, start - 30, start - 4, start, start + 9, start + 45, start + 46,
                                start + (int64_t{1} << 32), INT64_MAX}) {
      const auto scalar = [](int64_t value) { return array_of<int64_t>(i64, {value}).reshaped({}); };
      const std::vector<Array> outputs = function({scalar(start), scalar(limit)});
      for (int64_t lane = 0; lane < 16; ++lane) {
        CHECK(outputs[0].as_int(lane) == (start + 3 * lane < limit));
        CHECK(outputs[1].as_int(lane) == (limit <= start - 2 * lane));
        CHECK(outputs[2].as_int(lane) == meaning::div<int64_t>(start % 100 - 50 + 7 * lane, 5) + lane % 5);
      }
    }
  }
}

}  // namespace
}  // namespace tdsl::codegen
