// Which axis each intermediate stores innermost. A forward pass finds, for each stage and each such axis, the least
// that it and its producers could cost. A backward pass then settles each stage, once its consumers are.
#include <algorithm>
#include <cmath>

#include "tdsl/text.h"
#include "tensor/ir/hash.h"
#include "tensor/schedule/auto/steps.h"
#include "tensor/schedule/auto/tiling.h"

namespace tdsl::schedule {
namespace {

constexpr size_t kMaxOptions = 4;
constexpr size_t kMaxInputs = 64;
/// Of more inputs, as a concat has, the options are only tried all alike.
constexpr size_t kMaxVaried = 6;
/// Row-major order stays unless another is clearly better.
constexpr double kReluctance = 1.01;

struct Option {
  /// -1 for the layout that the stage has anyway.
  int axis;
  double cycles = 0;
  /// The option of each of its inputs that gives those cycles.
  std::vector<size_t> inputs = {};
};

struct Node {
  std::vector<Option> options;
  /// The inputs that have a choice.
  Stages inputs;
  Stages readers;
  size_t chosen = 0;
};

class LayoutChooser {
 public:
  explicit LayoutChooser(Plan& plan) : plan_(plan) {}

  void run() {
    const Stages& stages = plan_.schedule.stages();
    for (const StageNode* stage : stages) fix_inputs_unless_free(*stage);
    for (StageNode* stage : stages) {
      if (Plan::is_free(*stage)) add_node(*stage);
    }
    for (const StageNode* stage : stages) {
      if (nodes_.contains(stage)) look_ahead(*stage);
    }
    for (size_t i = stages.size(); i-- > 0;) {
      if (nodes_.contains(stages[i])) settle(*stages[i]);
    }
    for (const auto& [stage, node] : nodes_) assume(*stage, node.chosen);
  }

 private:
  /// Whoever directed a stage expected to read row-major tensors.
  void fix_inputs_unless_free(const StageNode& stage) {
    if (!stage.is_live() || !stage.has_loops() || stage.placement() == Placement::Inline || Plan::is_free(stage))
      return;
    for (const StageNode* input : plan_.fused(stage).inputs) fixed_.insert(input);
  }

  /// Whether a reader slides a window along that axis. A copy that is made by rows cannot have those innermost.
  bool is_under_window(const StageNode& stage, int axis) {
    return std::ranges::any_of(plan_.readers(stage), [&](const StageNode* reader) {
      const Fused& fused = plan_.fused(*reader);
      return std::ranges::any_of(fused.reads, [&](ir::Expr read) {
        const auto is_used = [&](ir::Expr loop) { return depends_on(read[axis], loop); };
        return read.tensor() == stage.results()[0] && std::ranges::any_of(fused.body.axes, is_used) &&
               std::ranges::any_of(fused.body.reduce_axes, is_used);
      });
    });
  }

  void add_node(StageNode& stage) {
    Node& node = nodes_[&stage];
    node.options.push_back({-1});
    std::vector<int> axes;
    for (int axis = 0; axis < std::ssize(stage.axes); ++axis) {
      if (stage.axes[axis].extent() != 1) axes.push_back(axis);
    }
    if (!axes.empty()) axes.pop_back();
    // Across its rows, a running reduction would gather from more lines than a set of the cache holds.
    const bool can_choose =
        !stage.is_output && !stage.is_copy() && !fixed_.contains(&stage) && !plan_.fused(stage).body.running_axis();
    for (const int axis : can_choose ? axes : std::vector<int>()) {
      if (plan_.target.saves_memory && is_under_window(stage, axis)) continue;
      if (plan_.estimate.value(stage.axes[axis].extent()) >= 4 && node.options.size() < kMaxOptions)
        node.options.push_back({axis});
    }
    for (StageNode* input : plan_.fused(stage).inputs) {
      const auto found = nodes_.find(input);
      if (found == nodes_.end() || found->second.options.size() == 1 || node.inputs.size() == kMaxInputs) continue;
      node.inputs.push_back(input);
      found->second.readers.push_back(&stage);
    }
  }

  void assume(const StageNode& stage, size_t option) {
    const int axis = nodes_.at(&stage).options[option].axis;
    axis < 0 ? void(plan_.innermost.erase(&stage)) : void(plan_.innermost[&stage] = axis);
  }

  double own_cycles(const StageNode& stage, size_t option, const std::vector<size_t>& inputs) {
    assume(stage, option);
    for (size_t i = 0; i < inputs.size(); ++i) assume(*nodes_.at(&stage).inputs[i], inputs[i]);
    uint64_t key = ir::mix(plan_.fused(stage).likeness, option);
    for (const StageNode* input : plan_.fused(stage).inputs) {
      for (const StorageAxis& stored : plan_.layout_of(*input).axes)
        key = ir::mix(ir::mix(key, stored.axis), stored.cuts.size());
      key = ir::mix(key, UINT64_MAX);
    }
    const auto [entry, is_new] = known_.try_emplace(key);
    if (!is_new) return entry->second;
    Sketch sketch(plan_, stage);
    return entry->second = tilings_of(sketch, plan_.target)[0].cycles * (option == 0 ? 1 : kReluctance);
  }

  double cycles_with_producers(const StageNode& stage, size_t option, const std::vector<size_t>& inputs) {
    double cycles = own_cycles(stage, option, inputs);
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Node& input = nodes_.at(nodes_.at(&stage).inputs[i]);
      const double least = std::ranges::min(input.options, {}, &Option::cycles).cycles;
      cycles += (input.options[inputs[i]].cycles - least) / static_cast<double>(input.readers.size());
    }
    return cycles;
  }

  void look_ahead(const StageNode& stage) {
    Node& node = nodes_.at(&stage);
    if (node.options.size() == 1 && node.inputs.empty()) return;
    for (size_t option = 0; option < node.options.size(); ++option) {
      Option& own = node.options[option];
      own.cycles = HUGE_VAL;
      const auto consider = [&](std::vector<size_t> inputs) {
        const double cycles = cycles_with_producers(stage, option, inputs);
        if (cycles < own.cycles || own.inputs.empty()) own = {own.axis, cycles, std::move(inputs)};
      };
      // Inputs that are read side by side only gain by changing together, so one start has them all alike.
      std::vector<size_t> alike;
      for (const StageNode* input : node.inputs) {
        const std::vector<Option>& theirs = nodes_.at(input).options;
        alike.push_back((std::ranges::find(theirs, own.axis, &Option::axis) - theirs.begin()) % theirs.size());
      }
      consider(alike);
      for (size_t i = 0; node.inputs.size() <= kMaxVaried && i < node.inputs.size(); ++i) {
        for (size_t theirs = 0; theirs < nodes_.at(node.inputs[i]).options.size(); ++theirs) {
          std::vector<size_t> changed = own.inputs;
          changed[i] = theirs;
          consider(std::move(changed));
        }
      }
    }
  }

  void settle(const StageNode& stage) {
    Node& node = nodes_.at(&stage);
    std::vector<std::pair<double, size_t>> ranked;
    for (size_t option = 0; option < node.options.size(); ++option) {
      double cycles = node.options[option].cycles;
      for (const StageNode* reader : node.readers)
        cycles += own_cycles(*reader, nodes_.at(reader).chosen, inputs_with(*reader, stage, option));
      ranked.emplace_back(cycles, option);
    }
    std::ranges::sort(ranked);
    const auto describe = [&](size_t i) {
      const int axis = node.options[ranked[i].second].axis;
      return Choices::Option{axis < 0 ? "row-major" : source_name(stage.axes[axis].symbol()->name) + " innermost",
                             ranked[i].first};
    };
    node.chosen = ranked[plan_.choices.pick(stage.name, "layout", ranked.size(), describe)].second;
    for (const StageNode* reader : node.readers) {
      Node& theirs = nodes_.at(reader);
      theirs.options[theirs.chosen].inputs = inputs_with(*reader, stage, node.chosen);
    }
  }

  std::vector<size_t> inputs_with(const StageNode& reader, const StageNode& input, size_t option) const {
    const Node& node = nodes_.at(&reader);
    std::vector<size_t> inputs = node.options[node.chosen].inputs;
    inputs[std::ranges::find(node.inputs, &input) - node.inputs.begin()] = option;
    return inputs;
  }

  Plan& plan_;
  std::unordered_set<const StageNode*> fixed_;
  std::unordered_map<const StageNode*, Node> nodes_;
  /// The cycles of a stage, by its likeness and the layouts that it meets.
  std::unordered_map<uint64_t, double> known_;
};

}  // namespace

void choose_layouts(Plan& plan) { LayoutChooser(plan).run(); }

}  // namespace tdsl::schedule
