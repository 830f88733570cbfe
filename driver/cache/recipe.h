// What a build's results depend on, for the keys of the cache.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "driver/cache/cache.h"
#include "driver/unit.h"
#include "tensor/array/overwrite.h"

namespace tdsl::driver {

/// The file that a recipe's generator reads an imported model's weights from.
inline constexpr const char* kGeneratorWeights = "weights.safetensors";

class Recipe {
 public:
  /// The files that the program loads must be regular ones.
  explicit Recipe(const Unit& unit, CppKind kind = CppKind::Generator);

  /// The generator's text, which says all that there is to say of the program and the options.
  const std::string& generator() const { return generator_; }
  /// Of that, the weights, the CPU and this build of tdsl.
  const Digest& digest() const { return digest_; }
  /// The loaded files that are no longer as the digest has them.
  std::vector<std::string> changed_files() const;

 private:
  std::string generator_;
  Digest digest_;
  /// Each loaded file, and its stamp.
  std::vector<std::pair<std::string, std::string>> stamps_;
};

/// The shared libraries of this process.
std::vector<std::filesystem::path> loaded_libraries();

/// Where a module's files go, given whether it turned out to have a weights file. One that the options did not ask for
/// is checked against `rule`.
std::vector<std::string> final_paths(Options options, bool has_weights_file, const std::string& folder,
                                     OverwriteRule& rule);
/// Copies those files from an entry of the cache, all or none, and gives their paths.
std::vector<std::string> copy_library(const Cache::Entry& entry, const Options& options, const std::string& folder,
                                      OverwriteRule& rule);

}  // namespace tdsl::driver
