#include "tensor/ir/phase.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <sstream>
#include <utility>

namespace tdsl {
namespace {

using Clock = std::chrono::steady_clock;

thread_local std::vector<PhaseTime> totals;
thread_local std::string_view current;
thread_local Clock::time_point since;

void add(std::string_view name, double seconds) {
  if (name.empty()) return;
  const auto found = std::ranges::find(totals, name, &PhaseTime::name);
  (found != totals.end() ? *found : totals.emplace_back(PhaseTime{std::string(name), 0})).seconds += seconds;
}

/// Returns the phase that was current.
std::string_view switch_to(std::string_view name) {
  const Clock::time_point now = Clock::now();
  add(current, std::chrono::duration<double>(now - std::exchange(since, now)).count());
  return std::exchange(current, name);
}

}  // namespace

Phase::Phase(std::string_view name) : outer_(switch_to(name)) {}
Phase::~Phase() { switch_to(outer_); }

std::vector<PhaseTime> phase_times() { return totals; }

std::string phase_report() {
  std::string report;
  for (const auto& [name, seconds] : totals) report += fmt::format("{} {}\n", seconds, name);
  return report;
}

void take_phase_report(std::string_view report) {
  std::istringstream lines{std::string(report)};
  for (PhaseTime row{}; lines >> row.seconds && std::getline(lines >> std::ws, row.name);) {
    add(current, -row.seconds);
    add(row.name, row.seconds);
  }
}

}  // namespace tdsl
