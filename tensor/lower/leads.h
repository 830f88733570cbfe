// How far a kernel's result may overlap what it reads. A layer that goes through its rows in order is done with the
// first rows of its input long before it writes the last of its result, so the two need little more room than one.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "tensor/ir/stmt.h"

namespace tdsl::lowering {

/// If the buffer `read` starts at least `bytes` after the buffer `written`, nothing of it is overwritten while the
/// kernel still needs it. The buffers are positions among the kernel's parameters.
struct Lead {
  size_t written;
  size_t read;
  int64_t bytes;
};

/// By the kernel's name.
using Leads = std::unordered_map<std::string, std::vector<Lead>>;

/// Those that let the buffers overlap. There are none unless the nest is one serial loop of known length.
std::vector<Lead> leads_of(ir::Stmt nest, const ir::Exprs& parameters);

}  // namespace tdsl::lowering
