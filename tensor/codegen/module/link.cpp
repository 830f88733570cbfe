#include "tensor/codegen/module/link.h"

#include <llvm/ADT/ScopeExit.h>
#include <llvm/ADT/SmallString.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Program.h>

#include "tensor/codegen/weights.h"
#include "tensor/ir/fail.h"

namespace tdsl::codegen {
namespace {

constexpr std::string_view kMagic = "!<arch>\n";

std::string member_header(std::string_view name, size_t size) {
  return fmt::format("{:<16}{:<12}{:<6}{:<6}{:<8}{:<10}`\n", name, 0, 0, 0, 644, size);
}

std::string big_endian(size_t value) {
  return {static_cast<char>(value >> 24), static_cast<char>(value >> 16), static_cast<char>(value >> 8),
          static_cast<char>(value)};
}

std::string first_program(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const auto path = llvm::sys::findProgramByName(name)) return *path;
  }
  return "";
}

std::vector<std::string> link_command(const Machine& machine, const std::string& soname, const std::string& input,
                                      const std::string& output) {
  // A C compiler knows where the C library is, and so can record that the module needs it.
  if (const std::string cc = first_program({"cc", "gcc", "clang", "clang-19"}); !cc.empty() && machine.native) {
    return {cc,    "-shared", "-nostartfiles", "-Wl,-Bsymbolic,--as-needed,-soname," + soname, "-o", output,
            input, "-lm",     "-lpthread"};
  }
  std::string linker = first_program({"ld.lld-19", "ld.lld"});
  if (linker.empty() && machine.native) linker = first_program({"ld"});
  if (!linker.empty()) return {linker, "-shared", "-Bsymbolic", "-soname", soname, "-o", output, input};
  Error error(fmt::format("there is no linker to make {} with", soname));
  error.help = {machine.native ? "install a C compiler or LLD (on Debian: apt install gcc)"
                               : "install LLD, which links for any target (on Debian: apt install lld-19)"};
  throw error;
}

}  // namespace

std::string archive_prefix(const ObjectFile& object) {
  std::string names;
  for (const std::string& symbol : object.symbols) names += symbol + '\0';
  if (names.size() % 2 != 0) names += '\0';
  const size_t index_size = 4 * (1 + object.symbols.size()) + names.size();

  std::string prefix = std::string(kMagic) + member_header("/", index_size);
  const size_t member_offset = prefix.size() + index_size;
  prefix += big_endian(object.symbols.size());
  for (size_t i = 0; i < object.symbols.size(); ++i) prefix += big_endian(member_offset);
  return prefix + names + member_header("module.o/", total_size(object.pieces));
}

std::vector<std::string_view> archive_pieces(std::string_view prefix, const ObjectFile& object) {
  std::vector<std::string_view> pieces{prefix};
  pieces.insert(pieces.end(), object.pieces.begin(), object.pieces.end());
  if (total_size(object.pieces) % 2 != 0) pieces.emplace_back("\n");
  return pieces;
}

FileBytes link_shared(const ObjectFile& object, const Machine& machine, const std::string& soname) {
  llvm::SmallString<128> folder;
  if (const std::error_code error = llvm::sys::fs::createUniqueDirectory("tdsl", folder)) {
    fail("cannot make a temporary folder to link in: {}", error.message());
  }
  const auto tidy = llvm::make_scope_exit([&] { std::ignore = llvm::sys::fs::remove_directories(folder); });
  const std::string input = std::string(folder) + "/module.o";
  const std::string output = std::string(folder) + "/module.so";
  const std::string log = std::string(folder) + "/log";
  const std::vector<std::string> command = link_command(machine, soname, input, output);
  write_file(input, object.pieces);

  const std::vector<llvm::StringRef> words(command.begin(), command.end());
  std::string reason;
  if (llvm::sys::ExecuteAndWait(command[0], words, std::nullopt, {llvm::StringRef(), log, log}, 0, 0, &reason) != 0) {
    Error error(fmt::format("the linker {} failed to make {}", command[0], soname));
    error.help = {reason.empty() ? std::string(FileBytes(log).view()) : reason};
    throw error;
  }
  return FileBytes(output);
}

}  // namespace tdsl::codegen
