#include "frontend/onnx/mappers/classical.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace tdsl::onnx {
namespace {

template <class Number>
Term vector_of(Node& node, const std::string& name, const std::vector<Number>& numbers, DType type) {
  const Array array(type, {std::ssize(numbers)});
  const auto fill = [&]<class T>(T* data) {
    std::ranges::transform(numbers, data, [](Number number) { return static_cast<T>(number); });
  };
  switch (type) {
    case f32: fill(array.data<float>()); break;
    case f64: fill(array.data<double>()); break;
    case i32: fill(array.data<int32_t>()); break;
    case i64: fill(array.data<int64_t>()); break;
    case boolean: fill(array.data<bool>()); break;
    default: return node.cast(type, vector_of(node, name, numbers, f64));
  }
  return node.builder().constant(name, array);
}

/// The inverse of the normal distribution: Winitzki's approximation, by which ONNX's own evaluator defines it.
Term probit(Node& node, const Term& p) {
  constexpr double kShape = 0.147;
  const Term x = 2 * p - 1;
  const Term logarithm = node.call("log", {(1 - x) * (1 + x)});
  const Term middle = 2 / (std::numbers::pi * kShape) + logarithm / 2;
  const Term square = node.call("sqrt", {middle * middle - logarithm / kShape}) - middle;
  return node.call("copysign", {node.call("sqrt", {2 * square}), x});
}

Ints numeric_labels(Node& node) { return node.get("classlabels_int64s", node.get("classlabels_ints", Ints())); }

}  // namespace

Reals numbers_of(Node& node, const std::string& attribute) {
  const std::string name = node.has(attribute + "_as_tensor") ? attribute + "_as_tensor" : attribute;
  if (!node.has(name)) return {};
  node.ignore({attribute});
  const Attribute& value = node.source().attributes.find(name)->second;
  Reals numbers;
  if (std::holds_alternative<StoredTensor>(value)) {
    const Array array = node.tensor(name);
    for (int64_t i = 0; i < array.size(); ++i) numbers.push_back(array.as_double(i));
  } else if (std::holds_alternative<Ints>(value)) {
    for (const int64_t number : node.get<Ints>(name)) numbers.push_back(static_cast<double>(number));
  } else {
    // The reader shortened each to a decimal, which must not move a threshold that meets doubles.
    for (const double number : node.get<Reals>(name)) numbers.push_back(static_cast<float>(number));
  }
  return numbers;
}

Term table_of(Node& node, const std::string& name, const Reals& numbers, DType type) {
  return vector_of(node, name, numbers, type);
}

Term table_of(Node& node, const std::string& name, const Ints& numbers, DType type) {
  return vector_of(node, name, numbers, type);
}

Term feature_rows(Node& node) {
  const Term x = node.cast(node[0].dtype() == f64 ? f64 : f32, node[0]);
  if (x.rank() != 1 && x.rank() != 2) throw Error("its input must be a row of features, or a matrix of such rows");
  return x.rank() == 1 ? node.call("unsqueeze", {x, 0}) : x;
}

Term transformed(Node& node, const Term& scores, std::string_view transform) {
  if (transform == "NONE") return scores;
  if (transform == "LOGISTIC") return node.call("sigmoid", {scores});
  if (transform == "SOFTMAX") return node.call("softmax", {scores});
  if (transform == "PROBIT") return probit(node, scores);
  if (transform != "SOFTMAX_ZERO") refuse("its 'post_transform' has the unknown value '{}'", transform);
  const Term is_zero = node.call("abs", {scores}) <= 1e-7;
  return node.call("softmax", {node.builder().select(is_zero, -HUGE_VAL, scores)}, {{"masked", true}});
}

Term final_scores(Node& node, const Term& scores) {
  return node.cast(f32, transformed(node, scores, node.get<std::string>("post_transform", "NONE")));
}

int64_t class_count(Node& node) {
  const size_t count = std::max(numeric_labels(node).size(), node.get("classlabels_strings", Names()).size());
  if (count == 0) refuse("it has no class labels");
  return static_cast<int64_t>(count);
}

Term best_label(Node& node, const Term& scores) {
  if (!provably(scores.extent(1).value() == class_count(node))) refuse("its scores and labels differ in number");
  Term best = node.call("argmax", {scores, 1});
  const Ints labels = numeric_labels(node);
  if (!labels.empty()) return node.call("take", {table_of(node, "labels", labels, i64), best, 0});
  node.gives(carried_type(kTextType), node.get<Names>("classlabels_strings"));
  return best;
}

Term both_classes(Node& node, const Term& scores, double whole) {
  return node.call("concat", {{whole == 0 ? -scores : whole - scores, scores}, 1});
}

}  // namespace tdsl::onnx
