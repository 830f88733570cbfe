// The operator registry, which the front ends, the printer and the reference page all read.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "tdsl/value.h"

namespace tdsl {

struct Parameter {
  /// In the language any parameter may be given by position or by name. In C++ (`<tdsl/ops.h>`) operands are
  /// positional, and options are designated members of a last argument: `conv2d(x, w, {.stride = {2, 2}})`.
  enum class Role : uint8_t { Operand, OptionalOperand, Option };

  std::string name;
  Role role = Role::Operand;
  /// The default as it is written in the language; empty if there is none.
  std::string default_text;
  /// If not empty, the parameter takes one of these, as a bare word in the language and as Text in C++.
  std::vector<std::string> words;
  /// Whether a call must give it.
  bool required = true;
};

struct OperatorInfo {
  std::string name;
  /// Operands, then optional operands, then options.
  std::vector<Parameter> parameters;
  std::string family;
  std::string summary;

  /// "softmax(x, axis=-1)". A parameter that may be left out and has no default ends in `?`.
  std::string signature() const;
};

/// A line of a schedule: its signature, and what a front end must know to read it.
struct DirectiveInfo : OperatorInfo {
  enum class Argument : uint8_t { Loop, Tensor, Word, Number };
  enum class Gives : uint8_t { Nothing, OneLoop, LoopForEachArgument };

  /// The member of `Stage` that stands for it.
  std::string method;
  Gives gives = Gives::Nothing;
  /// Its loop belongs to the tensor that is its first argument.
  bool names_loop_of_argument = false;

  /// The last parameter takes every further argument if its name ends in "...".
  Argument argument(size_t position) const;
};

const std::vector<DirectiveInfo>& directives();
const DirectiveInfo* find_directive(std::string_view name);

struct NamedValue {
  /// Empty for a positional argument.
  std::string_view name;
  Value value;
};

/// Sorted by name.
const std::vector<OperatorInfo>& operators();
const OperatorInfo* find_operator(std::string_view name);

/// Applies an operator. A `none` argument takes the parameter's default.
Value call(std::string_view name, const std::vector<NamedValue>& arguments);
/// The same, with one argument for each parameter. The functions of `<tdsl/ops.h>` are made of this.
Value call_in_order(const char* name, std::initializer_list<Value> arguments);

}  // namespace tdsl
