#include "driver/cache/recipe.h"

#include <link.h>

#include <deque>
#include <set>

#include "tensor/array/element.h"
#include "tensor/array/formats.h"
#include "tensor/codegen/interface/names.h"
#include "tensor/codegen/module/built.h"
#include "tensor/ir/phase.h"
#include "tensor/target/resolve.h"

namespace tdsl::driver {
namespace {

namespace fs = std::filesystem;

/// Taken as the process starts, since an upgrade may replace the files under one that runs for long.
const Digest kCompilerIdentity = [] {
  // The command and Python load them in different orders.
  std::set<std::string> stamps;
  for (const fs::path& library : loaded_libraries()) {
    // The C library's functions compute constants.
    for (const char* name : {"libtdsl", "libLLVM", "libm."}) {
      if (library.filename().string().starts_with(name)) stamps.insert(file_stamp(library));
    }
  }
  Digest identity;
  for (const std::string& stamp : stamps) identity.add(stamp);
  return identity;
}();

std::string generator_of(const Unit& unit, CppKind kind) {
  const Phase phase("printing the generator");
  return print_cpp(anchored(unit.program), unit.options, kind, kGeneratorWeights);
}

}  // namespace

Recipe::Recipe(const Unit& unit, CppKind kind) : generator_(generator_of(unit, kind)), digest_(kCompilerIdentity) {
  const Phase phase(Cache::kPhase);
  const Target target = resolve_target(unit.options);
  digest_.add(generator_).add(target.triple).add(target.cpu).add(target.features);
  for (const std::string& path : loaded_files(unit.program)) {
    stamps_.emplace_back(path, file_stamp(path));
    digest_.add(FileBytes(path).view());
  }
  for (const auto& [name, array] : unit.program.weights)
    digest_.add(name).add(type_text(array.dtype(), array.shape())).add(formats::bytes_of(array));
}

std::vector<std::string> Recipe::changed_files() const {
  std::vector<std::string> changed;
  for (const auto& [path, stamp] : stamps_) {
    if (file_stamp(path) != stamp) changed.push_back(path);
  }
  return changed;
}

std::vector<fs::path> loaded_libraries() {
  std::vector<fs::path> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* object, size_t, void* found) {
        static_cast<std::vector<fs::path>*>(found)->emplace_back(object->dlpi_name);
        return 0;
      },
      &paths);
  return paths;
}

std::vector<std::string> final_paths(Options options, bool has_weights_file, const std::string& folder,
                                     OverwriteRule& rule) {
  const bool was_asked = std::exchange(options.weights_file, has_weights_file);
  const std::vector<std::string> paths = codegen::library_paths(options, folder);
  if (has_weights_file && !was_asked) rule.check_implied(paths.back());
  return paths;
}

std::vector<std::string> copy_library(const Cache::Entry& entry, const Options& options, const std::string& folder,
                                      OverwriteRule& rule) {
  const std::vector<std::string> paths =
      final_paths(options, fs::exists(*entry / codegen::weights_file_name(options.module)), folder, rule);
  std::deque<FileBytes> contents;
  std::vector<FileToWrite> files;
  for (const std::string& path : paths)
    files.push_back({path, {contents.emplace_back(*entry / fs::path(path).filename()).view()}});
  write_files(files);
  return paths;
}

}  // namespace tdsl::driver
