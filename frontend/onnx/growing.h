// Loops whose values change their extents, for a number of steps that only the call knows.
#pragma once

#include "frontend/import/terms.h"

namespace tdsl::onnx {

/// As `Builder::fold`, while the first state is true. The others may grow and shrink from step to step.
///
/// The language's loops keep their shapes, so each such state lies in a buffer, beside its extents. Nothing says
/// beforehand how large the buffers must be: the loop is tried with larger ones until they suffice, and then run.
Terms fold_growing(Builder& builder, const Term& limit, const Terms& initial, Builder::Step next);

}  // namespace tdsl::onnx
