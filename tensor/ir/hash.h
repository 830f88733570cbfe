// Hashes that are the same on every run and with every standard library.
#pragma once

#include <cstdint>
#include <string_view>

#include "tensor/ir/expr.h"

namespace tdsl::ir {

constexpr uint64_t mix(uint64_t hash, uint64_t value) {
  hash = (hash ^ value) * 0x9e3779b97f4a7c15 + 0x632be59bd9b4e019;
  return hash ^ (hash >> 29);
}

constexpr uint64_t hash_of(std::string_view text) {
  uint64_t hash = text.size();
  for (const char c : text) hash = mix(hash, static_cast<unsigned char>(c));
  return hash;
}

constexpr uint64_t hash_of(Type type) {
  return uint64_t{type.lanes} << 16 | uint64_t{type.handle} << 8 | static_cast<uint64_t>(type.element);
}

}  // namespace tdsl::ir
