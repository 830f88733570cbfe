#include "tensor/rewrite/winograd_fallback.h"

#include <algorithm>
#include <cmath>

#include "tensor/arith/simplify.h"
#include "tensor/ir/visit.h"
#include "tensor/value/known.h"

namespace tdsl::rewrite {
namespace {

using ir::Expr;
using ir::Exprs;
using ir::Op;
using ir::Reducer;

/// The transforms' greatest error is about 3e-6 of the largest input times a filter's norm. This is that, over the 1e-4
/// that a result may be off by.
constexpr double kErrorShare = 0.03;
/// A window must also hold several large terms, since any one of them may meet a weight near 0.
constexpr double kLeastMargin = 2.5;
/// A tap counts only if in every filter the roots of its weights reach this share of the mean tap's.
constexpr double kLiveShare = 0.18;
/// With inputs below the first, and channels that count for at least the second, no transform overflows.
constexpr double kLargest = 0x1p40;
constexpr double kLeastImportance = 0x1p-20;
/// In ordinary data the largest magnitude of a tile is under this many times the mean of a window.
constexpr double kOrdinaryRange = 32;

Expr reduced(Reducer reducer, const Exprs& axes, Expr term) {
  return axes.empty() ? term : ir::reduce(reducer, axes, term);
}
Expr abs(Expr e) { return ir::unary(Op::Abs, e); }
Expr sqrt(Expr e) { return ir::unary(Op::Sqrt, e); }

/// Makes the tensors of one correlation.
class Watch {
 public:
  Watch(const Definition& definition, const Correlation& correlation)
      : definition_(definition), correlation_(correlation), type_(correlation.product.node.dtype()) {
    const Contraction& product = correlation.product;
    for (const Expr axis : definition.axes) {
      if (std::ranges::count(correlation.windows, axis, &Window::position) > 0) continue;
      (depends_on(product.left, axis) ? batch_ : filters_).push_back(axis);
    }
    weigh();
  }

  Expr guarded(int tile, Expr result) const {
    Exprs tiles;
    Exprs places;
    Exprs steps;
    Exprs own_tile;
    Exprs own_place;
    Exprs sampled;
    Exprs under_tap;
    Expr exists = ir::truth(true);
    for (const Window& window : correlation_.windows) {
      const std::string name = window.position.symbol()->name;
      tiles.push_back(ir::index_variable("t" + name, 0, ir::ceil_div(window.position.extent(), tile)));
      places.push_back(ir::index_variable(name, 0, tile));
      steps.push_back(ir::index_variable(name, 0, tile + window.taps() - 1));
      own_tile.push_back(window.position / tile);
      own_place.push_back(window.position % tile);
      sampled.push_back(tiles.back() * tile + steps.back());
      under_tap.push_back(places.back() + window.tap);
      exists = both(exists, lt(sampled.back(), window.span()));
    }
    const Exprs each_tile = joined(batch_, tiles);
    const Expr is_wide = stored("wide", each_tile, is_too_wide(tiles, places, tile));
    const Expr patch = sparse("patch", joined(joined(each_tile, steps), correlation_.channels), is_wide,
                              select(exists, correlation_.sample(sampled), number(0)));
    const Expr sum =
        sum_over(correlation_.product.axes, ir::substitute(patch, steps, under_tap) * correlation_.product.right);
    const Expr direct = sparse("direct", joined(joined(each_tile, places), filters_), is_wide, sum);
    const auto here = [&](Expr e) { return ir::substitute(e, joined(tiles, places), joined(own_tile, own_place)); };
    return select(here(is_wide), here(direct), result);
  }

  /// Only for constant weights. What it evaluates on the way is kept, for the module will need it.
  bool passes_ordinary_data() const {
    for (const Expr read : {correlation_.product.right, importance_, sums_[0], sums_[1]}) contents_of(read.tensor());
    const Expr terms = sum_over(correlation_.taps(), is_live_) * count_of(correlation_.channels);
    const Expr passes = le(margin_ * number(kOrdinaryRange), terms);
    return *contents_of(ir::make_compute("passes", {}, passes)).data<bool>();
  }

 private:
  Expr number(double value) const { return ir::real(type_, value); }
  Expr count_of(const Exprs& axes) const { return ir::cast(type_, ir::product(ir::extents_of(axes))); }

  /// What the weights alone decide needs none of the input's requirements, and so is folded.
  std::vector<ir::Requirement> requirements_for(Expr element) const {
    const Exprs reads = ir::collect(element, Op::Read);
    return std::ranges::all_of(reads, is_constant_read) ? std::vector<ir::Requirement>() : definition_.requirements;
  }

  Exprs stored(const std::vector<std::string>& labels, const ir::Compute& compute) const {
    const ir::Compute simple{compute.axes, ir::simplify(compute.elements), compute.is_sparse};
    std::vector<ir::ResultType> types;
    for (const Expr element : simple.elements) types.push_back({element.dtype(), ir::extents_of(simple.axes)});
    Exprs reads;
    for (const ir::Tensor result : ir::make_operation(simple, types, requirements_for(simple.elements[0]))->results) {
      result->label = labels[result->position];
      reads.push_back(ir::read(result, simple.axes));
    }
    return reads;
  }
  Expr stored(const std::string& label, const Exprs& axes, Expr element) const {
    return stored({label}, {axes, {element}})[0];
  }
  Expr sparse(const std::string& label, const Exprs& axes, Expr is_needed, Expr element) const {
    return stored({label}, {axes, {select(is_needed, element, number(0))}, /*is_sparse=*/true})[0];
  }

  // The square of a mean of roots is a typical magnitude, which a few outliers do not move.
  void weigh() {
    const Expr weight = abs(correlation_.product.right);
    const Exprs& channels = correlation_.channels;
    const Exprs taps = correlation_.taps();
    const Exprs filters = axes_used(weight, definition_.axes);

    // A channel with large inputs often has small weights, so inputs count by their channel's.
    const Expr roots = stored("roots", channels, sum_over(joined(filters, taps), sqrt(weight)));
    const Expr share = roots / stored("top", {}, reduced(Reducer::Max, channels, roots));
    importance_ = stored("importance", channels, max(share * share, number(kLeastImportance)));

    const Expr even = weight / importance_;
    const Exprs each = joined(filters, taps);
    sums_ = {stored("tap_roots", each, sum_over(channels, sqrt(even))),
             stored("tap_squares", each, sum_over(channels, even * even))};
    const Expr mean = stored("mean_roots", filters, sum_over(taps, sums_[0]) / count_of(taps));
    is_live_ =
        stored("live", taps, ir::cast(type_, reduced(Reducer::All, filters, le(mean * number(kLiveShare), sums_[0]))));
    const Expr typical = mean / count_of(channels) * (mean / count_of(channels));
    const Expr unevenness = select(eq(mean, number(0)), number(0), sqrt(sum_over(taps, sums_[1])) / typical);
    margin_ = stored("margin", {},
                     max(reduced(Reducer::Max, filters, unevenness) * number(kErrorShare), number(kLeastMargin)));
  }

  /// The sum of the magnitudes in the window at each position, and the bits of their largest, which order as it does
  /// and keep a NaN.
  Exprs window_magnitudes() const {
    Exprs steps;
    for (const Window& window : correlation_.windows)
      steps.push_back(ir::index_variable(window.position.symbol()->name, 0, ir::simplify(window.span())));
    const Expr magnitude = abs(correlation_.sample(steps) * importance_);
    const Exprs& channels = correlation_.channels;
    const Exprs own =
        stored({"magnitudes", "peaks"},
               {joined(batch_, steps),
                {sum_over(channels, magnitude), reduced(Reducer::Max, channels, ir::bitcast(bits(), magnitude))}});
    Exprs under_tap;
    for (const Window& window : correlation_.windows) under_tap.push_back(window.position + window.tap);
    const auto sliding = [&](Expr read) { return ir::substitute(read, steps, under_tap); };
    const Exprs taps = correlation_.taps();
    return stored({"window_sums", "window_peaks"},
                  {joined(batch_, correlation_.positions()),
                   {sum_over(taps, sliding(own[0]) * is_live_), ir::reduce(Reducer::Max, taps, sliding(own[1]))}});
  }

  Expr is_too_wide(const Exprs& tiles, const Exprs& places, int tile) const {
    Exprs positions;
    for (size_t w = 0; w < tiles.size(); ++w)
      positions.push_back(min(tiles[w] * tile + places[w], correlation_.windows[w].position.extent() - 1));
    const Exprs windows = window_magnitudes();
    const auto extreme = [&](Reducer reducer, Expr read) {
      return ir::reduce(reducer, places, ir::substitute(read, correlation_.positions(), positions));
    };
    const Expr least = extreme(Reducer::Min, ir::bitcast(bits(), abs(windows[0])));
    const Expr peak = ir::bitcast(type_, extreme(Reducer::Max, windows[1]));
    return negate(binary(Op::BitAnd, le(peak * margin_, ir::bitcast(type_, least)), lt(peak, number(kLargest))));
  }

  DType bits() const { return type_ == f64 ? i64 : i32; }

  const Definition& definition_;
  const Correlation& correlation_;
  DType type_;
  /// The definition's axes, the windows' aside, that the input has, and those that it has not.
  Exprs batch_;
  Exprs filters_;
  /// For each filter and tap, the roots and the squares of its weights, summed over the channels.
  Exprs sums_;
  /// Of a channel, from 0 to 1; of a tap, 0 or 1; and the least that a window's sum may be, in peaks.
  Expr importance_;
  Expr is_live_;
  Expr margin_;
};

}  // namespace

Expr with_fallback(const Definition& definition, const Correlation& correlation, int tile, Expr result) {
  const Watch watch(definition, correlation);
  const bool declines =
      definition.may_decline && is_constant(correlation.product.right) && !watch.passes_ordinary_data();
  return declines ? Expr() : watch.guarded(tile, result);
}

}  // namespace tdsl::rewrite
