// Which stages get another definition.
#include "tensor/rewrite/contraction.h"
#include "tensor/rewrite/flash.h"
#include "tensor/rewrite/one_pass.h"
#include "tensor/rewrite/trimmed.h"
#include "tensor/rewrite/winograd.h"
#include "tensor/schedule/auto/steps.h"

namespace tdsl::schedule {
namespace {

/// Another way to convolve must be expected to save this much, for what it adds is hard to cost.
constexpr double kDirectShare = 0.85;
/// Attention goes by blocks from so many keys on, or from fewer if some blocks are hidden.
constexpr double kManyKeys = 768;
constexpr double kManyMaskedKeys = 384;
constexpr double kManyQueries = 16;
/// One pass for two statistics is more arithmetic, which only pays on rows that no cache holds.
constexpr double kLongRowBytes = 48 << 20;

class AlgorithmChooser {
 public:
  AlgorithmChooser(Survey& survey, bool strict) : survey_(survey), strict_(strict) {
    for (const Directive& directive : survey.schedule.directives()) {
      if (directive.verb == Verb::Algorithm) decided_.insert(directive.tensor);
    }
  }

  void run() {
    for (const std::string_view name : {"staged", "running", "parted"}) {
      for (StageNode* stage : free_stages()) try_apply(*stage, name);
    }
    for (StageNode* stage : free_stages()) {
      if (has_reduction(*stage) && !survey_.schedule.def().dimensions.empty()) try_apply(*stage, "factored");
      if (!strict_) try_apply(*stage, "selected");
      try_apply(*stage, "scaled");
    }
    // Consumers first, so that a softmax goes to the attention that uses it.
    const Stages stages = strict_ ? Stages() : free_stages();
    for (size_t i = stages.size(); i-- > 0;) {
      if (stages[i]->is_live()) choose_passes(*stages[i]);
    }
    for (StageNode* stage : free_stages()) {
      if (!has_reduction(*stage)) continue;
      if (survey_.target.pair_product_bytes >= std::max(survey_.target.vector_bytes, 1)) {
        if (has_deep_channels(*stage)) try_apply(*stage, "integer");
        if (try_apply(*stage, "paired")) continue;
      }
      if (!strict_) choose_convolution(*stage);
    }
  }

 private:
  Stages free_stages() const {
    Stages stages = survey_.schedule.stages();
    std::erase_if(stages, [&](const StageNode* stage) {
      return !Survey::is_free(*stage) || stage->owner != nullptr || decided_.contains(stage->name);
    });
    return stages;
  }

  static bool has_reduction(const StageNode& stage) { return stage.is_live() && holds(stage.elements[0], ir::kLoops); }

  /// Integers only gain over floats where there are pairs of terms to take.
  bool has_deep_channels(const StageNode& stage) const {
    const auto product = rewrite::Contraction::in(definition_of(survey_.schedule, stage));
    const auto is_deep = [&](ir::Expr axis) {
      return survey_.estimate.value(axis.extent()) >= 8 && std::ranges::count(product->left.operands(), axis) > 0;
    };
    return product && std::ranges::any_of(product->axes, is_deep);
  }

  bool try_apply(const StageNode& stage, std::string_view name) {
    if (!stage.is_live() || !rewrite::algorithm_named(name).apply(definition_of(survey_.schedule, stage))) return false;
    survey_.schedule.apply({Verb::Algorithm, stage.name, {}, {}, std::string(name)});
    return true;
  }

  void choose_passes(const StageNode& stage) {
    const rewrite::Definition definition = definition_of(survey_.schedule, stage);
    const auto reaches = [&](ir::Expr size, double least) { return size && survey_.estimate.value(size) >= least; };
    if (const std::optional<rewrite::AttentionSize> size = rewrite::attention_size(definition)) {
      const bool pays = size->skips ? reaches(size->keys, kManyMaskedKeys)
                                    : reaches(size->keys, kManyKeys) && reaches(size->queries, kManyQueries);
      if (pays) try_apply(stage, "flash");
    } else if (reaches(rewrite::softmax_row_bytes(definition), kLongRowBytes)) {
      try_apply(stage, "online");
    } else if (reaches(rewrite::variance_row_bytes(definition), kLongRowBytes)) {
      try_apply(stage, "welford");
    }
  }

  void choose_convolution(const StageNode& stage) {
    const auto value = [&](ir::Expr e) { return survey_.estimate.is_batch(e) ? 1 : survey_.estimate.value(e); };
    const rewrite::Definition definition = definition_of(survey_.schedule, stage);
    std::vector<std::pair<double, std::string_view>> ranked;
    for (const auto& [name, tile] : {std::pair("winograd2", 2), std::pair("winograd4", 4)}) {
      const std::optional<double> share = rewrite::winograd_share(definition, tile, value, survey_.target.lanes(4));
      if (share && *share < 1.5) ranked.emplace_back(*share, name);
    }
    if (const std::optional<double> share = rewrite::trimmed_share(definition, value); share && *share < kDirectShare)
      ranked.emplace_back(*share, "trimmed");
    if (ranked.empty()) return;
    ranked.emplace_back(kDirectShare, "direct");
    std::ranges::sort(ranked);
    const std::string_view name = ranked[survey_.choices.pick(stage.name, "algorithm", ranked.size())].second;
    if (name != "direct") survey_.schedule.apply({Verb::Algorithm, stage.name, {}, {}, std::string(name)});
  }

  Survey& survey_;
  bool strict_;
  std::unordered_set<std::string> decided_;
};

}  // namespace

void choose_algorithms(Survey& survey, bool strict) { AlgorithmChooser(survey, strict).run(); }

}  // namespace tdsl::schedule
