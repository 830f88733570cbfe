#include "tensor/array/spool.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "tensor/array/formats.h"
#include "tensor/array/pages.h"

namespace tdsl {
namespace {

const char* temporary_folder() {
  const char* given = std::getenv("TMPDIR");
  return given != nullptr && *given != '\0' ? given : "/tmp";
}

[[noreturn]] void cannot_hold() {
  Error error(fmt::format("cannot keep the weights in the temporary folder '{}': {}", temporary_folder(),
                          std::generic_category().message(errno)));
  error.help = {"make room there, or set TMPDIR to another folder"};
  throw error;
}

}  // namespace

Spool::Spool(int64_t expected)
    : file_(expected > kMostHeld ? ::open(temporary_folder(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600) : -1) {}

Spool::~Spool() {
  if (file_ >= 0) ::close(file_);
}

void Spool::write_at(int64_t offset, std::string_view bytes) const {
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t count = ::pwrite(file_, &bytes[done], bytes.size() - done, offset + static_cast<int64_t>(done));
    if (count < 0 && errno != EINTR) cannot_hold();
    done += std::max<ssize_t>(count, 0);
  }
}

void Spool::append(std::string_view bytes) {
  held_ += bytes;
  // What is written in whole huge pages can be mapped as such.
  const int64_t count = size() - size() % static_cast<int64_t>(kHugePage) - written_;
  if (file_ < 0 || count <= 0) return;
  write_at(written_, std::string_view(held_).substr(0, count));
  written_ += count;
  held_.erase(0, count);
  if (std::ssize(held_) + count > kMostHeld) held_.shrink_to_fit();
}

void Spool::resize(int64_t size) {
  written_ = std::min(written_, size);
  held_.resize(size - written_);
}

Array Spool::finish(std::string_view start) {
  const int64_t total = size();
  if (file_ < 0 || written_ == 0) return formats::copy_of(u8, {total}, held_.replace(0, start.size(), start));
  write_at(written_, held_);
  write_at(0, start);
  void* mapped = ::mmap(nullptr, total, PROT_READ, MAP_SHARED, file_, 0);
  if (mapped == MAP_FAILED) cannot_hold();
  Array array(u8, {total}, {static_cast<std::byte*>(mapped), [total](std::byte* bytes) { ::munmap(bytes, total); }});
  advise_huge_pages(formats::bytes_of(array));
  return array;
}

}  // namespace tdsl
