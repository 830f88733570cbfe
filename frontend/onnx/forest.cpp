#include "frontend/onnx/forest.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace tdsl::onnx {
namespace {

using Mode = TreeNode::Mode;

/// A place in a tree: a node, and for a set of values, how many of them are already ruled out.
struct Place {
  int64_t node;
  size_t member = 0;
};

/// The greatest number of the features' type that is at most `bound`, or if `strictly` below it. NaN if there is none.
double greatest_under(double bound, bool strictly, bool is_double) {
  if (strictly && bound == -HUGE_VAL) return NAN;
  if (strictly) bound = std::nextafter(bound, -HUGE_VAL);
  if (is_double || !std::isfinite(bound)) return bound;
  const auto nearest = static_cast<float>(std::clamp<double>(bound, -FLT_MAX, FLT_MAX));
  return nearest <= bound ? nearest : std::nextafter(nearest, -HUGE_VALF);
}

class Layout {
 public:
  Layout(const Forest& forest, bool is_double) : forest_(forest), is_double_(is_double) {}

  ForestTables tables() && {
    // Level by level, so that the first steps of all the trees read neighbouring entries.
    for (const int64_t root : forest_.roots) tables_.roots.push_back(add({root}, std::ssize(tables_.roots)));
    for (size_t entry = 0; entry < places_.size(); ++entry) fill(entry);
    tables_.depth = depth();
    return std::move(tables_);
  }

 private:
  int64_t add(Place place, int64_t tree) {
    if (place.node < 0 || place.node >= std::ssize(forest_.nodes)) refuse("a tree leads to a node that is missing");
    places_.push_back(place);
    tables_.trees.push_back(tree);
    tables_.sources.push_back(place.node);
    return std::ssize(places_) - 1;
  }

  void fill(size_t entry) {
    const Place place = places_[entry];
    const TreeNode& node = forest_.nodes[place.node];
    const bool is_leaf = node.mode == Mode::Leaf;
    const bool is_equality = !is_leaf && node.mode >= Mode::Equal;
    const bool is_negated = node.mode == Mode::AtLeast || node.mode == Mode::Above || node.mode == Mode::Unequal;
    const double given = place.member < node.thresholds.size() && !is_leaf ? node.thresholds[place.member] : NAN;
    const double bound = greatest_under(given, node.mode == Mode::Below || node.mode == Mode::AtLeast, is_double_);
    tables_.features.push_back(is_leaf ? 0 : node.feature);
    tables_.thresholds.push_back(is_equality && bound != given ? NAN : bound);
    tables_.equal.push_back(is_equality ? 1 : 0);
    tables_.missing.push_back(!is_leaf && node.nan_is_true != is_negated ? 1 : 0);
    if (is_leaf) {
      tables_.children.push_back(static_cast<int64_t>(entry) - 1);
      return;
    }
    // A node that several others lead to has its children once.
    const auto [known, is_new] = children_.try_emplace({place.node, place.member}, std::ssize(places_));
    tables_.children.push_back(known->second);
    if (!is_new) return;
    const Place passed = {node.if_true};
    const Place failed =
        place.member + 1 < node.thresholds.size() ? Place{place.node, place.member + 1} : Place{node.if_false};
    const int64_t tree = tables_.trees[entry];
    // No number is above NaN, so there all go the way of a failure.
    const bool swaps = is_negated && (is_equality || !std::isnan(given));
    if (is_negated && !swaps) tables_.missing.back() ^= 1;
    add(swaps ? failed : passed, tree);
    add(swaps ? passed : failed, tree);
  }

  /// The longest path, found by taking each entry after all that lead to it.
  int64_t depth() const {
    const auto is_leaf = [&](int64_t entry) { return forest_.nodes[tables_.sources[entry]].mode == Mode::Leaf; };
    Ints parents(places_.size());
    for (int64_t entry = 0; entry < std::ssize(places_); ++entry) {
      for (int side = 0; side < 2 && !is_leaf(entry); ++side) ++parents[tables_.children[entry] + side];
    }
    Ints levels(places_.size());
    Ints ready = tables_.roots;
    for (size_t next = 0; next < ready.size(); ++next) {
      const int64_t entry = ready[next];
      for (int side = 0; side < 2 && !is_leaf(entry); ++side) {
        const int64_t child = tables_.children[entry] + side;
        levels[child] = std::max(levels[child], levels[entry] + 1);
        if (--parents[child] == 0) ready.push_back(child);
      }
    }
    if (ready.size() != places_.size()) refuse("the nodes of a tree lead in a circle");
    return std::ranges::max(levels);
  }

  const Forest& forest_;
  bool is_double_;
  std::vector<Place> places_;
  std::map<std::pair<int64_t, size_t>, int64_t> children_;
  ForestTables tables_;
};

}  // namespace

ForestTables lay_out(const Forest& forest, bool is_double) {
  if (forest.roots.empty()) refuse("it has no trees");
  return Layout(forest, is_double).tables();
}

}  // namespace tdsl::onnx
