// The files that a model is made of.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <string_view>

#include "tdsl/array.h"

namespace tdsl::imports {

std::ifstream open_file(const std::string& path);
/// A vector of `u8`, which may share the file's pages.
Array read_model_file(const std::string& path);
inline std::string_view text_of(const Array& bytes) { return {bytes.data<char>(), static_cast<size_t>(bytes.size())}; }

/// Refuses the small text file that Git LFS leaves in place of a large one. `what` names the file.
void refuse_lfs_pointer(std::string_view bytes, std::string_view what);

/// The path of a file that a model names. Refuses one that is missing, or that lies outside the model's folder. A
/// symbolic link may also lead to where the model's own link does, as in a model hub's cache.
std::string companion_file(const std::string& model_path, const std::string& location, std::string_view what);

/// A vector in a file that a model names; see `read_elements`. Refuses what `companion_file` does, and a file that is
/// too short.
Array read_external_data(const std::string& model_path, const std::string& location, uint64_t offset, DType type,
                         int64_t count);

}  // namespace tdsl::imports
