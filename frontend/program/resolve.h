// What each name in a program refers to. The elaborator and the C++ printer both read this, and so cannot disagree;
// and since it covers code that is never elaborated, such as an arm that is never taken, all printed C++ compiles.
#pragma once

#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "frontend/program/reporter.h"
#include "tdsl/registry.h"

namespace tdsl::syntax {

/// What a `Call`, `Method` or `Over` calls.
struct Callee {
  enum class Kind : uint8_t { Helper, Def, Operator, Builtin };

  Kind kind = Kind::Builtin;
  const Helper* helper = nullptr;
  const Def* def = nullptr;
  /// Of an operator.
  const OperatorInfo* signature = nullptr;
  /// As `match_arguments` gives them.
  std::vector<const Expr*> arguments;
  /// Of `reduce_axis`: the name of its statement, if it is the whole of one.
  std::string_view axis_name = "k";
  /// Of `load`: its path from the outermost program's directory; empty for the weights in memory.
  std::string file = {};
};

struct ResolvedDef {
  const Def* def;
  /// Where each symbolic dimension first stands alone.
  std::vector<const Name*> dimensions;
  const Schedule* schedule = nullptr;
  /// An exported def calls it, perhaps through others.
  bool is_called = false;
  /// Its statements are given their lines, for run-time errors to quote.
  bool quotes_lines = false;
  /// Its own; or for one of an imported file, as a caller writes it: `net`, `net.encode`.
  std::string name = {};
};

struct Resolution {
  /// From each use of a name to where it is bound. A name that is neither here nor a word is a `named_constant`.
  /// In a schedule this holds the loops that directives gave; the library looks up other loops, and tensors.
  /// The name of an `inout` parameter also counts as a use, of the last value that it is given.
  std::unordered_map<const Name*, const Name*> bindings;
  /// The bindings that have a use.
  std::unordered_set<const Name*> used;
  /// Bare words given to parameters that take them, such as `NCHW`.
  std::unordered_set<const Expr*> words;
  std::unordered_map<const Expr*, Callee> calls;
  /// Expressions and statements for which a mistake has been reported.
  std::unordered_set<const void*> faulty;
  /// The exported defs, and what they and the constants call; each after its callees.
  std::vector<const Helper*> helpers;
  std::vector<ResolvedDef> defs;

  const Name* binding_of(const Name& use) const {
    const auto found = bindings.find(&use);
    return found == bindings.end() ? nullptr : found->second;
  }
};

/// The program's libraries and then itself, which is the order in which their constants are made.
std::vector<const Program*> files_of(const Program& program);

/// Reports undefined and twice-bound names, calls that match no signature, recursion, and helpers that expand too far.
Resolution resolve(const Program& program, Reporter& reporter);
/// Throws for those mistakes.
Resolution resolve(const Program& program);

}  // namespace tdsl::syntax
