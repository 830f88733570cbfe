// tdsl tune: the clock, the signals and the files around the search.
#include <fmt/core.h>

#include <csignal>

#include "driver/commands/commands.h"
#include "driver/console.h"
#include "driver/read_model.h"
#include "driver/tuner.h"
#include "tensor/array/file.h"
#include "tensor/ir/fail.h"
#include "tensor/target/resolve.h"

namespace tdsl::driver {
namespace {

volatile std::sig_atomic_t interrupted = 0;

/// The first interrupt ends the search, and the second the process.
void on_interrupt(int number) {
  interrupted = 1;
  std::signal(number, SIG_DFL);
}

/// If the file cannot be written the schedule is printed, so that the search is not lost.
void deliver(const std::string& schedule, const std::string& path) {
  if (path.empty()) return print(schedule);
  try {
    write_file(path, {schedule});
  } catch (const Error&) {
    print(schedule);
    throw;
  }
}

}  // namespace

int tune_command(const Request& request) {
  const Clock::time_point start = Clock::now();
  for (const int number : {SIGINT, SIGTERM}) std::signal(number, on_interrupt);
  if (resolve_targets(request.options).size() > 1) fail("a schedule is tuned for one CPU; name it with --cpu");
  Invocation invocation = prepare_invocation(request, Purpose::Bench);
  if (!request.output.empty()) overwrite_rule(invocation.unit.program, request).check_named(request.output);
  Tuner tuner(request, std::move(invocation));
  const auto has_time = [&] { return seconds_since(start) + 3 * tuner.seconds_per_trial() < request.budget; };
  while (interrupted == 0 && has_time() && tuner.step()) {
    show_bar(seconds_since(start) / request.budget, fmt::format("{} trials, {:.2f}x", tuner.trials(), tuner.speedup()));
  }
  erase_bar();

  const Tuner::Result result = tuner.finish();
  deliver(result.schedule, request.output);
  note(result.after < result.before
           ? fmt::format("{:.4g} ms, down from {:.4g} ms, after {} trials", result.after * 1e3, result.before * 1e3,
                         tuner.trials())
           : fmt::format("{} trials found nothing faster than the automatic schedule's {:.4g} ms", tuner.trials(),
                         result.before * 1e3));
  return 0;
}

}  // namespace tdsl::driver
