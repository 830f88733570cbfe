// The files that a model is made of.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <span>
#include <string>
#include <string_view>

namespace tdsl::imports {

std::ifstream open_file(const std::string& path);
std::string read_model_file(const std::string& path);

/// Refuses the small text file that Git LFS leaves in place of a large one. `what` names the file.
void refuse_lfs_pointer(std::string_view bytes, std::string_view what);

/// The path of a file that a model names. Refuses one that is missing, or that lies outside the model's folder. A
/// symbolic link may also lead to where the model's own link does, as in a model hub's cache.
std::string companion_file(const std::string& model_path, const std::string& location, std::string_view what);

/// A run of bytes in a file that a model names.
class ExternalData {
 public:
  /// Refuses what `companion_file` does, and a file that is too short.
  ExternalData(const std::string& model_path, const std::string& location, uint64_t offset, uint64_t size);

  void read(std::span<std::byte> into) const;

 private:
  std::string path_;
  uint64_t offset_;
};

}  // namespace tdsl::imports
