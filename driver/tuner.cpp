#include "driver/tuner.h"

#include <algorithm>
#include <cmath>

#include "driver/console.h"
#include "driver/outputs.h"
#include "driver/read_model.h"
#include "tensor/lower/lower.h"
#include "tensor/schedule/complete.h"
#include "tensor/target/resolve.h"

namespace tdsl::driver {
namespace {

constexpr double kTimingSeconds = 0.25;
constexpr double kFinalSeconds = 1;
constexpr int kTurns = 3;
/// A smaller gain is taken for noise.
constexpr double kLeastGain = 0.985;
constexpr double kTolerance = 1e-3;

/// The least that each takes.
std::vector<double> time_in_turns(const std::vector<Rehearsal>& calls, double budget) {
  std::vector<double> least(calls.size(), HUGE_VAL);
  for (int turn = 0; turn < kTurns; ++turn) {
    for (size_t i = 0; i < calls.size(); ++i)
      least[i] = std::min(least[i], time_calls(calls[i], budget / kTurns / static_cast<double>(calls.size())).least);
  }
  return least;
}

/// It changes one kernel's loops and nothing else.
bool is_local(const schedule::Choices::Point& point) {
  return point.kind != "algorithm" && point.kind != "layout" && point.kind != "group";
}

}  // namespace

Tuner::Tuner(Request request, Invocation invocation)
    : request_(std::move(request)), invocation_(std::move(invocation)) {
  // The program is specialised by now, and each trial elaborates it afresh so that its memory is given back.
  request_.specialization = {};
  const Progress progress("timing the automatic schedule");
  best_ = first_ = measure({}).value_or(Trial());
}

Tuner::Trial Tuner::build(const std::map<Point, int>& taken, bool profile) const {
  const Context context;
  Unit unit = check_unit(invocation_.unit.program, request_);
  unit.options.profile = profile;
  Trial trial{{taken, {}}};
  const Def& def = *std::ranges::find(unit.defs(), invocation_.def().name(), &Def::name);
  unit.locating([&] {
    const schedule::Schedule& completed =
        schedule::complete(*def.node(), unit.options, resolve_target(unit.options), &trial.choices);
    trial.schedule = to_string(completed);
    for (const schedule::StageNode* stage : completed.stages()) {
      const schedule::StageNode* root = stage;
      while (root->host() != nullptr) root = root->host();
      trial.kernels.emplace(stage->name, root->name);
    }
    trial.function =
        tdsl::build(lowering::lower_schedules({schedule::Versions{{&completed}}}, unit.options)).function(def.name());
  });
  return trial;
}

std::optional<Tuner::Trial> Tuner::measure(const std::map<Point, int>& taken) {
  const Clock::time_point start = Clock::now();
  Trial trial = build(taken, true);
  const Function function = std::exchange(trial.function, std::nullopt).value();
  const Rehearsal rehearsal(function, invocation_.arguments);
  if (!yardstick_) yardstick_ = function;
  // Timed in turns with the first schedule, which shows how fast the machine is just now.
  const Rehearsal yardstick(*yardstick_, invocation_.arguments);
  time_in_turns({rehearsal, yardstick}, kTimingSeconds);
  double now = 0;
  for (const KernelProfile& kernel : yardstick.call().profile()) now += kernel.seconds;
  const double scale = first_.seconds > 0 && now > 0 ? first_.seconds / now : 1;
  for (const KernelProfile& kernel : rehearsal.call().profile()) {
    trial.times[kernel.name] += kernel.seconds * scale;
    trial.seconds += kernel.seconds * scale;
  }
  seconds_per_trial_ = seconds_since(start);

  const std::vector<Array> outputs = rehearsal.results();
  if (expected_.empty()) expected_ = outputs;
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (difference(outputs[i], expected_[i], kTolerance)) return std::nullopt;
  }
  return trial;
}

double Tuner::time_of(const Point& point) const {
  // A tensor that an algorithm replaced has its time in those named after it.
  std::set<std::string> kernels;
  for (auto entry = best_.kernels.lower_bound(point.tensor);
       entry != best_.kernels.end() && entry->first.starts_with(point.tensor); ++entry) {
    if (entry->first == point.tensor || (!is_local(point) && entry->first[point.tensor.size()] == '/'))
      kernels.insert(entry->second);
  }
  double seconds = 0;
  for (const std::string& kernel : kernels) seconds += best_.times.contains(kernel) ? best_.times.at(kernel) : 0;
  return seconds;
}

std::vector<Tuner::Change> Tuner::untried(bool local) {
  // Slow kernels and the cost model's runners-up come first, with some luck mixed in.
  std::vector<std::pair<double, Change>> ranked;
  for (const auto& [point, options] : best_.choices.met) {
    const auto taken = best_.choices.taken.find(point);
    for (int option = 0; option < options && is_local(point) == local; ++option) {
      if (option == (taken == best_.choices.taken.end() ? 0 : taken->second) || tried_.contains({point, option}))
        continue;
      const double luck = std::uniform_real_distribution(0.5, 1.0)(random_);
      ranked.emplace_back(time_of(point) * luck / (option + 1) / (point.kind == "layout" ? 4 : 1),
                          Change{point, option});
    }
  }
  std::ranges::sort(ranked, std::greater());
  std::vector<Change> changes;
  std::set<std::string> kernels;
  for (const auto& [weight, change] : ranked) {
    if ((local || changes.empty()) && kernels.insert(best_.kernels.at(change.first.tensor)).second)
      changes.push_back(change);
  }
  return changes;
}

void Tuner::keep_if_faster(const std::map<Point, int>& taken) {
  std::optional<Trial> trial = measure(taken);
  if (trial && trial->seconds < best_.seconds * kLeastGain) best_ = std::move(*trial);
}

void Tuner::try_local(const std::vector<Change>& changes) {
  std::map<Point, int> taken = best_.choices.taken;
  for (const auto& [point, option] : changes) taken[point] = option;
  const std::optional<Trial> trial = measure(taken);
  if (!trial) return;
  for (const auto& [point, option] : changes) {
    const std::string& kernel = best_.kernels.at(point.tensor);
    if (!trial->times.contains(kernel) || trial->times.at(kernel) >= best_.times[kernel] * kLeastGain) continue;
    best_.choices.taken[point] = option;
    best_.seconds -= best_.times[kernel] - trial->times.at(kernel);
    best_.times[kernel] = trial->times.at(kernel);
  }
}

bool Tuner::step() {
  const std::vector<Change> local = untried(true);
  const std::vector<Change> wide = untried(false);
  if (local.empty() && wide.empty()) return false;
  const bool is_wide = local.empty() || (!wide.empty() && trials_ % 3 == 1);
  const std::vector<Change>& changes = is_wide ? wide : local;
  tried_.insert(changes.begin(), changes.end());
  ++trials_;
  std::map<Point, int> taken = best_.choices.taken;
  taken[changes[0].first] = changes[0].second;
  is_wide ? keep_if_faster(taken) : try_local(changes);
  return true;
}

Tuner::Result Tuner::finish() {
  const Progress progress("timing the best schedule");
  std::vector<Trial> finalists = {build({}, false)};
  if (!best_.choices.taken.empty()) finalists.push_back(build(best_.choices.taken, false));
  std::vector<Rehearsal> calls;
  for (const Trial& trial : finalists) calls.emplace_back(trial.function.value(), invocation_.arguments);
  const std::vector<double> seconds = time_in_turns(calls, kFinalSeconds);
  for (size_t i = 0; i < finalists.size(); ++i) finalists[i].seconds = seconds[i];
  const std::vector<Array> outputs = calls.back().results();
  const bool agrees = std::ranges::equal(outputs, expected_,
                                         [](const Array& a, const Array& b) { return !difference(a, b, kTolerance); });
  const Trial& winner =
      agrees && finalists.back().seconds < finalists[0].seconds * kLeastGain ? finalists.back() : finalists[0];
  return {winner.schedule, finalists[0].seconds, winner.seconds};
}

}  // namespace tdsl::driver
