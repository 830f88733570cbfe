// The children stay in our process group, so that a terminal can stop and continue them with us. Those whose parents
// end become ours, so ending our own until none is left ends them all.
#include "driver/interrupt.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <string_view>

#include "tensor/array/interrupts.h"

namespace tdsl::driver {
namespace {

constexpr int kRoundMilliseconds = 10;
/// A compiler removes its temporary files if it is asked to end. After so many rounds it is not asked.
constexpr int kPatientRounds = 500;

/// Returns whether there were any. It makes only calls that a signal's handler may.
bool signal_children(int number) {
  std::array<char, 4096> list{};
  const int file = ::open("/proc/thread-self/children", O_RDONLY | O_CLOEXEC);
  const ssize_t length = ::read(file, list.data(), list.size());
  ::close(file);
  for (const char* at = list.data(); at - list.data() < length; ++at) {
    pid_t child = 0;
    at = std::from_chars(at, list.data() + length, child).ptr;
    // Each whole number has a space after it.
    if (child > 0 && at - list.data() < length) ::kill(child, number);
  }
  return length > 0;
}

void end_children() {
  for (int round = 0; signal_children(round < kPatientRounds ? SIGTERM : SIGKILL); ++round) {
    ::poll(nullptr, 0, kRoundMilliseconds);
    while (::waitpid(-1, nullptr, WNOHANG) > 0) {
    }
  }
}

void on_interrupt(int number) {
  end_children();
  std::signal(number, SIG_DFL);
  std::raise(number);
}

void on_lost_page(int /*number*/) {
  constexpr std::string_view kMessage = "error: a file was cut short while it was being read\n";
  end_children();
  ::_exit(::write(STDERR_FILENO, kMessage.data(), kMessage.size()) < 0 ? 3 : 1);
}

}  // namespace

void end_children_on_interrupt() {
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  std::signal(SIGBUS, on_lost_page);
  for (const int number : kInterrupts) {
    if (std::signal(number, on_interrupt) == SIG_IGN) std::signal(number, SIG_IGN);
  }
}

}  // namespace tdsl::driver
