#include <algorithm>
#include <bit>
#include <map>
#include <nlohmann/json.hpp>

#include "driver/commands/commands.h"
#include "driver/console.h"
#include "driver/inputs.h"
#include "driver/machine.h"
#include "driver/outputs.h"
#include "driver/timing.h"
#include "tensor/ir/fail.h"
#include "tensor/target/resolve.h"

namespace tdsl::driver {
namespace {

void compare_with_reference(const Call& call, const Invocation& invocation, double tolerance) {
  const Progress progress("evaluating " + invocation.unit.options.module);
  const std::vector<Array> wanted = invocation.def().evaluate(invocation.arguments);
  const std::vector<Array> got = call.outputs();
  for (size_t n = 0; n < wanted.size(); ++n) {
    if (const auto fault = difference(got[n], wanted[n], tolerance)) {
      fail("the output '{}' is not the reference evaluator's: {}", invocation.def().outputs()[n].name, *fault);
    }
  }
}

struct KernelRow {
  std::string name;
  double seconds;
  double gflops;
  double gbps;
  /// Of the FMA peak or of the bandwidth, whichever the kernel comes closer to.
  double share;
  const char* limit;
};

struct Profile {
  double peak_gflops = 0;
  double memory_gbps = 0;
  std::vector<KernelRow> kernels;
};

Profile profile_of(const Call& call, int threads) {
  const Progress progress("measuring the machine");
  Profile profile{measure_peak_flops(threads) / 1e9, measure_bandwidth(threads, INT64_MAX) / 1e9};
  std::map<int64_t, double> gbps_by_size;
  for (const KernelProfile& kernel : call.profile()) {
    const auto size = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(std::max<int64_t>(kernel.bytes, 1))));
    if (!gbps_by_size.contains(size)) gbps_by_size[size] = measure_bandwidth(threads, size) / 1e9;
    const double per_nanosecond = kernel.seconds > 0 ? 1e-9 / kernel.seconds : 0;
    const double gflops = static_cast<double>(kernel.operations) * per_nanosecond;
    const double gbps = static_cast<double>(kernel.bytes) * per_nanosecond;
    const double of_compute = gflops / profile.peak_gflops;
    const double of_memory = gbps / gbps_by_size[size];
    profile.kernels.push_back({kernel.name, kernel.seconds, gflops, gbps, std::max(of_compute, of_memory),
                               of_compute >= of_memory ? "compute" : "memory"});
  }
  return profile;
}

std::string duration_text(double seconds) {
  if (seconds >= 1) return fmt::format("{:.3f} s", seconds);
  if (seconds >= 1e-4) return fmt::format("{:.3f} ms", seconds * 1e3);
  return fmt::format("{:.3f} us", seconds * 1e6);
}

void print_table(const Profile& profile) {
  size_t width = std::string_view("kernel").size();
  double total = 0;
  for (const KernelRow& row : profile.kernels) {
    width = std::max(width, row.name.size());
    total += row.seconds;
  }
  print(
      fmt::format("\n{:{}}  {:>9}  {:>6}  {:>8}  {:>7}  of limit\n", "kernel", width, "ms", "time", "GFLOP/s", "GB/s"));
  for (const KernelRow& row : profile.kernels) {
    print(fmt::format("{:{}}  {:9.4f}  {:5.1f}%  {:8.1f}  {:7.1f}  {:3.0f}% {}\n", printable(row.name), width,
                      row.seconds * 1e3, total > 0 ? 100 * row.seconds / total : 0, row.gflops, row.gbps,
                      100 * row.share, row.limit));
  }
  print(fmt::format("\nthis machine: {:.0f} GFLOP/s in f32, {:.0f} GB/s from memory\n", profile.peak_gflops,
                    profile.memory_gbps));
}

void add_profile(nlohmann::ordered_json& json, const Profile& profile) {
  json["peak_gflops"] = profile.peak_gflops;
  json["memory_gbps"] = profile.memory_gbps;
  json["kernels"] = nlohmann::ordered_json::array();
  for (const KernelRow& row : profile.kernels) {
    json["kernels"].push_back({{"name", row.name},
                               {"ms", row.seconds * 1e3},
                               {"gflops", row.gflops},
                               {"gbps", row.gbps},
                               {"share_of_limit", row.share},
                               {"limit", row.limit}});
  }
}

}  // namespace

int bench_command(const Request& request) {
  const Clock::time_point start = Clock::now();
  const Invocation invocation = prepare_invocation(request, Purpose::Bench);
  const Function function = route_for(invocation.unit, request)->load().function(invocation.def().name());
  const double build_seconds = seconds_since(start);

  const Call call = function.prepare(invocation.arguments);
  const Timing timing = [&] {
    const Progress progress("timing");
    return time_calls(call, request.seconds);
  }();
  if (request.compare) compare_with_reference(call, invocation, request.tolerance);
  const int threads = resolve_target(invocation.unit.options).threads;
  const Profile profile = request.options.profile ? profile_of(call, threads) : Profile{};

  if (request.json) {
    nlohmann::ordered_json json{{"min_ms", timing.least * 1e3}, {"median_ms", timing.median * 1e3},
                                {"build_s", build_seconds},     {"workspace_bytes", call.workspace_bytes()},
                                {"runs", timing.runs},          {"threads", threads}};
    if (request.options.profile) add_profile(json, profile);
    print(json.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + '\n');
    return 0;
  }
  print(fmt::format("{}\nmin {}, median {}, over {} runs on {} thread{}\nbuilt in {:.2f} s, workspace {} bytes\n",
                    invocation.def().signature(), duration_text(timing.least), duration_text(timing.median),
                    timing.runs, threads, threads == 1 ? "" : "s", build_seconds, call.workspace_bytes()));
  if (request.compare) print("the results match the reference evaluator's\n");
  if (request.options.profile) print_table(profile);
  return 0;
}

}  // namespace tdsl::driver
