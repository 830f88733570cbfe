#include "tensor/codegen/module/link.h"

#include <dlfcn.h>
#include <llvm/ADT/ScopeExit.h>
#include <llvm/BinaryFormat/ELF.h>
#include <llvm/InterfaceStub/ELFObjHandler.h>
#include <llvm/InterfaceStub/IFSHandler.h>
#include <llvm/InterfaceStub/IFSStub.h>
#include <llvm/Object/ArchiveWriter.h>
#include <llvm/Object/COFFImportFile.h>
#include <llvm/Object/ObjectFile.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Program.h>
#include <llvm/TargetParser/Triple.h>

#include <filesystem>
#include <map>
#include <set>

#include "tensor/array/interrupts.h"
#include "tensor/array/overwrite.h"
#include "tensor/array/pages.h"
#include "tensor/codegen/elf.h"
#include "tensor/codegen/weights.h"
#include "tensor/ir/fail.h"
#include "tensor/ir/phase.h"

namespace tdsl::codegen {
namespace {

namespace fs = std::filesystem;
using enum Machine::System;
using Words = std::vector<std::string>;

void check(llvm::Error error) {
  if (error) fail("cannot make a library: {}", llvm::toString(std::move(error)));
}

template <class T>
T checked(llvm::Expected<T> result) {
  check(result.takeError());
  return std::move(*result);
}

bool is_msvc(const Machine& machine) { return llvm::Triple(machine.triple).isWindowsMSVCEnvironment(); }

std::string member_name(size_t position, size_t count) {
  return position + 1 == count ? std::string(kArchiveMember) : fmt::format("{}{}.o", kVariantMember, position);
}

/// The LLD that a wheel brings along, if this is one.
std::string own_linker() {
  Dl_info library{};
  dladdr(reinterpret_cast<const void*>(&own_linker), &library);
  const fs::path path = fs::path(library.dli_fname).parent_path() / "../libexec/tdsl/lld";
  return llvm::sys::fs::can_execute(path.string()) ? path : "";
}

/// One run of a linker, in a folder of its own. What a library needs of its system is linked against empty stand-ins,
/// so no SDK is needed, and the library names no version of what it uses.
class Link {
 public:
  Link(std::span<const ObjectFile> objects, const Machine& machine, Words names, fs::path folder)
      : objects_(objects),
        machine_(machine),
        triple_(machine.triple),
        names_(std::move(names)),
        folder_(std::move(folder)) {}

  std::vector<FileImage> elf() {
    words_ = {"-shared", "-Bsymbolic", "--eh-frame-hdr", "-soname", names_[0], "-o", place(names_[0])};
    if (machine_.system == Android) add({"-z", "max-page-size=16384"});
    // A linker would hold large weights twice over, so it gets a few of their bytes, in a segment that can then grow.
    const ObjectFile& last = objects_.back();
    if (std::ssize(last.weights) < kLargeStore || machine_.pointer_bytes < 8) {
      add_elf_inputs(last);
      return run("ld.lld");
    }
    constexpr int64_t kFew = 64;
    ObjectFile shortened{last.code, last.weights.substr(0, kFew)};
    point_weights_past_end(shortened.code, kFew, kFew);
    add_elf_inputs(shortened);
    write_file(place("script"), {fmt::format("SECTIONS {{ {0} ALIGN({1}) + {1} : {{ *({0}) }} }} INSERT AFTER .bss;",
                                             kWeightsSection, kHugePage)});
    add({"-T", place("script")});
    std::vector<FileImage> files = run("ld.lld");
    files[0].weights = last.weights;
    files[0].tail = point_segment_past_end(files[0].head, std::ssize(last.weights));
    return files;
  }

  std::vector<FileImage> windows() {
    // MinGW's name for the probe of a large frame, and the mark that MSVC's code leaves if it uses floats.
    words_ = {"-dll",
              "-noentry",
              "-nodefaultlib",
              "-machine:x64",
              "-timestamp:0",
              "-out:" + place(names_[0]),
              "-implib:" + place(names_[1]),
              "-alternatename:___chkstk_ms=__chkstk",
              "-alternatename:_fltused=__ImageBase",
              "-include:__chkstk"};
    for (const std::string& symbol : exports()) add({"-export:" + symbol + (symbol.ends_with("_info") ? ",DATA" : "")});
    add({fmt::format("-export:{}={}", kLinkedMark, exports()[0])});
    add_objects(objects_.back());

    std::map<std::string, std::vector<llvm::object::COFFShortExport>> libraries{{"ntdll", {{.Name = "__chkstk"}}}};
    for (llvm::StringRef name : imports()) {
      // The runtime declares what it takes from kernel32. Plain calls are those of the C library's mathematics.
      const bool is_declared = name.consume_front("__imp_");
      if (!name.starts_with("_")) libraries[is_declared ? "kernel32" : "ucrtbase"].push_back({.Name = name.str()});
    }
    for (const auto& [name, functions] : libraries) {
      add({place(name + ".imports.lib")});
      check(llvm::object::writeImportLibrary(name + ".dll", words_.back(), functions,
                                             llvm::COFF::IMAGE_FILE_MACHINE_AMD64, false));
    }
    return run("lld-link");
  }

  std::vector<FileImage> apple() {
    const std::string architecture = triple_.isAArch64() ? "arm64" : "x86_64";
    const std::string platform = triple_.isMacOSX()                 ? "macos"
                                 : triple_.isSimulatorEnvironment() ? "ios-simulator"
                                                                    : "ios";
    const std::string version = std::max(triple_.getOSVersion(), triple_.getMinimumSupportedOSVersion()).getAsString();
    words_ = {"-dylib",
              "-arch",
              architecture,
              "-platform_version",
              platform,
              version,
              version,
              "-install_name",
              "@rpath/" + names_[0],
              "-o",
              place(names_[0]),
              "-alias",
              "_" + exports()[0],
              fmt::format("_{}", kLinkedMark)};
    add_objects(objects_.back());

    std::string symbols = "dyld_stub_binder";
    for (const std::string& name : imports()) symbols += name == "___dso_handle" ? "" : ", " + name;
    add({place("libSystem.tbd")});
    write_file(words_.back(), {fmt::format("--- !tapi-tbd\ntbd-version: 4\ntargets: [ {0}-{1} ]\n"
                                           "install-name: /usr/lib/libSystem.B.dylib\n"
                                           "exports:\n  - targets: [ {0}-{1} ]\n    symbols: [ {2} ]\n...\n",
                                           architecture, platform, symbols)});
    return run("ld64.lld");
  }

  std::vector<FileImage> wasm() {
    // With bulk memory, zeros take no room in the file.
    words_ = {"--no-entry",
              "--import-memory",
              "--import-undefined",
              "--extra-features=bulk-memory",
              "--export-table",
              "--export=__heap_base",
              "--export=__stack_pointer",
              "--stack-first",
              "-z",
              fmt::format("stack-size={}", kWasmStackBytes),
              "--strip-all",
              "-o",
              place(names_[0])};
    if (machine_.has_pool()) add({"--shared-memory", fmt::format("--max-memory={}", kWasmMostBytes)});
    for (const std::string& symbol : exports()) add({"--export=" + symbol});
    add_objects(objects_.back());
    std::vector<FileImage> files = run("wasm-ld");
    // A custom section that has only a name.
    files[0].tail = std::string{'\0', kLinkedMark.size() + 1, kLinkedMark.size()} + std::string(kLinkedMark);
    return files;
  }

 private:
  std::string place(const std::string& name) const { return folder_ / name; }
  void add(const Words& words) { words_.insert(words_.end(), words.begin(), words.end()); }
  /// Functions come first.
  const Words& exports() const { return objects_.back().symbols; }

  /// What the objects use and do not define.
  std::set<std::string> imports() const {
    std::set<std::string> used;
    std::set<std::string> defined;
    for (const ObjectFile& object : objects_) {
      const auto file = checked(llvm::object::ObjectFile::createObjectFile({object.code, "module"}));
      for (const llvm::object::SymbolRef symbol : file->symbols())
        (checked(symbol.getFlags()) & llvm::object::SymbolRef::SF_Undefined ? used : defined)
            .emplace(checked(symbol.getName()));
    }
    std::erase_if(used, [&](const std::string& name) { return defined.contains(name); });
    return used;
  }

  void add_objects(const ObjectFile& last) {
    for (size_t i = 0; i < objects_.size(); ++i) {
      add({place(member_name(i, objects_.size()))});
      write_file(words_.back(), (i + 1 < objects_.size() ? objects_[i] : last).pieces());
    }
  }

  void add_elf_inputs(const ObjectFile& last) {
    add_objects(last);
    // musl answers to glibc's names too.
    Words needed = {"libm.so.6", "libpthread.so.0", "libc.so.6"};
    // It divides 64-bit integers for a 32-bit core, as Android's C library does.
    if (triple_.isARM()) needed.emplace_back("libgcc_s.so.1");
    if (machine_.system == Android) needed = {"libm.so", "libc.so"};
    llvm::ifs::IFSStub stub;
    stub.Target = llvm::ifs::parseTriple(machine_.triple);
    if (triple_.isARM()) stub.Target.Arch = llvm::ELF::EM_ARM;
    for (const std::string& name : needed) {
      stub.SoName = name;
      add({place("system/" + name)});
      fs::create_directory(place("system"));
      check(llvm::ifs::writeBinaryStub(words_.back(), stub));
    }
  }

  std::string find_linker(const std::string& flavour) const {
    if (std::string own = own_linker(); !own.empty()) return own;
    for (const std::string& name : {flavour + "-19", flavour, std::string(machine_.native ? "ld" : flavour)}) {
      if (const auto path = llvm::sys::findProgramByName(name)) return *path;
    }
    Error error(fmt::format("there is no linker to make {} with", names_[0]));
    error.help = {"install LLD, which links for any target (on Debian: apt install lld-19)"};
    throw error;
  }

  /// LLD tells by the name that it is called by which system to link for.
  std::vector<FileImage> run(const std::string& flavour) const {
    const std::string linker = find_linker(flavour);
    std::vector<llvm::StringRef> words{linker == own_linker() ? flavour : linker};
    words.insert(words.end(), words_.begin(), words_.end());
    const std::string log = place("log");
    std::string reason;
    if (llvm::sys::ExecuteAndWait(linker, words, std::nullopt, {llvm::StringRef(), log, log}, 0, 0, &reason) != 0) {
      Error error(fmt::format("the linker {} failed to make {}", linker, names_[0]));
      error.help = {reason.empty() ? std::string(FileBytes(log).view()) : reason};
      throw error;
    }
    std::vector<FileImage> files;
    for (const std::string& name : names_) files.push_back({std::string(FileBytes(place(name)).view())});
    return files;
  }

  std::span<const ObjectFile> objects_;
  const Machine& machine_;
  llvm::Triple triple_;
  Words names_;
  fs::path folder_;
  Words words_;
};

}  // namespace

std::string archive_name(const Machine& machine, const std::string& stem) {
  return is_msvc(machine) ? stem + ".lib" : "lib" + stem + ".a";
}

FileImage archive_of(std::span<const ObjectFile> objects, const Machine& machine) {
  using llvm::object::Archive;
  Words names;
  for (size_t i = 0; i < objects.size(); ++i) names.push_back(member_name(i, objects.size()));
  std::vector<llvm::NewArchiveMember> members;
  for (size_t i = 0; i < objects.size(); ++i) members.emplace_back(llvm::MemoryBufferRef(objects[i].code, names[i]));
  const Archive::Kind kind = machine.system == Apple ? Archive::K_DARWIN
                             : is_msvc(machine)      ? Archive::K_COFF
                                                     : Archive::K_GNU;
  const auto archive = checked(llvm::writeArchiveToBuffer(members, llvm::SymtabWritingMode::NormalSymtab, kind,
                                                          /*Deterministic=*/true, /*Thin=*/false));
  const ObjectFile& last = objects.back();
  FileImage image{archive->getBuffer().str(), last.weights, last.weights.size() % 2 != 0 ? "\n" : ""};
  if (last.weights.empty()) return image;
  // The last member grows by the weights. Its size stands just before the two bytes that end its header.
  const std::string size = fmt::format("{:<10}", last.code.size() + last.weights.size());
  image.head.replace(image.head.size() - last.code.size() - 2 - size.size(), size.size(), size);
  return image;
}

Words shared_names(const Machine& machine, const std::string& stem) {
  if (machine.family == Target::Family::Wasm) return {stem + ".wasm"};
  if (machine.system == Windows) return {stem + ".dll", archive_name(machine, stem + ".dll")};
  if (machine.system == Apple) return {"lib" + stem + ".dylib"};
  return machine.hosted ? Words{"lib" + stem + ".so"} : Words();
}

std::vector<FileImage> link_shared(std::span<const ObjectFile> objects, const Machine& machine,
                                   const std::string& stem) {
  const Phase phase("linking");
  const InterruptsHeld held;
  llvm::SmallString<128> folder;
  if (const std::error_code error = llvm::sys::fs::createUniqueDirectory("tdsl", folder)) {
    fail("cannot make a temporary folder to link in: {}", error.message());
  }
  const auto tidy = llvm::make_scope_exit([&] { std::ignore = llvm::sys::fs::remove_directories(folder); });
  Link link(objects, machine, shared_names(machine, stem), std::string(folder));
  if (machine.family == Target::Family::Wasm) return link.wasm();
  return machine.system == Windows ? link.windows() : machine.system == Apple ? link.apple() : link.elf();
}

}  // namespace tdsl::codegen
