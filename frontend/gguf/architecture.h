// From the program of an architecture, which asks a file for settings and tensors, to the program of one model.
#pragma once

#include "frontend/gguf/read.h"
#include "tdsl/gguf.h"

namespace tdsl::gguf {

/// It has the one def `main`, and only the constants and helpers that this needs. It is not yet checked.
Program program_for(const File& file, const GgufOptions& options);

}  // namespace tdsl::gguf
