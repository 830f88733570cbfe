#include "tensor/rewrite/winograd.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "tensor/arith/simplify.h"
#include "tensor/ir/visit.h"
#include "tensor/rewrite/contraction.h"
#include "tensor/rewrite/cook_toom.h"

namespace tdsl::rewrite {
namespace {

using ir::Expr;
using ir::Exprs;
using ir::Op;

constexpr int64_t kMaxTaps = 5;
/// Larger tiles lose too many digits.
constexpr int64_t kMaxPoints = 36;

struct Window {
  /// Of the input's indices, the one that is `position + tap + offset`.
  size_t place;
  Expr position;
  Expr tap;
  Expr offset;

  int taps() const { return static_cast<int>(tap.extent().int_value()); }
};

struct Correlation {
  Contraction product;
  std::vector<Window> windows;
  /// The other reduction axes.
  Exprs channels;
};

std::optional<Window> window_at(size_t place, const Contraction& product, const Exprs& axes) {
  const Expr index = product.left[place];
  const Exprs positions = axes_used(index, axes);
  const Exprs taps = axes_used(index, product.axes);
  if (positions.size() != 1 || taps.size() != 1 || depends_on(product.right, positions[0])) return {};
  const auto uses_either = [&](Expr other) { return depends_on(other, positions[0]) || depends_on(other, taps[0]); };
  const Expr offset = ir::simplify(index - positions[0] - taps[0]);
  const int64_t count = ir::constant_value(taps[0].extent()).value_or(0);
  const bool is_window =
      !holds(offset, ir::kIndices | ir::kReads) && std::ranges::count_if(product.left.operands(), uses_either) == 1;
  return is_window && count >= 2 && count <= kMaxTaps ? std::optional(Window{place, positions[0], taps[0], offset})
                                                      : std::nullopt;
}

std::optional<Correlation> correlation_in(const Definition& definition, int tile) {
  const std::optional<Contraction> product = Contraction::in(definition);
  if (!product || !product->left.is(Op::Read) || !product->right.is(Op::Read)) return {};
  if (product->node.dtype() != f32 && product->node.dtype() != f64) return {};
  const auto is_indirect = [](Expr read) {
    return std::ranges::any_of(read.operands(), [](Expr i) { return holds(i, ir::kReads); });
  };
  if (is_indirect(product->left) || is_indirect(product->right)) return {};
  Correlation found{*product, {}, product->axes};
  int64_t points = 1;
  for (size_t place = product->left.operands().size(); place-- > 0 && found.windows.size() < 2;) {
    const std::optional<Window> window = window_at(place, *product, definition.axes);
    if (!window) continue;
    found.windows.insert(found.windows.begin(), *window);
    std::erase(found.channels, window->tap);
    points *= tile + window->taps() - 1;
  }
  return found.windows.empty() || points > kMaxPoints ? std::nullopt : std::optional(found);
}

/// `values[choice]`.
Expr pick(Expr choice, const Exprs& values) {
  Expr result = values.back();
  for (auto i = std::ssize(values) - 1; i-- > 0;) result = select(eq(choice, i), values[i], result);
  return result;
}

Exprs joined(Exprs a, const Exprs& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

class Builder {
 public:
  Builder(const Definition& definition, Correlation correlation, int tile)
      : definition_(definition),
        product_(correlation.product),
        windows_(correlation.windows),
        channels_(correlation.channels),
        tile_(tile) {
    for (const Window& window : windows_) {
      const std::string name = window.position.symbol()->name;
      methods_.emplace_back(tile, window.taps());
      tiles_.push_back(ir::index_variable("t" + name, 0, ir::ceil_div(window.position.extent(), tile)));
      points_.push_back(ir::index_variable("p" + name, 0, methods_.back().points()));
    }
  }

  Exprs build() {
    // Axes that only the weights use go last, as the channels of the transformed input do.
    Exprs leading;
    Exprs trailing;
    for (const Expr axis : definition_.axes) {
      if (std::ranges::count(windows_, axis, &Window::position) == 0)
        (depends_on(product_.right, axis) ? trailing : leading).push_back(axis);
    }
    const Expr samples = transformed_input();
    const Expr sums = sum_over(channels_, samples * transformed_weights());
    const ir::Tensor products = make("products", joined(joined(leading, tiles_), joined(points_, trailing)), sums);

    for (const Window& window : windows_) leading.push_back(window.position / tile_);
    const auto product_at = [&](const Exprs& point) {
      return ir::read(products, joined(joined(leading, point), trailing));
    };
    const auto back = [&](size_t w, const Exprs& line) {
      return pick(windows_[w].position % tile_, methods_[w].results(line));
    };
    return with_replaced(definition_, product_.node, along_each(windows_.size(), {}, product_at, back));
  }

 private:
  ir::Tensor make(std::string label, const Exprs& axes, Expr element) const {
    return ir::make_compute(std::move(label), axes, ir::simplify(element), definition_.requirements);
  }

  /// Applies `transform` along the first `count` windows, first to last, to the values that `at` gives for a point.
  Expr along_each(size_t count, const Exprs& rest, FunctionRef<Expr(const Exprs&)> at,
                  FunctionRef<Expr(size_t, const Exprs&)> transform) const {
    if (count == 0) return at(rest);
    Exprs line;
    for (int step = 0; step < methods_[count - 1].points(); ++step)
      line.push_back(along_each(count - 1, joined({step}, rest), at, transform));
    return transform(count - 1, line);
  }

  Expr transformed_input() const {
    const Expr read = product_.left;
    Exprs own = ir::axes_over(read.tensor()->shape);
    std::array<Exprs, 2> axes;
    std::array<Exprs, 2> indices;
    for (size_t place = 0; place < own.size(); ++place) {
      if (std::ranges::count(windows_, place, &Window::place) > 0) continue;
      const bool is_channel = !axes_used(read[place], channels_).empty() ||
                              !axes_used(product_.right, axes_used(read[place], definition_.axes)).empty();
      own[place] = ir::index_variable(is_channel ? "c" : "n", 0, own[place].extent());
      axes[is_channel].push_back(own[place]);
      indices[is_channel].push_back(read[place]);
    }
    const auto sample_at = [&](const Exprs& point) {
      Exprs at = own;
      Expr is_needed = ir::truth(true);
      for (size_t w = 0; w < windows_.size(); ++w) {
        const Window& window = windows_[w];
        const Expr step = tiles_[w] * tile_ + point[w];
        at[window.place] = step + window.offset;
        is_needed = both(is_needed, lt(step, window.position.extent() + (window.taps() - 1)));
      }
      return select(is_needed, ir::read(read.tensor(), at), ir::integer(read.type(), 0));
    };
    const auto forward = [&](size_t w, const Exprs& line) { return pick(points_[w], methods_[w].samples(line)); };
    const Exprs middle = joined(tiles_, points_);
    const ir::Tensor samples =
        make("samples", joined(joined(axes[0], middle), axes[1]), along_each(windows_.size(), {}, sample_at, forward));
    return ir::read(samples, joined(joined(indices[0], middle), indices[1]));
  }

  /// One window at a time, which is the least arithmetic.
  Expr transformed_weights() const {
    Expr weight = product_.right;
    Exprs axes = joined(axes_used(weight, channels_), axes_used(weight, definition_.axes));
    for (size_t w = windows_.size(); w-- > 0;) {
      const Expr tap = windows_[w].tap;
      const Expr factor = ir::read(ir::make_constant(methods_[w].weights(weight.dtype())), {points_[w], tap});
      axes.insert(axes.begin(), points_[w]);
      const Exprs all = w == 0 ? axes : joined({windows_[0].tap}, axes);
      weight = ir::read(make("weights", all, sum_over({tap}, factor * weight)), all);
    }
    return weight;
  }

  const Definition& definition_;
  Contraction product_;
  std::vector<Window> windows_;
  Exprs channels_;
  int tile_;
  std::vector<CookToom> methods_;
  Exprs tiles_;
  Exprs points_;
};

}  // namespace

std::optional<Exprs> winograd(const Definition& definition, int tile) {
  std::optional<Correlation> correlation = correlation_in(definition, tile);
  return correlation ? std::optional(Builder(definition, std::move(*correlation), tile).build()) : std::nullopt;
}

std::optional<double> winograd_share(const Definition& definition, int tile, FunctionRef<double(Expr)> value,
                                     int lanes) {
  // In the time of one product: transforming one value, in or out, and bringing in one weight from memory.
  constexpr double kTransform = 8;
  constexpr double kFetch = 9;
  // So few values stay near the core, where transforming them takes half the time.
  constexpr double kFewValues = 1 << 16;
  const std::optional<Correlation> found = correlation_in(definition, tile);
  if (!found || !is_constant_read(found->product.right)) return {};
  double tiles = 1;
  double positions = 1;
  double points = 1;
  double taps = 1;
  double outputs = 1;
  double inputs = 1;
  for (const Expr axis : definition.axes) {
    const auto window = std::ranges::find(found->windows, axis, &Window::position);
    const double extent = std::max(value(axis.extent()), 1.0);
    if (depends_on(found->product.right, axis)) {
      // Each group has few channels to spread the transforms over.
      if (depends_on(found->product.left, axis)) return {};
      outputs *= extent;
      continue;
    }
    positions *= extent;
    tiles *= window == found->windows.end() ? extent : std::ceil(extent / tile);
    points *= window == found->windows.end() ? 1 : tile + window->taps() - 1;
    taps *= window == found->windows.end() ? 1 : window->taps();
  }
  for (const Expr axis : found->channels) inputs *= std::max(value(axis.extent()), 1.0);
  const auto filled = [&](double count) { return std::ceil(count / lanes) * lanes; };
  const double passes = static_cast<double>(found->windows.size()) / 2 + 0.25;
  const double products = points * (inputs + 2) * filled(outputs) * (std::max(tiles, kFetch) + kFetch / 4);
  const double values = tiles * points * (filled(inputs) + filled(outputs));
  const double transforms = values * kTransform * passes * (values < kFewValues ? 0.55 : 1);
  // With few outputs the direct sum wastes lanes too, or needs its input in another order.
  const double direct = taps * inputs * std::min(filled(outputs), outputs * 1.25) * std::max(positions, kFetch);
  return (products + transforms) / direct;
}

}  // namespace tdsl::rewrite
