#include "frontend/paddle/scope.h"

#include <algorithm>

namespace tdsl::paddle {

const Folded* VariableTable::find(const std::string& name) const {
  for (const VariableTable* scope = this; scope != nullptr; scope = scope->outer_) {
    if (const auto found = scope->variables_.find(name); found != scope->variables_.end()) return &found->second;
  }
  return nullptr;
}

const Folded& VariableTable::operator[](const std::string& name) const {
  const Folded* found = find(name);
  if (found == nullptr) refuse("the variable '{}' has no value: nothing writes it, or only training does", name);
  return *found;
}

const TensorType* VariableTable::declaration(const std::string& name) const {
  const auto found = conversion_.declared.find(name);
  return found == conversion_.declared.end() ? nullptr : &found->second;
}

Terms VariableTable::values_of(const Names& names) const {
  Terms terms;
  for (const std::string& name : names) terms.push_back((*this)[name].term);
  return terms;
}

void VariableTable::define_result(const std::string& name, Term term, const Terms& inputs) {
  // Before Paddle 2.5 there were no scalars, and only the declaration tells which era a file is of.
  const TensorType* declared = declaration(name);
  if (is_tensor(term) && term.rank() == 0 && declared != nullptr && declared->dims == Ints{1}) {
    term = conversion_.builder.call("reshape", {term, Terms{1}});
  }
  Folded value = folder_.fold(name, term);
  const bool is_new = std::ranges::count(inputs, value.term.node(), &Term::node) == 0;
  if (is_new && is_tensor(value.term) && value.literal.is_none())
    value.term = conversion_.builder.bind(name, value.term);
  variables_[name] = value;
}

void VariableTable::run(const Operation& operation) try {
  const Registry::Entry* mapper = conversion_.registry.find(operation.type);
  if (mapper == nullptr) refuse("it has no mapper");
  Step step{mapper->with_named_slots(operation), operation.blocks, *this};
  Node node(step);
  const Terms results = mapper->map(node);

  Terms inputs;
  for (const auto& [slot, names] : step.op.inputs) {
    if (!names.empty() && !step.read_inputs.contains(slot)) refuse("its input '{}' is not supported", slot);
    for (const std::string& name : names) {
      if (const Folded* input = find(name)) inputs.push_back(input->term);
    }
  }
  for (size_t n = 0; n < std::min(results.size(), mapper->outputs.size()); ++n) {
    const auto slot = step.op.outputs.find(mapper->outputs[n]);
    if (results[n].is_none() || slot == step.op.outputs.end() || slot->second.empty()) continue;
    const Names& names = slot->second;
    const Terms values = is_tensor(results[n]) ? Terms(1, results[n]) : results[n].items();
    if (values.size() != names.size()) {
      refuse("it gives {} values for the {} variables of '{}'", values.size(), names.size(), slot->first);
    }
    for (size_t i = 0; i < names.size(); ++i) define_result(names[i], values[i], inputs);
  }
} catch (Error& error) {
  error.message = fmt::format("node '{}' ({}): {}", operation.label(), operation.type, error.message);
  throw;
}

Terms VariableTable::run(const Block& block, const Terms& arguments) {
  if (arguments.size() != block.arguments.size()) {
    refuse("its body takes {} arguments, and is given {}", block.arguments.size(), arguments.size());
  }
  for (size_t i = 0; i < arguments.size(); ++i) define(block.arguments[i], arguments[i]);
  for (const Operation& operation : block.operations) run(operation);
  return values_of(block.results);
}

}  // namespace tdsl::paddle
