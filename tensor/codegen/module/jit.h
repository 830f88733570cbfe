// Loading an object into this process.
#pragma once

#include <memory>
#include <string_view>

#include "tdsl/array.h"
#include "tdsl/runtime.h"

namespace tdsl::codegen {

/// Takes what `Compilation` makes for this process, and does not copy the store.
/// The code stays loaded for as long as the pointer lives. It must be for this machine's architecture.
std::shared_ptr<const tdsl_module_info> load_object(std::string_view code, const Array& store);

}  // namespace tdsl::codegen
