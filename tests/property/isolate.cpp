#include "tests/property/isolate.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstring>
#include <stdexcept>

namespace tdsl::property {
namespace {

constexpr rlim_t kCpuSeconds = 20;
/// For a deadlock, which uses no processor time.
constexpr unsigned kWallSeconds = 120;

[[noreturn]] void run_child(int pipe, FunctionRef<std::string()> work) {
  const rlimit cpu{kCpuSeconds, kCpuSeconds + 1};
  const rlimit core{0, 0};
  ::setrlimit(RLIMIT_CPU, &cpu);
  ::setrlimit(RLIMIT_CORE, &core);
  ::alarm(kWallSeconds);
  std::string text;
  int status = 0;
  try {
    text = work();
  } catch (const std::exception& error) {
    text = error.what();
    status = 1;
  }
  std::FILE* file = ::fdopen(pipe, "w");
  std::fwrite(text.data(), 1, text.size(), file);
  std::fclose(file);
  ::_exit(status);
}

}  // namespace

Outcome isolated(FunctionRef<std::string()> work) {
  int ends[2];
  std::fflush(nullptr);
  const pid_t child = ::pipe(ends) == 0 ? ::fork() : -1;
  if (child < 0) throw std::runtime_error("cannot start a process");
  if (child == 0) run_child(ends[1], work);

  ::close(ends[1]);
  std::string text;
  char chunk[4096];
  for (ssize_t count = 0; (count = ::read(ends[0], chunk, sizeof chunk)) > 0;) text.append(chunk, count);
  ::close(ends[0]);
  int status = 0;
  ::waitpid(child, &status, 0);
  if (WIFSIGNALED(status)) return {std::string(::strsignal(WTERMSIG(status))) + ": the process was ended", false};
  if (WEXITSTATUS(status) == 0) return {text, true};
  // The start of a message tells one fault from another; its numbers and names vary as a trial shrinks.
  std::string kind = text.substr(0, 40);
  std::erase_if(kind, [](char c) { return c == ':' || (c >= '0' && c <= '9'); });
  return {kind.substr(0, 28) + ": " + text, false};
}

}  // namespace tdsl::property
