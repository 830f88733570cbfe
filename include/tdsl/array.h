// Tensors with contents, in host memory, and the files that hold them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "tdsl/dtype.h"

namespace tdsl {

/// A dense row-major array. Copies share their bytes.
class Array {
 public:
  Array() = default;
  /// Zero-filled and aligned to 64 bytes. Throws `Error` for a negative extent or a size past the limit.
  Array(DType dtype, std::vector<int64_t> shape);
  /// Shares `bytes`, which must be aligned for `dtype` and hold the whole shape.
  Array(DType dtype, std::vector<int64_t> shape, std::shared_ptr<std::byte> bytes);

  DType dtype() const { return dtype_; }
  const std::vector<int64_t>& shape() const { return shape_; }
  int64_t size() const { return size_; }
  int64_t byte_size() const { return size_ * size_of(dtype_); }

  template <class T = std::byte>
  T* data() const {
    return reinterpret_cast<T*>(bytes_.get());
  }

  /// Element `index` in row-major order, of any type, converted as a cast would.
  double as_double(int64_t index) const;
  int64_t as_int(int64_t index) const;

  /// The same bytes under another shape with as many elements.
  Array reshaped(std::vector<int64_t> shape) const;

 private:
  DType dtype_ = f32;
  std::vector<int64_t> shape_{0};
  int64_t size_ = 0;
  std::shared_ptr<std::byte> bytes_;
};

struct NamedArray {
  std::string name;
  Array array;
};

/// Reads a `.npy` file, or the entry `key` of a safetensors or `.npz` file. The contents decide the format. A file
/// with one entry needs no key. A safetensors entry shares the file's mapping: replace such a file, never rewrite it.
Array read_array(const std::string& path, const std::string& key = "");

/// Each writes its file whole or not at all. NumPy has no `bf16`, so `write_npy` widens it to `f32`.
void write_npy(const std::string& path, const Array& array);
void write_safetensors(const std::string& path, const std::vector<NamedArray>& arrays);

}  // namespace tdsl
