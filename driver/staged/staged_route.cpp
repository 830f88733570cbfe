#include <csignal>
#include <set>

#include "driver/console.h"
#include "driver/route.h"
#include "driver/staged/toolchain.h"
#include "tensor/array/element.h"
#include "tensor/array/file.h"
#include "tensor/codegen/machine.h"
#include "tensor/ir/fail.h"
#include "tensor/target/resolve.h"

namespace tdsl::driver {
namespace {

namespace fs = std::filesystem;

constexpr const char* kWeights = "weights.safetensors";
constexpr const char* kPrinted = "output.txt";
constexpr const char* kLibrary = "module.so";

std::string stamps_of(const std::vector<std::string>& paths) {
  std::string stamps;
  for (const std::string& path : paths) stamps += file_stamp(path) + '\n';
  return stamps;
}

class StagedRoute final : public Route {
 public:
  explicit StagedRoute(const Unit& unit) : unit_(unit), program_(anchored(unit.program)) {}

  std::string source(const std::string& format) const override {
    const Cache::Entry entry =
        format == "ir" ? generate(CppKind::Ir, {}) : generate(CppKind::Generator, {"--as", format});
    return std::string(FileBytes(*entry / kPrinted).view());
  }

  std::vector<std::string> write_library(const std::string& folder) const override {
    const Cache::Entry entry = generate(CppKind::Generator, {"-o", "."});
    std::vector<FileBytes> contents;
    std::vector<FileToWrite> files;
    std::vector<std::string> paths;
    for (const char* extension : {".h", ".a", ".so"}) {
      for (const fs::path& made : std::set<fs::path>(fs::directory_iterator(*entry), {})) {
        if (made.extension() != extension) continue;
        paths.push_back(folder / made.filename());
        files.push_back({paths.back(), {contents.emplace_back(made).view()}});
      }
    }
    write_files(files);
    return paths;
  }

  Module load() const override {
    if (const codegen::Machine machine = codegen::resolve_machine(unit_.options); !machine.native)
      fail("cannot run code for {} on this machine", machine.triple);
    return load_library(*generate(CppKind::Generator, {"--save", kLibrary}) / kLibrary);
  }

 private:
  /// Everything but its source and its arguments that a generator's output depends on.
  Digest circumstances() const {
    Digest digest = toolchain_.identity();
    const Target target = resolve_target(unit_.options);
    digest.add(target.triple).add(target.cpu).add(target.features).add(std::to_string(target.threads));
    for (const std::string& path : loaded_files(program_)) digest.add(FileBytes(path).view());
    for (const auto& [name, array] : program_.weights) {
      digest.add(name).add(type_text(array.dtype(), array.shape()));
      digest.add({array.data<char>(), static_cast<size_t>(array.byte_size())});
    }
    return digest;
  }

  /// The folder that the generator ran in, with its standard output.
  Cache::Entry generate(CppKind kind, const std::vector<std::string>& arguments) const {
    const std::string source = print_cpp(program_, unit_.options, kind, kWeights);
    const std::string stamps = stamps_of(loaded_files(program_));
    Digest key = circumstances().add(source);
    for (const std::string& argument : arguments) key.add(argument);
    return cache_.get(key, [&](const fs::path& folder) {
      run_generator(*compile(source), arguments, folder);
      if (stamps != stamps_of(loaded_files(program_))) fail("a file that the program loads changed during the build");
    });
  }

  Cache::Entry compile(const std::string& source) const {
    const Progress progress("compiling the generator of " + unit_.options.module);
    return toolchain_.compile(source, cache_);
  }

  void run_generator(const fs::path& compiled, const std::vector<std::string>& arguments,
                     const fs::path& folder) const {
    const Progress progress("compiling " + unit_.options.module);
    if (!program_.weights.empty()) write_safetensors(folder / kWeights, program_.weights);
    Command command{.words = {compiled / Toolchain::kExecutable}, .folder = folder, .output = kPrinted};
    command.words.insert(command.words.end(), arguments.begin(), arguments.end());
    const Outcome outcome = execute(command);
    fs::remove(folder / kWeights);
    if (outcome.status == 0) return;
    // If the fault is the program's, the same calls throw it here, where its place in the source is known.
    if (outcome.status > 0 || outcome.status == -SIGABRT) {
      unit_.locating([&] { return build(lower(unit_.defs, unit_.options)); });
    }
    fail("the generator ended with {}{}{}", outcome.ending(), outcome.errors.empty() ? "" : ":\n", outcome.errors);
  }

  const Unit& unit_;
  Program program_;
  Toolchain toolchain_;
  Cache cache_ = Cache::open_default();
};

}  // namespace

std::unique_ptr<Route> staged_route(const Unit& unit) { return std::make_unique<StagedRoute>(unit); }

Program anchored(Program program) {
  program.directory = fs::weakly_canonical(fs::current_path() / program.directory);
  return program;
}

}  // namespace tdsl::driver
