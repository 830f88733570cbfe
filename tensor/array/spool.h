// Bytes that may be too many to hold.
#pragma once

#include <string>
#include <string_view>

#include "tdsl/array.h"

namespace tdsl {

/// Collects bytes in memory if they are few, and else in a nameless file in the temporary folder, if it can.
class Spool {
 public:
  static constexpr int64_t kMostHeld = int64_t{32} << 20;

  /// `expected` is about how many there will be.
  explicit Spool(int64_t expected);
  ~Spool();
  Spool(const Spool&) = delete;
  Spool& operator=(const Spool&) = delete;

  int64_t size() const { return written_ + std::ssize(held_); }
  void append(std::string_view bytes);
  /// Drops what lies past `size`, or adds zeros up to it.
  void resize(int64_t size);
  /// The whole as a vector of `u8` that is only to be read, with `start` in place of its first bytes.
  Array finish(std::string_view start = {});

 private:
  void write_at(int64_t offset, std::string_view bytes) const;

  int file_;
  /// The file holds the first `written_` bytes, and `held_` the rest.
  int64_t written_ = 0;
  std::string held_;
};

}  // namespace tdsl
