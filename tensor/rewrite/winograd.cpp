#include "tensor/rewrite/winograd.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "tensor/arith/simplify.h"
#include "tensor/ir/visit.h"
#include "tensor/rewrite/cook_toom.h"
#include "tensor/rewrite/winograd_fallback.h"

namespace tdsl::rewrite {
namespace {

using ir::Expr;
using ir::Exprs;

/// Larger tiles lose too many digits.
constexpr int64_t kMaxPoints = 36;

std::optional<Correlation> correlation_in(const Definition& definition, int tile) {
  std::optional<Correlation> found = Correlation::in(definition);
  int64_t points = 1;
  for (const Window& window : found ? found->windows : std::vector<Window>()) points *= tile + window.taps() - 1;
  return points > kMaxPoints ? std::nullopt : found;
}

/// `values[choice]`.
Expr pick(Expr choice, const Exprs& values) {
  Expr result = values.back();
  for (auto i = std::ssize(values) - 1; i-- > 0;) result = select(eq(choice, i), values[i], result);
  return result;
}

class Builder {
 public:
  Builder(const Definition& definition, const Correlation& correlation, int tile)
      : definition_(definition),
        correlation_(correlation),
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

  /// The correlation; null if the definition declines it.
  Expr build() {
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
    return with_fallback(definition_, correlation_, tile_, along_each(windows_.size(), {}, product_at, back));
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
        is_needed = both(is_needed, lt(step, window.span()));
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
  const Correlation& correlation_;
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
  const std::optional<Contraction> product = Contraction::in(definition);
  const Undilated plain = Undilated::of(definition);
  const std::optional<Correlation> correlation = correlation_in(plain.definition, tile);
  const Expr result = correlation ? Builder(plain.definition, *correlation, tile).build() : Expr();
  if (!product || !result) return {};
  return with_replaced(definition, product->node, ir::substitute(result, plain.axes));
}

std::optional<double> winograd_cycles(const Definition& given, int tile, const Sizes& sizes) {
  // In passes over a value: transforming it along one window, in or out, and taking its magnitude.
  constexpr double kTransform = 1;
  constexpr double kWatching = 1;
  // The values of a dilated tile lie far apart.
  constexpr double kFarApart = 1.5;
  // So few values stay near the core, where transforming them takes half the time.
  constexpr double kFewValues = 1 << 16;
  const auto [definition, phases] = Undilated::of(given);
  const std::optional<Correlation> found = correlation_in(definition, tile);
  // A group has few channels to spread the transforms over.
  if (!found || !is_constant_read(found->product.right) ||
      !axes_used(found->product.left, axes_used(found->product.right, definition.axes)).empty())
    return {};
  const ProductSize direct = sizes.of(found->product, definition);
  ProductSize size{direct.rows, direct.terms, sizes.filled(direct.columns)};
  double points = 1;
  for (const Window& window : found->windows) {
    const double extent = sizes.value(window.position.extent());
    size.rows *= std::ceil(extent / tile) / extent;
    size.terms /= window.taps();
    points *= tile + window.taps() - 1;
  }
  const double values = size.rows * points * (sizes.filled(size.terms) + size.columns);
  const double transforms = (static_cast<double>(found->windows.size()) + 0.5) * (values < kFewValues ? 0.55 : 1);
  const double watched = direct.rows * (sizes.filled(size.terms) + 2 * sizes.filled(1));
  // Each product is short, and storing its result costs as much as two more terms.
  size.terms += 2;
  return points * sizes.product_cycles(size) +
         sizes.pass_cycles(values * (transforms + (phases.empty() ? 0 : kFarApart)) * kTransform + watched * kWatching);
}

}  // namespace tdsl::rewrite
