#include "driver/commands/commands.h"
#include "driver/console.h"
#include "tensor/array/file.h"

namespace tdsl::driver {
namespace {

/// Returns whether the file now is, or already was, as it should be.
bool format_file(const std::string& path, bool check_only) {
  const bool piped = path == "-";
  const FileBytes file(piped ? "/dev/stdin" : path);
  const std::string formatted = format_source(file.view(), piped ? "<stdin>" : path);
  const bool changed = formatted != file.view();
  if (check_only) {
    if (changed) print(printable(path) + " is not formatted\n");
    return !changed;
  }
  if (piped) {
    print(formatted);
  } else if (changed) {
    write_file(path, {formatted});
  }
  return true;
}

}  // namespace

int fmt_command(const Request& request) {
  int status = 0;
  for (const std::string& path : request.words) {
    try {
      if (!format_file(path, request.check_only)) status = kBadInput;
    } catch (const Error& error) {
      report(error);
      status = kBadInput;
    }
  }
  return status;
}

}  // namespace tdsl::driver
