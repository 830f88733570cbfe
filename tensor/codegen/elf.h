// Puts the weights into ELF files without a copy in memory: see "Plumbing" in docs/architecture.md.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tdsl::codegen {

inline constexpr std::string_view kWeightsSection = ".rodata.weights";

/// Pads an object, and changes its `kWeightsSection` to be the `size` bytes that will follow the end of it.
void point_weights_past_end(std::string& object, int64_t size, int64_t alignment);

/// The same for a 64-bit shared library, in which that section is the last segment and starts at a huge page. Returns
/// what must follow the weights.
std::string point_segment_past_end(std::string& library, int64_t size);

}  // namespace tdsl::codegen
