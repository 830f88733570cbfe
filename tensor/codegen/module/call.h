// Calling loaded code on arrays, by the packed convention.
#pragma once

#include <memory>

#include "tdsl/module.h"
#include "tdsl/runtime.h"

namespace tdsl::codegen {

/// The function shares `module`. Throws `Error` if there is none of that name.
Function function_of(const std::shared_ptr<const tdsl_module_info>& module, std::string_view name);

}  // namespace tdsl::codegen
