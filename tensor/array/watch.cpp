#include "tensor/array/watch.h"

#include <sys/stat.h>

#include <filesystem>
#include <functional>
#include <map>
#include <mutex>

#include "tensor/ir/fail.h"

namespace tdsl {
namespace {

struct Watched {
  const char* end;
  std::string path;
  struct stat state;
};

struct Watch {
  std::mutex mutex;
  /// By their starts, from the last.
  std::map<const char*, Watched, std::greater<>> mappings;
};

/// It is never destroyed, since static arrays may be unmapped later.
Watch& watch() {
  static auto* const kWatch = new Watch;
  return *kWatch;
}

}  // namespace

void watch_mapping(std::string_view bytes, int file, const std::string& path) {
  Watched watched{bytes.data() + bytes.size(), std::filesystem::absolute(path), {}};
  if (::fstat(file, &watched.state) != 0) return;
  const std::scoped_lock lock(watch().mutex);
  watch().mappings.insert_or_assign(bytes.data(), std::move(watched));
}

void stop_watching(std::string_view bytes) {
  const std::scoped_lock lock(watch().mutex);
  watch().mappings.erase(bytes.data());
}

void check_unchanged(std::string_view bytes) {
  const std::scoped_lock lock(watch().mutex);
  const auto found = watch().mappings.lower_bound(bytes.data());
  if (found == watch().mappings.end() || bytes.data() >= found->second.end) return;
  const auto& [end, path, old] = found->second;
  struct stat now{};
  // If the name is gone or has passed to another file, this one is as it was.
  if (::stat(path.c_str(), &now) != 0 || now.st_ino != old.st_ino || now.st_dev != old.st_dev) return;
  if (now.st_size != old.st_size || now.st_mtim.tv_sec != old.st_mtim.tv_sec ||
      now.st_mtim.tv_nsec != old.st_mtim.tv_nsec)
    fail("'{}' was rewritten while it was in use; read it again", path);
}

}  // namespace tdsl
