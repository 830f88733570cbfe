// Links runtime/text into a module that has a vocabulary.
#pragma once

#include "tensor/codegen/emit/emitter.h"

namespace tdsl::codegen {

/// Exports each of `kTextFunctions` over the table at this address.
void add_text_functions(Unit& unit, llvm::Constant* table, const std::string& stem);

}  // namespace tdsl::codegen
