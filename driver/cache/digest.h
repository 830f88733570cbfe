// Hashes of contents, for the cache.
#pragma once

#include <string>
#include <string_view>

namespace tdsl::driver {

/// 128 bits over a sequence of parts, whose boundaries count. It is fast, and not meant to resist an attacker: the
/// cache is private to its user.
class Digest {
 public:
  Digest& add(std::string_view part);
  /// 32 hexadecimal digits.
  std::string text() const;

 private:
  std::string parts_;
};

}  // namespace tdsl::driver
