// Linear models and support vector machines.
#include <algorithm>

#include "frontend/onnx/mappers/classical.h"

namespace tdsl::onnx {
namespace {

Term attribute_table(Node& node, const std::string& attribute, const Term& like) {
  return table_of(node, attribute, numbers_of(node, attribute), like.dtype());
}

/// An attribute as a matrix of `count` rows.
Term attribute_rows(Node& node, const std::string& attribute, int64_t count, const Term& like) {
  return node.call("reshape", {attribute_table(node, attribute, like), {count, -1}});
}

Term dot_rows(Node& node, const Term& x, const Term& rows) { return node.call("matmul", {x, rows, false, true}); }

Term linear_scores(Node& node, int64_t count) {
  const Term x = feature_rows(node);
  const Term scores = dot_rows(node, x, attribute_rows(node, "coefficients", count, x));
  return numbers_of(node, "intercepts").empty() ? scores : scores + attribute_table(node, "intercepts", x);
}

Terms linear_classifier(Node& node) {
  node.ignore({"multi_class"});
  const int64_t intercepts = std::ssize(numbers_of(node, "intercepts"));
  const int64_t count = intercepts > 0 ? intercepts : class_count(node);
  Term scores = linear_scores(node, count);
  if (count == 1 && class_count(node) == 2) scores = both_classes(node, scores);
  return {best_label(node, scores), final_scores(node, scores)};
}

/// The kernel of each row of the input with each of `count` vectors.
Term kernels(Node& node, const std::string& attribute, int64_t count) {
  const Term x = feature_rows(node);
  const Term vectors = attribute_rows(node, attribute, count, x);
  Reals parameters = numbers_of(node, "kernel_params");
  parameters.resize(3);
  const double gamma = parameters[0];
  const std::string kind =
      node.choice("kernel_type", {{"LINEAR", "linear"}, {"POLY", "poly"}, {"RBF", "rbf"}, {"SIGMOID", "sigmoid"}});
  if (kind == "rbf") {
    const Term gaps = node.call("unsqueeze", {x, 1}) - vectors;
    return node.call("exp", {-gamma * node.call("sum", {node.call("square", {gaps}), 2})});
  }
  Term products = dot_rows(node, x, vectors);
  if (kind == "linear") return products;
  const Term moved = gamma * products + parameters[1];
  return kind == "poly" ? node.call("pow", {moved, parameters[2]}) : node.call("tanh", {moved});
}

Term svm_regressor(Node& node) {
  const int64_t count = node.integer("n_supports", 0);
  Term scores = kernels(node, count > 0 ? "support_vectors" : "coefficients", std::max<int64_t>(count, 1));
  if (count > 0) scores = dot_rows(node, scores, attribute_rows(node, "coefficients", 1, scores));
  scores = scores + attribute_table(node, "rho", scores);
  return final_scores(node, node.flag("one_class") ? node.builder().select(scores > 0, 1.0, -1.0) : scores);
}

/// The column of the contest between two different classes, where those of the first class come first.
Term contest(Node& node, const Term& a, const Term& b, int64_t classes) {
  const Term low = node.call("min", {a, b});
  return low * (2 * classes - low - 1) / 2 + node.call("max", {a, b}) - low - 1;
}

/// `[rows, classes, classes]`: `won` where the second axis has the first class of a contest, `lost` where the second.
Term by_opponent(Node& node, const Term& won, const Term& lost, int64_t classes) {
  Builder& b = node.builder();
  return b.compute({won.extent(0), classes, classes}, [&](const Terms& i) {
    const Term column = contest(node, i[1], i[2], classes);
    return b.select(i[1] == i[2], 0, b.select(i[1] < i[2], won(i[0], column), lost(i[0], column)));
  });
}

/// The chances of the classes, from those of winning each contest. This is Wu, Lin and Weng's second method, stopped
/// where LIBSVM stops it, since that decides the third digit.
Term coupled_chances(Node& node, const Term& wins, int64_t classes) {
  Builder& b = node.builder();
  const Term r = by_opponent(node, wins, 1 - wins, classes);
  const Term diagonal = node.call("sum", {r * r, 1});
  const Term q = b.compute(r.shape(), [&](const Terms& i) {
    return b.select(i[1] == i[2], diagonal(i[0], i[1]), -r(i[0], i[2], i[1]) * r.at(i));
  });
  const auto residuals = [&](const Term& p) {
    const Term qp = node.call("einsum", {"nij,nj->ni", {q, p}});
    return qp - node.call("sum", {p * qp, 1, true});
  };
  const auto is_unsettled = [&](const Term& p) {
    return node.call("max", {node.call("abs", {residuals(p)})}, {{"axis", 1}, {"keepdims", true}}) >=
           0.005 / static_cast<double>(classes);
  };
  const auto improve = [&](const Term& t, const Terms& states) {
    const Term gaps = residuals(states[0]);
    return Terms(1, b.compute(gaps.shape(), [&](const Terms& i) {
      const Term change = -gaps(i[0], t) / diagonal(i[0], t);
      return (states[0].at(i) + b.select(i[1] == t, change, 0)) / (1 + change);
    }));
  };
  const Term even = node.call("full", {diagonal.shape(), 1 / static_cast<double>(classes), wins.dtype()});
  return b.fold(
      std::max<int64_t>(classes, 100), Terms(1, even),
      [&](const Terms& p) { return node.call("any", {is_unsettled(p[0])}); },
      [&](const Term&, const Terms& p) {
        return Terms(1, b.select(is_unsettled(p[0]), b.fold(classes, p, improve)[0], p[0]));
      })[0];
}

/// The margin by which the first class of each contest wins.
Term contest_margins(Node& node, const Ints& counts) {
  const int64_t classes = std::ssize(counts);
  const int64_t total = std::ssize(numbers_of(node, "coefficients")) / std::max<int64_t>(classes - 1, 1);
  Ints owners;
  for (int64_t c = 0; c < classes; ++c)
    owners.insert(owners.end(), std::clamp<int64_t>(counts[c], 0, total + 1 - std::ssize(owners)), c);
  if (classes < 2 || std::ssize(owners) != total) refuse("'vectors_per_class' does not count its vectors");
  const Term similarities = kernels(node, "support_vectors", total);
  const Term coefficients = attribute_rows(node, "coefficients", classes - 1, similarities);
  const Term owner = table_of(node, "owners", owners, i64);
  // A vector has one coefficient for each class but its own.
  const Term rivals = node.builder().compute({classes - 1, total}, [&](const Terms& i) {
    return contest(node, owner(i[1]), i[0] + node.cast(i64, i[0] >= owner(i[1])), classes);
  });
  const Term blank = node.call("zeros", {{classes * (classes - 1) / 2, total}, similarities.dtype()});
  const Term weights = node.call("put_along_axis", {blank, rivals, coefficients, 0});
  return dot_rows(node, similarities, weights) + attribute_table(node, "rho", similarities);
}

Terms svm_classifier(Node& node) {
  const int64_t classes = class_count(node);
  const Ints counts = node.get("vectors_per_class", Ints());
  node.ignore({"prob_a", "prob_b"});
  if (counts.empty()) {
    const Term products = kernels(node, "coefficients", classes);
    const Term scores = products + attribute_table(node, "rho", products)(0);
    return {best_label(node, scores), final_scores(node, scores)};
  }
  const Term margins = contest_margins(node, counts);
  const Term won = node.cast(i32, margins > 0);
  const Term label = best_label(node, node.call("sum", {by_opponent(node, won, 1 - won, classes), 2}));
  if (numbers_of(node, "prob_a").empty())
    return {label, final_scores(node, classes == 2 ? both_classes(node, margins) : margins)};
  const Term odds = margins * attribute_table(node, "prob_a", margins) + attribute_table(node, "prob_b", margins);
  const Term wins = node.call("clamp", {node.call("sigmoid", {-odds}), 1e-7, 1 - 1e-7});
  return {label, final_scores(node, coupled_chances(node, wins, classes))};
}

}  // namespace

Mappers linear_model_mappers() {
  return {
      {"ai.onnx.ml.LinearRegressor",
       [](Node& node) { return final_scores(node, linear_scores(node, node.integer("targets", 1))); }},
      {"ai.onnx.ml.LinearClassifier", linear_classifier},
      {"ai.onnx.ml.SVMRegressor", svm_regressor},
      {"ai.onnx.ml.SVMClassifier", svm_classifier},
  };
}

}  // namespace tdsl::onnx
