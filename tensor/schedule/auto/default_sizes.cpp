#include "tensor/schedule/auto/default_sizes.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "tensor/arith/simplify.h"
#include "tensor/ir/visit.h"
#include "tensor/schedule/updates.h"

namespace tdsl::schedule {
namespace {

using ir::Expr;
using ir::Op;

/// Each dimension gets a value of its own, so that strides are equal only where they always are.
constexpr double kFirstDimension = 1000;
/// Of a network's input.
constexpr double kImageSide = 250;
/// What strides leave of a long dimension, as they leave frames of a sound's samples.
constexpr double kLeastFrames = 125;
/// Tokens that a call adds to a cache. Code for a few is near the best both for one and for a prompt.
constexpr double kNewTokens = 4;

using Shapes = std::vector<ir::Exprs>;

Shapes shapes_in(const DefNode& def) {
  Shapes shapes;
  for (const ir::Operation* operation : ir::operations_of(def.results)) shapes.push_back(operation->results[0]->shape);
  return shapes;
}

bool has_batch(ir::Tensor input, const Shapes& shapes) {
  if (input->rank() != 2) return input->rank() > 2;
  const bool holds_tokens = size_of(input->dtype) > 2 && !is_float(input->dtype);
  // Rows of samples, which a network turns into channels over time.
  const auto has_channels = [&](const ir::Exprs& shape) {
    return shape.size() == 3 && shape[0] == input->shape[0] && ir::constant_value(shape[1]) > 1 &&
           ir::collect(shape[2], Op::Variable) == ir::Exprs{input->shape[1]};
  };
  return holds_tokens || std::ranges::any_of(shapes, has_channels);
}

/// For each dimension, the most by which an extent that grows with it alone is shorter than it.
std::unordered_map<Expr, double> shrinkings_in(const Shapes& shapes) {
  constexpr int64_t kLong = 1 << 24;
  std::unordered_map<Expr, double> most;
  std::unordered_set<Expr> seen;
  for (const ir::Exprs& shape : shapes) {
    for (const Expr extent : shape) {
      if (holds(extent, ir::kReads) || !seen.insert(extent).second) continue;
      const ir::Exprs variables = ir::collect(extent, Op::Variable);
      if (variables.size() != 1) continue;
      const auto at = [&](int64_t n) {
        return ir::constant_value(ir::simplify(ir::substitute(extent, variables, {n})));
      };
      const int64_t once = at(kLong).value_or(0);
      const int64_t twice = at(2 * kLong).value_or(0);
      if (once > 0 && twice > once)
        most[variables[0]] = std::max(most[variables[0]], std::round(kLong / static_cast<double>(twice - once)));
    }
  }
  return most;
}

}  // namespace

// A cache is an `inout` parameter with heads or a batch.
ir::Exprs token_counts(const DefNode& def) {
  ir::Exprs counts;
  for (const ir::Operation* operation : ir::operations_of(def.states.empty() ? ir::Tensors() : def.results)) {
    const auto* scatter = ir::as<ir::Scatter>(operation);
    if (!updates_state(operation, def) || scatter->combine || scatter->axes.size() < 3) continue;
    for (const Expr axis : std::span(scatter->axes).first(scatter->axes.size() - 1)) {
      const auto lacks = [&](const ir::Exprs& list) { return std::ranges::count(list, axis.extent()) == 0; };
      if (!lacks(def.dimensions) && lacks(scatter->base->shape) && lacks(counts)) counts.push_back(axis.extent());
    }
  }
  return counts;
}

std::unordered_map<Expr, double> default_sizes(const DefNode& def) {
  std::unordered_map<Expr, double> sizes;
  for (const Expr dimension : def.dimensions) {
    sizes.emplace(dimension, kFirstDimension + 3 * static_cast<double>(sizes.size()));
  }
  const Shapes shapes = def.dimensions.empty() ? Shapes() : shapes_in(def);
  const auto is_open = [&](Expr extent) { return sizes.contains(extent); };
  for (const ir::Tensor input : def.inputs) {
    if (has_batch(input, shapes) && is_open(input->shape[0])) sizes[input->shape[0]] = kBatch;
    const bool is_image = input->rank() > 3 && std::count_if(input->shape.begin() + 1, input->shape.end(), is_open) > 1;
    for (const Expr extent : is_image ? input->shape : ir::Exprs()) {
      if (is_open(extent) && sizes[extent] >= kFirstDimension) sizes[extent] += kImageSide - kFirstDimension;
    }
  }
  for (const Expr count : token_counts(def)) sizes[count] = kNewTokens;
  std::unordered_map<Expr, double> shrinkings = shrinkings_in(shapes);
  for (auto& [dimension, typical] : sizes) {
    if (typical >= kFirstDimension) typical += std::max(kLeastFrames * shrinkings[dimension] - kFirstDimension, 0.0);
  }
  return sizes;
}

}  // namespace tdsl::schedule
