// What quantising did to a model's size and to its results.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tdsl/array.h"

namespace tdsl::driver {

/// How far some arrays lie from those that they should be.
class Deviation {
 public:
  void add(const Array& got, const Array& wanted);
  /// Of floats, the root of the squared differences over the squared values. Of integers, the share that differ.
  /// An array of another shape, or an element that is finite on only one side, is wholly wrong.
  double error() const;
  double greatest() const { return greatest_; }

 private:
  double wrong_ = 0;
  double total_ = 0;
  double greatest_ = 0;
  bool is_real_ = true;
};

struct QuantizeReport {
  struct Output {
    std::string name;
    double error;
    double greatest;
  };
  struct Layer {
    std::string name;
    std::string weights;
    /// How its weights are stored now, such as "int8" or "f32".
    std::string format;
    bool has_integer_input;
    /// With samples, the worst output's error when this layer alone is quantised. Without, that of its weights.
    double error;
  };

  std::vector<std::string> files;
  /// Of all the arrays that the program loads.
  int64_t bytes_before = 0;
  int64_t bytes_after = 0;
  int64_t calls = 0;
  std::vector<Output> outputs;
  /// The most harmful first.
  std::vector<Layer> layers;

  std::string text() const;
};

}  // namespace tdsl::driver
