// The errors of the f32 functions, against the C library's f64 ones. TDSL_MATH_STRIDE=1 tries every float, and
// --success prints the errors.
#include <bit>
#include <cmath>
#include <cstdlib>
#include <random>

#include "tensor/arith/meaning.h"
#include "tests/codegen/kernel.h"

namespace tdsl::codegen {
namespace {

using ir::Op;

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
constexpr int kBatch = 1 << 18;

/// Signs, infinities and NaN must be exactly right.
double ulps(float got, double exact) {
  const auto nearest = static_cast<float>(exact);
  if (std::isnan(exact) || std::isnan(got)) return std::isnan(exact) && std::isnan(got) ? 0 : kInfinity;
  if (std::signbit(got) != std::signbit(exact)) return kInfinity;
  if (std::isinf(nearest) || std::isinf(got)) return got == nearest ? 0 : kInfinity;
  return std::abs(got - exact) / std::ldexp(1.0, std::max(std::ilogb(std::max(std::abs(exact), 1e-60)), -126) - 23);
}

Function compile(Op op, DType type, const std::string& cpu, int lanes) {
  Kernel kernel;
  kernel.options.cpu = cpu;
  const Expr n = kernel.dimension("n");
  const Expr x = kernel.input("x", type, {n});
  const Expr y = is_binary(op) ? kernel.input("y", type, {n}) : Expr();
  const Expr result = kernel.output("result", type, {n});
  return kernel.compile({for_each(n / lanes, [&](Expr i) -> Stmts {
    const Expr at = block_of(i, lanes);
    return {store(result, at, y ? binary(op, load(x, at), load(y, at)) : unary(op, load(x, at)))};
  })});
}

std::vector<float> special_values() {
  std::vector<float> values;
  for (const float x :
       {0.0F,       1e-45F,  1e-39F,    0x1p-126F,   1e-20F,         0.5F,          1.0F,        2.0F,
        3.0F,       2.5F,    88.72283F, 88.72284F,   87.33655F,      103.9721F,     252.898209F, 1.5707964F,
        3.1415927F, 2048.0F, 16384.0F,  0x1p23F + 1, 0x1.f37c8ap95F, 3.4028235e38F, kInfinity,   kNan}) {
    values.insert(values.end(), {x, -x});
  }
  return values;
}

struct Case {
  std::string name;
  Op op;
  double (*exact)(double);
  double most_ulps;
};

const std::vector<Case>& cases() {
  static const std::vector<Case> all{
      {"exp", Op::Exp, std::exp, 3},    {"expm1", Op::Expm1, std::expm1, 2},
      {"log", Op::Log, std::log, 2},    {"log1p", Op::Log1p, std::log1p, 2.5},
      {"tanh", Op::Tanh, std::tanh, 3}, {"sigmoid", Op::Sigmoid, meaning::sigmoid<double>, 4},
      {"erf", Op::Erf, std::erf, 4},    {"sin", Op::Sin, std::sin, 3},
      {"cos", Op::Cos, std::cos, 3},    {"atan", Op::Atan, std::atan, 2.5}};
  return all;
}

/// The greatest error, and where it is.
struct Worst {
  void note(double error, float x) {
    if (error > ulps) *this = {error, x};
  }
  double ulps = 0;
  float at = 0;
};

TEST_CASE("the functions of f32 are within their stated errors") {
  const char* setting = std::getenv("TDSL_MATH_STRIDE");
  const uint64_t stride = setting ? std::stoull(setting) : 4099;
  for (const Case& test : cases()) {
    std::vector<Function> functions;
    for (const std::string& cpu : cpus()) functions.push_back(compile(test.op, f32, cpu, cpu == "native" ? 32 : 8));
    functions.push_back(compile(test.op, f32, "native", 1));
    std::vector<Worst> worst(functions.size());

    std::vector<float> batch = special_values();
    for (uint64_t bits = 0; bits < uint64_t{1} << 32; batch.clear()) {
      for (; batch.size() < kBatch; bits += stride) batch.push_back(std::bit_cast<float>(static_cast<uint32_t>(bits)));
      std::vector<double> exact(batch.size());
      std::transform(batch.begin(), batch.end(), exact.begin(), test.exact);
      for (size_t f = 0; f < functions.size(); ++f) {
        const Array got = functions[f]({array_of(f32, batch)})[0];
        for (size_t i = 0; i < batch.size(); ++i) {
          const float value = got.data<float>()[i];
          if (std::bit_cast<int32_t>(value) == std::bit_cast<int32_t>(static_cast<float>(exact[i]))) continue;
          worst[f].note(ulps(value, exact[i]), batch[i]);
        }
      }
    }
    for (const Worst& found : worst) CHECK_MESSAGE(found.ulps <= test.most_ulps, test.name, " at ", found.at);
  }
}

TEST_CASE("the functions of f64 are the C library's") {
  const std::vector<double> x{-3.5, -0.25, 1e-9, 0.75, 2, 40, 700, 1e9};
  for (const Case& test : cases()) {
    const Array got = compile(test.op, f64, "native", 4)({array_of(f64, x)})[0];
    for (int i = 0; i < std::ssize(x); ++i) {
      const double exact = test.exact(x[i]);
      CHECK_MESSAGE((std::isnan(exact) ? std::isnan(got.as_double(i)) : got.as_double(i) == exact), test.name);
    }
  }
}

TEST_CASE("pow is within one ULP and the remainder is exact") {
  std::vector<float> x;
  std::vector<float> y;
  for (const float a : special_values()) {
    for (const float b : special_values()) {
      x.push_back(a);
      y.push_back(b);
    }
  }
  std::mt19937 random(1);
  while (x.size() < kBatch) {
    x.push_back(std::bit_cast<float>(static_cast<uint32_t>(random())));
    // Half of the powers are spread over the whole range of results.
    const float exponent = std::uniform_real_distribution<float>(-152, 127)(random) / std::log2(std::abs(x.back()));
    y.push_back(x.size() % 2 == 0 ? exponent : std::bit_cast<float>(static_cast<uint32_t>(random())));
  }
  for (const std::string& cpu : cpus()) {
    const std::vector<Array> arguments{array_of(f32, x), array_of(f32, y)};
    const Array powers = compile(Op::Pow, f32, cpu, 8)(arguments)[0];
    const Array remainders = compile(Op::Mod, f32, cpu, 8)(arguments)[0];
    Worst power;
    Worst remainder;
    for (size_t i = 0; i < x.size(); ++i) {
      power.note(ulps(powers.data<float>()[i], std::pow(double{x[i]}, double{y[i]})), x[i]);
      remainder.note(ulps(remainders.data<float>()[i], meaning::mod(x[i], y[i])), x[i]);
    }
    CHECK_MESSAGE(power.ulps <= 1, "pow on ", cpu, " at ", power.at);
    CHECK_MESSAGE(remainder.ulps == 0, "mod on ", cpu, " at ", remainder.at);
  }
}

TEST_CASE("powers by small constants agree with pow") {
  const std::vector<float> x = special_values();
  for (const double exponent : {1.0, 2.0, 3.0, -1.0, 0.5}) {
    Kernel kernel;
    const Expr in = kernel.input("x", f32, {std::ssize(x)});
    const Expr out = kernel.output("y", f32, {std::ssize(x)});
    const Array got = kernel.compile({for_each(std::ssize(x), [&](Expr i) -> Stmts {
      return {store(out, i, binary(Op::Pow, load(in, i), ir::real(f32, exponent)))};
    })})({array_of(f32, x)})[0];
    for (size_t i = 0; i < x.size(); ++i) CHECK(ulps(got.data<float>()[i], std::pow(double{x[i]}, exponent)) <= 1.5);
  }
}

}  // namespace
}  // namespace tdsl::codegen
