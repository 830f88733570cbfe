// The module's description of itself: the structs of <tdsl/runtime.h>.
#pragma once

#include "tensor/codegen/emit/emitter.h"
#include "tensor/codegen/interface/weights.h"

namespace tdsl::codegen {

/// Adds and exports `<module>_message` and `<module>_info`. The interface's functions must have been defined.
void describe_module(Unit& unit, const Lowered& lowered, const Interface& interface, const WeightsAccess& access);

/// Makes a function or a variable visible to the linker.
void export_as(llvm::GlobalValue& value, const std::string& symbol);

}  // namespace tdsl::codegen
