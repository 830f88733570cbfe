// The names of one graph, and the walk that gives each its term.
#pragma once

#include <unordered_map>

#include "frontend/import/folder.h"
#include "frontend/onnx/broadcasting.h"
#include "frontend/onnx/model.h"

namespace tdsl::onnx {

/// What a name stands for.
struct Binding : Folded {
  Meaning meaning = {};
};

/// Thrown where the arms of an If give different ranks, or an open extent decides a Squeeze's. The walk then builds the
/// rest of the graph once for each arm, and if its outputs differ too, the rest of the graph around it.
class RanksDiffer : public Error {
 public:
  RanksDiffer(const GraphNode& node, Term condition)
      : Error("a rank depends on a branch that is decided at run time"), node(&node), condition(std::move(condition)) {}

  const GraphNode* node;
  Term condition;
};

class SymbolTable {
 public:
  explicit SymbolTable(Builder& builder) : builder_(builder), root_(*this), folder_(builder) {}
  /// For a subgraph, which sees the names of those around it.
  SymbolTable nested() const { return SymbolTable(*this, root_); }
  SymbolTable(const SymbolTable&) = delete;
  SymbolTable& operator=(const SymbolTable&) = delete;
  ~SymbolTable() = default;

  Builder& builder() const { return builder_; }
  const Binding& operator[](const std::string& name) const;
  /// Makes a name stand for a term, folded to a literal if it can be.
  void define(const std::string& name, const Term& term, const Meaning& meaning = {});

  void learn(const Term& formula) { folder_.learn(formula); }

  /// What this scope takes a condition to be, if it is known or a fork was made for it.
  std::optional<bool> verdict(const GraphNode& node, const Term& condition) const;
  /// How many forks this scope lies in.
  int fork_depth() const;
  Broadcasting& broadcasting() const { return root_.broadcasting_; }

  /// The outputs of the model's graph, whose inputs are defined here.
  Terms convert_model(const Graph& graph);
  /// What one of them stands for.
  Meaning output_meaning(const std::string& name) const;
  /// The outputs of a subgraph for these inputs.
  Terms call(const Graph& graph, const Terms& inputs) const;

  /// `if_true()` or `if_false()`, by a condition that may only be known at run time. An arm that does not fit the
  /// shapes, as when a model has one for each of several sizes, fails the calls that take it.
  Terms branch(const GraphNode& node, const Term& condition, FunctionRef<Terms()> if_true,
               FunctionRef<Terms()> if_false) const;

 private:
  SymbolTable(const SymbolTable& outer, SymbolTable& root)
      : builder_(outer.builder_), outer_(&outer), root_(root), folder_(builder_, &outer.folder_) {}

  Terms convert(const Graph& graph);
  void convert_node(const GraphNode& node);
  void define_outputs(const GraphNode& node, const Terms& results, const Meaning& meaning);
  Terms convert_from(const Graph& graph, size_t first);
  Terms fork(const Graph& graph, size_t position, const RanksDiffer& cause) const;

  Builder& builder_;
  const SymbolTable* outer_ = nullptr;
  SymbolTable& root_;
  std::unordered_map<std::string, Binding> bindings_;
  Folder folder_;
  /// The condition whose arm this scope was made for, and which arm.
  std::pair<const void*, bool> assumption_ = {};
  // These three serve only in the root.
  Broadcasting broadcasting_;
  const Graph* model_ = nullptr;
  std::map<std::string, Meaning> output_meanings_;
  /// How often a part of the model was built again for a branch. Only the root counts.
  int rebuilds_ = 0;
  /// How often a subgraph was converted. Only the root counts.
  int calls_ = 0;
};

}  // namespace tdsl::onnx
