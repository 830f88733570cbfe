// Whole files, read and written safely. Each function throws `Error`, naming the path and the system's reason.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace tdsl {

/// The contents of a file: mapped if it is large, so that what is not used is not read. Copies share them.
class FileBytes {
 public:
  /// Pipes work too.
  explicit FileBytes(const std::string& path);

  std::string_view view() const { return {reinterpret_cast<const char*>(bytes_.get()), size_}; }
  /// A pointer into `view()` that keeps the contents alive.
  std::shared_ptr<std::byte> share(const char* at) const { return {bytes_, bytes_.get() + (at - view().data())}; }

 private:
  std::shared_ptr<std::byte> bytes_;
  size_t size_ = 0;
};

/// Text that changes whenever the regular file at `path` does: its identity, size and times. Else empty.
std::string file_stamp(const std::string& path);

/// With its dot.
std::string lower_case_extension(const std::string& path);

/// Writes `pieces` end to end, creating folders as needed. A kill or a full disk leaves the old file whole, and an
/// interrupt waits. A symbolic link is followed, and a device or pipe is written in place.
void write_file(const std::string& path, const std::vector<std::string_view>& pieces);

struct FileToWrite {
  std::string path;
  std::vector<std::string_view> pieces;
};
/// Likewise for files that belong together: none replaces an older one until all are complete.
void write_files(const std::vector<FileToWrite>& files);

}  // namespace tdsl
