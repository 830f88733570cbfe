#include "tensor/array/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <bit>
#include <cerrno>
#include <deque>
#include <filesystem>
#include <system_error>
#include <utility>

#include "tensor/array/element.h"
#include "tensor/array/formats.h"
#include "tensor/array/interrupts.h"
#include "tensor/array/pages.h"
#include "tensor/array/watch.h"
#include "tensor/ir/fail.h"
#include "tensor/ir/phase.h"

namespace tdsl {
namespace {

namespace fs = std::filesystem;

constexpr size_t kSmallestMapped = size_t{1} << 20;
/// A process may have only some 65,000 mappings.
constexpr int64_t kSmallestShared = int64_t{1} << 19;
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

std::shared_ptr<std::byte> mapped(const Descriptor& file, const std::string& path, int64_t offset, size_t size) {
  void* start = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, file.number(), offset);
  if (start == MAP_FAILED) cannot("read", path);
  const std::string_view whole(static_cast<const char*>(start), size);
  watch_mapping(whole, file.number(), path);
  return {static_cast<std::byte*>(start), [whole](std::byte* bytes) {
            stop_watching(whole);
            ::munmap(bytes, whole.size());
          }};
}

std::string read_to_end(const Descriptor& file, const std::string& path) {
  std::string text;
  std::vector<char> chunk(kChunk);
  for (;;) {
    const ssize_t count = ::read(file.number(), chunk.data(), kChunk);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) cannot("read", path);
    if (count == 0) return text;
    const size_t size = text.size() + count;
    if (size > kLargestStream) fail("cannot read '{}': a stream is limited to {} MiB", path, kLargestStream >> 20);
    // Powers of two, so that the room never passes the limit.
    if (size > text.capacity()) text.reserve(std::bit_ceil(size));
    text.append(chunk.data(), count);
  }
}

/// Returns 0 or the system's error.
int write_pieces(const std::string& path, int flags, const std::vector<std::string_view>& pieces) {
  Descriptor file(path, O_WRONLY | flags);
  if (file.number() < 0) return errno;
  int error = 0;
  for (const std::string_view piece : pieces) {
    for_each_chunk(piece, [&](std::string_view chunk) {
      while (error == 0 && !chunk.empty()) {
        const ssize_t count = ::write(file.number(), chunk.data(), chunk.size());
        if (count < 0 && errno != EINTR) error = errno;
        chunk.remove_prefix(std::max<ssize_t>(count, 0));
      }
    });
  }
  if (error != 0) return error;
  return file.close() ? 0 : errno;
}

/// A complete file beside the one that it is to replace. It is removed unless it is published.
class Draft {
 public:
  explicit Draft(std::string path) : path_(std::move(path)) {}
  ~Draft() {
    if (!draft_.empty()) ::unlink(draft_.c_str());
  }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;

  void write(const std::vector<std::string_view>& pieces) {
    static std::atomic<unsigned> serial = 0;
    std::error_code problem;
    const fs::file_status old = fs::status(path_, problem);
    target_ = fs::exists(old) ? fs::canonical(path_, problem) : fs::absolute(path_, problem);
    if (!problem) fs::create_directories(target_.parent_path(), problem);
    if (problem) cannot("write", path_, problem.value());
    int error = EEXIST;
    while (error == EEXIST) {
      draft_ = target_.parent_path() / fmt::format(".tdsl-{}-{}.part", ::getpid(), serial++);
      error = write_pieces(draft_, O_CREAT | O_EXCL, pieces);
    }
    if (error != 0) cannot("write", path_, error);
    if (fs::exists(old)) fs::permissions(draft_, old.permissions(), problem);
  }

  void publish() {
    if (::rename(draft_.c_str(), target_.c_str()) != 0) cannot("write", path_);
    draft_.clear();
  }

 private:
  std::string path_;
  fs::path target_;
  fs::path draft_;
};

}  // namespace

FileBytes::FileBytes(const std::string& path) {
  const Descriptor file(path, O_RDONLY);
  struct stat status{};
  if (file.number() < 0 || ::fstat(file.number(), &status) != 0) cannot("read", path);
  size_ = status.st_size;
  if (S_ISREG(status.st_mode) && size_ >= kSmallestMapped) {
    bytes_ = mapped(file, path, 0, size_);
  } else {
    const auto text = std::make_shared<std::string>(read_to_end(file, path));
    text->shrink_to_fit();
    size_ = text->size();
    bytes_ = {text, reinterpret_cast<std::byte*>(text->data())};
  }
}

Array read_elements(const std::string& path, int64_t offset, DType type, int64_t count) {
  const Descriptor file(path, O_RDONLY);
  struct stat status{};
  if (file.number() < 0 || ::fstat(file.number(), &status) != 0) cannot("read", path);
  const int64_t size = checked_size(type, {&count, 1}) * size_of(type);
  if (offset < 0 || size > status.st_size - offset) fail("cannot read '{}': the file is cut short", path);
  if (size == 0) return {type, {0}};
  const int64_t lead = offset % ::sysconf(_SC_PAGESIZE);
  const std::shared_ptr<std::byte> pages = mapped(file, path, offset - lead, lead + size);
  const bool shares =
      status.st_size >= kLeastSharedFile && size >= kSmallestShared && type != boolean && offset % size_of(type) == 0;
  if (shares) return {type, {count}, {pages, pages.get() + lead}};
  return formats::copy_of(type, {count},
                          {reinterpret_cast<const char*>(pages.get()) + lead, static_cast<size_t>(size)});
}

std::string file_stamp(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  return fmt::format("{}:{}:{}:{}.{}:{}.{}", status.st_dev, status.st_ino, status.st_size, status.st_mtim.tv_sec,
                     status.st_mtim.tv_nsec, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

std::string lower_case_extension(const std::string& path) {
  std::string extension = fs::path(path).extension().string();
  for (char& c : extension) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return extension;
}

void write_file(const std::string& path, const std::vector<std::string_view>& pieces) { write_files({{path, pieces}}); }

void write_files(const std::vector<FileToWrite>& files) {
  const Phase phase("writing files");
  std::vector<const FileToWrite*> regular;
  for (const FileToWrite& file : files) {
    struct stat status{};
    if (::stat(file.path.c_str(), &status) != 0 || S_ISREG(status.st_mode)) {
      regular.push_back(&file);
    } else if (const int error = write_pieces(file.path, 0, file.pieces); error != 0) {
      cannot("write", file.path, error);
    }
  }
  const InterruptsHeld held;
  std::deque<Draft> drafts;
  for (const FileToWrite* file : regular) drafts.emplace_back(file->path).write(file->pieces);
  for (Draft& draft : drafts) draft.publish();
}

}  // namespace tdsl
