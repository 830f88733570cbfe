// Decision trees, walked in step with one another so that a vector can hold several rows or trees.
#include <bit>

#include "tensor/ops/operator.h"

namespace tdsl::ops {
namespace {

/// All that a node holds but its threshold, in one word, so that a step need not read a table for each.
class Links {
 public:
  Links(Value features, Value children, Value missing, Value equal, int64_t nodes, int64_t width)
      : nodes_(nodes), width_(width), shift_(kFlags + static_cast<int>(std::bit_width(static_cast<uint64_t>(width)))) {
    const int bits = shift_ + static_cast<int>(std::bit_width(static_cast<uint64_t>(nodes)));
    if (bits > 63) fail("{} nodes over {} features are too many", nodes, width);
    const DType type = bits > 31 ? i64 : i32;
    const auto column = [&](Value table, std::string_view what) {
      return cast(type, table.is_none() ? Value(0) : expect_shape(table, Values(1, nodes), what));
    };
    const Value feature = column(features, "'features'");
    const Value child = column(children, "'children'");
    const Value words =
        ((child + 1) << shift_) | (feature << kFlags) | (column(equal, "'equal'") << 1) | column(missing, "'missing'");
    words_ = local("links", require(words, all(feature >= 0 && feature < width && child >= -1 && child < nodes - 1),
                                    "a node's feature or child is out of range"));
  }

  DType type() const { return words_.dtype(); }
  /// The bounds change nothing, but prove each read safe.
  Value place(Value node) const { return whole(clamp(node, 0, nodes_ - 1)); }
  Value words() const { return words_; }
  Value feature(Value word) const {
    return whole(clamp((word & ((int64_t{1} << shift_) - 1)) >> kFlags, 0, width_ - 1));
  }
  Value second_child(Value word) const { return word >> shift_; }
  static Value passes_nan(Value word) { return (word & 1) != 0; }
  static Value tests_equality(Value word) { return (word & 2) != 0; }

 private:
  static constexpr int kFlags = 2;
  int64_t nodes_;
  int64_t width_;
  int shift_;
  Value words_;
};

Value tree_leaves(Real x, Numeric roots, Numeric features, Real thresholds, Numeric children, int64_t depth,
                  Numeric missing, Numeric equal) {
  expect_rank(x, 2, "the input");
  expect_rank(roots, 1, "'roots'");
  expect_rank(thresholds, 1, "'thresholds'");
  const int64_t nodes = thresholds.extent(0).as_int().value_or(0);
  const int64_t width = x.extent(1).as_int().value_or(0);
  if (nodes < 1 || width < 1) fail("the numbers of nodes and of features must be known, and not 0");
  const Links links(features, children, missing, equal, nodes, width);
  const Value starts = cast(links.type(), require(roots, all(roots >= 0 && roots < nodes), "a root is out of range"));
  // Where both fit in 64 bits, a node's threshold lies beside its word, and a step reads one table.
  const bool is_paired = links.type() == i32 && thresholds.dtype() == f32;
  const Value table = is_paired ? local("nodes", (cast(i64, links.words()) << 32) | cast(i64, bitcast(thresholds, u32)))
                                : links.words();
  const Value n = axis("n", x.extent(0));
  const Value t = axis("t", roots.extent(0));
  return compute({n, t}, fold(axis("level", depth), starts(t), [&](Value node) {
                   const Value entry = table(links.place(node));
                   const Value word = is_paired ? cast(i32, entry >> 32) : entry;
                   const Value value = x(n, links.feature(word));
                   const Value threshold = is_paired ? bitcast(cast(i32, entry), f32) : thresholds(links.place(node));
                   Value passes = value <= threshold;
                   if (!equal.is_none()) passes = select(Links::tests_equality(word), value == threshold, passes);
                   if (!missing.is_none()) passes = passes | (isnan(value) & Links::passes_nan(word));
                   return links.second_child(word) - cast(links.type(), passes);
                 }));
}

}  // namespace

Operators tree_operators() {
  return {
      {"tree_leaves(x, roots, features, thresholds, children; depth, missing?, equal?)",
       "The node that each row of `x` reaches from each root in `depth` steps, as `[rows, trees]`. Node `i` leads to "
       "`children[i]` if `x[row, features[i]] <= thresholds[i]`, and else to the node after that. Where `equal` it "
       "tests with `==`, and where `missing` a NaN passes. A leaf has a NaN threshold and leads to itself.",
       tree_leaves},
  };
}

}  // namespace tdsl::ops
