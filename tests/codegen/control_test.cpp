// Loops, branches, failures, and the reuse of values between them.
#include <numeric>

#include "tensor/codegen/interface/packed.h"
#include "tests/codegen/kernel.h"

namespace tdsl::codegen {
namespace {

using Integers = std::vector<int64_t>;

TEST_CASE("a load is made again after anything that may write its buffer") {
  Kernel kernel;
  kernel.options.threads = 2;
  const Expr y = kernel.output("y", i64, {8});
  const Expr view = handle("view", i64);
  const Expr first = load(y, 0);
  const Expr parameter = handle("p", i64);
  kernel.module.functions.push_back({"bump", {parameter}, store(parameter, 0, load(parameter, 0) + 100)});
  const auto add_one = [&](Expr) -> Stmts { return {store(y, 0, first + 1)}; };
  const auto through_view = [&](Expr) -> Stmts { return {store(view, 0, first + 1), store(y, 0, first + 1)}; };

  const Array got = kernel.compile({
      store(y, 0, 1),
      store(y, 1, first),
      for_each(3, add_one),
      store(y, 2, first),
      ir::stmt(ir::If{lt(0, first), store(y, 0, first * 2)}),
      store(y, 3, first),
      call("bump", {y}),
      store(y, 4, first),
      let(view, address_of(y, 0, i64)),
      store(view, 0, 7),
      store(y, 5, first),
      for_each(1, add_one, ir::LoopKind::Parallel),
      store(y, 6, first),
      for_each(1, through_view, ir::LoopKind::Parallel),
      store(y, 7, first),
  })({})[0];
  CHECK(items_of<int64_t>(got) == Integers{10, 1, 4, 8, 108, 7, 8, 10});
}

TEST_CASE("a variable may be bound again, beside or inside its first binding") {
  Kernel kernel;
  const Expr y = kernel.output("y", i64, {4});
  const Expr v = ir::variable("v", i64);
  const Expr square = v * v;
  const Stmt inner = ir::block({let(v, 5), store(y, 2, square)});
  const Array got = kernel.compile({ir::block({let(v, 3), store(y, 0, square)}),
                                    ir::block({let(v, 4), store(y, 1, square), inner, store(y, 3, square)})})({})[0];
  CHECK(items_of<int64_t>(got) == Integers{9, 16, 25, 16});
}

TEST_CASE("an expression that shares its parts is emitted in time linear in its nodes") {
  Kernel kernel;
  Expr e = load(kernel.input("x", i64, {}), 0);
  for (int i = 0; i < 200; ++i) e = binary(ir::Op::BitXor, e + e, e / 3);
  const Expr y = kernel.output("y", i64, {});
  uint64_t expected = 9;
  for (int i = 0; i < 200; ++i) {
    const auto value = static_cast<int64_t>(expected);
    expected = (expected + expected) ^ static_cast<uint64_t>(value / 3 - (value % 3 < 0));
  }
  const Array got = kernel.compile({store(y, 0, e)})({array_of<int64_t>(i64, {9}).reshaped({})})[0];
  CHECK(got.as_int(0) == static_cast<int64_t>(expected));
}

TEST_CASE("a fold carries its states, and may stop early or never start") {
  Kernel kernel;
  const Expr n = kernel.dimension("n");
  const Expr x = kernel.input("x", i64, {n});
  const Expr y = kernel.output("y", i64, {2});
  const Expr step = ir::index_variable("t", 1, n - 1);
  const Expr sum = ir::variable("sum", i64);
  const Expr last = ir::variable("last", i64);
  const Expr loop = ir::fold(step, lt(sum, 10), {sum, last}, {0, -1}, {sum + load(x, step), step});
  const Function function = kernel.compile({store(y, 0, member(loop, 0)), store(y, 1, member(loop, 1))});
  const auto run = [&](const Integers& items) { return items_of<int64_t>(function({array_of(i64, items)})[0]); };
  CHECK(run({}) == Integers{0, -1});
  CHECK(run({50, 1, 2}) == Integers{3, 2});
  CHECK(run({50, 4, 7, 9}) == Integers{11, 2});
}

TEST_CASE("lanes are combined and shuffled") {
  Kernel kernel;
  const Expr x = load(kernel.input("x", i64, {8}), ir::ramp(0, 1, 8));
  const Expr y = kernel.output("y", i64, {8});
  using ir::Reducer;
  const Expr big = lt(ir::broadcast(6, 8), x);
  const Array got = kernel.compile({store(y, 0, across(Reducer::Sum, x)), store(y, 1, across(Reducer::Max, x)),
                                    store(y, 2, cast(i64, across(Reducer::Any, big))),
                                    store(y, 3, cast(i64, across(Reducer::All, big))),
                                    store(y, ir::ramp(4, 1, 4), ir::shuffle({x, -x, x + x}, {23, 9, 0, 16}))})(
      {array_of<int64_t>(i64, {3, 1, 4, 1, 5, 9, 2, 6})})[0];
  CHECK(items_of<int64_t>(got) == Integers{31, 9, 1, 0, 12, -1, 3, 6});
}

TEST_CASE("a parallel loop runs each index once, and a report from it fails the call") {
  Kernel kernel;
  kernel.options.threads = 4;
  kernel.module.messages = {"an element is negative"};
  const Expr n = kernel.dimension("n");
  const Expr x = kernel.input("x", i64, {n});
  const Expr y = kernel.output("y", i64, {n});
  const Expr status = handle("status", i32);
  const auto body = [&](Expr i) -> Stmts {
    const Expr failed = lt(load(x, i), 0);
    const Expr ok = report(negate(failed), failed, word(ir::kFirstMessage), status);
    return {store(y, i, load(y, i) + select(ok, load(x, i), 0))};
  };
  const Function function = kernel.compile({on_stack(status, 1), store(status, 0, word(0)), pass_on(load(status, 0)),
                                            for_each(n, body, ir::LoopKind::Parallel), pass_on(load(status, 0))});
  for (const int count : {0, 1, 3, 100003}) {
    Integers items(count);
    std::iota(items.begin(), items.end(), 1);
    CHECK(items_of<int64_t>(function({array_of(i64, items)})[0]) == items);
  }
  CHECK_THROWS_WITH_AS(function({array_of<int64_t>(i64, {1, 2, -3})}), "an element is negative", Error);
}

TEST_CASE("one def calls another by the packed convention") {
  Kernel callee;
  callee.entry.name = "scale";
  const Expr n = callee.dimension("n");
  const Expr factor = callee.dimension("factor");
  const Expr x = callee.input("x", i64, {n});
  callee.entry.parameters.push_back(factor);
  const Expr y = callee.output("y", i64, {n});
  callee.lower({for_each(n, [&](Expr i) -> Stmts { return {store(y, i, load(x, i) * factor)}; })});

  Kernel caller;
  caller.module = callee.module;
  caller.entry.function = "caller";
  const Expr m = caller.dimension("m");
  const Expr a = caller.input("a", i64, {m});
  const Expr b = caller.output("b", i64, {3});
  const Function function = caller.compile({call_packed("tdsl_module_scale_packed", {{a, {m}}, {7}, {b, {3}}})});
  CHECK(items_of<int64_t>(function({array_of<int64_t>(i64, {1, 2, 3})})[0]) == Integers{7, 14, 21});
  CHECK_THROWS_WITH(function({array_of<int64_t>(i64, {1, 2})}), "argument 2 (y: i64[n]) of scale has another shape");
}

TEST_CASE("an intrinsic refuses arguments of other types than it declares") {
  CHECK_THROWS_AS(buffer_data(7, f32), std::logic_error);
  CHECK_THROWS_AS(create_buffer(handle("x"), {word(3)}), std::logic_error);
  CHECK_THROWS_AS(ir::call(kBufferConstData, i64, {handle("x")}), std::logic_error);
  CHECK_THROWS_AS(unpack(handle("x"), ir::real(f32, 0), i64), std::logic_error);
}

}  // namespace
}  // namespace tdsl::codegen
