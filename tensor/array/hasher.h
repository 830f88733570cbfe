// Hashes of contents.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

struct XXH3_state_s;

namespace tdsl {

/// 128 bits over a stream of bytes. It is fast, and not meant to resist an attacker.
class Hasher {
 public:
  using Value = std::array<uint64_t, 2>;

  Hasher();
  Hasher& add(std::string_view bytes);
  Value value() const;
  /// 32 hexadecimal digits.
  std::string text() const;

 private:
  std::unique_ptr<XXH3_state_s, void (*)(XXH3_state_s*)> state_;
};

}  // namespace tdsl
