#include "driver/staged/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <sstream>

#include "tensor/array/file.h"
#include "tensor/ir/fail.h"

namespace tdsl::driver {
namespace {

namespace fs = std::filesystem;

constexpr const char* kErrorFile = "errors.txt";
constexpr size_t kErrorsKept = 4000;

std::vector<std::string> environment_for(const Command& command) {
  std::vector<std::string> entries{"TMPDIR=" + command.folder.string()};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!std::string_view(*entry).starts_with("TMPDIR=")) entries.emplace_back(*entry);
  }
  return entries;
}

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& string : strings) pointers.push_back(string.data());
  pointers.push_back(nullptr);
  return pointers;
}

pid_t start(const Command& command) {
  std::vector<std::string> words = command.words;
  std::vector<std::string> environment = environment_for(command);
  constexpr int kWrite = O_WRONLY | O_CREAT | O_TRUNC;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addchdir_np(&actions, command.folder.c_str());
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, command.input.c_str(), O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, command.output.c_str(), kWrite, 0600);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, kErrorFile, kWrite, 0600);
  pid_t child = 0;
  const int error = posix_spawn(&child, words[0].c_str(), &actions, nullptr, pointers_to(words).data(),
                                pointers_to(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) fail("cannot start '{}': {}", words[0], std::generic_category().message(error));
  return child;
}

bool is_program(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) && ::access(path.c_str(), X_OK) == 0;
}

}  // namespace

std::string Outcome::ending() const {
  return status >= 0 ? fmt::format("exit status {}", status)
                     : fmt::format("signal {} ({})", -status, strsignal(-status));
}

Outcome execute(const Command& command) {
  const pid_t child = start(command);
  int status = 0;
  while (::waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) fail("cannot wait for '{}': {}", command.words[0], std::generic_category().message(errno));
  }
  Outcome outcome{WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status),
                  std::string(FileBytes(command.folder / kErrorFile).view().substr(0, kErrorsKept))};
  fs::remove(command.folder / kErrorFile);
  outcome.errors.erase(outcome.errors.find_last_not_of('\n') + 1);
  return outcome;
}

std::optional<std::string> find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) {
    return is_program(name) ? std::optional(fs::absolute(name).string()) : std::nullopt;
  }
  const char* search = std::getenv("PATH");
  std::istringstream folders(search == nullptr ? "/usr/bin:/bin" : search);
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (is_program(fs::path(folder) / name)) return fs::absolute(fs::path(folder) / name).string();
  }
  return std::nullopt;
}

}  // namespace tdsl::driver
