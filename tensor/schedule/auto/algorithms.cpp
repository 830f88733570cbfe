// Which stages get another definition.
#include "tensor/rewrite/blocks.h"
#include "tensor/rewrite/dot.h"
#include "tensor/rewrite/flash.h"
#include "tensor/rewrite/one_pass.h"
#include "tensor/rewrite/trimmed.h"
#include "tensor/rewrite/winograd.h"
#include "tensor/schedule/auto/steps.h"

namespace tdsl::schedule {
namespace {

/// What an algorithm adds is hard to cost, so its estimate counts for this much more than the direct sum's.
constexpr double kDoubt = 1.18;
/// A search need not try what is expected to take this many times as long as the best.
constexpr double kHopeless = 1.8;
/// Attention goes by blocks from so many keys on, or from fewer if some blocks are hidden.
constexpr double kManyKeys = 768;
constexpr double kManyMaskedKeys = 384;
constexpr double kManyCachedKeys = 192;
constexpr double kManyQueries = 16;
/// One pass for two statistics is more arithmetic, which only pays on rows that no cache holds.
constexpr double kLongRowBytes = 48 << 20;

class AlgorithmChooser {
 public:
  explicit AlgorithmChooser(Plan& plan) : plan_(plan) {
    for (const Directive& directive : plan.schedule.directives()) {
      if (directive.redefines()) decided_.insert(directive.tensor);
    }
  }

  void run() {
    for (const char* name : {"staged", "running", "parted"}) {
      for (StageNode* stage : free_stages()) try_apply(*stage, name);
    }
    for (StageNode* stage : free_stages()) {
      if (has_reduction(*stage) && !plan_.schedule.def().dimensions.empty()) try_apply(*stage, "factored");
      if (try_apply(*stage, "integer")) exact_.insert(stage);
      for (const char* name : {"ordered", "requantized", "bounded", "selected", "scaled"}) try_apply(*stage, name);
    }
    // Consumers first, so that a table takes in a whole chain, and a softmax goes to the attention that uses it.
    const Stages stages = free_stages();
    for (size_t i = stages.size(); i-- > 0;) {
      if (stages[i]->is_live() && !try_apply(*stages[i], "tabled")) choose_passes(*stages[i]);
    }
    for (StageNode* stage : free_stages()) {
      if (has_reduction(*stage) && !multiply_by_blocks(*stage)) choose_product(*stage);
    }
    for (StageNode* stage : free_stages()) {
      if (plan_.options.precision == bf16 && !has_reduction(*stage) && stage->results()[0]->dtype == f32)
        try_apply(*stage, "halved");
      try_apply(*stage, "narrow");
    }
    for (StageNode* stage : plan_.target.optimize_size ? free_stages() : Stages()) try_apply(*stage, "biased");
  }

 private:
  struct Way {
    double cycles;
    Directive directive;
  };

  Stages free_stages() const {
    Stages stages = plan_.schedule.stages();
    std::erase_if(stages, [&](const StageNode* stage) {
      return !Plan::is_free(*stage) || stage->is_copy() || decided_.contains(stage->name) ||
             ir::is_sparse(stage->results()[0]);
    });
    return stages;
  }

  static bool has_reduction(const StageNode& stage) { return stage.is_live() && holds(stage.elements[0], ir::kLoops); }

  bool is_allowed(const Directive& directive) const {
    return !plan_.options.strict || !algorithm_of(directive).rounds_differently;
  }

  bool try_apply(const StageNode& stage, const std::string& name) {
    const Directive directive{"algorithm", stage.name, {}, {}, name};
    return stage.is_live() && is_allowed(directive) && plan_.schedule.try_algorithm(directive);
  }

  /// Scaled integers go to the first instruction that takes them, which is always quicker than widening them to floats.
  bool multiply_by_blocks(const StageNode& stage) {
    const Target& target = plan_.target;
    const auto takes_bytes = std::ranges::find_if(target.dots, [&](const Target::Dot& dot) {
      return dot.encoding.lanes == target.lanes(4) && size_of(dot.instruction->form.left) == 1;
    });
    // AVX2 has that form in two steps, which are quick for codes of a few bits.
    if (takes_bytes == target.dots.end() && !target.has_avx2()) return false;
    const rewrite::Codes codes = rewrite::codes_in(definition_of(plan_.schedule, stage));
    if (codes == rewrite::Codes::None) return false;
    try_apply(stage, "rounded");
    const std::string_view name = takes_bytes != target.dots.end()  ? takes_bytes->instruction->name
                                  : codes == rewrite::Codes::Packed ? "vpdpbusd"
                                                                    : "pmaddwd";
    return plan_.schedule.try_algorithm({"dot", stage.name, {}, {}, std::string(name)});
  }

  /// The ways to compute a sum of products, best first.
  std::vector<Way> ways_for(const StageNode& stage, const rewrite::Definition& definition) const {
    const auto value = [&](ir::Expr e) { return plan_.estimate.is_batch(e) ? 1 : plan_.estimate.value(e); };
    const rewrite::Sizes sizes{value, plan_.target};
    std::vector<Way> ways;
    const auto add = [&](const char* verb, std::string_view name, std::optional<double> cycles, double doubt) {
      const Directive directive{verb, stage.name, {}, {}, std::string(name)};
      if (!cycles || !is_allowed(directive)) return;
      ways.insert(std::ranges::upper_bound(ways, *cycles * doubt, {}, &Way::cycles), {*cycles * doubt, directive});
    };
    add("algorithm", "direct", rewrite::direct_cycles(definition, sizes), 1);
    if (ways.empty()) return ways;
    std::vector<const Instruction*> dots = plan_.target.matrices;
    for (const Target::Dot& dot : plan_.target.dots) {
      if (plan_.target.find_dot(dot.instruction->form, plan_.target.lanes(4)) == &dot) dots.push_back(dot.instruction);
    }
    for (const Instruction* instruction : dots) {
      const bool rounds = is_float(instruction->form.left);
      const bool may_round = instruction->form.left == plan_.options.precision ||
                             rewrite::is_coarse_product(definition, instruction->form.right);
      if (rounds && (!may_round || exact_.contains(&stage))) continue;
      add("dot", instruction->name, rewrite::dot_cycles(definition, *instruction, sizes), rounds ? kDoubt : 1);
    }
    add("algorithm", "trimmed", rewrite::trimmed_cycles(definition, sizes), kDoubt);
    if (!exact_.contains(&stage) && !plan_.target.optimize_size) {
      add("algorithm", "winograd2", rewrite::winograd_cycles(definition, 2, sizes), kDoubt);
      add("algorithm", "winograd4", rewrite::winograd_cycles(definition, 4, sizes), kDoubt);
    }
    std::erase_if(ways, [least = ways[0].cycles](const Way& way) { return way.cycles > kHopeless * least; });
    return ways;
  }

  void choose_passes(const StageNode& stage) {
    const rewrite::Definition definition = definition_of(plan_.schedule, stage);
    const auto reaches = [&](ir::Expr size, double least) { return size && plan_.estimate.value(size) >= least; };
    if (const std::optional<rewrite::AttentionSize> size = rewrite::attention_size(definition)) {
      const bool pays = size->skips ? reaches(size->keys, size->is_cached ? kManyCachedKeys : kManyMaskedKeys)
                                    : reaches(size->keys, kManyKeys) && reaches(size->queries, kManyQueries);
      try_apply(stage, pays ? "flash" : "deferred");
    } else if (reaches(rewrite::softmax_row_bytes(definition), kLongRowBytes)) {
      try_apply(stage, "online");
    } else if (reaches(rewrite::variance_row_bytes(definition), kLongRowBytes)) {
      try_apply(stage, "welford");
    }
  }

  void choose_product(const StageNode& stage) {
    const rewrite::Definition definition = definition_of(plan_.schedule, stage);
    const std::vector<Way> ways = ways_for(stage, definition);
    if (ways.empty()) return;
    const auto describe = [&](size_t i) { return Choices::Option{ways[i].directive.other, ways[i].cycles}; };
    const Directive& chosen = ways[plan_.choices.pick(stage.name, "algorithm", ways.size(), describe)].directive;
    if (chosen.other != "direct") plan_.schedule.try_algorithm(chosen);
  }

  Plan& plan_;
  std::unordered_set<std::string> decided_;
  /// Their products are of integers, whatever type they are summed in.
  std::unordered_set<const StageNode*> exact_;
};

}  // namespace

void choose_algorithms(Plan& plan) { AlgorithmChooser(plan).run(); }

}  // namespace tdsl::schedule
