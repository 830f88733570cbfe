#include "tensor/codegen/interface/variants.h"

#include <algorithm>

#include "runtime/module/support.h"
#include "tdsl/runtime.h"
#include "tensor/array/formats.h"
#include "tensor/codegen/interface/statements.h"
#include "tensor/ir/fail.h"
#include "tensor/ir/graph.h"
#include "tensor/target/matrix.h"

namespace tdsl::codegen {
namespace {

bool uses_matrix_unit(const ir::Module& module, int variant) {
  bool found = false;
  for (const ir::Function& function : module.functions) {
    if (function.variant != variant) continue;
    ir::visit(function.body, [&](ir::Stmt s) {
      const auto* call = ir::as<ir::Evaluate>(s);
      found |= call != nullptr && call->value.is(ir::Op::Intrinsic) && call->value.intrinsic().name == kReleaseMatrices;
    });
  }
  return found;
}

tdsl_cpu_variant row_for(const ir::Module& module, const Machine& machine, int variant) {
  tdsl_cpu_variant row{.uses_matrix_unit = uses_matrix_unit(module, variant)};
  ensure(machine.cpu.size() < sizeof row.name, "a CPU's name is short");
  std::ranges::copy(machine.cpu, row.name);
  std::ranges::copy(machine.required_features, row.required);
  return row;
}

}  // namespace

void add_variant_table(const ir::Module& module, const Machine& machine, Interface& interface) {
  std::vector<tdsl_cpu_variant> rows;
  if (!machine.required_features.empty()) rows.push_back(row_for(module, machine, -1));
  for (const Machine& variant : machine.variants)
    rows.push_back(row_for(module, variant, static_cast<int>(rows.size())));
  if (rows.empty()) return;
  const std::string_view bytes(reinterpret_cast<const char*>(rows.data()), rows.size() * sizeof rows[0]);
  interface.variants = handle("variants");
  interface.variant_count = static_cast<int>(rows.size());
  interface.data.push_back({interface.variants, ir::make_constant(formats::copy_of(u8, {std::ssize(bytes)}, bytes))});
  if (rows.size() > 1)
    interface.no_such_variant =
        interface.status_for("TDSL_VARIANT names none of the module's CPUs: " + machine.cpu_list());
}

Stmts choose_variant(const ir::Entry& entry, const Interface& interface) {
  if (!interface.variants) return {};
  const Expr variant = entry.variant ? entry.variant : ir::variable("variant", i32);
  return {let(variant, invoke(kChooseVariant, i32, {interface.variants, word(interface.variant_count)})),
          interface.no_such_variant ? unless(ne(variant, word(kNoSuchVariant)), interface.no_such_variant) : nullptr,
          unless(le(word(0), variant), word(TDSL_UNSUPPORTED_CPU))};
}

}  // namespace tdsl::codegen
