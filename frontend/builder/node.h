// What terms are made of: a graph, which `write_program` lays out as statements.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "tdsl/builder.h"

namespace tdsl {

/// The def's body, an arm, a loop's body, or the inside of a compute, reduction or scatter.
struct TermScope {
  Builder::State* builder;
  const TermScope* parent;
};

struct TermNode {
  enum class Role : uint8_t {
    Expression,  ///< Syntax of `kind`.
    Parameter,   ///< An input or a dimension.
    Weight,      ///< A `const` that loads an array.
    Axis,        ///< An index that a construct binds.
    Carried,     ///< A state, as a loop's body sees it.
    Alias,       ///< Another name for the operand.
    Compute,     ///< The operand over the binders.
    Unpacking,   ///< Names the `whole` members of the operand.
    Member,      ///< Member `whole` of the operand, which is an `Unpacking`.
  };
  struct Operand {
    Term term;
    std::string label;
    /// Where it is evaluated, if that is inside this construct.
    const TermScope* scope = nullptr;
    /// The index or state that it is the extent or the initial value of.
    Term binds;
  };

  TermNode() = default;
  TermNode(TermNode&&) = default;
  /// Frees a chain of any length without recursion.
  ~TermNode();

  Role role = Role::Expression;
  syntax::Expr::Kind kind = syntax::Expr::Kind::Name;
  std::string word;
  int64_t whole = 0;
  double real = 0;
  std::vector<Operand> operands;
  Value value = none;
  /// Of a weight.
  Array array;

  /// The name that it would like.
  std::string name;
  /// Where it was made. Null for a term of literals alone.
  const TermScope* scope = nullptr;
  /// The size of its syntax if that is slight enough to repeat at each use; else 0.
  int repeatable_size = 0;
};

struct Builder::State {
  std::string module;
  std::deque<TermScope> scopes;
  const TermScope* current = nullptr;

  Terms dimensions;
  /// Each has its extents as operands.
  Terms inputs;
  std::vector<NamedTerm> outputs;
  /// In the order in which they were named, which their statements keep.
  Terms bound;
  /// By the address of their bytes, so that an array given twice is stored once.
  std::multimap<const void*, Term> weights;
};

/// Completes a node. It belongs to the scope that is open in its operands' builder.
Term make_term(TermNode node);
Term make_expression(syntax::Expr::Kind kind, std::string_view word, const Terms& operands, Value value);
std::vector<Value> values_of(const Terms& terms);

struct WrittenProgram {
  Program program;
  std::unordered_map<const TermNode*, std::string> names;
};

/// The statements that the outputs need, each in the scope where it was made, or further out if it is used there.
WrittenProgram write_program(const Builder::State& state);

}  // namespace tdsl
