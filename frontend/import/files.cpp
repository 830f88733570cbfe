#include "frontend/import/files.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <filesystem>
#include <fstream>

#include "frontend/import/refusal.h"
#include "tdsl/mapping.h"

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

Array read_model_file(const std::string& path) {
  std::error_code error;
  if (fs::is_directory(path, error)) refuse("'{}' is a folder, not a model's file", path);
  std::ifstream file = open_file(path);
  const auto checked = [&](uintmax_t size) {
    if (size > INT_MAX) refuse("'{}' is past the 2 GiB that a model's graph file can hold", path);
    return static_cast<int64_t>(size);
  };
  if (const uintmax_t size = fs::file_size(path, error); !error) return read_elements(path, 0, u8, checked(size));
  const auto bytes = std::make_shared<std::string>();
  std::array<char, 1 << 16> block{};
  while (file.read(block.data(), block.size()) || file.gcount() > 0) {
    bytes->append(block.data(), file.gcount());
    checked(bytes->size());
  }
  return {u8, {std::ssize(*bytes)}, {bytes, reinterpret_cast<std::byte*>(bytes->data())}};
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

Array read_external_data(const std::string& model_path, const std::string& location, uint64_t offset, DType type,
                         int64_t count) {
  if (model_path.empty()) refuse("its data is in the file '{}', but the model came from no folder", location);
  const std::string path = companion_file(model_path, location, "its external data file");
  std::error_code error;
  const uintmax_t length = fs::file_size(path, error);
  const uint64_t size = count * size_of(type);
  if (offset > length || size > length - offset) {
    refuse("its external data file '{}' is truncated: it has {} bytes, and {} are needed from offset {}", location,
           length, size, offset);
  }
  return read_elements(path, static_cast<int64_t>(offset), type, count);
}

}  // namespace tdsl::imports
