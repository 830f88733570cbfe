// The kind of module that is loaded from a file.
#include <optional>

#include "tdsl/module.h"
#include "tensor/array/formats.h"
#include "tensor/array/pages.h"
#include "tensor/codegen/module/built.h"
#include "tensor/codegen/module/call.h"
#include "tensor/codegen/module/jit.h"
#include "tensor/codegen/weights.h"
#include "tensor/ir/fail.h"

namespace tdsl {
namespace {

std::shared_ptr<const tdsl_module_info> open(const std::string& path, const char* weights) {
  char error[1024];
  const std::shared_ptr<tdsl_library> library(tdsl_open_with(path.c_str(), weights, error, sizeof error), tdsl_close);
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

Module load_library(const std::string& path) { return load_library(path, ""); }

Module load_library(const std::string& path, const std::string& weights) {
  const std::shared_ptr<const tdsl_module_info> info = open(path, weights.empty() ? nullptr : weights.c_str());
  return Module(std::make_shared<LibraryModule>(info, FileBytes(path)));
}

Module codegen::open_loadable(const std::filesystem::path& folder) {
  const FileBytes file(folder / kLoadableStore);
  const std::string_view bytes = file.view();
  const Array store = std::ssize(bytes) < kLargeStore ? formats::copy_of(u8, {std::ssize(bytes)}, bytes)
                                                      : Array(u8, {std::ssize(bytes)}, file.share(bytes.data()));
  advise_huge_pages(formats::bytes_of(store));
  return Module(
      std::make_shared<LibraryModule>(load_object(FileBytes(folder / kLoadableCode).view(), store), std::nullopt));
}

}  // namespace tdsl
