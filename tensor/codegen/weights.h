// Large constants, which go round LLVM and not through it.
#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "tdsl/array.h"

namespace tdsl::codegen {

inline constexpr std::string_view kWeightsSection = ".rodata.weights";

/// Arrays laid end to end, each aligned to 64 bytes.
class Weights {
 public:
  /// Returns the array's offset. Throws `Error` if the whole would be more than code can address.
  int64_t add(const Array& array);

  int64_t size() const { return size_; }
  /// The bytes, padding included. They live as long as this does.
  std::vector<std::string_view> pieces() const;

 private:
  std::vector<Array> arrays_;
  /// By contents, so that equal constants are stored once.
  std::unordered_map<std::string_view, int64_t> offsets_;
  int64_t size_ = 0;
};

/// Pads an ELF object, and changes its `kWeightsSection` to be the `size` bytes that will follow the end of it.
/// LLVM's writers would copy the weights in memory: see "Plumbing" in docs/architecture.md.
void point_weights_past_end(std::string& elf, int64_t size);

size_t total_size(const std::vector<std::string_view>& pieces);
std::string concatenate(const std::vector<std::string_view>& pieces);

}  // namespace tdsl::codegen
