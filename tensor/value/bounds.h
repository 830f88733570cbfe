// Reads that are certain to be out of bounds, which are refused at build time. The rest are proved safe or checked
// at run time; see rewrite/guard_reads.h.
#pragma once

#include "tensor/ir/graph.h"

namespace tdsl {

/// Throws if an unguarded read or update is out of bounds at some corner of the axes around it.
void refuse_bad_reads(const ir::Operation* operation);
void refuse_bad_reads(ir::Expr e);

}  // namespace tdsl
