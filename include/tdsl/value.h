// Values: the one handle through which tensor programs are built.
#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tdsl/array.h"
#include "tdsl/dtype.h"
#include "tdsl/error.h"

namespace tdsl {

namespace ir {
class Arena;
}
struct ValueNode;

/// Owns every value, def and lowered program made on this thread while it lives. Without one they last as long as
/// the thread. Values must not cross from one context to another. Arrays and built modules outlive it.
class Context {
 public:
  Context();
  ~Context();
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

 private:
  ir::Arena* arena_;
};

/// Anything that a name can stand for in the language. It is one pointer, copied freely, and immutable.
///
/// A scalar is a tensor of rank 0: numbers, dimensions, axes and elements of tensors are all scalars. One made only
/// of literals, dimensions and axes is *untyped*: it is exact to `i64` or `f64` and takes the type that it meets.
/// A list stands for a shape, a tensor or an argument list, as its use needs.
///
/// Every function on values throws `Error` for a mistake, at once or at the latest when the `Def` is made.
class Value {
 public:
  enum class Kind : uint8_t { None, Scalar, Tensor, List, Tuple, Text, Type, Slice };

  Value();  ///< The empty list, so that `{}` is the shape of a scalar.
  template <std::integral T>
  Value(T number) : Value(std::same_as<T, bool> ? truth(number) : whole(static_cast<int64_t>(number))) {}
  Value(double number);
  Value(DType type);
  Value(const char* text);
  Value(const std::string& text);
  /// A list. Some compilers read `{x}` as a copy of `x`: write `list({x})` where that matters.
  Value(std::initializer_list<Value> items);
  Value(const std::vector<Value>& items);
  Value(const std::vector<int64_t>& items);
  constexpr explicit Value(const ValueNode* node) : node_(node) {}

  Kind kind() const;
  bool is_none() const { return node_ == nullptr; }

  /// Of a scalar, a tensor, or a list read as a tensor. An untyped value reports what it becomes with no type to
  /// meet: `i64` or `f32`.
  DType dtype() const;
  bool is_untyped() const;
  int rank() const;
  std::vector<Value> shape() const;
  /// The extent of one axis; negative axes count from the end.
  Value extent(int axis) const;

  /// The members of a list or tuple, or the slices along the first axis of a tensor where that extent is known.
  /// Elements that are known at build time, as numbers or in terms of dimensions, come out as such.
  std::vector<Value> items() const;
  /// One member of a tuple or list; negative positions count from the end.
  Value member(int position) const;

  /// The language's `x[...]`: reads an element, or slices as NumPy does. Index vectors are spliced in.
  Value at(const std::vector<Value>& indices) const;
  Value at(std::initializer_list<Value> indices) const;
  template <class... Index>
  Value operator()(Index... indices) const {
    return at(std::initializer_list<Value>{Value(indices)...});
  }

  /// The value itself, if it is known at build time. Constant tensors are evaluated on demand.
  std::optional<int64_t> as_int() const;
  std::optional<double> as_double() const;
  std::optional<bool> as_bool() const;
  std::optional<Array> as_array() const;
  /// Whether `as_array` would give an array; evaluates nothing.
  bool is_constant() const;
  /// Of a Text or a Type; anything else is an `Error`.
  std::string_view text() const;
  DType as_dtype() const;

  /// For messages: "f32[M, 3]", "3", "2 * N", "[1, 2]", "(f32[3], i64)".
  std::string describe() const;
  /// Equal for handles to the same expression or tensor.
  const void* id() const;
  const ValueNode* node() const { return node_; }

 private:
  static Value truth(bool value);
  static Value whole(int64_t value);
  const ValueNode* node_;
};

/// An argument left out.
inline constexpr Value none{static_cast<const ValueNode*>(nullptr)};

Value list(std::initializer_list<Value> items);
Value tuple(std::initializer_list<Value> members);
Value tuple(const std::vector<Value>& members);
/// `start:stop:step` as an index; any part may be `none`.
Value slice(Value start = none, Value stop = none, Value step = none);
/// The language's `a ++ b`, on lists.
Value join(Value a, Value b);

/// The members of a tuple or list, of which there must be exactly `count`.
std::vector<Value> unpack(Value value, int count);
template <int Count>
std::array<Value, Count> unpack(Value value) {
  const std::vector<Value> members = unpack(value, Count);
  std::array<Value, Count> result;
  for (int i = 0; i < Count; ++i) result[i] = members[i];
  return result;
}

// Element-wise and broadcasting on tensors. On scalars `&&`, `||` and `select` evaluate only what they need.
Value operator+(Value a, Value b);
Value operator-(Value a, Value b);
Value operator*(Value a, Value b);
Value operator/(Value a, Value b);
Value operator%(Value a, Value b);
Value operator<<(Value a, Value b);
Value operator>>(Value a, Value b);
Value operator&(Value a, Value b);
Value operator|(Value a, Value b);
Value operator^(Value a, Value b);
Value operator&&(Value a, Value b);
Value operator||(Value a, Value b);
Value operator==(Value a, Value b);
Value operator!=(Value a, Value b);
Value operator<(Value a, Value b);
Value operator<=(Value a, Value b);
Value operator>(Value a, Value b);
Value operator>=(Value a, Value b);
Value operator-(Value a);
Value operator!(Value a);
Value operator~(Value a);
/// The language's `condition ? a : b`.
Value select(Value condition, Value a, Value b);
Value cast(DType type, Value value);

/// Whether a scalar condition is proved to hold for every value of the dimensions and axes in it.
bool provably(Value condition);

}  // namespace tdsl
