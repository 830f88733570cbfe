// The calls that a model is calibrated and measured on.
#pragma once

#include <string>
#include <vector>

#include "tdsl/program.h"

namespace tdsl::driver::quantization {

/// The arguments of one call, in the order of the def's parameters.
using Arguments = std::vector<Array>;

/// Cuts an array for each parameter into calls, as docs/quantizing.md says. The arrays are `given`, or else those of
/// the file at `path`. Throws if one is missing, or fits its parameter in no way.
std::vector<Arguments> sample_calls(const syntax::Def& declared, const Def& def, const std::string& path,
                                    const std::vector<NamedArray>& given);

}  // namespace tdsl::driver::quantization
