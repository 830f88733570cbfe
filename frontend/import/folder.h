// Models work out shapes with tensors. This turns such tensors back into numbers and formulas in dimensions.
#pragma once

#include <unordered_map>

#include "frontend/import/terms.h"

namespace tdsl::imports {

struct Folded {
  /// A typed tensor or scalar. A sequence is a tuple, and an empty optional value is left out.
  Term term;
  /// The same as untyped numbers and formulas in dimensions, if it is small and known as such: `[N, 3]`, `0.5`.
  Term literal = {};
};

class Folder {
 public:
  /// One for a branch or a loop's body also knows what `outer` does.
  explicit Folder(Builder& builder, const Folder* outer = nullptr) : builder_(builder), outer_(outer) {}

  /// Notes a whole number in terms of dimensions. Wherever the same value turns up, it is then written this way.
  void learn(const Term& formula);
  /// `name` is for the constant that the term may become.
  Folded fold(const std::string& name, const Term& term) const;

 private:
  Term formula_for(Value number) const;

  Builder& builder_;
  const Folder* outer_;
  std::unordered_map<const void*, Term> formulas_;
};

}  // namespace tdsl::imports
