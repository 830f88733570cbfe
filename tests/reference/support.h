// Arrays in and numbers out, for tests of the evaluator.
#pragma once

#include <doctest/doctest.h>

#include <vector>

#include "tdsl/compute.h"
#include "tdsl/def.h"
#include "tests/support/arrays.h"

namespace tdsl::testing {

/// 0, 1, 2 and so on.
inline Array counting(std::vector<int64_t> shape) {
  Array array(f32, std::move(shape));
  for (int64_t i = 0; i < array.size(); ++i) array.data<float>()[i] = static_cast<float>(i);
  return array;
}

inline Numbers evaluated(Value result, const std::vector<Value>& parameters = {},
                         const std::vector<Array>& arguments = {}) {
  const Array array = Def("main", parameters, {{"y", result}}).evaluate(arguments)[0];
  Numbers numbers(array.size());
  for (int64_t i = 0; i < array.size(); ++i) numbers[i] = array.as_double(i);
  return numbers;
}

}  // namespace tdsl::testing
