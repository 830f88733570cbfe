// Reading large files without holding them in memory.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "tdsl/array.h"

namespace tdsl {

inline constexpr int64_t kLeastSharedFile = int64_t{64} << 20;

/// The vector of `count` elements that starts `offset` bytes into a file. If the file has `kLeastSharedFile` bytes, the
/// vector may share its pages: replace such a file, never rewrite it. Any byte but zero is true.
Array read_elements(const std::string& path, int64_t offset, DType type, int64_t count);

/// Unmaps those pages of `bytes` that only mirror a file; a later read maps them again. Other memory is left alone, so
/// any bytes may be given.
void release_pages(std::string_view bytes);

}  // namespace tdsl
