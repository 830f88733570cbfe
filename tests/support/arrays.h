// Arrays from numbers, and back.
#pragma once

#include <algorithm>
#include <vector>

#include "tdsl/array.h"

namespace tdsl::testing {

using Numbers = std::vector<double>;

template <class T>
Array array_of(DType type, std::vector<int64_t> shape, const std::vector<T>& elements) {
  Array array(type, std::move(shape));
  std::ranges::copy(elements, array.data<T>());
  return array;
}

template <class T>
Array array_of(DType type, const std::vector<T>& elements) {
  return array_of(type, {std::ssize(elements)}, elements);
}

inline Array floats(std::vector<int64_t> shape, const std::vector<float>& elements) {
  return array_of(f32, std::move(shape), elements);
}

template <class T>
std::vector<T> items_of(const Array& array) {
  return {array.data<T>(), array.data<T>() + array.size()};
}

}  // namespace tdsl::testing
