#include <csignal>
#include <filesystem>
#include <new>

#include "driver/command_line.h"
#include "driver/commands/commands.h"
#include "driver/console.h"
#include "driver/interrupt.h"

int main(int argc, char** argv) {
  using namespace tdsl::driver;
  using tdsl::Error;
  // A write past a limit on file size then fails like any other, and our children can be waited for.
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);
  end_children_on_interrupt();
  try {
    return run_command_line(argc, argv);
  } catch (const Error& error) {
    report(error);
  } catch (const std::bad_alloc&) {
    report(Error("there is not enough memory"));
  } catch (const std::filesystem::filesystem_error& error) {
    report(Error("cannot use '" + error.path1().string() + "': " + error.code().message()));
  } catch (const std::exception& error) {
    Error fault(error.what());
    fault.help.emplace_back("this is a fault in tdsl, not in your program; please report it");
    report(fault);
    return kInternalError;
  }
  return kBadInput;
}
