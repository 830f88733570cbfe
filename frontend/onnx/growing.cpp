#include "frontend/onnx/growing.h"

#include <algorithm>

namespace tdsl::onnx {
namespace {

using namespace imports;

/// The room that the first try leaves along each axis that grows.
constexpr int kHeadroom = 64;
/// Each try at least doubles a buffer.
constexpr int kMaxTries = 256;
/// One state may grow only because another did a step before.
constexpr int kProbes = 3;

struct GrowingAxis {
  size_t state;
  int axis;
};

std::vector<GrowingAxis> growing_axes(const Terms& initial, Builder::Step next) {
  std::vector<Terms> probes = {initial};
  for (int t = 0; t < kProbes; ++t) probes.push_back(next(t, probes.back()));
  std::vector<GrowingAxis> axes;
  for (size_t s = 0; s < initial.size(); ++s) {
    if (std::ranges::any_of(probes, [&](const Terms& probe) { return probe[s].rank() != initial[s].rank(); }))
      throw Error("a value that the loop carries changes its rank");
    for (int a = 0; a < initial[s].rank(); ++a) {
      const auto keeps = [&](const Terms& probe) {
        return provably(probe[s].value().extent(a) == initial[s].value().extent(a));
      };
      if (!std::ranges::all_of(probes, keeps)) axes.push_back({s, a});
    }
  }
  return axes;
}

/// States in buffers of given capacities, followed by their extents along the growing axes.
class Buffers {
 public:
  Buffers(Builder& builder, const std::vector<GrowingAxis>& axes, Terms capacities)
      : builder_(builder), axes_(axes), capacities_(std::move(capacities)) {}

  /// What does not fit is cut off, and `fits` then says so.
  Terms store(const Terms& states) const {
    Terms stored = states;
    for (size_t n = 0; n < axes_.size(); ++n) {
      const Term x = stored[axes_[n].state];
      const int a = axes_[n].axis;
      stored[axes_[n].state] = builder_.compute(replaced(x.shape(), a, capacities_[n]), [&](const Terms& i) {
        const Term blank = builder_.cast(x.dtype(), 0);
        return known_size(x) == 0 ? blank : builder_.select(i[a] < x.extent(a), x.at(i), blank);
      });
      stored.push_back(builder_.cast(i64, x.extent(a)));
    }
    return stored;
  }

  Terms load(const Terms& stored) const {
    Terms states(stored.begin(), stored.end() - std::ssize(axes_));
    for (size_t n = 0; n < axes_.size(); ++n) {
      const Term x = states[axes_[n].state];
      states[axes_[n].state] = builder_.compute(replaced(x.shape(), axes_[n].axis, extent(stored, n)),
                                                [&](const Terms& i) { return x.at(i); });
    }
    return states;
  }

  Term extent(const Terms& stored, size_t n) const { return stored[stored.size() - axes_.size() + n]; }

  Term fits(const Terms& stored) const {
    Term all = true;
    for (size_t n = 0; n < axes_.size(); ++n) all = all && extent(stored, n) <= capacities_[n];
    return all;
  }

  /// Stops early if a state outgrows its buffer.
  Terms run(const Term& limit, const Terms& initial, Builder::Step next) const {
    return builder_.fold(
        limit, store(initial), [&](const Terms& stored) { return stored[0] && fits(stored); },
        [&](const Term& t, const Terms& stored) { return store(next(t, load(stored))); });
  }

 private:
  Builder& builder_;
  const std::vector<GrowingAxis>& axes_;
  Terms capacities_;
};

}  // namespace

Terms fold_growing(Builder& builder, const Term& limit, const Terms& initial, Builder::Step next) {
  const std::vector<GrowingAxis> axes = growing_axes(initial, next);
  Terms first;
  for (const auto& [state, axis] : axes) first.push_back(initial[state].extent(axis) + kHeadroom);
  first.emplace_back(false);
  const Terms capacities = builder.fold(
      kMaxTries, first, [](const Terms& tried) { return !tried.back(); },
      [&](const Term&, Terms tried) {
        const Buffers buffers(builder, axes, tried);
        const Terms last = buffers.run(limit, initial, next);
        tried.back() = buffers.fits(last);
        for (size_t n = 0; n < axes.size(); ++n)
          tried[n] =
              builder.select(tried.back(), tried[n], builder.call("max", {tried[n], 2 * buffers.extent(last, n)}));
        return tried;
      });
  const Buffers buffers(builder, axes, capacities);
  return buffers.load(buffers.run(limit, initial, next));
}

}  // namespace tdsl::onnx
