#include "tdsl/array.h"

#include <algorithm>
#include <cstdlib>

#include "tensor/arith/meaning.h"
#include "tensor/array/element.h"
#include "tensor/array/pages.h"
#include "tensor/ir/fail.h"
#include "tensor/ir/half.h"

namespace tdsl {
namespace {

constexpr size_t kAlignment = 64;

/// calloc leaves large blocks untouched, so zeros cost nothing until they are used.
std::shared_ptr<std::byte> allocate_zeros(size_t size) {
  size_t space = size + kAlignment;
  void* start = std::calloc(space, 1);
  if (start == nullptr) fail("there is not enough memory for an array of {} bytes", size);
  const std::shared_ptr<void> block(start, std::free);
  // A fault for each small page would be a third of a large model's build.
  if (size >= 2 * kHugePage) advise_huge_pages({static_cast<const char*>(start), space});
  return {block, static_cast<std::byte*>(std::align(kAlignment, size, start, space))};
}

template <class To>
To element_as(const Array& array, int64_t index) {
  if (index < 0 || index >= array.size()) fail("element {} of an array of {} is out of bounds", index, array.size());
  if (is_half(array.dtype())) return meaning::cast<To>(ir::half_value(array.dtype(), array.data<uint16_t>()[index]));
  return with_number_type(array.dtype(),
                          [&]<class T>(std::type_identity<T>) { return meaning::cast<To>(array.data<T>()[index]); });
}

}  // namespace

std::string type_text(DType type, std::span<const int64_t> shape) {
  std::string extents;
  for (const int64_t extent : shape) extents += (extents.empty() ? "" : ", ") + std::to_string(extent);
  return fmt::format("{}[{}]", name_of(type), extents);
}

int64_t checked_size(DType type, std::span<const int64_t> shape) {
  if (std::ranges::any_of(shape, [](int64_t extent) { return extent < 0; })) {
    fail("{} has a negative extent", type_text(type, shape));
  }
  if (std::ranges::find(shape, 0) != shape.end()) return 0;
  int64_t size = 1;
  for (const int64_t extent : shape) {
    if (extent > kMaxArrayBytes / size_of(type) / size) {
      fail("{} is too large: the limit for one array is {} GiB", type_text(type, shape), kMaxArrayBytes >> 30);
    }
    size *= extent;
  }
  return size;
}

Array::Array(DType dtype, std::vector<int64_t> shape) : Array(dtype, std::move(shape), nullptr) {
  bytes_ = allocate_zeros(byte_size());
}

Array::Array(DType dtype, std::vector<int64_t> shape, std::shared_ptr<std::byte> bytes)
    : dtype_(dtype), shape_(std::move(shape)), size_(checked_size(dtype, shape_)), bytes_(std::move(bytes)) {}

double Array::as_double(int64_t index) const { return element_as<double>(*this, index); }

int64_t Array::as_int(int64_t index) const { return element_as<int64_t>(*this, index); }

Array Array::reshaped(std::vector<int64_t> shape) const {
  Array result(dtype_, std::move(shape), bytes_);
  if (result.size_ != size_) {
    fail("cannot reshape {} to {}", type_text(dtype_, shape_), type_text(dtype_, result.shape_));
  }
  return result;
}

}  // namespace tdsl
