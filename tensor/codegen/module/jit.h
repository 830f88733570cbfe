// Loading an object into this process.
#pragma once

#include <memory>

#include "tdsl/runtime.h"
#include "tensor/codegen/compilation.h"

namespace tdsl::codegen {

/// The code stays loaded for as long as the pointer lives. It must be for this machine's architecture.
std::shared_ptr<const tdsl_module_info> load_object(const ObjectFile& object);

}  // namespace tdsl::codegen
