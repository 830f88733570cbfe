// Keeps mapped files from filling a process's memory.
#pragma once

#include <cstddef>
#include <string_view>

#include "tdsl/function_ref.h"
#include "tdsl/mapping.h"

namespace tdsl {

inline constexpr size_t kHugePage = size_t{2} << 20;

/// Calls `use` on each run of a few megabytes in turn, and releases its pages after it.
void for_each_chunk(std::string_view bytes, FunctionRef<void(std::string_view)> use);

/// Asks for huge pages under `bytes`, where the system has them.
void advise_huge_pages(std::string_view bytes);

}  // namespace tdsl
