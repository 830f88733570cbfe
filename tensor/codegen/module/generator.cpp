#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>

#include "tdsl/module.h"
#include "tensor/array/file.h"
#include "tensor/codegen/module/built.h"
#include "tensor/ir/fail.h"
#include "tensor/ir/phase.h"

namespace tdsl {
namespace {

constexpr const char* kUsage =
    "usage: {} [--as asm|llvm|header|sizes] [--save PATH] [--weights PATH] [-o FOLDER] [--timings PATH]\n"
    "\n"
    "With no arguments, prints the module's assembly.\n"
    "  --as FORMAT  prints the module in that format\n"
    "  --save PATH  writes a .h, .s, .ll, .o, .a or .so file\n"
    "  --weights PATH  writes the weights file, if the module has one\n"
    "  -o FOLDER    writes the header, the libraries and any weights file\n"
    "  --timings PATH  writes where the time has gone so far\n";

constexpr std::string_view kFlags[] = {"--as", "--save", "--weights", "-o", "--timings"};

void print(const std::string& text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    fail("cannot write to standard output: {}", std::strerror(errno));
  }
}

}  // namespace

int generator_main(int argc, const char* const* argv, const Module& module) {
  for (int i = 1; i < argc; i += 2) {
    const std::string_view flag = argv[i];
    if (std::ranges::count(kFlags, flag) > 0 && i + 1 < argc) continue;
    const bool asked = flag == "--help" || flag == "-h";
    fmt::print(asked ? stdout : stderr, kUsage, argv[0]);
    return asked ? 0 : 2;
  }
  try {
    if (argc <= 1) print(module.source());
    for (int i = 1; i < argc; i += 2) {
      const std::string_view flag = argv[i];
      if (flag == "--as") print(module.source(argv[i + 1]));
      if (flag == "--save") module.save(argv[i + 1]);
      if (flag == "--weights" && codegen::has_weights_file(module)) module.save(argv[i + 1]);
      if (flag == "-o") write_library(module, argv[i + 1]);
      if (flag == "--timings") write_file(argv[i + 1], {phase_report()});
    }
    return 0;
  } catch (const Error& error) {
    fmt::print(stderr, "error: {}\n", error.message);
    for (const std::string& line : error.help) fmt::print(stderr, "  help: {}\n", line);
    return 1;
  }
}

}  // namespace tdsl
