// ONNX's element types, and how those that tdsl lacks are carried in those that it has.
#pragma once

#include <cstdint>
#include <optional>

#include "tdsl/dtype.h"

namespace tdsl::onnx {

struct ElementType {
  const char* name;
  /// What holds one element; nothing if the type is not supported.
  std::optional<DType> holder = {};
  /// The bits of a number that is carried in a byte; 0 for any other type.
  int bits = 0;
  /// For a float whose bits are carried so, its name in `encode_float`.
  const char* format = nullptr;

  /// Text is carried as an index into a table of names.
  bool is_text() const;
  bool is_carried() const { return bits != 0 || is_text(); }
};

/// ONNX's number for text.
constexpr int64_t kTextType = 8;

/// By ONNX's number.
const ElementType& described_type(int64_t code);
/// Null for a type that is not carried in another.
const ElementType* carried_type(int64_t code);
/// Refuses those that tdsl lacks, by name.
DType element_type(int64_t code);

}  // namespace tdsl::onnx
