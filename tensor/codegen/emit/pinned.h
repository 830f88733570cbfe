// The steps of an integer sum on a microcontroller. A tile takes nearly all its registers, and only fits if each factor
// is loaded just as it is needed. LLVM would load them earlier and spill, so it is made to keep our order.
#pragma once

#include "tensor/codegen/emit/emitter.h"

namespace tdsl::codegen {

/// The value to store, if the store is such a step; else null.
llvm::Value* emit_pinned_step(Emitter& emitter, const ir::Store& store);

}  // namespace tdsl::codegen
