// Folders of results, kept by a digest of all that they were made from.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>

#include "driver/cache/digest.h"
#include "tdsl/function_ref.h"

namespace tdsl::driver {

/// Any number of processes may share a cache. An entry is made in a draft folder and renamed into place, is checked
/// against its digest whenever it is used, and is locked against eviction while it is.
class Cache {
 public:
  /// The folder stays while a copy of this lives.
  using Entry = std::shared_ptr<const std::filesystem::path>;

  /// What `--timings` calls the cache's work.
  static constexpr std::string_view kPhase = "using the cache";

  /// In $XDG_CACHE_HOME, ~/.cache or the temporary folder: the first where a private folder can be had, if any. It
  /// holds $TDSL_CACHE_MB megabytes.
  static std::optional<Cache> open_default();
  /// `folder` must exist, and be the cache's alone.
  Cache(std::filesystem::path folder, uint64_t byte_limit) : folder_(std::move(folder)), byte_limit_(byte_limit) {}

  /// Null if there is no entry for `key`, or it is damaged.
  Entry find(const Digest& key) const;
  /// The entry for `key`. If there is none, or it is damaged, `make` fills an empty folder with plain files. Those
  /// that were used longest ago then go, until the cache is within its limits.
  Entry get(const Digest& key, FunctionRef<void(const std::filesystem::path&)> make) const;
  /// Drops an entry that turned out to be of no use.
  void discard(const Digest& key) const;

 private:
  void remove(const std::filesystem::path& entry) const;
  void trim() const;

  std::filesystem::path folder_;
  uint64_t byte_limit_;
};

}  // namespace tdsl::driver
