#include "frontend/import/files.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <filesystem>
#include <fstream>

#include "frontend/import/refusal.h"

namespace tdsl::imports {
namespace {

namespace fs = std::filesystem;

bool is_within(const fs::path& path, const fs::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first == folder.end();
}

}  // namespace

std::ifstream open_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) refuse("cannot open '{}': {}", path, std::generic_category().message(errno));
  return file;
}

std::string read_model_file(const std::string& path) {
  std::error_code error;
  if (fs::is_directory(path, error)) refuse("'{}' is a folder, not a model's file", path);
  std::ifstream file = open_file(path);
  std::string bytes;
  const auto checked = [&](uintmax_t size) {
    if (size > INT_MAX) refuse("'{}' is past the 2 GiB that a model's graph file can hold", path);
    return size;
  };
  if (const uintmax_t size = fs::file_size(path, error); !error) bytes.reserve(checked(size));
  std::array<char, 1 << 16> block{};
  while (file.read(block.data(), block.size()) || file.gcount() > 0) {
    bytes.append(block.data(), file.gcount());
    checked(bytes.size());
  }
  return bytes;
}

void refuse_lfs_pointer(std::string_view bytes, std::string_view what) {
  if (!bytes.starts_with("version https://git-lfs")) return;
  refuse_with_help(fmt::format("{} is a Git LFS pointer, not the file that it stands for", what),
                   "run 'git lfs pull' in its repository, or download the file itself");
}

std::string companion_file(const std::string& model_path, const std::string& location, std::string_view what) {
  const fs::path relative = fs::path(location).lexically_normal();
  if (relative.empty() || relative.is_absolute() || *relative.begin() == ".." ||
      location.find('\0') != std::string::npos) {
    refuse("{} '{}' is outside the model's folder", what, location);
  }
  std::error_code error;
  const fs::path folder = fs::canonical(fs::absolute(model_path).parent_path(), error);
  const fs::path linked_folder = fs::canonical(model_path, error).parent_path();
  fs::path path = fs::canonical(folder / relative, error);
  if (error) path = fs::canonical(linked_folder / relative, error);
  if (error || !fs::is_regular_file(path, error)) {
    refuse_with_help(fmt::format("{} '{}' is missing from '{}'", what, location, folder.string()),
                     "the model comes as several files, which must stay together");
  }
  if (!is_within(path, folder) && (linked_folder.empty() || !is_within(path, linked_folder))) {
    refuse("{} '{}' is a link that leads outside the model's folder", what, location);
  }
  std::array<char, 32> start{};
  open_file(path).read(start.data(), start.size());
  refuse_lfs_pointer({start.data(), start.size()}, fmt::format("{} '{}'", what, location));
  return path;
}

ExternalData::ExternalData(const std::string& model_path, const std::string& location, uint64_t offset, uint64_t size)
    : offset_(offset) {
  if (model_path.empty()) refuse("its data is in the file '{}', but the model came from no folder", location);
  path_ = companion_file(model_path, location, "its external data file");
  std::error_code error;
  const uintmax_t length = fs::file_size(path_, error);
  if (offset > length || size > length - offset) {
    refuse("its external data file '{}' is truncated: it has {} bytes, and {} are needed from offset {}", location,
           length, size, offset);
  }
}

void ExternalData::read(std::span<std::byte> into) const {
  std::ifstream file = open_file(path_);
  file.seekg(static_cast<std::streamoff>(offset_));
  if (!file.read(reinterpret_cast<char*>(into.data()), std::ssize(into))) refuse("cannot read '{}'", path_);
}

}  // namespace tdsl::imports
