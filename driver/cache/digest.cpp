#include "driver/cache/digest.h"

#include <fmt/core.h>
#include <xxhash.h>

namespace tdsl::driver {
namespace {

std::string hash_of(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace

Digest& Digest::add(std::string_view part) {
  parts_ += hash_of(part);
  return *this;
}

std::string Digest::text() const { return hash_of(parts_); }

}  // namespace tdsl::driver
