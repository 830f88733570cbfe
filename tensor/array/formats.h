// The readers behind `read_array`. Each throws `Error` with the cause; the caller adds the file's name.
#pragma once

#include <bit>
#include <cstring>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "tdsl/array.h"
#include "tensor/array/file.h"
#include "tensor/ir/fail.h"

namespace tdsl::formats {

static_assert(std::endian::native == std::endian::little, "the readers take the host to be little-endian");

/// The entries of a file by name. Each is read only when it is called.
using Archive = std::map<std::string, std::function<Array()>>;

bool is_npy(std::string_view bytes);
Array parse_npy(std::string_view bytes);
/// Each name is a path. None replaces an older file until all are complete.
void write_npy_files(const std::vector<NamedArray>& files);

bool is_zip(std::string_view bytes);
Archive index_npz(const FileBytes& file);

bool is_safetensors(std::string_view bytes);
Archive index_safetensors(const FileBytes& file);

/// Whether the file is an archive whose entry `read_array` must be told. A pipe is not looked into.
bool needs_key(const std::string& path);

/// A new array with a copy of `bytes`. Any byte but zero is true.
Array copy_of(DType type, std::vector<int64_t> shape, std::string_view bytes);

inline std::string_view bytes_of(const Array& array) {
  return {array.data<char>(), static_cast<size_t>(array.byte_size())};
}

/// Whether all its elements have the same bits.
inline bool is_uniform(const Array& array) {
  return array.size() == 0 || bytes_of(array).starts_with(bytes_of(array).substr(size_of(array.dtype())));
}

inline std::string_view bytes_at(std::string_view bytes, uint64_t offset, uint64_t count) {
  if (offset > bytes.size() || count > bytes.size() - offset) fail("the file is cut short");
  return bytes.substr(offset, count);
}

template <class T>
T number_at(std::string_view bytes, uint64_t offset) {
  T number;
  std::memcpy(&number, bytes_at(bytes, offset, sizeof(T)).data(), sizeof(T));
  return number;
}

template <class T>
std::string little_endian(T number) {
  return {reinterpret_cast<const char*>(&number), sizeof(T)};
}

}  // namespace tdsl::formats
