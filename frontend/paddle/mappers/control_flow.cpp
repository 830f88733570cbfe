// Branches and loops.
#include <algorithm>

#include "frontend/paddle/scope.h"

namespace tdsl::paddle {
namespace {

/// A loop has no count of its own.
constexpr int64_t kMaxSteps = INT32_MAX;
constexpr int64_t kMaxLoopBodies = 10'000;
constexpr size_t kMaxArrayMembers = 2048;

const Block& body_of(Node& node, size_t position = 0) {
  if (position >= node.step().blocks.size()) refuse("its body is missing");
  return node.step().blocks[position];
}

Term truth_of(Node& node, const Term& x) { return sole(node.cast(boolean, x)); }

/// The older formats' bodies write the variables around them. These are the ones that the operator owns up to.
Names written_outside(Node& node) {
  const Names written = written_by(body_of(node));
  Names names = node.output_count("Out") != 0 ? node.op().outputs.at("Out") : Names();
  std::erase_if(names, [&](const std::string& name) { return !std::ranges::binary_search(written, name); });
  return names;
}

void define_all(VariableTable& scope, const Names& names, const Terms& values) {
  for (size_t i = 0; i < names.size(); ++i) scope.define(names[i], values[i]);
}

/// The variables that have values before the operator, and that its bodies write.
Names overwritten_inside(Node& node) {
  std::set<std::string> names;
  for (const Block& body : node.step().blocks) {
    for (const std::string& name : written_by(body)) {
      if (node.step().scope.find(name) != nullptr) names.insert(name);
    }
  }
  return {names.begin(), names.end()};
}

Terms joined(Terms first, const Terms& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// Gives the last of the values to the variables, and returns those from `first` up to them.
Term without_variables(Node& node, const Terms& values, ptrdiff_t first, const Names& names) {
  const auto cut = values.end() - std::ssize(names);
  define_all(node.step().scope, names, Terms(cut, values.end()));
  return node.builder().tuple(Terms(values.begin() + first, cut));
}

Term branch(Node& node) {
  const Names names = overwritten_inside(node);
  const auto arm = [&](size_t position) {
    VariableTable inner = node.step().scope.nested();
    const Terms results = inner.run(body_of(node, position));
    return joined(results, inner.values_of(names));
  };
  const Term condition = truth_of(node, node["Cond"]);
  return without_variables(node,
                           node.builder().if_else(condition, [&] { return arm(0); }, [&] { return arm(1); }), 0, names);
}

/// One arm of an older branch. Where it does not run, its variables keep their values; those that had none are zeros,
/// which the `select_input` after it passes over.
Terms conditional_block(Node& node) {
  node.ignore("Input");
  if (!node.flag("is_scalar_condition")) refuse("only a scalar condition is supported");
  VariableTable& scope = node.step().scope;
  const Term condition = truth_of(node, node["Cond"]);
  const Names names = written_outside(node);
  if (names.empty() || condition.value().as_bool() == false) return {};
  Terms values;
  const auto run = [&] {
    VariableTable inner = scope.nested();
    inner.run(body_of(node));
    return values = inner.values_of(names);
  };
  const auto skip = [&] {
    for (size_t i = 0; i < names.size(); ++i) {
      const Folded* old = scope.find(names[i]);
      values[i] = old != nullptr ? old->term : node.call("zeros", {values[i].shape(), values[i].dtype()});
    }
    return values;
  };
  define_all(scope, names, node.builder().if_else(condition, run, skip));
  return {};
}

Terms select_input(Node& node) {
  node.ignore("X");
  const Names names = node.op().inputs.contains("X") ? node.op().inputs.at("X") : Names();
  if (names.size() != 2) refuse("it chooses among {} inputs, and only two are supported", names.size());
  const auto input = [&](size_t position) { return Terms(1, node.step().scope[names[position]].term); };
  return node.builder().if_else(truth_of(node, node["Mask"]), [&] { return input(1); }, [&] { return input(0); });
}

/// Repeats `next` while the first of the states is true. A loop that cannot be a `fold`, as when a state grows, is
/// unrolled if its condition is known at each step.
Terms repeat(Node& node, Terms states, FunctionRef<Terms(const Terms&)> next) {
  const auto proceeds = [&](const Terms& now) { return truth_of(node, now[0]); };
  const auto step = [&](const Terms& now) {
    if (++node.step().scope.conversion().loop_bodies > kMaxLoopBodies)
      refuse("its loops unroll to over {} steps", kMaxLoopBodies);
    Terms results = next(now);
    if (results.size() != now.size()) refuse("its body gives {} values for {} states", results.size(), now.size());
    return results;
  };
  try {
    if (!std::ranges::all_of(states, is_tensor)) throw Error("a loop over an array of tensors needs a known count");
    return node.builder().fold(kMaxSteps, states, proceeds, [&](const Term&, const Terms& now) { return step(now); });
  } catch (const Refusal&) {
    throw;
  } catch (const Error&) {
    while (proceeds(states).value().as_bool() == true) states = step(states);
    if (!proceeds(states).value().as_bool()) throw;
    return states;
  }
}

Term loop(Node& node) {
  const Names names = overwritten_inside(node);
  const Terms own = joined(Terms(1, node["Cond"]), node.inputs("States"));
  const Terms last = repeat(node, joined(own, node.step().scope.values_of(names)), [&](const Terms& states) {
    const auto cut = states.begin() + std::ssize(own);
    VariableTable inner = node.step().scope.nested();
    define_all(inner, names, Terms(cut, states.end()));
    const Terms results = inner.run(body_of(node), Terms(states.begin() + 1, cut));
    return joined(results, inner.values_of(names));
  });
  return without_variables(node, last, 1, names);
}

Terms loop_over_variables(Node& node) {
  node.ignore("X");
  node["Condition"];
  VariableTable& scope = node.step().scope;
  Names names = node.op().inputs.at("Condition");
  for (const std::string& name : overwritten_inside(node)) {
    if (name != names[0]) names.push_back(name);
  }
  define_all(scope, names, repeat(node, scope.values_of(names), [&](const Terms& states) {
               VariableTable inner = scope.nested();
               define_all(inner, names, states);
               inner.run(body_of(node));
               return inner.values_of(names);
             }));
  return {};
}

// An array of tensors is a tuple. As a result it is wrapped in another, since a tuple stands for a slot's variables.

Term array_of(Node& node, const Terms& members) {
  return node.builder().tuple(Terms(1, node.builder().tuple(members)));
}

Terms members_of(const Term& array) {
  if (is_tensor(array)) refuse("its input is a tensor, not an array of them");
  return array.items();
}

size_t place_in(Node& node, size_t count) {
  const std::optional<int64_t> place = node.number("I").value().as_int();
  if (!place || *place < 0 || *place >= static_cast<int64_t>(count)) {
    throw Error("a place in an array of tensors must be known at build time, and within it");
  }
  return *place;
}

Term write_array(Node& node) {
  Terms members;
  if (node.has("Array")) {
    members = members_of(node["Array"]);
  } else if (const Folded* old =
                 node.output_count("Out") == 1 ? node.step().scope.find(node.op().outputs.at("Out")[0]) : nullptr) {
    members = members_of(old->term);
  }
  const size_t place = place_in(node, members.size() + 1);
  if (place >= kMaxArrayMembers) refuse("an array grows past {} tensors", kMaxArrayMembers);
  members.resize(std::max(members.size(), place + 1));
  members[place] = node["X"];
  return array_of(node, members);
}

Term read_array(Node& node) {
  const Terms members = members_of(node["X"]);
  return members[place_in(node, members.size())];
}

Term join_array(Node& node) {
  return node.call(node.flag("use_stack") ? "stack" : "concat", {Term(members_of(node["X"])), node.integer("axis", 0)});
}

}  // namespace

Mappers control_flow_mappers() {
  return {
      {"pd_op.if(Cond)", branch},
      {"conditional_block conditional_block_infer(Cond, Input)", conditional_block},
      {"select_input(Mask, X)", select_input},
      {"pd_op.while(Cond, States)", loop},
      {"while(X, Condition)", loop_over_variables},
      {"pd_op.create_array()", [](Node& node) { return array_of(node, {}); }},
      {"write_to_array pd_op.array_write(Array, X, I)", write_array},
      {"read_from_array pd_op.array_read(X, I)", read_array},
      {"lod_array_length pd_op.array_length(X)",
       [](Node& node) { return node.cast(i64, Terms(1, members_of(node["X"]).size())); }},
      {"tensor_array_to_tensor pd_op.array_to_tensor(X)", join_array},
  };
}

}  // namespace tdsl::paddle
