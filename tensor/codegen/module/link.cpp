#include "tensor/codegen/module/link.h"

#include <llvm/ADT/ScopeExit.h>
#include <llvm/ADT/SmallString.h>
#include <llvm/InterfaceStub/ELFObjHandler.h>
#include <llvm/InterfaceStub/IFSHandler.h>
#include <llvm/InterfaceStub/IFSStub.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Program.h>
#include <llvm/TargetParser/Triple.h>

#include <algorithm>

#include "tensor/array/interrupts.h"
#include "tensor/array/overwrite.h"
#include "tensor/array/pages.h"
#include "tensor/codegen/elf.h"
#include "tensor/codegen/weights.h"
#include "tensor/ir/fail.h"
#include "tensor/ir/phase.h"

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

std::string find_linker(const Machine& machine, const std::string& soname) {
  std::string linker = first_program({"ld.lld-19", "ld.lld"});
  if (linker.empty() && machine.native) linker = first_program({"ld"});
  if (!linker.empty()) return linker;
  Error error(fmt::format("there is no linker to make {} with", soname));
  error.help = {"install LLD, which links for any target (on Debian: apt install lld-19)"};
  throw error;
}

/// Writes an empty library for each part of the target's C library. Linked with these, a module names what it needs
/// but no version of it, so it loads on systems older than the builder's.
std::vector<std::string> write_stand_ins(const Machine& machine, const std::string& folder) {
  const llvm::Triple triple(machine.triple);
  // musl answers to glibc's names too.
  std::vector<std::string> names = {"libm.so.6", "libpthread.so.0", "libc.so.6"};
  if (triple.isAndroid()) names = {"libm.so", "libc.so"};
  llvm::ifs::IFSStub stub;
  stub.Target = llvm::ifs::parseTriple(machine.triple);
  for (std::string& name : names) {
    stub.SoName = name;
    name.insert(0, folder + "/");
    if (llvm::Error error = llvm::ifs::writeBinaryStub(name, stub))
      fail("cannot write '{}': {}", name, llvm::toString(std::move(error)));
  }
  return names;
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
  return prefix + names + member_header(kArchiveMember, object.code.size() + object.weights.size());
}

std::vector<std::string_view> archive_pieces(std::string_view prefix, const ObjectFile& object) {
  return {prefix, object.code, object.weights, (object.code.size() + object.weights.size()) % 2 != 0 ? "\n" : ""};
}

SharedLibrary link_shared(const ObjectFile& object, const Machine& machine, const std::string& soname) {
  const Phase phase("linking");
  const InterruptsHeld held;
  llvm::SmallString<128> folder;
  if (const std::error_code error = llvm::sys::fs::createUniqueDirectory("tdsl", folder)) {
    fail("cannot make a temporary folder to link in: {}", error.message());
  }
  const auto tidy = llvm::make_scope_exit([&] { std::ignore = llvm::sys::fs::remove_directories(folder); });
  const std::string input = std::string(folder) + "/module.o";
  const std::string output = std::string(folder) + "/module.so";
  const std::string log = std::string(folder) + "/log";
  std::vector<std::string> command = {
      find_linker(machine, soname), "-shared", "-Bsymbolic", "--eh-frame-hdr", "-soname", soname, "-o", output, input};
  std::ranges::move(write_stand_ins(machine, std::string(folder)), std::back_inserter(command));
  // A linker would hold large weights twice over, so it gets a few of their bytes, in a segment that can then grow.
  const bool is_large = std::ssize(object.weights) >= kLargeStore;
  if (is_large) {
    constexpr int64_t kFew = 64;
    std::string code = object.code;
    point_weights_past_end(code, kFew, kFew);
    write_file(input, {code, object.weights.substr(0, kFew)});
    const std::string script = std::string(folder) + "/script";
    write_file(script, {fmt::format("SECTIONS {{ {0} ALIGN({1}) + {1} : {{ *({0}) }} }} INSERT AFTER .bss;",
                                    kWeightsSection, kHugePage)});
    command.insert(command.end(), {"-T", script});
  } else {
    write_file(input, object.pieces());
  }

  const std::vector<llvm::StringRef> words(command.begin(), command.end());
  std::string reason;
  if (llvm::sys::ExecuteAndWait(command[0], words, std::nullopt, {llvm::StringRef(), log, log}, 0, 0, &reason) != 0) {
    Error error(fmt::format("the linker {} failed to make {}", command[0], soname));
    error.help = {reason.empty() ? std::string(FileBytes(log).view()) : reason};
    throw error;
  }
  SharedLibrary library{std::string(FileBytes(output).view())};
  if (is_large) {
    library.weights = object.weights;
    library.tail = point_segment_past_end(library.head, std::ssize(object.weights));
  }
  return library;
}

}  // namespace tdsl::codegen
