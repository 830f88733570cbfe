// The kind of module that is loaded from a file.
#include <optional>

#include "tdsl/module.h"
#include "tensor/array/file.h"
#include "tensor/codegen/module/built.h"
#include "tensor/codegen/module/call.h"
#include "tensor/codegen/module/jit.h"
#include "tensor/ir/fail.h"

namespace tdsl {
namespace {

std::shared_ptr<const tdsl_module_info> open(const std::string& path) {
  char error[1024];
  const std::shared_ptr<tdsl_library> library(tdsl_open(path.c_str(), error, sizeof error), tdsl_close);
  if (!library) throw Error(error);
  return {library, tdsl_module_of(library.get())};
}

class LibraryModule : public ModuleKind {
 public:
  LibraryModule(std::shared_ptr<const tdsl_module_info> info, std::optional<FileBytes> library)
      : info_(std::move(info)), library_(std::move(library)) {}

  std::string kind() const override { return "library"; }
  std::string name() const override { return info_->name; }

  std::vector<std::string> function_names() const override {
    std::vector<std::string> names(info_->function_count);
    for (size_t i = 0; i < names.size(); ++i) names[i] = info_->functions[i].name;
    return names;
  }

  std::string source(std::string_view format) const override {
    if (!format.empty() && format != "signatures")
      fail("a loaded library has only its signatures, and no '{}'", format);
    std::string text;
    for (int i = 0; i < info_->function_count; ++i) text += fmt::format("{}\n", info_->functions[i].signature);
    return text;
  }

  Function function(std::string_view name) const override { return codegen::function_of(info_, name); }

  void save(const std::string& path) const override {
    if (!path.ends_with(".so")) fail("cannot save a loaded library as {}: the name must end in .so", path);
    if (!library_) fail("cannot save {}: the code was never linked as a library", path);
    write_file(path, {library_->view()});
  }

 private:
  std::shared_ptr<const tdsl_module_info> info_;
  std::optional<FileBytes> library_;
};

}  // namespace

Module load_library(const std::string& path) {
  const std::shared_ptr<const tdsl_module_info> info = open(path);
  return Module(std::make_shared<LibraryModule>(info, FileBytes(path)));
}

Module codegen::open_loadable(const std::string& path) {
  const FileBytes file(path);
  return Module(std::make_shared<LibraryModule>(load_object({{file.view()}}), std::nullopt));
}

}  // namespace tdsl
