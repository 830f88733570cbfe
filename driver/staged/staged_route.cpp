#include <csignal>

#include "driver/cache/recipe.h"
#include "driver/console.h"
#include "driver/route.h"
#include "driver/staged/toolchain.h"
#include "tensor/array/file.h"
#include "tensor/codegen/machine.h"
#include "tensor/ir/fail.h"
#include "tensor/ir/phase.h"

namespace tdsl::driver {
namespace {

namespace fs = std::filesystem;

constexpr const char* kPrinted = "output.txt";
constexpr const char* kTimings = "timings.txt";
constexpr const char* kLibrary = "module.so";
constexpr const char* kWeights = "module.weights";

Cache required_cache() {
  if (const std::optional<Cache> cache = Cache::open_default()) return *cache;
  Error error("there is no private, writable folder to compile the generator in");
  error.help.emplace_back("set XDG_CACHE_HOME to one, or pass --direct");
  throw Error(std::move(error));
}

class StagedRoute final : public Route {
 public:
  explicit StagedRoute(const Unit& unit) : unit_(unit) {}

  std::string source(const std::string& format) override {
    const Cache::Entry entry =
        format == "ir" ? generate(CppKind::Ir, {}) : generate(CppKind::Generator, {"--as", format});
    return std::string(FileBytes(*entry / kPrinted).view());
  }

  WrittenLibrary write_library(const std::string& folder, OverwriteRule& rule) override {
    const Cache::Entry entry = generate(CppKind::Generator, {"-o", ".", "--as", "sizes"});
    return {copy_library(entry, unit_.options, folder, rule), std::string(FileBytes(*entry / kPrinted).view())};
  }

  void with_weights(FunctionRef<void(std::string_view)> use) override {
    const Cache::Entry entry = generate(CppKind::Generator, {"--weights", kWeights});
    use(FileBytes(*entry / kWeights).view());
  }

  Module load() override {
    if (const codegen::Machine machine = codegen::resolve_machine(unit_.options); !machine.native)
      fail("cannot run code for {} on this machine", machine.triple);
    const Cache::Entry entry = generate(CppKind::Generator, {"--save", kLibrary, "--weights", kWeights});
    const Phase phase("loading");
    return load_library(*entry / kLibrary, fs::exists(*entry / kWeights) ? *entry / kWeights : "");
  }

 private:
  /// The folder that the generator ran in, with its standard output.
  Cache::Entry generate(CppKind kind, const std::vector<std::string>& arguments) const {
    const Recipe recipe(unit_, kind);
    Digest key = Digest(recipe.digest()).add(toolchain_.identity().text());
    for (const std::string& argument : arguments) key.add(argument);
    return cache_.get(key, [&](const fs::path& folder) {
      run_generator(*compile(recipe.generator()), arguments, folder);
      for (const std::string& path : recipe.changed_files()) fail("'{}' changed during the build", path);
    });
  }

  Cache::Entry compile(const std::string& source) const {
    const Progress progress("compiling the generator of " + unit_.options.module);
    return toolchain_.compile(source, cache_);
  }

  void run_generator(const fs::path& compiled, const std::vector<std::string>& arguments,
                     const fs::path& folder) const {
    const Outcome outcome = [&] {
      const Progress progress("compiling " + unit_.options.module);
      const Phase phase("running the generator");
      if (!unit_.program.weights.empty()) write_safetensors(folder / kGeneratorWeights, unit_.program.weights);
      Command command{.words = {compiled / Toolchain::kExecutable}, .folder = folder, .output = kPrinted};
      command.words.insert(command.words.end(), arguments.begin(), arguments.end());
      command.words.insert(command.words.end(), {"--timings", kTimings});
      const Outcome ended = execute(command);
      if (fs::exists(folder / kTimings)) take_phase_report(FileBytes(folder / kTimings).view());
      for (const char* name : {kGeneratorWeights, kTimings}) fs::remove(folder / name);
      return ended;
    }();
    if (outcome.status == 0) return;
    // If the fault is the program's, the same calls throw it here, where its place in the source is known.
    if (outcome.status > 0 || outcome.status == -SIGABRT) {
      unit_.locating([&] { return build(lower(unit_.defs(), unit_.options)); });
    }
    fail("the generator ended with {}{}{}", outcome.ending(), outcome.errors.empty() ? "" : ":\n", outcome.errors);
  }

  const Unit& unit_;
  Toolchain toolchain_;
  Cache cache_ = required_cache();
};

}  // namespace

std::unique_ptr<Route> staged_route(const Unit& unit) { return std::make_unique<StagedRoute>(unit); }

}  // namespace tdsl::driver
