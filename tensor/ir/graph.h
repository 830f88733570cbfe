// The graph of tensors. It is pure and has no scopes: a loop's body is whatever depends on its step, and an arm of
// a branch is whatever only that arm needs.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "tdsl/array.h"
#include "tdsl/function_ref.h"
#include "tdsl/value.h"
#include "tensor/ir/expr.h"

namespace tdsl::ir {

struct Operation;
using Tensors = std::vector<Tensor>;

/// One result of an operation. Extents are simplified `i64` expressions of dimensions, of `Extent` nodes that read
/// other tensors, and inside a loop of its step.
struct TensorNode {
  const Operation* producer;
  int position;
  DType dtype;
  Exprs shape;

  /// What its maker called it: "matmul", "max".
  mutable std::string label;
  /// Its path; empty until `let` or the def gives one.
  mutable std::string name;
  /// The names that statements have given it; the first is also `name`.
  mutable std::vector<std::string> aliases;
  /// Its contents, once a constant has been asked for them.
  mutable std::optional<Array> folded;

  int rank() const { return static_cast<int>(shape.size()); }
};

struct Input {};

struct Constant {
  Array array;
};

/// Result n at `axes` is `elements[n]`. Axes start at 0.
struct Compute {
  Exprs axes;
  Exprs elements;
  /// Its one element is a `Select`, and nothing reads it where the condition is false, so it need not be computed
  /// there.
  bool is_sparse = false;
  /// A product with narrow weights may round it to 8 bits.
  bool is_coarse = false;
};

/// `base`, updated for each point of `axes` in row-major order. An index out of bounds fails the call.
struct Scatter {
  Tensor base;
  Exprs axes;
  Exprs indices;
  Expr update;
  std::optional<Reducer> combine;
};

/// A value that the loop over `step` carries, as the loop's body sees it.
struct State {
  Expr step;
};

/// Result n is state n after the last step or, if `stacked`, after each step along a new first axis. Before each
/// step the loop ends if the scalar `proceed` is false; a stacked loop never does.
struct Loop {
  Expr step;
  Expr proceed;
  Tensors states;
  Tensors initial;
  Tensors next;
  bool stacked;
};

/// The results are those of the arm that the scalar `condition` picks. The other arm does not run.
struct Branch {
  Expr condition;
  Tensors if_true;
  Tensors if_false;
};

/// A scalar condition that is checked before an operation runs. The operation's own reads may rely on it.
struct Requirement {
  Expr condition;
  std::string message;
};

/// The call of an operator that gave a tensor, with one argument for each parameter.
struct Origin {
  std::string name;
  std::vector<Value> arguments;
  Value result;
};

/// One call of a def from another; see value/def_node.h.
struct Instance;

using Definition = std::variant<Input, Constant, Compute, Scatter, State, Loop, Branch>;

struct Operation {
  Definition definition;
  Tensors results;
  std::vector<Requirement> requirements;

  /// Every tensor that the definition, the extents or the requirements use, each once.
  Tensors operands;
  /// The axes and steps of enclosing constructs that it depends on.
  Exprs free_variables;
  /// It depends on an input or a dimension.
  bool varies = false;
  /// It does not, nor on a free variable, so it can be evaluated at build time.
  bool is_constant = false;
  /// Hashes of its structure, and of the constants behind it. Only the first decides the order of unlike operands, so
  /// that a retrained model gets the same code.
  uint64_t fingerprint = 0;
  uint64_t hash_of_constants = 0;

  /// The source line of the statement that made it, or 0.
  mutable int line = 0;
  /// The outermost operator call that gave it as a result, if any.
  mutable const Origin* origin = nullptr;
  mutable const Instance* instance = nullptr;
};

template <class Kind>
const Kind* as(const Operation* operation) {
  return std::get_if<Kind>(&operation->definition);
}
template <class Kind>
const Kind* as(Tensor tensor) {
  return as<Kind>(tensor->producer);
}

inline bool is_sparse(Tensor tensor) { return as<Compute>(tensor) != nullptr && as<Compute>(tensor)->is_sparse; }

struct ResultType {
  DType dtype;
  Exprs shape;
};

const Operation* make_operation(Definition definition, const std::vector<ResultType>& results,
                                std::vector<Requirement> requirements = {});
Tensor make_input(std::string_view name, DType dtype, Exprs shape);
Tensor make_constant(Array array);
/// Its shape is that of `axes`.
Tensor make_compute(std::string label, Exprs axes, Expr element, std::vector<Requirement> requirements = {});

/// New axes over a shape, named i0, i1 and so on.
Exprs axes_over(const Exprs& shape);
Exprs extents_of(const Exprs& axes);
/// The element of a compute at `indices`.
Expr element_at(Tensor tensor, const Exprs& indices);
/// The extents, if all are known.
std::optional<std::vector<int64_t>> known_shape(const Exprs& shape);

/// Every expression that an operation holds: in its definition, its extents and its requirements.
Exprs expressions_of(const Operation* operation);

/// The operations that `roots` need, each after its operands, in an order that only the graph's structure decides.
/// Those that `stop` accepts are left out, with what only they need.
std::vector<const Operation*> operations_of(const Tensors& roots);
std::vector<const Operation*> operations_of(const Tensors& roots, FunctionRef<bool(const Operation*)> stop);

/// Gives `to` the names and the line of `from`, which it replaces.
void copy_names(const Operation* from, const Operation* to);

/// A copy with each expression and each directly held tensor mapped, and the same names; or `operation` itself if
/// nothing changed. Of the variables that it binds, only the ranges are mapped.
const Operation* map_operation(const Operation* operation, FunctionRef<Expr(Expr)> map_expr,
                               FunctionRef<Tensor(Tensor)> map_tensor);

}  // namespace tdsl::ir
