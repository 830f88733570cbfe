#include "driver/staged/process.h"

#include <sys/wait.h>

#include <boost/process/args.hpp>
#include <boost/process/child.hpp>
#include <boost/process/env.hpp>
#include <boost/process/exe.hpp>
#include <boost/process/io.hpp>
#include <boost/process/search_path.hpp>
#include <boost/process/start_dir.hpp>
#include <cstring>

#include "tensor/array/file.h"
#include "tensor/ir/fail.h"

namespace tdsl::driver {
namespace {

namespace fs = std::filesystem;
namespace bp = boost::process;

constexpr const char* kErrorFile = "errors.txt";
constexpr size_t kErrorsKept = 4000;

}  // namespace

std::string Outcome::ending() const {
  return status >= 0 ? fmt::format("exit status {}", status)
                     : fmt::format("signal {} ({})", -status, strsignal(-status));
}

Outcome execute(const Command& command) {
  const fs::path errors = command.folder / kErrorFile;
  int status = 0;
  try {
    bp::child child(bp::exe = command.words[0], bp::args = std::vector(command.words.begin() + 1, command.words.end()),
                    bp::start_dir = command.folder.string(), bp::env["TMPDIR"] = command.folder.string(),
                    (bp::std_in < command.folder / command.input), (bp::std_out > command.folder / command.output),
                    (bp::std_err > errors));
    child.wait();
    status = child.native_exit_code();
  } catch (const std::system_error& error) {
    fail("cannot start '{}': {}", command.words[0], error.code().message());
  }
  Outcome outcome{WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status),
                  std::string(FileBytes(errors).view().substr(0, kErrorsKept))};
  fs::remove(errors);
  outcome.errors.erase(outcome.errors.find_last_not_of('\n') + 1);
  return outcome;
}

std::optional<std::string> find_program(const std::string& name) {
  const fs::path given = name;
  const fs::path found =
      given.has_parent_path() ? bp::search_path(given.filename(), {given.parent_path()}) : bp::search_path(given);
  return found.empty() ? std::nullopt : std::optional(fs::absolute(found).string());
}

}  // namespace tdsl::driver
