#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "tdsl/compute.h"
#include "tdsl/module.h"
#include "tensor/ir/module.h"
#include "tests/property/isolate.h"
#include "tests/property/random.h"
#include "tests/property/trial.h"

namespace tdsl::property {
namespace {

enum class Edge : uint8_t { Start, End };

/// An array of garbage with one edge against a page that may not be touched.
Array guarded(DType type, const std::vector<int64_t>& shape, int64_t bytes, Edge edge) {
  const int64_t page = ::sysconf(_SC_PAGESIZE);
  const int64_t inner = (bytes + page - 1) / page * page;
  auto* const region =
      static_cast<std::byte*>(::mmap(nullptr, inner + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  ::mprotect(region + page, inner, PROT_READ | PROT_WRITE);
  std::memset(region + page, 0xD5, inner);
  std::byte* const start = region + page + (edge == Edge::Start ? 0 : inner - bytes);
  return {type, shape, std::shared_ptr<std::byte>(start, [=](std::byte*) { ::munmap(region, inner + 2 * page); })};
}

Array guarded_like(const Array& array, Edge edge) {
  return guarded(array.dtype(), array.shape(), array.byte_size(), edge);
}

std::vector<Array> run_guarded(const Function& function, const std::vector<Array>& arguments,
                               const std::vector<Array>& expected, Edge edge, bool knows_workspace) {
  std::vector<Array> inputs;
  for (const Array& argument : arguments) {
    inputs.push_back(guarded_like(argument, edge));
    std::copy_n(argument.data(), argument.byte_size(), inputs.back().data());
  }
  std::vector<Array> outputs;
  for (size_t n = 0; n < function.outputs().size(); ++n) outputs.push_back(guarded_like(expected[n], edge));
  const int64_t bytes = knows_workspace ? function.prepare(inputs).workspace_bytes() : 0;
  const Call call = function.prepare(inputs, outputs, guarded(u8, {bytes}, bytes, edge));
  call.run();
  std::vector<Array> results = call.outputs();
  for (size_t n = 0; n < inputs.size(); ++n) {
    if (function.parameters()[n].is_state) results.push_back(inputs[n]);
  }
  return results;
}

std::string difference(const std::string& name, const Array& got, const Array& expected) {
  if (got.dtype() != expected.dtype() || got.shape() != expected.shape()) return "wrong shape: of " + name;
  const bool is_rough = name.starts_with(kRough) && is_float(got.dtype());
  const double tolerance = !is_rough ? 0 : is_half(got.dtype()) ? 4e-2 : 1e-3;
  double scale = 1;
  for (int64_t n = 0; is_rough && n < got.size(); ++n) {
    if (std::isfinite(expected.as_double(n))) scale = std::max(scale, std::abs(expected.as_double(n)));
  }
  for (int64_t n = 0; n < got.size(); ++n) {
    const double a = got.as_double(n);
    const double b = expected.as_double(n);
    const bool agrees = is_float(got.dtype())
                            ? a == b || std::abs(a - b) <= tolerance * scale || (std::isnan(a) && std::isnan(b))
                            : std::memcmp(got.data() + n * size_of(got.dtype()),
                                          expected.data() + n * size_of(got.dtype()), size_of(got.dtype())) == 0;
    if (!agrees) return fmt::format("wrong value: element {} of {} is {}, not {}", n, name, a, b);
  }
  return "";
}

/// Copies with an infinity or a NaN here and there among the floats. No order of evaluation changes where those go.
std::vector<Array> spoilt(const std::vector<Array>& arguments, uint64_t seed) {
  Random random(seed);
  std::vector<Array> copies;
  for (const Array& argument : arguments) {
    if (!is_float(argument.dtype())) {
      copies.push_back(argument);
      continue;
    }
    Array wide(f64, argument.shape());
    for (int64_t n = 0; n < wide.size(); ++n)
      wide.data<double>()[n] =
          random.percent(1) ? random.pick<double>({HUGE_VAL, -HUGE_VAL, NAN}) : argument.as_double(n);
    copies.push_back(*cast(argument.dtype(), constant(wide)).as_array());
  }
  return copies;
}

std::string compare(const Trial& trial, bool compiles) {
  const Context context;
  std::vector<Def> defs;
  std::vector<Array> arguments;
  std::vector<Array> expected;
  try {
    const Program program = parse_program(trial.source);
    defs = elaborate(program);
    arguments = trial.arguments(program);
    expected = defs.back().evaluate(arguments);
  } catch (const Error& error) {
    return "not evaluated: " + error.message;
  }
  const Def& def = defs.back();
  const Options options{
      .cpu = trial.cpu, .threads = trial.threads, .plain = trial.plain, .strict = trial.strict, .verify = true};
  const Lowered lowered = lower({def}, options);
  if (!compiles) return "";
  const Function function = build(lowered).function(def.name());
  // Where data sizes an intermediate, the call finds its own room.
  const bool knows_workspace = !lowered.ir().entries[0].workspace_room;
  for (const Edge edge : {Edge::End, Edge::Start}) {
    if (edge == Edge::Start && trial.seed % 2 == 0) {
      arguments = spoilt(arguments, trial.seed);
      expected = def.evaluate(arguments);
    }
    const std::vector<Array> got = run_guarded(function, arguments, expected, edge, knows_workspace);
    for (size_t n = 0; n < got.size(); ++n) {
      const size_t outputs = def.outputs().size();
      const Output& result = n < outputs ? def.outputs()[n] : def.states()[n - outputs];
      if (std::string text = difference(result.name, got[n], expected[n]); !text.empty()) return text;
    }
  }
  return "";
}

}  // namespace

std::string check(const Trial& trial, bool compiles) {
  return isolated([&] { return compare(trial, compiles); }).text;
}

}  // namespace tdsl::property
