// Lowering, from top to bottom: complete each def's schedule, build a nest for each root stage, and run the passes.
#include "tdsl/lower.h"

#include <algorithm>

#include "tdsl/text.h"
#include "tensor/ir/fail.h"
#include "tensor/ir/print.h"
#include "tensor/lower/entry.h"
#include "tensor/lower/passes.h"
#include "tensor/schedule/complete.h"
#include "tensor/target/resolve.h"

namespace tdsl {
namespace lowering {
namespace {

struct Pass {
  std::string_view name;
  ir::Stmt (*run)(ir::Stmt root, const Target& target);
};

constexpr Pass kPasses[] = {
    {"limit-parallelism", limit_parallelism},      //
    {"unroll", unroll_loops},                      //
    {"partition", partition_loops},                //
    {"version", version_loops},                    //
    {"vectorize", vectorize_loops},                //
    {"select-instructions", select_instructions},  //
    {"share-out", share_out_loops},
};

}  // namespace

ir::Stmt run_passes(ir::Stmt nest, const Target& target, bool should_verify) {
  const ir::Exprs parameters = should_verify ? ir::unbound_variables(nest) : ir::Exprs();
  for (const auto& [name, run] : kPasses) {
    nest = run(nest, target);
    if (should_verify) verify(nest, parameters, name);
  }
  return nest;
}

}  // namespace lowering

Lowered lower(const std::vector<Def>& defs, const Options& options) {
  const Target target = resolve_target(options);
  lowering::ModuleBuilder builder(options, target);
  for (const Def& def : defs) {
    if (std::ranges::count(defs, def.name(), &Def::name) > 1) fail("two defs are called {}", source_name(def.name()));
    lowering::add_entry(builder, schedule::complete(*def.node(), options, target));
  }
  auto* module = ir::make<ir::Module>(builder.finish());
  for (const ir::Function& function : options.verify ? module->functions : std::vector<ir::Function>()) {
    ir::Exprs known = function.parameters;
    for (const ir::Data& data : module->data) known.push_back(data.buffer);
    lowering::verify(function.body, known, "plan-workspace");
  }
  return {module, options};
}

std::string Lowered::text() const { return to_string(*module_); }

std::string schedule_text(const Def& def, const Options& options) {
  std::string text = fmt::format("schedule {} {{\n", source_name(def.name()));
  const schedule::Directive* previous = nullptr;
  const auto has_loops = [](const schedule::Directive& directive) { return directive.verb > schedule::Verb::Inline; };
  for (const schedule::Directive& directive :
       schedule::complete(*def.node(), options, resolve_target(options)).directives()) {
    const bool starts_paragraph =
        previous != nullptr && previous->tensor != directive.tensor && (has_loops(directive) || has_loops(*previous));
    text += fmt::format("{}  {}\n", starts_paragraph ? "\n" : "", to_string(directive));
    previous = &directive;
  }
  return text + "}\n";
}

}  // namespace tdsl
