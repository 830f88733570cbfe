// Loads from tables of bytes, by shuffles.
#pragma once

#include "tensor/codegen/emit/emitter.h"

namespace tdsl::codegen {

/// Null unless it is an `ir::table_load`, and shuffles are quicker for it than a load for each lane.
llvm::Value* emit_table_load(Emitter& emitter, ir::Expr load);

}  // namespace tdsl::codegen
