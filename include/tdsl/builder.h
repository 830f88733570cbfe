// Writes a `Program` from C++, elaborating as it goes. The importers' mappers are written with it.
//
//   Builder b("net");
//   const Term x = b.input("x", f32, {b.dim("N"), 3, 8, 8});
//   const Term y = b.call("conv2d", {x, b.constant("w", weights)}, {{"stride", {2, 2}}});
//   b.output("y", b.call("relu", {y - 0.5}));
//   const Program program = b.finish();
#pragma once

#include <memory>

#include "tdsl/compute.h"
#include "tdsl/program.h"

namespace tdsl {

struct TermNode;
class Term;
using Terms = std::vector<Term>;

/// An expression of the language together with its value. Making one throws `Error` if it does not elaborate, and
/// changes nothing: only what the outputs need reaches the program. A term may be used any number of times.
class Term {
 public:
  /// An argument left out.
  Term() = default;
  /// Literals, which are untyped.
  template <std::integral T>
  Term(T number) : Term(std::same_as<T, bool> ? truth(number) : whole(static_cast<int64_t>(number))) {}
  Term(double number);
  Term(DType type);
  /// A string, or a word such as "NCHW".
  Term(const char* text);
  Term(const std::string& text);
  /// A list. Beware that `{}` is an argument left out, and that `{x}` may be a copy: write `Terms{}` and `Terms{x}`.
  Term(std::initializer_list<Term> items);
  Term(const Terms& items);
  Term(const std::vector<int64_t>& items);
  Term(const std::vector<double>& items);
  explicit Term(std::shared_ptr<TermNode> node) : node_(std::move(node)) {}

  bool is_none() const { return node_ == nullptr; }
  /// Ask it for `as_int()`, `as_array()`, `is_constant()` or `describe()`.
  Value value() const;
  DType dtype() const { return value().dtype(); }
  int rank() const { return value().rank(); }
  /// Known extents are literals. Negative axes count from the end.
  Terms shape() const;
  Term extent(int axis) const;

  /// The members of a tuple or list, or the slices along the first axis of a tensor where that extent is known.
  /// Whole numbers that are known come out as literals.
  Terms items() const;

  /// `x[indices]`: an element, or with `Builder::slice` a slice.
  Term at(const Terms& indices) const;
  template <class... Index>
  Term operator()(const Index&... indices) const {
    return at(Terms{Term(indices)...});
  }

  friend Term operator+(const Term& a, const Term& b) { return binary("+", a, b); }
  friend Term operator-(const Term& a, const Term& b) { return binary("-", a, b); }
  friend Term operator*(const Term& a, const Term& b) { return binary("*", a, b); }
  friend Term operator/(const Term& a, const Term& b) { return binary("/", a, b); }
  friend Term operator%(const Term& a, const Term& b) { return binary("%", a, b); }
  friend Term operator<<(const Term& a, const Term& b) { return binary("<<", a, b); }
  friend Term operator>>(const Term& a, const Term& b) { return binary(">>", a, b); }
  friend Term operator&(const Term& a, const Term& b) { return binary("&", a, b); }
  friend Term operator|(const Term& a, const Term& b) { return binary("|", a, b); }
  friend Term operator^(const Term& a, const Term& b) { return binary("^", a, b); }
  friend Term operator&&(const Term& a, const Term& b) { return binary("&&", a, b); }
  friend Term operator||(const Term& a, const Term& b) { return binary("||", a, b); }
  friend Term operator==(const Term& a, const Term& b) { return binary("==", a, b); }
  friend Term operator!=(const Term& a, const Term& b) { return binary("!=", a, b); }
  friend Term operator<(const Term& a, const Term& b) { return binary("<", a, b); }
  friend Term operator<=(const Term& a, const Term& b) { return binary("<=", a, b); }
  friend Term operator>(const Term& a, const Term& b) { return binary(">", a, b); }
  friend Term operator>=(const Term& a, const Term& b) { return binary(">=", a, b); }
  Term operator-() const { return unary("-", *this); }
  Term operator!() const { return unary("!", *this); }
  Term operator~() const { return unary("~", *this); }

  const std::shared_ptr<TermNode>& node() const { return node_; }

 private:
  static Term truth(bool value);
  static Term whole(int64_t value);
  static Term unary(const char* op, const Term& a);
  static Term binary(const char* op, const Term& a, const Term& b);
  std::shared_ptr<TermNode> node_;
};

struct NamedTerm {
  std::string name;
  Term term;
};

/// Builds a module with one def, `main`. Its terms live in the current `Context`, and must not outlive it or the
/// builder. A term used once is written where it is used; any other becomes a statement.
class Builder {
 public:
  /// Makes an element from one index for each axis.
  using Element = FunctionRef<Term(const Terms&)>;
  /// Maps a loop's step and states to the next states.
  using Step = FunctionRef<Terms(const Term&, const Terms&)>;

  explicit Builder(const std::string& module);
  ~Builder();
  Builder(Builder&&) noexcept;
  Builder& operator=(Builder&&) noexcept;

  /// The symbolic dimension of this name. If no input has it as an extent, the caller gives it.
  Term dim(const std::string& name);
  /// Inputs and outputs keep their order and their exact names, so two of either may not share one.
  Term input(const std::string& name, DType type, const Terms& shape);
  void output(const std::string& name, const Term& term);
  /// Gives the term a statement of its own. The name is any text; a suffix makes it unique.
  Term bind(const std::string& name, const Term& term);
  /// Typed. A small array is written in place; a large one is a `const` that loads from `Program::weights`.
  Term constant(const std::string& name, const Array& array);

  /// Calls an operator of the registry. Arguments that are left out, or spelt as their defaults, are not written.
  Term call(std::string_view name, const Terms& operands, const std::vector<NamedTerm>& options = {});
  /// `term` itself if it already has the type.
  Term cast(DType type, const Term& term);
  Term select(const Term& condition, const Term& a, const Term& b);
  Term tuple(const Terms& members);
  Term slice(const Term& start = {}, const Term& stop = {}, const Term& step = {});
  Term require(const Term& term, const Term& condition, const std::string& message);

  /// The tensor of this shape; or, from a tuple of elements, a tuple of tensors.
  Term compute(const Terms& shape, Element element);
  /// `reducer` is "sum", "prod", "max", "min", "any", "all", "argmax" or "argmin".
  Term reduce(std::string_view reducer, const Terms& extents, Element term);

  struct Update {
    Terms indices;
    Term value;
  };
  /// `base`, updated for each point of `extents`. `combine` is a reducer; without one the last write wins.
  Term scatter(const Terms& extents, const Term& base, FunctionRef<Update(const Terms&)> update,
               std::string_view combine = "");

  /// If the condition is known, only its arm is built.
  Terms if_else(const Term& condition, FunctionRef<Terms()> if_true, FunctionRef<Terms()> if_false);
  /// Recurrences of `count` steps; `next` is called once, so untyped initial values become `i64` or `f32`.
  /// `scan` gives each state after each step, stacked; `fold` gives the last.
  Terms scan(const Term& count, const Terms& initial, Step next);
  Terms fold(const Term& count, const Terms& initial, Step next);
  /// Stops before the first step whose states fail `proceed`.
  Terms fold(const Term& count, const Terms& initial, FunctionRef<Term(const Terms&)> proceed, Step next);

  /// The program so far. Building may go on afterwards.
  Program finish() const;
  /// The name that `finish` gives each term; empty for one that has no statement.
  std::vector<std::string> names_of(const Terms& terms) const;

  struct State;

 private:
  std::unique_ptr<State> state_;
};

}  // namespace tdsl
