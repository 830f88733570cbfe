// A scalar expression under some axes is, in ONNX, one tensor over those that it depends on: a field.
#pragma once

#include "tensor/export/writer.h"

namespace tdsl::onnx_export {

/// For each dimension of a tensor, the axis that it runs along, or `kUnit` if its extent is 1.
using Layout = std::vector<int>;
inline constexpr int kUnit = -1;

/// The type that holds values of `type` while they are worked on. Engines implement most operators only for these.
constexpr DType carrier_of(DType type) { return is_half(type) ? f32 : is_integer(type) && type != i32 ? i64 : type; }

struct Field {
  /// A tensor of `carrier_of(type)`.
  Name name;
  DType type = i64;
  Layout layout;

  /// Those that it varies along, in the order in which they were made.
  Layout axes() const;
  /// The same bits as another type with the same carrier.
  Field as(DType other) const { return {name, other, layout}; }
};

/// An `i64` scalar of the model.
struct Size {
  Name name;
  std::optional<int64_t> known;
};

/// The axes that any of the layouts has.
Layout union_of(const Layout& a, const Layout& b);

class Fields {
 public:
  explicit Fields(Writer& writer) : writer(writer) {}

  Size size(int64_t known) const { return {writer.integer(known), known}; }
  /// The sizes as a tensor of rank 1.
  Name list(const std::vector<Size>& sizes) const;

  /// `kUnit` for an extent of 1.
  int new_axis(const Size& extent);
  Size extent_of(int axis) const { return axis == kUnit ? size(1) : extents_[axis]; }
  Name shape_of(const Layout& layout) const;
  /// 0, 1, 2 and so on along an axis.
  Field counter(int axis) const;

  /// Converted to `type` as a cast would.
  Field integer(int64_t value, DType type = i64) const;
  Field real(double value, DType type) const;

  /// An element-wise node. It has the type of its last operand, unless another is given.
  Field apply(std::string_view op, const std::vector<Field>& operands, std::optional<DType> type = {},
              const Attributes& attributes = {}) const;
  Field test(std::string_view op, const std::vector<Field>& operands) const { return apply(op, operands, boolean); }
  Field select(const Field& condition, const Field& a, const Field& b) const;
  /// A reducing node over `axes`, along which the field need not vary.
  Field reduce(std::string_view op, const Field& field, const Layout& axes) const;
  /// How many elements along `axes` are true.
  Field count(const Field& flags, const Layout& axes) const;
  Field any(const Field& flags, const Layout& axes) const { return test("Less", {integer(0), count(flags, axes)}); }

  /// ONNX's own conversion, between carriers.
  Field convert(const Field& field, DType type) const;
  Name cast(const Name& value, DType from, DType to) const;

  /// The field as a tensor with exactly this layout, repeated along the axes that it lacks.
  Name expanded(const Field& field, const Layout& layout) const;

  Writer& writer;

 private:
  /// The field as a tensor of this rank that broadcasts to the layout.
  Name aligned(const Field& field, const Layout& layout) const;

  std::vector<Size> extents_;
};

}  // namespace tdsl::onnx_export
