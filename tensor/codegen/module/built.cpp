// The kinds of module that are made from a lowered program.
#include "tensor/codegen/module/built.h"

#include <algorithm>
#include <filesystem>
#include <mutex>
#include <optional>

#include "tdsl/module.h"
#include "tensor/array/formats.h"
#include "tensor/array/overwrite.h"
#include "tensor/codegen/interface/header.h"
#include "tensor/codegen/interface/names.h"
#include "tensor/codegen/microcontroller.h"
#include "tensor/codegen/module/call.h"
#include "tensor/codegen/module/javascript.h"
#include "tensor/codegen/module/jit.h"
#include "tensor/codegen/module/link.h"
#include "tensor/ir/fail.h"
#include "tensor/ir/module.h"

namespace tdsl {
namespace codegen {
namespace {

/// The header, the static library and, where there are such, the shared library, its JavaScript and the weights.
std::vector<std::string> paths_for(const Options& options, const Machine& machine,
                                   const std::filesystem::path& folder) {
  const std::string stem = word_characters(options.module);
  std::vector<std::string> paths{folder / (stem + ".h"), folder / archive_name(machine, stem)};
  for (const std::string& name : shared_names(machine, stem)) paths.push_back(folder / name);
  if (machine.family == Target::Family::Wasm)
    paths.insert(paths.end(), {folder / (stem + ".mjs"), folder / (stem + ".d.mts")});
  if (options.weights_file) paths.push_back(folder / weights_file_name(options.module));
  return paths;
}

std::string bytes_text(int64_t bytes) {
  if (bytes < 1000) return fmt::format("{} bytes", bytes);
  double count = static_cast<double>(bytes) / 1000;
  const char* unit = "kMGTPE";
  for (; count >= 999.5; ++unit) count /= 1000;
  return fmt::format("{:.3g} {}B", count, *unit);
}

/// Of the def that needs the most.
std::string workspace_text(const ir::Module& module) {
  int64_t most = 0;
  for (const ir::Entry& entry : module.entries) {
    const std::optional<int64_t> bytes = ir::constant_value(entry.workspace_bytes);
    if (entry.workspace_room) return "sized by the data";
    if (!bytes) return "sized by the dimensions";
    most = std::max(most, *bytes);
  }
  return bytes_text(most);
}

class HeaderModule : public ModuleKind {
 public:
  HeaderModule(const Lowered& lowered, const Machine& machine) : name_(lowered.options().module) {
    for (const ir::Entry& entry : lowered.ir().entries) functions_.push_back(entry.name);
    // Names that collide in C are no obstacle to calling the module from here.
    try {
      text_ = header_text(lowered, machine);
    } catch (const Error& error) {
      refusal_ = error;
    }
  }

  std::string kind() const override { return "c-header"; }
  std::string name() const override { return name_; }
  std::vector<std::string> function_names() const override { return functions_; }

  std::string source(std::string_view format) const override {
    if (!format.empty() && format != "header") fail("a C header has no source in the format '{}'", format);
    if (refusal_) throw Error(*refusal_);
    return text_;
  }

  Function function(std::string_view name) const override {
    fail("cannot call '{}': a C header only declares it, and `build` makes the code", name);
  }

  void save(const std::string& path) const override {
    if (lower_case_extension(path) != ".h") fail("cannot save a C header as {}: the name must end in .h", path);
    write_file(path, {source("")});
  }

 private:
  std::string name_;
  std::vector<std::string> functions_;
  std::string text_;
  std::optional<Error> refusal_;
};

class LlvmModule : public ModuleKind {
 public:
  explicit LlvmModule(const Lowered& lowered)
      : options_(lowered.options()),
        machine_(resolve_machine(options_)),
        workspace_(workspace_text(lowered.ir())),
        types_(machine_.family == Target::Family::Wasm ? typescript_text(lowered.ir()) : ""),
        header_(lowered, machine_),
        compilation_(lowered, machine_) {}

  std::string kind() const override { return "llvm"; }
  std::string name() const override { return header_.name(); }
  std::vector<std::string> function_names() const override { return header_.function_names(); }

  std::string source(std::string_view format) const override {
    if (format == "header") return header_.source(format);
    const std::lock_guard guard(lock_);
    if (format == "llvm") return compilation_.llvm_text();
    if (format == "sizes") {
      const int64_t code = compilation_.code_bytes();
      const int64_t weights = compilation_.store().size();
      const std::string parts = fmt::format("code {}, weights {}", bytes_text(code), bytes_text(weights));
      if (!is_bare(machine_)) return fmt::format("{}, workspace {}\n", parts, workspace_);
      return fmt::format("flash {} ({}), RAM {} (the workspace), stack {}\n", bytes_text(code + weights), parts,
                         workspace_, bytes_text(compilation_.object().stack_bytes));
    }
    if (!format.empty() && format != "asm")
      fail("unknown format '{}': an LLVM module has asm, llvm, header and sizes", format);
    return compilation_.assembly();
  }

  Function function(std::string_view name) const override {
    if (!machine_.native) fail("cannot call '{}' here: it was built for {}", name, machine_.triple);
    const std::lock_guard guard(lock_);
    if (!loaded_) loaded_ = load_object(compilation_.object_for_this_process().code, compilation_.store());
    return function_of(loaded_, name);
  }

  void save(const std::string& path) const override {
    const std::string extension = lower_case_extension(path);
    if (extension == ".h") return header_.save(path);
    if (extension == ".s") return write_file(path, {source("asm")});
    if (extension == ".ll") return write_file(path, {source("llvm")});
    if (extension == ".o") return write_file(path, object().pieces());
    if (extension == ".a" || extension == ".lib") return write_file(path, archive_of(objects(), machine_).pieces());
    if (extension == ".so" || extension == ".dll" || extension == ".dylib" || extension == ".wasm") {
      const std::vector<std::string> names = shared_names(machine_, stem());
      if (names.empty()) fail("the target {} has no shared libraries", machine_.triple);
      if (!names[0].ends_with(extension))
        fail("cannot save {}: for {} the shared library is {}", path, machine_.triple, names[0]);
      return write_file(path, link_shared(objects(), machine_, stem())[0].pieces());
    }
    if (extension != ".weights")
      fail("cannot save an LLVM module as {}: the name must end in .h, .s, .ll, .o, .a, .so or .weights", path);
    if (!has_weights_file()) fail("cannot save {}: the module holds its own weights", path);
    write_file(path, {store()});
  }

  bool has_weights_file() const { return options_.weights_file; }

  std::vector<std::string> write_library(const std::string& folder, bool force) const {
    const std::vector<std::string> paths = paths_for(options_, machine_, folder);
    OverwriteRule rule({}, force);
    for (const std::string& path : paths) rule.check_implied(path);
    std::vector<FileImage> images{{header_.source("")}};
    images.push_back(archive_of(objects(), machine_));
    if (!shared_names(machine_, stem()).empty())
      std::ranges::move(link_shared(objects(), machine_, stem()), std::back_inserter(images));
    if (!types_.empty())
      images.insert(images.end(), {{javascript_text(options_, machine_, images.back().head)}, {types_}});
    if (has_weights_file()) images.push_back({"", store()});
    std::vector<FileToWrite> files;
    for (size_t i = 0; i < paths.size(); ++i) files.push_back({paths[i], images.at(i).pieces()});
    write_files(files);
    return paths;
  }

  void save_loadable(const std::filesystem::path& folder) const {
    const std::lock_guard guard(lock_);
    write_files({{folder / kLoadableCode, {compilation_.object_for_this_process().code}},
                 {folder / kLoadableStore, {store()}}});
  }

 private:
  std::string_view store() const { return formats::bytes_of(compilation_.store()); }

  const ObjectFile& object() const {
    const std::lock_guard guard(lock_);
    return compilation_.object();
  }

  std::span<const ObjectFile> objects() const {
    const std::lock_guard guard(lock_);
    return compilation_.objects();
  }

  std::string stem() const { return word_characters(options_.module); }

  Options options_;
  Machine machine_;
  std::string workspace_;
  /// Only for WebAssembly.
  std::string types_;
  HeaderModule header_;
  mutable std::mutex lock_;
  mutable Compilation compilation_;
  mutable std::shared_ptr<const tdsl_module_info> loaded_;
};

const LlvmModule& built(const Module& module) {
  const auto* found = module.as<LlvmModule>();
  if (!found) fail("a module of the kind '{}' cannot be written as a library", module.kind());
  return *found;
}

}  // namespace

std::vector<std::string> library_paths(const Options& options, const std::string& folder) {
  return paths_for(options, resolve_machine(options), folder);
}

bool has_weights_file(const Module& module) { return built(module).has_weights_file(); }

void save_loadable(const Module& module, const std::filesystem::path& folder) { built(module).save_loadable(folder); }

}  // namespace codegen

Module build(const Lowered& lowered) {
  const Lease lease;
  return Module(std::make_shared<codegen::LlvmModule>(lowered));
}

Module c_header(const Lowered& lowered) {
  const Lease lease;
  return Module(std::make_shared<codegen::HeaderModule>(lowered, codegen::resolve_machine(lowered.options())));
}

std::vector<std::string> write_library(const Module& module, const std::string& folder, bool force) {
  return codegen::built(module).write_library(folder, force);
}

}  // namespace tdsl
