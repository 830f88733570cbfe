// Expressions: immutable, typed and interned, so that equal expressions are one node and `==` compares pointers.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tdsl/dtype.h"

namespace tdsl::ir {

struct TensorNode;
using Tensor = const TensorNode*;

struct Type {
  DType element = i64;
  /// A pointer to elements, not an element.
  bool handle = false;
  uint16_t lanes = 1;

  constexpr Type() = default;
  constexpr Type(DType element, int lanes = 1) : element(element), lanes(static_cast<uint16_t>(lanes)) {}
  static constexpr Type handle_to(DType element) {
    Type type(element);
    type.handle = true;
    return type;
  }
  constexpr Type with(DType other) const { return {other, lanes}; }
  constexpr bool operator==(const Type&) const = default;
};

/// What each operation means is in docs/language.md, and as code in arith/meaning.h. Unless a comment says
/// otherwise, operands and result have one type, and act lane by lane.
enum class Op : uint8_t {
  Constant,  ///< A scalar.
  Variable,  ///< Operands: none, or for an index its first value and its extent.

  Cast,
  Bitcast,
  Neg,
  Not,  ///< Bitwise; on `boolean`, logical.
  Abs,
  Sqrt,
  Floor,
  Ceil,
  Round,
  Trunc,
  Exp,
  Expm1,
  Log,
  Log1p,
  Tanh,
  Sigmoid,
  Erf,
  Sin,
  Cos,
  Atan,

  Add,
  Sub,
  Mul,
  Div,  ///< On integers rounds down, and gives 0 for a divisor of 0.
  Mod,  ///< Has the divisor's sign, on floats too.
  Min,  ///< NaN wins.
  Max,
  Pow,  ///< Floats only.
  BitAnd,
  BitOr,
  BitXor,
  Shl,  ///< A count outside 0..bits shifts everything out.
  Shr,
  And,  ///< On `boolean`. The second operand is needed only if the first does not decide.
  Or,
  Eq,
  Ne,
  Lt,
  Le,

  Select,  ///< Condition, if true, if false. Only the chosen arm is needed. The condition may be a scalar.
  Fma,     ///< a * b + c, fused where the target can.

  /// An `i64` that came from data and serves as an extent: its operand, clamped to 0..kMaxExtent.
  Extent,
  /// A loop with carried values; see `FoldView`. Only `Member` may use it.
  Fold,
  Member,  ///< The last value of one state of a `Fold`.

  // Only in the graph.
  Read,     ///< An element of `tensor()`; the operands are its indices.
  Reduce,   ///< Axes, then the term. A range that ends before it starts is empty.
  Require,  ///< Its `boolean` operand. Where that is needed and false, the call fails with `message()`.
  /// An axis of constant extent and two narrow factors: the sum of their products along it, as an `i32` or an `f32`.
  Dot,

  // Only in loops. There both arms of `Select`, `And` and `Or` are safe to evaluate.
  Load,       ///< Handle, index, predicate (which may be a scalar). Where that is false: no access, and zero.
  Ramp,       ///< Scalar base and stride: base + lane * stride.
  Broadcast,  ///< A scalar in every lane.
  Across,     ///< Combines the lanes into a scalar with `reducer()`, in a fixed order.
  Shuffle,    ///< Takes the lanes `picks()` from its operands, which have one type, laid end to end.
  /// ok, failed, code, status: the value is `ok`. If any lane of `failed` is true, the `i32` at the handle `status`
  /// atomically becomes the greater of itself and `code`.
  Report,
  WordDot,    ///< A `Dot` of the elements in two unsigned words, as `dot_form()` says. The first is in the low bits.
  Intrinsic,  ///< A call to `intrinsic()`.

  /// The term of a `Reduce` whose states have several parts. Its operands may differ in type; it has the first's.
  Tuple,
};

struct ReducerDefinition;

/// How a reduction merges its terms: a handle to any definition, as in ir/reducer.h.
class Reducer {
 public:
  /// Those that the language has.
  static const Reducer Sum, Prod, Max, Min, Any, All, ArgMax, ArgMin;  // NOLINT(readability-identifier-naming)

  constexpr explicit Reducer(const ReducerDefinition& definition) : definition_(&definition) {}
  bool operator==(const Reducer&) const = default;
  const ReducerDefinition* operator->() const { return definition_; }

 private:
  const ReducerDefinition* definition_;
};

/// The factors of a dot product, and how many products it has.
struct DotForm {
  DType left;
  DType right;
  int depth;

  constexpr DType sum() const { return is_float(left) ? f32 : i32; }
};

/// The depth of a `Dot`'s axis. It is below any loop, so that a packed factor has the elements of a word side by side.
inline constexpr int kDotDepth = 1 << 21;

constexpr DType unsigned_of(int bytes) { return bytes == 1 ? u8 : bytes == 2 ? u16 : bytes == 4 ? u32 : u64; }

inline constexpr int64_t kMaxExtent = int64_t{1} << 48;

/// The identity of a variable. Its name is only a label.
struct Symbol {
  enum class Role : uint8_t {
    Dimension,  ///< An extent that the caller gives; never negative.
    Index,      ///< An axis or a loop's counter, with a range.
    Other,      ///< Any value of its type: a buffer, a carried value, a `Let`.
  };
  const char* name;
  Role role;
  /// How deep its loop is nested. Sums are ordered by it, so that what changes least comes first.
  int depth;
  uint32_t serial;
};

struct Intrinsic;
struct ExprNode;

class Expr {
 public:
  Expr() = default;
  explicit Expr(const ExprNode* node) : node_(node) {}
  /// An `i64` constant.
  Expr(int64_t value);
  Expr(int value) : Expr(int64_t{value}) {}

  explicit operator bool() const { return node_ != nullptr; }
  bool operator==(const Expr&) const = default;
  const ExprNode* operator->() const { return node_; }
  const ExprNode* node() const { return node_; }

  Op op() const;
  bool is(Op other) const { return op() == other; }
  Type type() const;
  DType dtype() const { return type().element; }
  int lanes() const { return type().lanes; }
  std::span<const Expr> operands() const;
  Expr operator[](size_t index) const { return operands()[index]; }

  /// Of a `Constant`. Integers are extended to 64 bits by their sign, and floats are already rounded to their type.
  int64_t int_value() const;
  double float_value() const;
  const Symbol* symbol() const;
  Tensor tensor() const;
  Reducer reducer() const;
  int member() const;
  const char* message() const;
  std::span<const int> picks() const;
  const Intrinsic& intrinsic() const;
  /// Of a `Dot` or a `WordDot`.
  DotForm dot_form() const;

  /// Of an index variable.
  Expr first() const { return (*this)[0]; }
  Expr extent() const { return (*this)[1]; }

 private:
  const ExprNode* node_ = nullptr;
};

using Exprs = std::vector<Expr>;

/// What an expression holds at any depth. The ranges of its variables do not count.
enum Contents : uint16_t {
  kReads = 1,      ///< `Read` or `Load`.
  kLoops = 2,      ///< `Reduce` or `Fold`.
  kChecks = 4,     ///< `Require` or `Report`.
  kVariables = 8,  ///< Any `Variable`.
  kIndices = 16,   ///< A variable that is not a dimension.
  kChoices = 32,   ///< `Select`, `And` or `Or`.
};

/// Constant bounds on an integer expression, both included. The limits of `int64_t` stand for "unbounded".
struct Range {
  int64_t lo = INT64_MIN;
  int64_t hi = INT64_MAX;
  /// The arithmetic is known not to wrap, so it may be treated as that of whole numbers.
  bool exact = false;
};

/// A large model has millions, so its members are packed, and its operands follow it in memory.
struct ExprNode {
  Op op;
  Type type;
  uint16_t contents = 0;
  uint64_t payload = 0;

  /// A hash of its structure, the same on every run and in whatever order it was built.
  uint64_t fingerprint = 0;
  uint32_t operand_count = 0;
  /// The greatest `Symbol::depth` in it.
  int depth = 0;
  uint32_t serial = 0;
  uint32_t height : 12 = 0;

  // Facts that never change, each filled in by its owner when first asked for. The count is negative until then.
  mutable int free_count : 20 = -1;
  mutable const Expr* free_variables = nullptr;
  mutable const ExprNode* simplified = nullptr;
  mutable const Range* range = nullptr;
};

inline Op Expr::op() const { return node_->op; }
inline Type Expr::type() const { return node_->type; }
inline std::span<const Expr> Expr::operands() const {
  return {reinterpret_cast<const Expr*>(node_ + 1), node_->operand_count};
}
inline bool holds(Expr e, unsigned contents) { return (e->contents & contents) != 0; }

// Constructors check types and build exactly what they are told; arith/simplify.h does the rest.

/// A constant of any type, converted as a cast would and broadcast if the type has lanes.
Expr integer(Type type, int64_t value);
Expr real(Type type, double value);
Expr truth(bool value);

Expr dimension(std::string_view name);
Expr index_variable(std::string_view name, Expr first, Expr extent, int depth = 0);
Expr variable(std::string_view name, Type type, int depth = 0);

Expr unary(Op op, Expr a);
Expr binary(Op op, Expr a, Expr b);
Expr cast(DType type, Expr a);
Expr bitcast(DType type, Expr a);
Expr select(Expr condition, Expr if_true, Expr if_false);
Expr fma(Expr a, Expr b, Expr c);
Expr extent_from(Expr data);

Expr read(Tensor tensor, const Exprs& indices);
Expr reduce(Reducer reducer, const Exprs& axes, Expr term);
Expr tuple(const Exprs& parts);
Expr require(Expr condition, std::string_view message);
Expr dot(Expr axis, Expr left, Expr right);

/// A loop over `step`, whose range is scalar. It ends early when the scalar `proceed` is false before a step.
Expr fold(Expr step, Expr proceed, const Exprs& states, const Exprs& initial, const Exprs& next);
Expr member(Expr fold, int position);
struct FoldView {
  explicit FoldView(Expr fold);
  Expr step;
  Expr proceed;
  std::span<const Expr> states;
  std::span<const Expr> initial;
  std::span<const Expr> next;
};

Expr load(Expr buffer, Expr index, Expr predicate = truth(true));
Expr ramp(Expr base, Expr stride, int lanes);
/// `value` itself if it has that many lanes already.
Expr broadcast(Expr value, int lanes);
Expr across(Reducer reducer, Expr vector);
Expr shuffle(const Exprs& vectors, const std::vector<int>& picks);
Expr report(Expr ok, Expr failed, Expr code, Expr status);
Expr word_dot(DotForm form, Expr left, Expr right);
/// `result` must be a type that the intrinsic declares; see ir/intrinsic.h.
Expr call(const Intrinsic& intrinsic, Type result, const Exprs& arguments);

/// `e` with other operands, and the type that follows from them.
Expr rebuild(Expr e, const Exprs& operands);

inline Expr operator+(Expr a, Expr b) { return binary(Op::Add, a, b); }
inline Expr operator-(Expr a, Expr b) { return binary(Op::Sub, a, b); }
inline Expr operator*(Expr a, Expr b) { return binary(Op::Mul, a, b); }
inline Expr operator/(Expr a, Expr b) { return binary(Op::Div, a, b); }
inline Expr operator%(Expr a, Expr b) { return binary(Op::Mod, a, b); }
inline Expr operator-(Expr a) { return unary(Op::Neg, a); }
inline Expr min(Expr a, Expr b) { return binary(Op::Min, a, b); }
inline Expr max(Expr a, Expr b) { return binary(Op::Max, a, b); }
inline Expr eq(Expr a, Expr b) { return binary(Op::Eq, a, b); }
inline Expr ne(Expr a, Expr b) { return binary(Op::Ne, a, b); }
inline Expr lt(Expr a, Expr b) { return binary(Op::Lt, a, b); }
inline Expr le(Expr a, Expr b) { return binary(Op::Le, a, b); }
inline Expr both(Expr a, Expr b) { return binary(Op::And, a, b); }
inline Expr either(Expr a, Expr b) { return binary(Op::Or, a, b); }
inline Expr negate(Expr a) { return unary(Op::Not, a); }

constexpr bool is_unary(Op op) { return op >= Op::Cast && op <= Op::Atan; }
constexpr bool is_binary(Op op) { return op >= Op::Add && op <= Op::Le; }
constexpr bool is_comparison(Op op) { return op >= Op::Eq && op <= Op::Le; }
/// On floats, each takes a dozen instructions or more.
constexpr bool is_transcendental(Op op) { return (op >= Op::Exp && op <= Op::Atan) || op == Op::Pow; }
/// Its first operand decides whether the others are needed.
constexpr bool is_conditional(Op op) { return op == Op::Select || op == Op::And || op == Op::Or; }

/// The value of an integer or `boolean` constant, or of one broadcast.
std::optional<int64_t> constant_value(Expr e);
inline bool is_true(Expr e) { return constant_value(e) == 1; }
inline bool is_false(Expr e) { return constant_value(e) == 0; }

/// A total order that does not depend on addresses, nor on the order in which expressions were built.
bool ordered_before(Expr a, Expr b);

}  // namespace tdsl::ir

template <>
struct std::hash<tdsl::ir::Expr> {
  size_t operator()(tdsl::ir::Expr e) const noexcept { return std::hash<const void*>()(e.node()); }
};
