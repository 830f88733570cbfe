#include <algorithm>
#include <optional>

#include "driver/cache/recipe.h"
#include "driver/console.h"
#include "driver/route.h"
#include "tdsl/mapping.h"
#include "tensor/array/formats.h"
#include "tensor/codegen/machine.h"
#include "tensor/codegen/module/built.h"
#include "tensor/codegen/weights.h"
#include "tensor/ir/fail.h"

namespace tdsl::driver {
namespace {

namespace fs = std::filesystem;

constexpr const char* kText = "text";
constexpr const char* kCode = "code";
constexpr const char* kLibrary = "library";
/// The two libraries of a larger file would not fit in a cache of the usual size.
constexpr uintmax_t kLargestHashed = 1 << 30;

/// The cache only saves time here: where it is missing or full, the results are the same.
class InProcess final : public DirectRoute {
 public:
  explicit InProcess(const Unit& unit) : unit_(unit), files_(loaded_files(unit.program)) {
    // A stream can be read only once.
    const auto can_hash = [](const std::string& path) {
      return !file_stamp(path).empty() && fs::file_size(path) <= kLargestHashed;
    };
    uintmax_t held = 0;
    for (const NamedArray& weight : unit.program.weights) held += weight.array.byte_size();
    if (held <= kLargestHashed && std::ranges::all_of(files_, can_hash)) recipe_.emplace(unit);
    for (const std::string& path : unit.program.imported_files) {
      std::error_code missing;
      if (lower_case_extension(path) != ".onnx" && fs::file_size(path, missing) >= kLeastSharedFile && !missing)
        shared_files_.emplace_back(fs::absolute(path), file_stamp(path));
    }
  }

  void prepare() override {
    if (files_.empty() && find(kCode)) return;
    module();
    if (!files_.empty() && is_native()) load();
  }

  std::string source(const std::string& format) override {
    if (const Cache::Entry entry = find(format)) return std::string(FileBytes(*entry / kText).view());
    const Progress progress = compiling();
    const std::string text = unit_.locating([&] {
      if (format == "ir") return lowered().text();
      return format == "header" && !module_ ? c_header(lowered()).source() : module().source(format);
    });
    keep(format, [&](const fs::path& draft) { write_file(draft / kText, {text}); });
    return text;
  }

  WrittenLibrary write_library(const std::string& folder, OverwriteRule& rule) override {
    Cache::Entry entry = find(kLibrary);
    if (!entry) {
      const Progress progress = compiling();
      const Module& built = module();
      entry = keep(kLibrary, [&](const fs::path& draft) {
        tdsl::write_library(built, draft);
        write_file(draft / kText, {built.source("sizes")});
      });
      if (!entry) {
        final_paths(unit_.options, codegen::has_weights_file(built), folder, rule);
        return {tdsl::write_library(built, folder, /*force=*/true), built.source("sizes")};
      }
    }
    return {copy_library(entry, unit_.options, folder, rule), std::string(FileBytes(*entry / kText).view())};
  }

  void with_weights(FunctionRef<void(std::string_view)> use) override {
    const Progress progress("packing the weights of " + unit_.options.module);
    const codegen::Machine machine = codegen::resolve_machine(unit_.options);
    use(formats::bytes_of(unit_.locating([&] { return codegen::store_weights(lowered(), machine).store; })));
  }

  Module load() override {
    if (loaded_) return *loaded_;
    if (const Cache::Entry entry = find(kCode)) return loaded_.emplace(codegen::open_loadable(*entry));
    const Progress progress = compiling();
    const Module& built = module();
    // Machine code is made on first use, which belongs to the build.
    for (const std::string& name : built.function_names()) built.function(name);
    keep(kCode, [&](const fs::path& draft) { codegen::save_loadable(built, draft); });
    return loaded_.emplace(built);
  }

 private:
  Progress compiling() const { return Progress("compiling " + unit_.options.module); }
  bool is_native() const { return codegen::resolve_machine(unit_.options).native; }
  Lowered lowered() const { return lower(unit_.defs(), unit_.options); }

  const Module& module() {
    // Its arrays may be views of such a file.
    for (const std::string& path : recipe_ ? recipe_->changed_files() : std::vector<std::string>()) {
      if (lower_case_extension(path) == ".safetensors" && fs::exists(path))
        fail("'{}' has changed since the program was compiled", path);
    }
    for (const auto& [path, stamp] : shared_files_) {
      if (!module_ && file_stamp(path) != stamp && fs::exists(path))
        fail("'{}' has changed since the model was read", path);
    }
    if (!module_) module_ = unit_.locating([&] { return build(lowered()); });
    return *module_;
  }

  Cache::Entry find(std::string_view product) const {
    return cache_ && recipe_ ? cache_->find(Digest(recipe_->digest()).add(product)) : nullptr;
  }

  /// Null if it could not be kept.
  Cache::Entry keep(std::string_view product, FunctionRef<void(const fs::path&)> write) const {
    if (!cache_ || !recipe_ || !recipe_->changed_files().empty()) return nullptr;
    try {
      return cache_->get(Digest(recipe_->digest()).add(product), write);
    } catch (const Error&) {
      return nullptr;
    }
  }

  const Unit& unit_;
  std::vector<std::string> files_;
  /// The external data that an imported model's arrays may be views of, with their stamps.
  std::vector<std::pair<std::string, std::string>> shared_files_;
  std::optional<Recipe> recipe_;
  std::optional<Cache> cache_ = Cache::open_default();
  std::optional<Module> module_;
  std::optional<Module> loaded_;
};

}  // namespace

std::unique_ptr<DirectRoute> direct_route(const Unit& unit) { return std::make_unique<InProcess>(unit); }

}  // namespace tdsl::driver
