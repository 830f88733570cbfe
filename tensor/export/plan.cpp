#include "tensor/export/plan.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "tensor/arith/graph_map.h"
#include "tensor/arith/simplify.h"
#include "tensor/export/faults.h"

namespace tdsl::onnx_export {
namespace {

using ir::Operation;
using ir::Tensor;
using ir::Tensors;

/// A constant up to this size is folded. A larger one may be much larger than what it is made from.
constexpr int64_t kMostFolded = int64_t{1} << 20;
/// Stored narrow, this many elements or more are weights that someone has made small.
constexpr int64_t kFewestNarrow = 128;
constexpr int kOwnRegion = -1;

/// A tensor that a step needs, and which of the step's regions needs it.
struct Use {
  Tensor tensor;
  int region;
};

/// Whether a constant is made of narrow weights, so that folding it would store them wide again.
bool widens(const Operation* operation) {
  const DType type = operation->results[0]->dtype;
  return is_float(type) && std::ranges::any_of(ir::operations_of(operation->results), [&](const Operation* source) {
           const auto* stored = ir::as<ir::Constant>(source);
           return stored != nullptr && stored->array.size() >= kFewestNarrow &&
                  size_of(stored->array.dtype()) < size_of(type);
         });
}

Step step_for(const Operation* operation) {
  Step step{operation};
  const auto is_small = [](Tensor tensor) {
    return ir::constant_value(ir::product(tensor->shape)).value_or(INT64_MAX) <= kMostFolded;
  };
  step.is_stored = ir::as<ir::Constant>(operation) != nullptr ||
                   (operation->is_constant && std::ranges::all_of(operation->results, is_small) && !widens(operation));
  if (step.is_stored) return step;
  step.recipe = recipe_for(operation);
  if (!step.recipe) step.checks = checks_of(operation);
  if (const auto* loop = ir::as<ir::Loop>(operation)) step.condition_fault = fault_in(loop->proceed, {});
  return step;
}

std::vector<Use> uses_of(const Step& step) {
  std::vector<Use> uses;
  const auto add = [&](const Tensors& tensors, int region = kOwnRegion) {
    for (const Tensor tensor : tensors) uses.push_back({tensor, region});
  };
  for (const ir::Requirement& check : step.checks) add(ir::tensors_read(check.condition));
  if (step.recipe) {
    for (const Recipe::Node& node : step.recipe->nodes) {
      for (const Recipe::Input& input : node.inputs) {
        if (const auto* tensor = std::get_if<Tensor>(&input)) add({*tensor});
        if (const auto* numbers = std::get_if<ir::Exprs>(&input)) {
          for (const ir::Expr number : *numbers) add(ir::tensors_read(number));
        }
      }
    }
  } else if (step.is_stored || ir::as<ir::State>(step.operation) != nullptr) {
    return {};
  } else if (const auto* branch = ir::as<ir::Branch>(step.operation)) {
    add(ir::tensors_read(branch->condition));
    add(branch->if_true, 0);
    add(branch->if_false, 1);
  } else if (const auto* loop = ir::as<ir::Loop>(step.operation)) {
    add(ir::tensors_read(loop->proceed), 0);
    add(ir::tensors_read(step.condition_fault), 0);
    add(step.operation->operands, 1);
  } else {
    add(step.operation->operands);
  }
  return uses;
}

struct Planned {
  Step step;
  std::vector<Use> uses;
};

std::vector<Planned> in_order_of_need(const Tensors& results) {
  std::vector<Planned> order;
  std::unordered_set<const Operation*> seen;
  std::vector<std::pair<Planned, size_t>> path;
  const auto enter = [&](Tensor tensor) {
    if (!seen.insert(tensor->producer).second) return;
    Planned planned{step_for(tensor->producer)};
    planned.uses = uses_of(planned.step);
    path.emplace_back(std::move(planned), 0);
  };
  for (const Tensor result : results) {
    for (enter(result); !path.empty();) {
      auto& [planned, next] = path.back();
      if (next < planned.uses.size()) {
        enter(planned.uses[next++].tensor);
      } else {
        order.push_back(std::move(planned));
        path.pop_back();
      }
    }
  }
  return order;
}

Region* enclosing_both(Region* a, Region* b) {
  while (a != b) {
    Region*& deeper = a->depth > b->depth ? a : b;
    deeper = deeper->parent;
  }
  return a;
}

}  // namespace

std::deque<Region> plan_regions(const Tensors& results) {
  std::deque<Region> regions(1);
  const auto inside = [&](Region* parent, ir::Expr step) {
    return &regions.emplace_back(Region{parent, parent->depth + 1, step});
  };
  std::unordered_map<const Operation*, Region*> places;
  for (const Tensor result : results) places[result->producer] = &regions.front();

  std::vector<Planned> order = in_order_of_need(results);
  for (auto it = order.rbegin(); it != order.rend(); ++it) {
    Step& step = it->step;
    Region* place = places.at(step.operation);
    while (place->step && std::ranges::count(step.operation->free_variables, place->step) == 0) place = place->parent;
    if (ir::as<ir::Branch>(step.operation) != nullptr) {
      step.regions = {inside(place, {}), inside(place, {})};
    } else if (const auto* loop = ir::as<ir::Loop>(step.operation)) {
      step.regions[0] = inside(place, loop->step);
      step.regions[1] = inside(step.regions[0], loop->step);
    }
    for (const auto& [tensor, region] : it->uses) {
      Region* user = region == kOwnRegion ? place : step.regions[region];
      Region*& shared = places.try_emplace(tensor->producer, user).first->second;
      shared = enclosing_both(shared, user);
    }
    place->steps.push_back(std::move(step));
  }
  for (Region& region : regions) std::ranges::reverse(region.steps);
  return regions;
}

}  // namespace tdsl::onnx_export
