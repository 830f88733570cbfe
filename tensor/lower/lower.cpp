// Lowering, from top to bottom: complete each def's schedule, build a nest for each root stage, and run the passes.
#include "tensor/lower/lower.h"

#include <algorithm>

#include "tdsl/text.h"
#include "tensor/ir/fail.h"
#include "tensor/ir/phase.h"
#include "tensor/ir/print.h"
#include "tensor/lower/budget.h"
#include "tensor/lower/entry.h"
#include "tensor/lower/labels.h"
#include "tensor/lower/passes.h"
#include "tensor/lower/variants.h"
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
    {"limit-parallelism", limit_parallelism},  //
    {"unroll", unroll_loops},                  //
    {"partition", partition_loops},            //
    {"version", version_loops},                //
    {"vectorize", vectorize_loops},            //
    {"transpose-loads", transpose_loads},      //
    {"share-out", share_out_loops},            //
    {"matrices", use_matrix_unit},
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

Lowered lower_schedules(const std::vector<schedule::Versions>& schedules, const Options& options,
                        std::vector<ir::Labels> labels) {
  const Phase phase("lowering");
  const std::vector<Target> targets = resolve_targets(options);
  Arrangements arrangements;
  std::optional<ModuleBuilder> builder(std::in_place, options, targets, arrangements);
  const auto add_entries = [&] {
    for (const schedule::Versions& versions : schedules) add_entry(*builder, versions);
  };
  add_entries();
  if (arrangements.agree()) {
    builder.emplace(options, targets, arrangements);
    add_entries();
  }
  // The first target has laid the constants out as it would alone, and the others make do.
  while (builder->position() + 1 < targets.size()) {
    builder->begin_follower();
    add_entries();
  }
  auto* module = ir::make<ir::Module>(builder->finish());
  join_variants(*module, targets.size());
  module->labels = std::move(labels);
  for (const ir::Function& function : options.verify ? module->functions : std::vector<ir::Function>()) {
    ir::Exprs known = function.parameters;
    for (const ir::Data& data : module->data) known.push_back(data.buffer);
    verify(function.body, known, "plan-workspace");
  }
  Options settled = options;
  settled.weights_file = options.weights_file || constant_bytes(*module) > ir::kMaxEmbeddedBytes;
  return {module, settled};
}

}  // namespace lowering

Lowered lower(const std::vector<Def>& defs, const Options& options) {
  const Lease lease;
  const Phase phase("scheduling");
  schedule::check_typical(defs, options);
  std::vector<schedule::Versions> schedules;
  for (const Def& def : defs) {
    if (std::ranges::count(defs, def.name(), &Def::name) > 1) fail("two defs are called {}", source_name(def.name()));
    schedules.push_back(
        schedule::complete_versions(*def.node(), options, lowering::targets_within_budget(*def.node(), options)));
  }
  const Lowered lowered = lowering::lower_schedules(schedules, options, lowering::labels_of(defs));
  // A module that turns out to need a weights file gets just the code that asking for one gives.
  return lowered.options().weights_file == options.weights_file ? lowered : lower(defs, lowered.options());
}

std::string Lowered::text() const {
  const Lease lease;
  return to_string(*module_);
}

std::string schedule_text(const Def& def, const Options& options) {
  const Lease lease;
  const Phase phase("scheduling");
  schedule::Choices choices{.explains = options.explain};
  const Target target = lowering::targets_within_budget(*def.node(), options)[0];
  const schedule::Schedule& completed = schedule::complete(*def.node(), options, target, &choices);
  return to_string(completed, choices.notes);
}

}  // namespace tdsl
