#include "tensor/array/pages.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "tensor/array/watch.h"

namespace tdsl {
namespace {

/// Fewer bytes are not worth the system calls.
constexpr size_t kLeastReleased = size_t{1} << 18;
constexpr size_t kChunk = 4 * kHugePage;

/// The whole pages inside `bytes`.
std::span<char> pages_in(std::string_view bytes, size_t page) {
  void* start = const_cast<char*>(bytes.data());  // NOLINT(cppcoreguidelines-pro-type-const-cast): nothing is written.
  size_t size = bytes.size();
  if (std::align(page, page, start, size) == nullptr) return {};
  return {static_cast<char*>(start), size / page * page};
}

/// Whether a row of /proc/self/pagemap is for a page whose contents are the process's own, as a written one's are.
bool is_private(uint64_t row) {
  constexpr uint64_t kPresentOrSwapped = uint64_t{3} << 62;
  constexpr uint64_t kOfFile = uint64_t{1} << 61;
  return (row & kPresentOrSwapped) != 0 && (row & kOfFile) == 0;
}

bool is_mirror(uint64_t row) { return (row >> 61) == 0b101; }

}  // namespace

void release_pages(std::string_view bytes) {
  if (bytes.size() < kLeastReleased) return;
  const auto page = static_cast<size_t>(::sysconf(_SC_PAGESIZE));
  const std::span<char> pages = pages_in(bytes, page);
  const int map = ::open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
  if (map < 0) return;
  std::vector<uint64_t> rows(pages.size() / page);
  const auto first = static_cast<off_t>(reinterpret_cast<uintptr_t>(pages.data()) / page * sizeof(uint64_t));
  const auto wanted = static_cast<ssize_t>(rows.size() * sizeof(uint64_t));
  const bool is_known = ::pread(map, rows.data(), wanted, first) == wanted;
  ::close(map);
  if (is_known && std::ranges::any_of(rows, is_mirror) && std::ranges::none_of(rows, is_private))
    ::madvise(pages.data(), pages.size(), MADV_DONTNEED);
}

void for_each_chunk(std::string_view bytes, FunctionRef<void(std::string_view)> use) {
  while (!bytes.empty()) {
    // A chunk ends with a huge page, which a read maps whole.
    const std::string_view chunk = bytes.substr(0, kChunk - reinterpret_cast<uintptr_t>(bytes.data()) % kHugePage);
    check_unchanged(chunk);
    // A write that faults on its source goes on in small pages, which the file could not then be mapped huge from.
    const std::span<char> pages = pages_in(chunk, kHugePage);
    if (!pages.empty()) ::madvise(pages.data(), pages.size(), MADV_POPULATE_READ);
    use(chunk);
    check_unchanged(chunk);
    release_pages(chunk);
    bytes.remove_prefix(chunk.size());
  }
}

void advise_huge_pages(std::string_view bytes) {
  if (const std::span<char> pages = pages_in(bytes, kHugePage); !pages.empty())
    ::madvise(pages.data(), pages.size(), MADV_HUGEPAGE);
}

}  // namespace tdsl
