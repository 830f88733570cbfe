// A tree ensemble as plain data, and the tables that `tree_leaves` walks.
#pragma once

#include "frontend/import/refusal.h"

namespace tdsl::onnx {

using namespace imports;

struct TreeNode {
  /// In the order of ONNX's numbers, with leaves last.
  enum class Mode : uint8_t { AtMost, Below, AtLeast, Above, Equal, Unequal, Member, Leaf };

  Mode mode = Mode::Leaf;
  int64_t feature = 0;
  /// One; or for `Member`, the set.
  Reals thresholds = {};
  /// Positions among the forest's nodes.
  int64_t if_true = -1;
  int64_t if_false = -1;
  bool nan_is_true = false;
  /// A leaf's weights, each with its target.
  std::vector<std::pair<int64_t, double>> votes = {};
};

struct Forest {
  std::vector<TreeNode> nodes;
  Ints roots;
};

/// The operands of `tree_leaves`, which has only the tests `<=` and `==`, and keeps siblings side by side.
struct ForestTables {
  Ints roots;
  Ints features;
  Reals thresholds;
  Ints children;
  Ints missing;
  Ints equal;
  /// For each entry, its tree and its node in the forest.
  Ints trees;
  Ints sources;
  int64_t depth = 0;
};

/// The thresholds give the same verdicts on floats as the forest's, or on doubles if `is_double`. Refuses a forest
/// whose nodes are missing or lead in a circle.
ForestTables lay_out(const Forest& forest, bool is_double);

}  // namespace tdsl::onnx
