// The statuses that any module may give.
#pragma once

#include <string_view>

#include "tdsl/runtime.h"
#include "tensor/ir/module.h"

namespace tdsl::codegen {

struct CommonStatus {
  /// What its macro in a header ends with.
  std::string_view name;
  std::string_view message;
};

/// In the order of `tdsl_status`.
inline constexpr CommonStatus kCommonStatuses[] = {
    {"OK", "success"},
    {"WORKSPACE_TOO_SMALL", "the workspace is too small"},
    {"OUTPUT_TOO_SMALL", "an output has too little room for the result"},
    {"WORKSPACE_MISALIGNED", "the workspace is not aligned to 8 bytes"},
    {"WORKSPACE_UNAVAILABLE", "there is no memory for the workspace"},
    {"NULL_POINTER", "a pointer is null"},
    {"BAD_DIMENSION", "a dimension is negative or too large"},
    {"UNSUPPORTED_CPU", "this CPU lacks instructions that the module was built to use"},
    {"OVERLAP", "an output or the workspace overlaps another argument"},
    {"NO_WEIGHTS", "the weights have not been loaded"},
    {"WEIGHTS_UNREADABLE", "the weights file cannot be read"},
    {"WEIGHTS_INVALID", "the weights are cut short, or are no weights file of this version"},
    {"WEIGHTS_MISMATCH", "the weights were built for another library"},
    {"WEIGHTS_MISALIGNED", "the weights are not aligned to 8 bytes"},
};

static_assert(std::size(kCommonStatuses) == TDSL_WEIGHTS_MISALIGNED + 1);
static_assert(int{TDSL_WORKSPACE_TOO_SMALL} == ir::kWorkspaceTooSmall &&
              int{TDSL_OUTPUT_TOO_SMALL} == ir::kOutputTooSmall);

}  // namespace tdsl::codegen
