#include <algorithm>
#include <nlohmann/json.hpp>

#include "driver/commands/commands.h"
#include "driver/console.h"
#include "driver/inputs.h"
#include "driver/outputs.h"
#include "driver/profile.h"
#include "driver/timing.h"
#include "runtime/module/support.h"
#include "tensor/ir/fail.h"
#include "tensor/target/resolve.h"

namespace tdsl::driver {
namespace {

void compare_with_reference(const Rehearsal& rehearsal, const Invocation& invocation, double tolerance) {
  const Progress progress("evaluating " + invocation.unit.options.module);
  const std::vector<Array> wanted = invocation.def().evaluate(invocation.arguments);
  const std::vector<Array> got = rehearsal.results();
  for (size_t n = 0; n < wanted.size(); ++n) {
    if (const auto fault = difference(got[n], wanted[n], tolerance)) {
      fail("the output '{}' is not the reference evaluator's: {}", invocation.result_names()[n], *fault);
    }
  }
}

std::string duration_text(double seconds) {
  if (seconds >= 1) return fmt::format("{:.3f} s", seconds);
  if (seconds >= 1e-4) return fmt::format("{:.3f} ms", seconds * 1e3);
  return fmt::format("{:.3f} us", seconds * 1e6);
}

int threads_used(const Options& options) {
  return static_cast<int>(std::min<int64_t>(resolve_target(options).thread_limit, tdsl_pool_width()));
}

}  // namespace

int bench_command(const Request& request) {
  const Clock::time_point start = Clock::now();
  Invocation invocation = prepare_invocation(request, Purpose::Bench);
  const Function function = route_for(invocation.unit, request)->load().function(invocation.def().name());
  const double build_seconds = seconds_since(start);

  const Rehearsal rehearsal(function, invocation.arguments);
  const Call& call = rehearsal.call();
  const Timing timing = [&] {
    const Progress progress("timing");
    return time_calls(rehearsal, request.seconds);
  }();
  if (request.compare) compare_with_reference(rehearsal, invocation, request.tolerance);
  const int threads = threads_used(invocation.unit.options);
  const Profile profile =
      request.options.profile
          ? profile_of(call.profile(), chosen_def(invocation.unit.program, invocation.def().name()), threads)
          : Profile{};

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
  if (request.options.profile) print('\n' + table_of(profile));
  return 0;
}

}  // namespace tdsl::driver
