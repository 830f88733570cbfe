// What the mappers of TFLite's operators are written with.
#pragma once

#include <algorithm>
#include <functional>

#include "frontend/import/terms.h"
#include "schema_generated.h"

namespace tdsl::tflite {

using imports::as_written, imports::known_ints, imports::known_size, imports::position_of, imports::sole;
using imports::Ints, imports::Names, imports::Options, imports::refuse, imports::with;

/// A tensor of the graph. A quantised one stands for `(term - zero) * scale`.
struct Tensor {
  std::string name;
  DType type = f32;
  Ints shape;
  /// One, or one for each place along `axis`; none unless it is quantised.
  std::vector<float> scales;
  Ints zeros;
  int axis = 0;
  Term term;

  bool is_quantized() const { return !scales.empty() && is_integer(type); }
  /// These two refuse a tensor that has not exactly one.
  float scale() const;
  int64_t zero() const;
};

/// A real factor as `multiplier * 2^(shift - 31)`.
struct Factor {
  explicit Factor(double real);
  int32_t multiplier = 0;
  int32_t shift = 0;
};

/// One operator.
struct Node {
  Builder& builder;
  const file::Operator& source;
  /// Null for one that is left out.
  std::vector<Tensor*> inputs;
  std::vector<Tensor*> outputs;

  bool has(size_t position) const { return position < inputs.size() && inputs[position] != nullptr; }
  Tensor& input(size_t position) const;
  const Tensor& output() const { return *outputs[0]; }
  Term operator[](size_t position) const { return input(position).term; }
  Terms operands() const;
  /// An input that is known at build time.
  Ints ints(size_t position) const;
  /// An input as a float, through its scales if it has any.
  Term real(size_t position) const;
  /// `term - zero` of a quantised input, as `i32`.
  Term centred(size_t position) const;

  /// Refuses the node if its options are of another kind.
  template <class Table>
  const Table& options(const Table* (file::Operator::*get)() const) const {
    const Table* table = (source.*get)();
    if (table == nullptr) refuse("it lacks its options");
    return *table;
  }

  Term call(std::string_view name, const Terms& operands, const Options& options = {}) const {
    return builder.call(name, operands, options);
  }
  Term cast(DType type, const Term& term) const { return builder.cast(type, term); }
  /// Integers times one factor, or one for each place along their last axis.
  Term rescaled(const Term& x, const std::vector<Factor>& factors, const Options& options = {}) const;
  /// The result, from integers times such factors, after a fused activation.
  Term requantized(const Term& x, const std::vector<Factor>& factors, int activation = 0) const;
  /// The result for an `i8` input, from a table of it for each of `every_step`.
  Term looked_up(const Term& table) const;
  /// `centred(0)` of each value that an `i8` input can have.
  Term every_step() const;
  /// The result, from floats or from steps of its scale, after a fused activation.
  Term finished(const Term& x, int activation = 0) const;
};

struct Mapper {
  std::string_view name;
  /// Several results are a tuple.
  std::function<Term(const Node&)> map;
  /// What it does with quantised tensors: refuses them, moves them if their scales agree, or has arithmetic for them.
  enum class Integers : uint8_t { Refused, Moved, Computed } integers = Integers::Refused;
};
using Mappers = std::vector<Mapper>;

Mappers layer_mappers();
Mappers arithmetic_mappers();
Mappers shape_mappers();
Mappers recurrent_mappers();
Mappers nonlinear_mappers();
Mappers block_mappers();

/// A typed constant.
template <class T>
Term vector_of(Builder& builder, const std::string& name, DType type, const std::vector<T>& values) {
  const Array array(type, {std::ssize(values)});
  std::ranges::copy(values, array.data<T>());
  return builder.constant(name, array);
}

/// The sums of products of `x` and the rows of a matrix, with a bias if there is one.
Term dense_sums(const Node& node, const Tensor& x, const Tensor& weights, const Term& bias);
/// What takes those sums to steps of `scale`.
std::vector<Factor> dense_factors(const Tensor& x, const Tensor& weights, float scale);

}  // namespace tdsl::tflite
