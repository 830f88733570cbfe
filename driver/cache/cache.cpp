#include "driver/cache/cache.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cstdlib>
#include <cstring>
#include <set>

#include "tensor/array/file.h"
#include "tensor/ir/fail.h"
#include "tensor/ir/phase.h"

namespace tdsl::driver {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kDefaultMegabytes = 2048;
constexpr size_t kMostEntries = 500;
constexpr std::string_view kDraftPrefix = "draft-";
constexpr const char* kSeal = "digest";

/// A lock on a folder, which the system drops if the process dies. Users share it; removal needs it alone.
class Lock {
 public:
  Lock(fs::path folder, int mode)
      : path(std::move(folder)), descriptor_(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
    // Some file systems have no locks. Then nothing is protected, but all else works.
    held_ = descriptor_ >= 0 && (::flock(descriptor_, mode) == 0 || errno != EWOULDBLOCK);
  }
  ~Lock() {
    if (descriptor_ >= 0) ::close(descriptor_);
  }
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;

  /// It is locked, and was not removed in the meantime.
  bool holds() const {
    struct stat locked{};
    struct stat named{};
    return held_ && ::fstat(descriptor_, &locked) == 0 && ::stat(path.c_str(), &named) == 0 &&
           locked.st_ino == named.st_ino;
  }

  fs::path path;

 private:
  int descriptor_;
  bool held_;
};

Cache::Entry entry_under(const std::shared_ptr<Lock>& lock) { return {lock, &lock->path}; }

std::set<fs::path> children_of(const fs::path& folder) {
  std::set<fs::path> children;
  std::error_code problem;
  for (fs::directory_iterator it(folder, problem); !problem && it != fs::directory_iterator(); it.increment(problem)) {
    children.insert(it->path());
  }
  return children;
}

std::string seal_of(const fs::path& entry, Digest key) {
  for (const fs::path& file : children_of(entry)) {
    if (file.filename() == kSeal) continue;
    key.add(file.filename().string()).add(FileBytes(file).view());
    key.add(::access(file.c_str(), X_OK) == 0 ? "program" : "data");
  }
  return key.text();
}

bool is_whole(const fs::path& entry, const Digest& key) {
  try {
    return FileBytes(entry / kSeal).view() == seal_of(entry, key);
  } catch (const Error&) {
    return false;
  }
}

fs::path new_draft(const fs::path& cache) {
  std::string name = cache / (std::string(kDraftPrefix) + "XXXXXX");
  if (::mkdtemp(name.data()) == nullptr) {
    fail("cannot write to the cache '{}': {}", cache.string(), std::generic_category().message(errno));
  }
  return name;
}

/// Programs are run from the cache, so it must be a real folder that nobody else can write to.
bool make_private(const fs::path& folder) {
  std::error_code ignored;
  fs::create_directories(folder.parent_path(), ignored);
  ::mkdir(folder.c_str(), 0700);
  struct stat status{};
  struct statvfs volume{};
  return ::lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == ::geteuid() &&
         (status.st_mode & 077) == 0 && ::access(folder.c_str(), R_OK | W_OK | X_OK) == 0 &&
         ::statvfs(folder.c_str(), &volume) == 0 && (volume.f_flag & ST_NOEXEC) == 0;
}

uint64_t configured_limit() {
  const char* text = std::getenv("TDSL_CACHE_MB");
  if (text == nullptr || *text == '\0') return kDefaultMegabytes << 20;
  uint32_t megabytes = 0;
  const auto [end, error] = std::from_chars(text, text + std::strlen(text), megabytes);
  if (error != std::errc() || *end != '\0') fail("TDSL_CACHE_MB must be a whole number, not '{}'", text);
  return uint64_t{megabytes} << 20;
}

}  // namespace

std::optional<Cache> Cache::open_default() {
  const std::string temporary = fmt::format("tdsl-{}", ::geteuid());
  std::vector<fs::path> candidates;
  for (const auto& [variable, folder] : {std::pair<const char*, std::string>{"XDG_CACHE_HOME", "tdsl"},
                                         {"HOME", ".cache/tdsl"},
                                         {"TMPDIR", temporary}}) {
    const char* base = std::getenv(variable);
    if (base != nullptr && *base == '/') candidates.push_back(fs::path(base) / folder);
  }
  candidates.push_back(fs::path("/tmp") / temporary);
  const auto usable = std::ranges::find_if(candidates, make_private);
  if (usable == candidates.end()) return std::nullopt;
  return Cache(*usable, configured_limit());
}

Cache::Entry Cache::find(const Digest& key) const {
  const Phase phase(kPhase);
  const fs::path entry = folder_ / key.text();
  const auto lock = std::make_shared<Lock>(entry, LOCK_SH);
  if (!lock->holds() || !is_whole(entry, key)) return nullptr;
  std::error_code ignored;
  fs::last_write_time(entry, fs::file_time_type::clock::now(), ignored);
  return entry_under(lock);
}

Cache::Entry Cache::get(const Digest& key, FunctionRef<void(const fs::path&)> make) const {
  if (Entry found = find(key)) return found;
  const Phase phase(kPhase);
  const fs::path entry = folder_ / key.text();
  std::error_code problem;
  if (fs::exists(entry, problem)) remove(entry);

  // Another process may take a new draft for an abandoned one before it is locked.
  std::shared_ptr<Lock> draft;
  while (!draft || !draft->holds()) draft = std::make_shared<Lock>(new_draft(folder_), LOCK_SH);
  try {
    make(draft->path);
    write_file(draft->path / kSeal, {seal_of(draft->path, key)});
  } catch (...) {
    fs::remove_all(draft->path, problem);
    throw;
  }
  // If another process was first, this draft serves this one, and a later trim removes it.
  if (::rename(draft->path.c_str(), entry.c_str()) == 0) draft->path = entry;
  trim();
  return entry_under(draft);
}

void Cache::discard(const Digest& key) const { remove(folder_ / key.text()); }

/// Does nothing to an entry that is in use.
void Cache::remove(const fs::path& entry) const {
  std::error_code ignored;
  const Lock lock(entry, LOCK_EX | LOCK_NB);
  if (lock.holds() || !fs::is_directory(entry, ignored)) fs::remove_all(entry, ignored);
}

void Cache::trim() const {
  std::vector<std::pair<fs::file_time_type, fs::path>> entries;
  std::error_code problem;
  for (const fs::path& child : children_of(folder_)) {
    if (child.filename().string().starts_with(kDraftPrefix)) {
      remove(child);
    } else {
      entries.emplace_back(fs::last_write_time(child, problem), child);
    }
  }
  std::ranges::sort(entries, std::greater());
  uint64_t bytes = 0;
  for (size_t i = 0; i < entries.size(); ++i) {
    uint64_t own = 0;
    for (const fs::path& file : children_of(entries[i].second)) {
      const uint64_t size = fs::file_size(file, problem);
      own += problem ? 0 : size;
    }
    // One that could never fit does not push the others out.
    bytes += own > byte_limit_ ? 0 : own;
    if (own > byte_limit_ || bytes > byte_limit_ || i >= kMostEntries) remove(entries[i].second);
  }
}

}  // namespace tdsl::driver
