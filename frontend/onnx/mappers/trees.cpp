// Tree ensembles: random forests and boosted trees.
#include <algorithm>
#include <cmath>

#include "frontend/onnx/forest.h"
#include "frontend/onnx/mappers/classical.h"

namespace tdsl::onnx {
namespace {

using Mode = TreeNode::Mode;

constexpr std::string_view kModes[] = {"BRANCH_LEQ", "BRANCH_LT",  "BRANCH_GTE",    "BRANCH_GT",
                                       "BRANCH_EQ",  "BRANCH_NEQ", "BRANCH_MEMBER", "LEAF"};
/// In the order of ONNX's numbers.
constexpr std::string_view kAggregates[] = {"AVERAGE", "SUM", "MIN", "MAX"};
constexpr std::string_view kTransforms[] = {"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"};
constexpr int64_t kMaxWeights = int64_t{1} << 30;

template <class List>
List with_length(List list, size_t count, std::string_view attribute) {
  if (list.size() != count) refuse("its '{}' has {} members, not {}", attribute, list.size(), count);
  return list;
}

Ints column(Node& node, const std::string& attribute, size_t count) {
  return with_length(node.get<Ints>(attribute), count, attribute);
}

/// The nodes' features, thresholds and ways with NaN, which every version spells alike.
std::vector<TreeNode> read_tests(Node& node, const std::string& thresholds_attribute) {
  node.ignore({"nodes_hitrates", "nodes_hitrates_as_tensor"});
  const auto& features = node.get<Ints>("nodes_featureids");
  const Reals thresholds = with_length(numbers_of(node, thresholds_attribute), features.size(), thresholds_attribute);
  Ints missing = node.get("nodes_missing_value_tracks_true", Ints());
  missing.resize(features.size());
  std::vector<TreeNode> nodes;
  for (size_t n = 0; n < features.size(); ++n)
    nodes.push_back({.feature = features[n], .thresholds = {thresholds[n]}, .nan_is_true = missing[n] != 0});
  return nodes;
}

/// The classifier's and the regressor's form, in which a node is known by its tree and a number. The names of the
/// leaves' attributes start with `prefix`.
Forest read_numbered(Node& node, const std::string& prefix) {
  Forest forest{read_tests(node, "nodes_values")};
  const size_t count = forest.nodes.size();
  const Ints trees = column(node, "nodes_treeids", count);
  const Ints numbers = column(node, "nodes_nodeids", count);
  std::map<std::pair<int64_t, int64_t>, int64_t> positions;
  std::set<int64_t> seen;
  for (size_t n = 0; n < count; ++n) {
    if (!positions.try_emplace({trees[n], numbers[n]}, n).second)
      refuse("tree {} has two nodes {}", trees[n], numbers[n]);
    if (seen.insert(trees[n]).second) forest.roots.push_back(static_cast<int64_t>(n));
  }
  const auto position = [&](int64_t tree, int64_t number) {
    const auto found = positions.find({tree, number});
    if (found == positions.end()) refuse("tree {} has no node {}", tree, number);
    return found->second;
  };

  const Names modes = with_length(node.get<Names>("nodes_modes"), count, "nodes_modes");
  const Ints if_true = column(node, "nodes_truenodeids", count);
  const Ints if_false = column(node, "nodes_falsenodeids", count);
  for (size_t n = 0; n < count; ++n) {
    const auto* mode = std::ranges::find(kModes, modes[n]);
    if (mode == std::end(kModes)) refuse("a node has the unknown mode '{}'", modes[n]);
    TreeNode& entry = forest.nodes[n];
    entry.mode = static_cast<Mode>(mode - kModes);
    if (entry.mode == Mode::Leaf) continue;
    entry.if_true = position(trees[n], if_true[n]);
    entry.if_false = position(trees[n], if_false[n]);
  }

  const Reals weights = numbers_of(node, prefix + "weights");
  const Ints targets = column(node, prefix + "ids", weights.size());
  const Ints leaf_trees = column(node, prefix + "treeids", weights.size());
  const Ints leaves = column(node, prefix + "nodeids", weights.size());
  for (size_t n = 0; n < weights.size(); ++n)
    forest.nodes[position(leaf_trees[n], leaves[n])].votes.emplace_back(targets[n], weights[n]);
  return forest;
}

/// TreeEnsemble's form, in which branches and leaves are listed apart, and known by their positions.
Forest read_listed(Node& node) {
  Forest forest{read_tests(node, "nodes_splits"), node.get<Ints>("tree_roots")};
  const size_t count = forest.nodes.size();
  const Reals weights = numbers_of(node, "leaf_weights");
  const Ints targets = column(node, "leaf_targetids", weights.size());
  for (size_t n = 0; n < weights.size(); ++n) forest.nodes.push_back({.votes = {{targets[n], weights[n]}}});

  const auto link = [&](const std::string& side, int64_t TreeNode::* member) {
    const Ints numbers = column(node, "nodes_" + side + "nodeids", count);
    const Ints are_leaves = column(node, "nodes_" + side + "leafs", count);
    for (size_t n = 0; n < count; ++n) {
      if (static_cast<size_t>(numbers[n]) >= (are_leaves[n] != 0 ? weights.size() : count))
        refuse("it has no node {}", numbers[n]);
      forest.nodes[n].*member = numbers[n] + (are_leaves[n] != 0 ? static_cast<int64_t>(count) : 0);
    }
  };
  link("true", &TreeNode::if_true);
  link("false", &TreeNode::if_false);

  const Reals modes = with_length(numbers_of(node, "nodes_modes"), count, "nodes_modes");
  // Each set ends with a NaN.
  const Reals sets = numbers_of(node, "membership_values");
  auto first = sets.begin();
  for (size_t n = 0; n < count; ++n) {
    if (!(modes[n] >= 0 && modes[n] < static_cast<int>(Mode::Leaf))) refuse("a node has the unknown mode {}", modes[n]);
    forest.nodes[n].mode = static_cast<Mode>(static_cast<int>(modes[n]));
    if (forest.nodes[n].mode != Mode::Member) continue;
    const auto last = std::find_if(first, sets.end(), [](double member) { return std::isnan(member); });
    forest.nodes[n].thresholds.assign(first, last);
    first = last == sets.end() ? last : last + 1;
  }
  return forest;
}

/// `[rows, trees]`: the entry of the tables at which each row ends.
Term walk(Node& node, const ForestTables& tables) {
  Term x = feature_rows(node);
  if (!x.extent(1).value().as_int()) {
    x = node.builder().compute({x.extent(0), Term(std::ranges::max(tables.features)) + 1},
                               [&](const Terms& i) { return x.at(i); });
  }
  const auto flags = [&](const char* name, const Ints& column) {
    return std::ranges::max(column) == 0 ? Term() : table_of(node, name, column, boolean);
  };
  if (std::ranges::min(tables.features) < 0 || std::ranges::max(tables.features) > INT32_MAX)
    refuse("a feature is out of range");
  return node.call(
      "tree_leaves",
      {x, table_of(node, "roots", tables.roots, i32), table_of(node, "features", tables.features, i32),
       table_of(node, "thresholds", tables.thresholds, x.dtype()), table_of(node, "children", tables.children, i32)},
      {{"depth", tables.depth},
       {"missing", flags("missing", tables.missing)},
       {"equal", flags("equal", tables.equal)}});
}

/// Whether tree `t` votes only for target `t % targets`, as in a boosted model of several classes.
bool takes_turns(const Forest& forest, const ForestTables& tables, int64_t targets) {
  if (std::ssize(tables.roots) % targets != 0) return false;
  std::vector<bool> is_reached(forest.nodes.size());
  for (size_t entry = 0; entry < tables.sources.size(); ++entry) {
    const TreeNode& source = forest.nodes[tables.sources[entry]];
    if (source.mode != Mode::Leaf && is_reached[tables.sources[entry]]) return false;
    is_reached[tables.sources[entry]] = true;
    for (const auto& [target, weight] : source.votes) {
      if (target != tables.trees[entry] % targets) return false;
    }
  }
  return true;
}

/// `[rows, targets]`: the votes of the leaves that each row reaches, taken together. A target with none gets 0.
/// To keep ties they are added in `f64`, where equal votes give equal totals in any order.
Term tally(Node& node, const Forest& forest, int64_t targets, std::string_view aggregate, bool keeps_ties = false) {
  const DType type = feature_rows(node).dtype();
  const ForestTables tables = lay_out(forest, type == f64);
  const int64_t entries = std::ssize(tables.sources);
  if (targets < 1 || targets > kMaxWeights / entries) refuse("it has {} targets for {} nodes", targets, entries);
  const int64_t turns = takes_turns(forest, tables, targets) ? targets : 1;
  const int64_t columns = targets / turns;
  const char* reducer = aggregate == "MIN" ? "min" : aggregate == "MAX" ? "max" : "sum";
  const double nothing = aggregate == "MIN" ? HUGE_VAL : aggregate == "MAX" ? -HUGE_VAL : 0;
  Reals weights(entries * columns, nothing);
  for (int64_t entry = 0; entry < entries; ++entry) {
    for (const auto& [target, weight] : forest.nodes[tables.sources[entry]].votes) {
      if (target < 0 || target >= targets) refuse("a leaf votes for target {} of {}", target, targets);
      double& total = weights[entry * columns + target / turns];
      total = nothing == 0 ? total + weight : nothing > 0 ? std::min(total, weight) : std::max(total, weight);
    }
  }

  Builder& b = node.builder();
  const Term leaves = b.bind("leaves", walk(node, tables));
  const Term votes = node.call("reshape", {table_of(node, "votes", weights, type), {entries, columns}});
  const int64_t trees = std::ssize(tables.roots);
  Term totals = b.compute({leaves.extent(0), targets}, [&](const Terms& i) {
    return b.reduce(reducer, Terms(1, trees / turns), [&](const Terms& t) {
      const Term leaf = leaves(i[0], turns == 1 ? t[0] : t[0] * turns + i[1]);
      return node.cast(keeps_ties ? f64 : type,
                       votes(node.call("clamp", {leaf, 0, entries - 1}), turns == 1 ? i[1] : Term(0)));
    });
  });
  if (nothing != 0) return b.select(totals == nothing, 0, totals);
  return aggregate == "AVERAGE" ? totals / trees : totals;
}

Term with_base(Node& node, const Term& scores, const Reals& base) {
  return base.empty() ? scores : scores + table_of(node, "base", base, scores.dtype());
}

Term regressor(Node& node) {
  const std::string aggregate = node.get<std::string>("aggregate_function", "SUM");
  if (std::ranges::count(kAggregates, aggregate) == 0)
    refuse("its 'aggregate_function' has the unknown value '{}'", aggregate);
  const Term scores = tally(node, read_numbered(node, "target_"), node.integer("n_targets", 1), aggregate);
  return final_scores(node, with_base(node, scores, numbers_of(node, "base_values")));
}

Terms classifier(Node& node) {
  Forest forest = read_numbered(node, "class_");
  const int64_t classes = class_count(node);
  const auto& targets = node.get<Ints>("class_ids");
  Reals base = numbers_of(node, "base_values");
  // With two classes, the trees may vote only on the second: with its chance, or with a margin about 0.
  const bool is_one_sided = classes == 2 && !targets.empty() && std::ranges::min(targets) == std::ranges::max(targets);
  if (is_one_sided) {
    for (TreeNode& leaf : forest.nodes) {
      for (auto& vote : leaf.votes) vote.first = 0;
    }
    if (base.size() == 2) base.erase(base.begin());
  }
  Term scores = with_base(node, node.cast(f32, tally(node, forest, is_one_sided ? 1 : classes, "SUM", true)), base);
  if (is_one_sided) {
    const std::string transform = node.get<std::string>("post_transform", "NONE");
    const bool is_chance =
        (transform == "NONE" || transform == "PROBIT") && std::ranges::min(numbers_of(node, "class_weights")) >= 0;
    scores = both_classes(node, scores, is_chance ? 1 : 0);
  }
  return {best_label(node, scores), final_scores(node, scores)};
}

Term ensemble(Node& node) {
  const auto numbered = [&](std::string_view attribute, int64_t otherwise, const auto& words) {
    const int64_t number = node.integer(attribute, otherwise);
    if (number < 0 || number >= std::ssize(words)) refuse("its '{}' has the unknown value {}", attribute, number);
    return words[number];
  };
  const Term scores =
      tally(node, read_listed(node), node.get<int64_t>("n_targets"), numbered("aggregate_function", 1, kAggregates));
  return node.cast(node[0].dtype(), transformed(node, scores, numbered("post_transform", 0, kTransforms)));
}

}  // namespace

Mappers tree_mappers() {
  return {
      {"ai.onnx.ml.TreeEnsembleRegressor", regressor},
      {"ai.onnx.ml.TreeEnsembleClassifier", classifier},
      {"ai.onnx.ml.TreeEnsemble", ensemble},
  };
}

}  // namespace tdsl::onnx
