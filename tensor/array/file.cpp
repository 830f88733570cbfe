#include "tensor/array/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <filesystem>
#include <system_error>
#include <utility>

#include "tensor/ir/fail.h"

namespace tdsl {
namespace {

namespace fs = std::filesystem;

constexpr size_t kSmallestMapped = size_t{1} << 20;
constexpr size_t kLargestStream = size_t{1} << 28;
constexpr size_t kChunk = size_t{1} << 16;

[[noreturn]] void cannot(std::string_view verb, const std::string& path, int error = errno) {
  fail("cannot {} '{}': {}", verb, path, std::generic_category().message(error));
}

class Descriptor {
 public:
  Descriptor(const std::string& path, int flags) : number_(::open(path.c_str(), flags | O_CLOEXEC, 0666)) {}
  ~Descriptor() { close(); }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  int number() const { return number_; }
  bool close() { return number_ >= 0 && ::close(std::exchange(number_, -1)) == 0; }

 private:
  int number_;
};

std::string read_to_end(const Descriptor& file, const std::string& path) {
  std::string text;
  for (;;) {
    const size_t size = text.size();
    if (size > kLargestStream) fail("cannot read '{}': a stream is limited to {} MiB", path, kLargestStream >> 20);
    text.resize(size + kChunk);
    const ssize_t count = ::read(file.number(), text.data() + size, kChunk);
    if (count < 0 && errno != EINTR) cannot("read", path);
    text.resize(size + std::max<ssize_t>(count, 0));
    if (count == 0) return text;
  }
}

/// Returns 0 or the system's error.
int write_pieces(const std::string& path, int flags, const std::vector<std::string_view>& pieces) {
  Descriptor file(path, O_WRONLY | flags);
  if (file.number() < 0) return errno;
  for (std::string_view piece : pieces) {
    while (!piece.empty()) {
      const ssize_t count = ::write(file.number(), piece.data(), piece.size());
      if (count < 0 && errno != EINTR) return errno;
      piece.remove_prefix(std::max<ssize_t>(count, 0));
    }
  }
  return file.close() ? 0 : errno;
}

int replace_file(const fs::path& target, const std::vector<std::string_view>& pieces) {
  static std::atomic<unsigned> serial = 0;
  for (;;) {
    const fs::path draft = target.parent_path() / fmt::format(".tdsl-{}-{}.part", ::getpid(), serial++);
    int error = write_pieces(draft, O_CREAT | O_EXCL, pieces);
    if (error == EEXIST) continue;
    if (error == 0 && ::rename(draft.c_str(), target.c_str()) != 0) error = errno;
    if (error != 0) ::unlink(draft.c_str());
    return error;
  }
}

}  // namespace

FileBytes::FileBytes(const std::string& path) {
  const Descriptor file(path, O_RDONLY);
  struct stat status{};
  if (file.number() < 0 || ::fstat(file.number(), &status) != 0) cannot("read", path);
  size_ = status.st_size;
  if (S_ISREG(status.st_mode) && size_ >= kSmallestMapped) {
    void* start = ::mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, file.number(), 0);
    if (start == MAP_FAILED) cannot("read", path);
    bytes_.reset(static_cast<std::byte*>(start), [size = size_](std::byte* bytes) { ::munmap(bytes, size); });
  } else {
    const auto text = std::make_shared<std::string>(read_to_end(file, path));
    text->shrink_to_fit();
    size_ = text->size();
    bytes_ = {text, reinterpret_cast<std::byte*>(text->data())};
  }
}

std::string file_stamp(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  return fmt::format("{}:{}:{}:{}.{}:{}.{}", status.st_dev, status.st_ino, status.st_size, status.st_mtim.tv_sec,
                     status.st_mtim.tv_nsec, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

void write_file(const std::string& path, const std::vector<std::string_view>& pieces) {
  std::error_code problem;
  const fs::file_status status = fs::status(path, problem);
  int error = 0;
  if (fs::exists(status) && !fs::is_regular_file(status)) {
    error = write_pieces(path, 0, pieces);
  } else {
    const fs::path target = fs::exists(status) ? fs::canonical(path, problem) : fs::absolute(path, problem);
    if (!problem) fs::create_directories(target.parent_path(), problem);
    error = problem ? problem.value() : replace_file(target, pieces);
    if (error == 0 && fs::exists(status)) fs::permissions(target, status.permissions(), problem);
  }
  if (error != 0) cannot("write", path, error);
}

}  // namespace tdsl
