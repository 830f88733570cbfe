// Modules of each kind, calls on arrays and by the packed convention, and targets.
#include <dlpack/dlpack.h>

#include <cmath>
#include <functional>
#include <numeric>

#include "tdsl/runtime.h"
#include "tensor/ir/graph.h"
#include "tests/codegen/kernel.h"
#include "tests/support/scratch.h"

namespace tdsl::codegen {
namespace {

using doctest::Contains;
using Floats = std::vector<float>;

/// y[i, j] = x[i, j] + weights[j], by way of the workspace. The weights count up from `first`.
Module add_weights(float first, const Options& options = {.module = "net"}) {
  constexpr int kWidth = 100;
  Kernel kernel;
  kernel.options = options;
  Floats weights(kWidth);
  std::iota(weights.begin(), weights.end(), first);
  kernel.module.data.push_back({handle("unused", u8), ir::make_constant(Array(u8, {333}))});
  const Expr w =
      kernel.module.data.emplace_back(ir::Data{handle("w", f32), ir::make_constant(array_of(f32, weights))}).buffer;
  const Expr n = kernel.dimension("N");
  const Expr x = kernel.input("x", f32, {n, kWidth});
  const Expr y = kernel.output("y", f32, {n, kWidth});
  const Expr sums = handle("sums", f32);
  kernel.entry.workspace_bytes = n * (4 * kWidth);
  return build(kernel.lower({
      let(sums, address_of(kernel.entry.workspace, 0, f32)),
      for_each(n * kWidth, [&](Expr i) -> Stmts { return {store(sums, i, load(x, i) + load(w, i % kWidth))}; }),
      for_each(n * kWidth, [&](Expr i) -> Stmts { return {store(y, i, load(sums, i))}; }),
  }));
}

double last_of(const Module& module) { return module.function("main")({Array(f32, {2, 100})})[0].as_double(199); }

TEST_CASE("a module describes itself, and checks its arguments") {
  const Module module = add_weights(1);
  CHECK(module.kind() == "llvm");
  CHECK(module.function_names() == std::vector<std::string>{"main"});
  CHECK(module.source() == add_weights(1).source("asm"));
  CHECK(last_of(module) == 100);

  const Function function = module.function("main");
  CHECK(function.parameters()[0].type == "f32[N, 100]");
  CHECK(function.outputs()[0].shape == std::vector<int64_t>{-1, 100});
  CHECK(function.prepare({Array(f32, {7, 100})}).workspace_bytes() == 2800);
  CHECK(function({Array(f32, {0, 100})})[0].size() == 0);
  CHECK_THROWS_WITH(function({Array(f64, {2, 100})}), "the argument 'x' must be f32[N, 100], but is f64[2, 100]");
  CHECK_THROWS_WITH(function({}), Contains("takes 1 argument"));
  CHECK_THROWS_WITH(module.function("mian"), "the module 'net' has no def 'mian'");
  CHECK_THROWS_WITH(module.source("onnx"), Contains("unknown format"));
  CHECK_THROWS_WITH(module.save("x.exe"), Contains("must end in"));
}

TEST_CASE("a call can be given its outputs and its workspace") {
  const Function function = add_weights(1).function("main");
  const Array x(f32, {2, 100});
  const Array y(f32, {2, 100});
  const Array workspace(u8, {800});
  function.prepare({x}, {y}, workspace).run();
  CHECK(y.as_double(199) == 100);
  CHECK(workspace.data<float>()[199] == 100);
  CHECK_THROWS_WITH(function.prepare({x}, {y}, Array(u8, {799})).run(), "the workspace is too small");
  CHECK_THROWS_WITH(function.prepare({x}, {Array(f32, {1, 100})}).run(),
                    Contains("(y: f32[N, 100]) of main has another"));
}

TEST_CASE("a library that is rebuilt is loaded afresh, and the old one goes on working") {
  const testing::Scratch folder;
  const std::string path = write_library(add_weights(1), folder.path()).back();
  const Module old = load_library(path);
  write_library(add_weights(2), folder.path());
  CHECK(last_of(load_library(path)) == 101);
  CHECK(last_of(old) == 100);
  CHECK(old.kind() == "library");
  CHECK(old.source() == "main(x: f32[N, 100]) -> (y: f32[N, 100])\n");
  CHECK_THROWS_WITH(load_library(folder / "net.h"), Contains("cannot load"));
  CHECK_THROWS_WITH(load_library(folder / "absent.so"), Contains("No such file"));
}

TEST_CASE("a packed call says which argument is wrong, and how") {
  const testing::Scratch folder;
  add_weights(1).save(folder / "libnet.so");
  tdsl_library* library = tdsl_open((folder / "libnet.so").c_str(), nullptr, 0);
  const tdsl_function_info* function = tdsl_lookup("net.main");
  REQUIRE(function == tdsl_find(tdsl_module_of(library), "main"));

  struct Arguments {
    Floats data = Floats(401);
    int64_t shapes[2][2] = {{2, 100}, {2, 100}};
    int64_t strides[2] = {100, 1};
    DLTensor x{data.data(), {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, shapes[0], strides, 0};
    DLTensor y{data.data(), {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, shapes[1], nullptr, 804};
    int32_t tags[2] = {TDSL_TAG_TENSOR, TDSL_TAG_TENSOR};
    int32_t count = 2;
  };
  const auto outcome = [&](const std::function<void(Arguments&)>& change) -> std::string {
    Arguments a;
    change(a);
    const tdsl_value values[] = {{.handle = &a.x}, {.handle = &a.y}};
    const int32_t status = function->call(values, a.tags, a.count);
    return status == TDSL_OK ? std::to_string(static_cast<int>(a.data[300])) : function->message(status);
  };
  const std::string x = "argument 0 (x: f32[N, 100]) of main ";
  const std::string y = "argument 1 (y: f32[N, 100]) of main ";
  CHECK(outcome([](Arguments&) {}) == "100");
  CHECK(outcome([](Arguments& a) { a.count = 1; }) == "main takes 2 arguments: its parameters, and then its outputs");
  CHECK(outcome([](Arguments& a) { a.tags[1] = TDSL_TAG_INTEGER; }) == y + "is not a tensor");
  CHECK(outcome([](Arguments& a) { a.x.device.device_type = kDLCUDA; }) == x + "is not in the CPU's memory");
  CHECK(outcome([](Arguments& a) { a.x.dtype.code = kDLInt; }) == x + "has another element type");
  CHECK(outcome([](Arguments& a) { a.y.ndim = 1; }) == y + "has another rank");
  CHECK(outcome([](Arguments& a) { a.shapes[0][0] = -2; }) == x + "has another shape");
  CHECK(outcome([](Arguments& a) { a.shapes[1][0] = 1; }) == y + "has another shape");
  CHECK(outcome([](Arguments& a) { a.strides[0] = 200; }) == x + "is not dense and row-major");
  CHECK(outcome([](Arguments& a) { a.shapes[0][0] = a.shapes[1][0] = a.strides[0] = 1; }) == "100");
  CHECK(outcome([](Arguments& a) { a.x.data = nullptr; }) == x + "has null or misaligned data");
  CHECK(outcome([](Arguments& a) { a.y.byte_offset = 802; }) == y + "has null or misaligned data");
  CHECK(outcome([](Arguments& a) { a.shapes[0][0] = int64_t{1} << 48; }) == "a dimension is negative or too large");
  CHECK(std::string(function->message(-1)) == "unknown status");

  tdsl_close(library);
  CHECK(tdsl_lookup("net.main") == nullptr);
}

TEST_CASE("outputs and workspaces that data sizes grow until they fit") {
  Kernel kernel;
  const Expr count = load(kernel.input("count", i64, {}), 0);
  const Expr y = kernel.output("y", i64, {Expr(), 2});
  const Expr extents = kernel.entry.outputs[0].extents = handle("extents", i64);
  const Expr room = kernel.entry.workspace_room = handle("room", i64);
  const Expr given = ir::variable("given", i64);
  const Expr scratch = handle("scratch", i64);
  const Function function = kernel.compile({
      let(given, load(room, 0)),
      ir::stmt(ir::Store{room, 0, count * 16, lt(given, count * 16)}),
      unless(le(count * 16, given), word(ir::kWorkspaceTooSmall)),
      let(scratch, address_of(kernel.entry.workspace, 0, i64)),
      for_each(count * 2, [&](Expr i) -> Stmts { return {store(scratch, i, i)}; }),
      store(extents, 1, count),
      store(extents, 2, 2),
      unless(le(count * 2, load(extents, 0)), word(ir::kOutputTooSmall)),
      for_each(count * 2, [&](Expr i) -> Stmts { return {store(y, i, load(scratch, i))}; }),
  });
  for (const int64_t rows : {0, 3, 200000}) {
    const Array got = function({array_of<int64_t>(i64, {rows}).reshaped({})})[0];
    std::vector<int64_t> expected(2 * rows);
    std::iota(expected.begin(), expected.end(), 0);
    CHECK(got.shape() == std::vector<int64_t>{rows, 2});
    CHECK(items_of<int64_t>(got) == expected);
  }
  CHECK_THROWS_WITH(function({array_of<int64_t>(i64, {int64_t{1} << 55}).reshaped({})}), Contains("no memory"));
}

TEST_CASE("a packed call refuses an output that is its input") {
  Kernel kernel;
  const Expr x = kernel.input("x", f32, {2});
  const Expr y = kernel.output("y", f32, {2});
  const Function swap = kernel.compile({store(y, 0, load(x, 1)), store(y, 1, load(x, 0))});
  const Array both = array_of<float>(f32, {1, 2});
  CHECK_THROWS_WITH(swap.prepare({both}, {both}).run(), Contains("overlaps"));
  CHECK(items_of<float>(both) == std::vector<float>{1, 2});
}

TEST_CASE("a profile has each kernel's time and work") {
  Kernel kernel;
  const Expr n = kernel.dimension("n");
  const Expr y = kernel.output("y", f32, {n});
  kernel.entry.parameters.push_back(n);
  const Expr timings = kernel.entry.timings = handle("timings", i64);
  kernel.entry.notes = {{"fill", n * 2, n * 4}};
  const Expr start = ir::variable("start", i64);
  const Call call = kernel
                        .compile({let(start, ir::clock_nanoseconds()),
                                  for_each(n, [&](Expr i) -> Stmts { return {store(y, i, cast(f32, i))}; }),
                                  store(timings, 0, load(timings, 0) + ir::clock_nanoseconds() - start)})
                        .prepare({array_of<int64_t>(i64, {100000}).reshaped({})});
  call.run();
  const KernelProfile profile = call.profile().at(0);
  CHECK((profile.name == "fill" && profile.operations == 200000 && profile.bytes == 400000));
  CHECK((profile.seconds > 0 && std::isfinite(profile.seconds)));
}

TEST_CASE("names that collide in C are refused with the header, and can be renamed") {
  Kernel kernel;
  for (const char* name : {"a.b", "a/b", "int", "x", "X", "1st", "*/\n"}) kernel.input(name, f32, {2});
  kernel.output("workspace", f32, {});
  const Lowered lowered = kernel.lower({});
  CHECK(build(lowered).function("main").parameters().size() == 7);
  CHECK_THROWS_WITH(c_header(lowered).source(), "the input 'a.b' and the input 'a/b' would both be 'a_b' in C");

  const auto header = [&](const char* from, const char* to) {
    return c_header({&kernel.module, {.renames = {{from, to}}}}).source();
  };
  for (const char* line : {"const float* other;", "const float* int_;", "const float* _1st;",
                           "/* * /<U+000A>: f32[2] */", "TDSL_MODULE_INPUT_x_SIZE 8", "TDSL_MODULE_INPUT_X_SIZE 8",
                           "TDSL_MODULE_OUTPUT_workspace_SIZE 4", "TDSL_MODULE_WORKSPACE_SIZE 0"}) {
    CHECK(header("a/b", "other").find(line) != std::string::npos);
  }
  CHECK_THROWS_WITH(header("a/b", "class"), Contains("not a free C identifier"));
  CHECK_THROWS_WITH(header("absent", "other"), Contains("cannot rename 'absent'"));
  CHECK_THROWS_WITH(c_header(lowered).function("main"), Contains("only declares"));
}

TEST_CASE("targets resolve by name, or are refused with the reason") {
  const auto x86 = [](const char* cpu) { return resolve_target({.target = "x86_64-linux-gnu", .cpu = cpu}); };
  CHECK((x86("x86-64").vector_bytes == 16 && !x86("x86-64").has_fma));
  CHECK(resolve_targets({.target = "x86_64-linux-gnu"}).back().cpu == "x86-64");
  CHECK((x86("znver3").vector_bytes == 32 && x86("znver3").core->l2_kib == 512));
  for (const auto& [cpu, core] :
       {std::pair("znver2", "Zen 3"), std::pair("znver4", "Zen 4"), std::pair("skylake", "Skylake"),
        std::pair("skylake-avx512", "Skylake server"), std::pair("haswell", "other")})
    CHECK(x86(cpu).core->name == core);
  CHECK((x86("skylake-avx512").vector_bytes == 64 && x86("skylake-avx512").has_masks));
  CHECK(resolve_target({.target = "aarch64"}).vector_registers == 32);
  CHECK(resolve_target({.target = "thumbv7em-none-eabihf"}).cpu == "cortex-m4");
  CHECK(resolve_target({.target = "wasm32"}).threads == 1);

  CHECK_THROWS_WITH(x86("haswel"), Contains("unknown CPU 'haswel'"));
  CHECK_THROWS_WITH(x86("i486"), Contains("cannot run code"));
  for (const char* triple :
       {"vax", "mips-linux-gnu", "aarch64-linxu", "i686-pc-windows-msvc", "armv6-linux-gnueabihf", "x86_64-freebsd"}) {
    CHECK_THROWS_WITH(resolve_target({.target = triple}), Contains("unsupported target"));
  }
  CHECK_THROWS_WITH(resolve_target({.target = "aarch64-none-elf", .threads = 2}), Contains("no built-in threads"));
  CHECK_THROWS_WITH(resolve_target({.threads = -1}), Contains("number of threads"));
  CHECK_THROWS_WITH(add_weights(1, {.target = "wasm32"}).function("main"), Contains("built for wasm32"));
}

TEST_CASE("every target has a library") {
  const testing::Scratch folder;
  for (const char* triple : {"x86_64-none-elf", "aarch64-none-elf", "thumbv6m-none-eabi"}) {
    CHECK(write_library(add_weights(1, {.target = triple}), folder.path()).size() == 2);
  }
  for (const char* triple : {"x86_64-linux-musl", "aarch64-linux-gnu", "riscv64-linux-gnu"}) {
    CHECK(write_library(add_weights(1, {.target = triple}), folder.path()).size() == 3);
  }
}

}  // namespace
}  // namespace tdsl::codegen
