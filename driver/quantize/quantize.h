// Making a model smaller, for the command and for Python.
#pragma once

#include "driver/quantize/report.h"
#include "driver/request.h"

namespace tdsl::driver {

/// Writes `request.output`. The samples are the arrays given or, if there are none, those of `request.samples`.
QuantizeReport quantize_model(Request request, const std::vector<NamedArray>& samples = {});

}  // namespace tdsl::driver
