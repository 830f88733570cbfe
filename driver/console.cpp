#include "driver/console.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <system_error>

#include "tdsl/diagnostic.h"
#include "tdsl/text.h"
#include "tensor/array/interrupts.h"
#include "tensor/ir/fail.h"
#include "tensor/ir/phase.h"

namespace tdsl::driver {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kRed = "\033[1;31m";
constexpr std::string_view kCyan = "\033[1;36m";
constexpr std::string_view kEraseLine = "\r\033[K";

bool shows_progress = false;

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

bool on_terminal() { return ::isatty(STDERR_FILENO) != 0 && environment("TERM") != "dumb"; }

bool in_colour() {
  const std::string_view force = environment("CLICOLOR_FORCE");
  return environment("NO_COLOR").empty() && (on_terminal() || (!force.empty() && force != "0"));
}

void show(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

void show_labelled(std::string_view label, std::string_view colour, std::string_view message) {
  show(in_colour() ? fmt::format("{}{}:\033[0m {}\n", colour, label, printable(message))
                   : fmt::format("{}: {}\n", label, printable(message)));
}

void tick(const std::stop_token& stop, const std::string& activity) {
  const auto start = std::chrono::steady_clock::now();
  std::mutex mutex;
  std::condition_variable_any stopped;
  std::unique_lock lock(mutex);
  for (auto pause = 400ms; !stopped.wait_for(lock, stop, pause, [&] { return stop.stop_requested(); }); pause = 100ms) {
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    show(fmt::format("{}{}... {:.1f} s", kEraseLine, activity, elapsed.count()));
  }
  show(kEraseLine);
}

}  // namespace

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    fail("cannot write to standard output: {}", std::generic_category().message(errno));
  }
}

void note(std::string_view message) { show_labelled("note", kCyan, message); }

void report(const Error& error) {
  if (const auto* located = dynamic_cast<const ProgramError*>(&error)) return show(located->render(in_colour()));
  show_labelled("error", kRed, error.message);
  for (const std::string& line : error.help) show_labelled("help", kCyan, line);
}

std::string printable(std::string_view text) {
  std::string result;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if ((byte < ' ' && c != '\n') || byte == 0x7f) {
      result += fmt::format("\\x{:02x}", byte);
    } else {
      result += c;
    }
  }
  return result;
}

std::string listed(const std::vector<std::string>& names) {
  std::string text;
  for (size_t i = 0; i < names.size(); ++i) {
    if (i > 0) text += i + 1 == names.size() ? " and " : ", ";
    text += fmt::format("'{}'", names[i]);
  }
  return text;
}

void fail_unknown(const std::string& problem, std::string_view name, const std::vector<std::string>& known) {
  constexpr size_t kMostListed = 40;
  Error error(problem);
  if (const auto close = closest_name(name, known)) {
    error.help.push_back(fmt::format("did you mean '{}'?", *close));
  } else if (!known.empty() && known.size() <= kMostListed) {
    error.help.push_back(fmt::format("there {} {}", known.size() == 1 ? "is only" : "are", listed(known)));
  }
  throw Error(std::move(error));
}

void show_bar(double share, std::string_view label) {
  constexpr size_t kWidth = 30;
  const auto filled = static_cast<size_t>(std::clamp(share, 0.0, 1.0) * kWidth);
  if (shows_progress && on_terminal())
    show(fmt::format("{}[{:{}}] {}", kEraseLine, std::string(filled, '='), kWidth, label));
}

void erase_bar() {
  if (shows_progress && on_terminal()) show(kEraseLine);
}

void show_timings(double seconds) {
  const auto row = [&](std::string_view name, double part) {
    show(fmt::format("{:8.3f} s {:4.0f}%  {}\n", part, 100 * part / seconds, name));
  };
  double rest = seconds;
  for (const PhaseTime& phase : phase_times()) {
    row(phase.name, phase.seconds);
    rest -= phase.seconds;
  }
  row("all else", std::max(rest, 0.0));
  row("in all", seconds);
}

void Progress::enable() { shows_progress = true; }

Progress::Progress(const std::string& activity) {
  // Interrupts are for the thread that does the work.
  const InterruptsHeld held;
  if (shows_progress && on_terminal()) ticker_ = std::jthread(tick, printable(activity));
}

}  // namespace tdsl::driver
