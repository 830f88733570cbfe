// The variables of a block, and the walk that gives each its latest value.
#pragma once

#include <set>

#include "frontend/import/folder.h"
#include "frontend/paddle/mapper.h"

namespace tdsl::paddle {

/// What all the scopes of one conversion share.
struct Conversion {
  Builder builder;
  Registry registry;
  /// As in `Model::types`.
  std::map<std::string, TensorType> declared;
  /// How often the body of a loop was converted. Unrolled loops can nest, and so multiply.
  int64_t loop_bodies = 0;
};

class VariableTable {
 public:
  explicit VariableTable(Conversion& conversion) : conversion_(conversion), folder_(conversion.builder) {}
  /// For a body, which reads the variables around it and keeps what it writes to itself.
  VariableTable nested() const { return VariableTable(conversion_, *this); }
  VariableTable(const VariableTable&) = delete;
  VariableTable& operator=(const VariableTable&) = delete;
  ~VariableTable() = default;

  Conversion& conversion() const { return conversion_; }
  /// Null for a variable that has no value.
  const Folded* find(const std::string& name) const;
  const Folded& operator[](const std::string& name) const;
  /// Null for a variable whose type the model does not state.
  const TensorType* declaration(const std::string& name) const;
  Terms values_of(const Names& names) const;
  const std::map<std::string, Folded>& variables() const { return variables_; }

  /// Gives a variable a value, folded to a literal if it can be.
  void define(const std::string& name, const Term& term) { variables_[name] = folder_.fold(name, term); }
  void learn(const Term& formula) { folder_.learn(formula); }

  void run(const Operation& operation);
  /// Gives the block's results.
  Terms run(const Block& block, const Terms& arguments = {});

 private:
  VariableTable(Conversion& conversion, const VariableTable& outer)
      : conversion_(conversion), outer_(&outer), folder_(conversion.builder, &outer.folder_) {}

  void define_result(const std::string& name, Term term, const Terms& inputs);

  Conversion& conversion_;
  const VariableTable* outer_ = nullptr;
  Folder folder_;
  std::map<std::string, Folded> variables_;
};

/// One operator on its way through its mapper.
struct Step {
  Op op;
  const std::vector<Block>& blocks;
  VariableTable& scope;
  std::set<std::string, std::less<>> read_inputs = {};
  /// Whether half floats are read as `f32`, and if any were, the type of the first.
  bool widens = false;
  std::optional<DType> half = {};
};

}  // namespace tdsl::paddle
