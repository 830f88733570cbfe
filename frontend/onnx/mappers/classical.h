// What the mappers of classical models, in the domain ai.onnx.ml, share.
#pragma once

#include "frontend/onnx/mapper.h"

namespace tdsl::onnx {

/// The numbers of an attribute that is a list or a tensor, or of its twin `<name>_as_tensor`. Empty if there are none.
Reals numbers_of(Node& node, const std::string& attribute);
/// A constant vector.
Term table_of(Node& node, const std::string& name, const Reals& numbers, DType type);
Term table_of(Node& node, const std::string& name, const Ints& numbers, DType type);
/// The input as `[rows, features]`, in `f32` unless it is `f64`.
Term feature_rows(Node& node);
/// Scores `[rows, columns]` under a transform such as "SOFTMAX".
Term transformed(Node& node, const Term& scores, std::string_view transform);
/// The same by the attribute `post_transform`, as `f32`.
Term final_scores(Node& node, const Term& scores);
int64_t class_count(Node& node);
/// The label of each row's greatest score. A label that is text is given as its index.
Term best_label(Node& node, const Term& scores);
/// One column of scores for the second of two classes, as `[whole - s, s]`.
Term both_classes(Node& node, const Term& scores, double whole = 0);

}  // namespace tdsl::onnx
