// Writes a random program a statement at a time. Each candidate is elaborated and evaluated, and kept only if both
// succeed, so the pieces below need only be right most of the time.
#pragma once

#include <string>
#include <vector>

#include "tests/property/random.h"
#include "tests/property/trial.h"

namespace tdsl::property {

using Texts = std::vector<std::string>;
std::string joined(const Texts& texts, std::string_view separator = ", ");

struct Extent {
  std::string text;
  int64_t size;
};

struct Tensor {
  std::string name;
  DType type;
  std::vector<Extent> shape;
  /// The greatest magnitude among its elements.
  double bound = 4;
  bool is_given = false;
  bool is_used = false;
};

struct Index {
  std::string name;
  Extent extent;
};

/// An expression, with a bound on its magnitude that keeps floats exact.
struct Number {
  std::string text;
  double bound;
};

class Generator {
 public:
  explicit Generator(uint64_t seed) : random_(seed), trial_{.seed = seed} {}
  Trial generate() &&;

 private:
  // generator.cpp: the program.
  Extent any_extent();
  DType any_type();
  size_t add_given(DType type, const std::vector<Extent>& shape);
  std::string source(const Texts& outputs) const;
  bool try_statement();
  Texts choose_outputs();
  void add_states();

  // statements.cpp. Each gives a statement that binds `names_`.
  std::string statement();
  std::string fresh(std::string_view stem = "t");
  Tensor any_tensor();
  Tensor tensor_like(DType type, const std::vector<Extent>& shape);
  std::string small(const Tensor& tensor);
  std::string binders(const std::vector<Extent>& shape);
  std::string compute();
  std::string contraction();
  std::string stencil();
  std::string elementwise();
  std::string movement();
  std::string joining();
  std::string whole_reduction();
  std::string convolution();
  std::string rough();
  std::string recurrence();
  std::string branch();
  std::string scatter();
  std::string call();

  // scalars.cpp: index notation, over `indices_`.
  Number scalar(DType type, int depth);
  Number read(DType type);
  std::string subscript(const Extent& extent, Texts& guards);
  Number arithmetic(DType type, int depth);
  Number reduction(DType type, int depth);
  std::string condition(int depth);
  static Number within(Number number, DType type, double bound);

  // schedules.cpp
  void add_schedule();

  Random random_;
  Trial trial_;
  std::vector<Extent> extents_;
  DType main_type_ = f32;
  std::vector<Tensor> tensors_;
  /// Constants, helpers and other defs.
  Texts declarations_;
  Texts parameters_;
  Texts statements_;

  // Of the statement being written.
  Texts names_;
  std::vector<Index> indices_;
  int name_count_ = 0;
};

}  // namespace tdsl::property
