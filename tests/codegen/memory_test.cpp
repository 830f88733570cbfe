// Loads and stores of every pattern, on a buffer that has a guard page on either side.
#include <sys/mman.h>
#include <unistd.h>

#include <functional>

#include "tests/codegen/kernel.h"

namespace tdsl::codegen {
namespace {

/// One page of small numbers between two that may not be touched.
Array guarded_page(DType type) {
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  auto* pages = static_cast<std::byte*>(mmap(nullptr, 3 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  REQUIRE(mprotect(pages + page, page, PROT_READ | PROT_WRITE) == 0);
  const Array array(type, {static_cast<int64_t>(page) / size_of(type)},
                    {pages + page, [=](std::byte*) { munmap(pages, 3 * page); }});
  for (int64_t i = 0; i < array.size(); ++i) array.data()[i * size_of(type)] = static_cast<std::byte>(1 + i % 113);
  return array;
}

enum class Guard : uint8_t { None, Scalar, Mask, ConstantMask };

struct Pattern {
  int stride;
  Guard guard;
  /// The compiler cannot see that the lanes are evenly spaced.
  bool hidden = false;
  /// Nor what the stride is.
  bool open_stride = false;
};

/// Loads `x[first + lane * stride]` where that is in bounds, and stores the lane's number at the same place in `y`.
void check_patterns(const std::string& cpu, DType type, int lanes, const std::vector<Pattern>& patterns) {
  const Array x = guarded_page(type);
  const int64_t size = x.size();
  const auto splat = [&](Expr e) { return broadcast(e, lanes); };
  const Expr lane_numbers = ir::ramp(0, 1, lanes);

  Kernel kernel;
  kernel.options.cpu = cpu;
  const Expr in = kernel.input("x", type, {size});
  const Expr zeros = kernel.input("zeros", i64, {lanes});
  Stmts body;
  std::vector<std::function<void(const Array&, const Array&)>> checks;
  for (const Pattern& pattern : patterns) {
    const int64_t span = int64_t{pattern.stride} * (lanes - 1);
    const int64_t overhang = pattern.guard == Guard::None ? 0 : 1 + std::abs(span) / 3;
    for (const int64_t first :
         {-std::min<int64_t>(span, 0) - overhang, size - 1 - std::max<int64_t>(span, 0) + overhang}) {
      const Expr unknown_zero = load(zeros, 0);
      const Expr start = pattern.guard == Guard::ConstantMask ? Expr(first) : unknown_zero + first;
      const Expr spaced = ramp(start, pattern.open_stride ? unknown_zero + pattern.stride : pattern.stride, lanes);
      const Expr index = pattern.hidden ? spaced + load(zeros, lane_numbers) : spaced;
      Expr predicate = both(le(splat(0), index), lt(index, splat(size)));
      if (pattern.guard == Guard::None) predicate = ir::truth(true);
      if (pattern.guard == Guard::Scalar) predicate = ne(unknown_zero, 0);

      body.push_back(store(kernel.output("loaded", type, {lanes}), lane_numbers, load(in, index, predicate)));
      body.push_back(ir::stmt(
          ir::Store{kernel.output("stored", type, {size}), index, cast(type, ir::ramp(1, 1, lanes)), predicate}));
      checks.emplace_back([=](const Array& loaded, const Array& stored) {
        std::vector<int64_t> written(size);
        int wrong = 0;
        for (int64_t lane = 0; lane < lanes; ++lane) {
          const int64_t at = first + lane * pattern.stride;
          const bool is_active = pattern.guard != Guard::Scalar && at >= 0 && at < size;
          wrong += loaded.as_int(lane) != (is_active ? (type == boolean ? 1 : 1 + at % 113) : 0);
          if (is_active) written[at] = type == boolean ? 1 : lane + 1;
        }
        for (int64_t at = 0; at < size; ++at) wrong += stored.as_int(at) != written[at];
        CHECK_MESSAGE(wrong == 0, "stride ", pattern.stride, ", guard ", static_cast<int>(pattern.guard), ", from ",
                      first);
      });
    }
  }
  const std::vector<Array> outputs = kernel.compile(body)({x, Array(i64, {lanes})});
  for (size_t i = 0; i < checks.size(); ++i) checks[i](outputs[2 * i], outputs[2 * i + 1]);
}

TEST_CASE("an access touches its active lanes and nothing else") {
  for (const std::string& cpu : cpus()) {
    for (const auto& [type, lanes] : {std::pair(i32, 16), std::pair(boolean, 8), std::pair(i64, 2)}) {
      for (const Guard guard : {Guard::None, Guard::Scalar, Guard::Mask, Guard::ConstantMask}) {
        INFO(cpu, " ", name_of(type));
        std::vector<Pattern> patterns{{3, guard, true}, {5, guard, false, true}};
        for (const int stride : {1, -1, 0, 2, 3, 4, -7}) patterns.push_back({stride, guard});
        check_patterns(cpu, type, lanes, patterns);
      }
    }
  }
}

TEST_CASE("a tile with constant indices never reaches the stack") {
  Kernel kernel;
  kernel.options = {.target = "x86_64-linux-gnu", .cpu = "haswell", .threads = 1};
  const Expr n = kernel.dimension("n");
  const Expr x = kernel.input("x", f32, {n, 16});
  const Expr y = kernel.output("y", f32, {16});
  const Expr tile = handle("tile", f32);
  const auto each_half = [](const auto& rule) { return ir::block({rule(ir::ramp(0, 1, 8)), rule(ir::ramp(8, 1, 8))}); };
  const Module module = build(kernel.lower({
      on_stack(tile, 16),
      each_half([&](Expr at) { return store(tile, at, ir::real({f32, 8}, 0)); }),
      for_each(n,
               [&](Expr i) -> Stmts {
                 return {each_half([&](Expr at) {
                   const Expr term = load(x, broadcast(i * 16, 8) + at);
                   return ir::stmt(ir::Store{tile, at, load(tile, at) + term * term, lt(at, broadcast(n, 8))});
                 })};
               }),
      each_half([&](Expr at) { return store(y, at, max(load(tile, at), ir::real({f32, 8}, 0))); }),
  }));
  const std::string whole = module.source();
  const std::string code = whole.substr(0, whole.find("interface."));
  CHECK(code.find("%rsp") == std::string::npos);
  CHECK(code.find("vfmadd") != std::string::npos);
  CHECK(code.find("vmaxps") != std::string::npos);
  CHECK(code.find("vcmp") == std::string::npos);
}

}  // namespace
}  // namespace tdsl::codegen
