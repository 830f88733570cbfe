// How an operator is declared: a signature, a summary and a C++ function, side by side in its family's table.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "tensor/ops/support.h"

namespace tdsl::ops {

/// A parameter that takes a scalar or a tensor, and reads a list as a tensor. It may be untyped, or `none`.
struct Numeric : Value {
  Numeric(Value value);
};

/// A `Numeric` that has a float type. An untyped one becomes `f32`.
struct Real : Value {
  Real(Value value);
};

/// An argument on its way to a definition.
struct Given {
  std::string_view parameter;
  Value value;
};

/// The argument as the C++ type of its parameter. Plain numbers and truth values must be known at build time.
template <class T>
T argument(const Given& given) {
  return T(given.value);
}
template <>
int64_t argument(const Given& given);
template <>
std::optional<int64_t> argument(const Given& given);
template <>
double argument(const Given& given);
template <>
bool argument(const Given& given);
template <>
std::string_view argument(const Given& given);
template <>
DType argument(const Given& given);
/// A single number is a list of one, and `none` an empty one.
template <>
Ints argument(const Given& given);

class Operator {
 public:
  /// `signature` is "name(operand, optional_operand?; required_option, option?, option=1, option=word|other)", where
  /// the first word is the default. `define` takes the parameters in that order; one that was left out is `none`.
  template <class... Parameters>
  Operator(std::string_view signature, std::string_view summary, Value (*define)(Parameters...))
      : signature(signature), summary(summary), arity(sizeof...(Parameters)), define(erase(define)) {}
  template <class Lambda>
  Operator(std::string_view signature, std::string_view summary, Lambda define)
      : Operator(signature, summary, +define) {}

  std::string_view signature;
  std::string_view summary;
  size_t arity;
  std::function<Value(std::span<const Given>)> define;

 private:
  template <class... Parameters>
  static auto erase(Value (*define)(Parameters...)) {
    return [define](std::span<const Given> given) {
      return [&]<size_t... I>(std::index_sequence<I...>) {
        return define(argument<std::remove_cvref_t<Parameters>>(given[I])...);
      }(std::index_sequence_for<Parameters...>());
    };
  }
};

/// For an operator of several steps: half floats are given to it as `f32`, and its results are rounded once.
Operator in_f32(Operator definition);

using Operators = std::vector<Operator>;

// The families, one to a file.
Operators activation_operators();
Operators attention_operators();
Operators block_operators();
Operators cache_operators();
Operators convolution_operators();
Operators creation_operators();
Operators detection_operators();
Operators elementwise_operators();
Operators indexing_operators();
Operators linear_algebra_operators();
Operators linear_attention_operators();
Operators normalization_operators();
Operators packing_operators();
Operators pooling_operators();
Operators quantization_operators();
Operators recurrent_operators();
Operators reduction_operators();
Operators resize_operators();
Operators sampling_operators();
Operators shape_operators();
Operators signal_operators();
Operators slicing_operators();
Operators sorting_operators();
Operators tree_operators();

}  // namespace tdsl::ops
