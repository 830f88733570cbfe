// The syntax tree of the language, as plain data. docs/language.md gives its meaning.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tdsl/dtype.h"

namespace tdsl::syntax {

/// The bytes begin..end of one of a program's sources. Syntax that was built, not read, has an empty span.
struct Span {
  uint32_t source = 0;
  uint32_t begin = 0;
  uint32_t end = 0;
};

struct Name {
  std::string text;
  Span span;
};

struct Binder;
struct Statement;

struct Expr {
  enum class Kind : uint8_t {
    Omitted,      ///< A part of a slice that is left out.
    Integer,      ///< `whole`
    Float,        ///< `real`
    Boolean,      ///< `whole`
    Text,         ///< `word`
    Name,         ///< `word`
    List,         ///< `[operands]`
    Tuple,        ///< `(operands)`
    Unary,        ///< `word a`
    Binary,       ///< `a word b`
    Conditional,  ///< `a ? b : c`
    Call,         ///< `word(labels=operands)`
    Method,       ///< `a.word(labels=operands)`, in schedules. The tensor is the first operand.
    Index,        ///< `a[operands]`. The tensor is the first operand.
    Slice,        ///< `a:b:c`
    Member,       ///< `a.whole`
    Over,         ///< `word[binders](labels=operands)`: a reduction or a scatter.
    Loop,         ///< `word[binders](labels = operands) block`: a scan or a fold. The block is the last operand.
    Block,        ///< `{ statements; a }`
    If,           ///< `if a b else c`, where `b` is a block and `c` a block or another `if`.
  };

  Kind kind = Kind::Omitted;
  Span span;
  Name word;
  int64_t whole = 0;
  double real = 0;
  std::vector<Expr> operands;
  /// For the kinds that take arguments, one for each operand; empty text for a positional one.
  std::vector<Name> labels;
  std::vector<Binder> binders;
  std::vector<Statement> statements;
};

/// `i: extent`, `i: lo..hi`, or with no bounds the name of an axis made earlier.
struct Binder {
  Name name;
  std::vector<Expr> bounds;
};

struct Type {
  DType element = f32;
  std::vector<Expr> shape;
  Span span;
};

/// `names[binders]: type = value`. More than one name unpacks a tuple. A directive that gives no loops has no names.
struct Statement {
  std::vector<Name> names;
  /// Present in a compute, even one over no axes.
  std::optional<std::vector<Binder>> binders;
  std::optional<Type> type;
  Expr value;
};

/// A parameter or an output of a def. A parameter with no type is a dimension that the caller gives.
struct Port {
  Name name;
  std::optional<Type> type;
  /// `inout`: the body may bind the name again, and the caller's tensor ends as the last value that it has.
  bool is_state = false;
};

/// `import name from "path"`
struct Import {
  Name name;
  Name path;
  /// Its place among the libraries of the outermost program, once it has been read.
  std::optional<size_t> library = {};
};

struct Helper {
  Name name;
  std::vector<Name> parameters;
  Expr body;
};

struct Def {
  Name name;
  std::vector<Port> parameters;
  std::vector<Port> outputs;
  std::vector<Statement> body;
  /// If not, it is there only for other defs to call.
  bool exported = true;
};

struct Schedule {
  Name def;
  /// Each value is a `Method`.
  std::vector<Statement> directives;
};

}  // namespace tdsl::syntax
