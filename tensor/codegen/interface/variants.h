// How a call finds the code for the CPU that it runs on.
#pragma once

#include "tensor/codegen/interface/interface.h"

namespace tdsl::codegen {

inline constexpr const char* kChooseVariant = "tdsl_variant_choose";

/// Fills in `Interface::variants`.
void add_variant_table(const ir::Module& module, const Machine& machine, Interface& interface);

/// Statements that fail unless the module has code for this CPU, and that bind `Entry::variant`.
ir::Stmts choose_variant(const ir::Entry& entry, const Interface& interface);

}  // namespace tdsl::codegen
