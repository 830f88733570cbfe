// If, Loop and Scan.
#include <algorithm>

#include "frontend/onnx/growing.h"
#include "frontend/onnx/mapper.h"

namespace tdsl::onnx {
namespace {

/// A loop whose values change shape, or are sequences, is unrolled if it is known to take no more steps than this.
constexpr int64_t kMaxUnrolled = 256;
/// The trip count of a loop that only its condition ends.
constexpr int64_t kEndless = int64_t{1} << 48;

Terms part(const Terms& terms, size_t first, size_t last = SIZE_MAX) {
  Terms result(terms.begin() + static_cast<ptrdiff_t>(first),
               terms.begin() + static_cast<ptrdiff_t>(std::min(last, terms.size())));
  return result;
}

Terms joined(Terms a, const Terms& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

Terms branch(Node& node) {
  const auto& if_true = node.get<Graph>("then_branch");
  const auto& if_false = node.get<Graph>("else_branch");
  const SymbolTable& scope = node.scope();
  return scope.branch(
      node.source(), sole(node[0]), [&] { return scope.call(if_true, {}); }, [&] { return scope.call(if_false, {}); });
}

/// The last values of the carried states, then each step's further results, stacked. `step` gives both.
Terms carry_and_stack(Node& node, const Term& count, const Terms& initial, Builder::Step step) {
  Builder& builder = node.builder();
  // The further results are carried too, so their shapes are needed first.
  Terms start = initial;
  for (const Term& result : part(step(0, initial), initial.size())) {
    start.push_back(node.call("zeros", {result.shape(), result.dtype()}));
  }
  const auto next = [&](const Term& t, const Terms& states) { return step(t, part(states, 0, initial.size())); };
  if (start.size() == initial.size()) return builder.fold(count, start, next);
  Terms results = builder.scan(count, start, next);
  for (size_t i = 0; i < initial.size(); ++i) {
    results[i] =
        builder.if_else(count > 0, [&] { return Terms{results[i](count - 1)}; }, [&] { return Terms{initial[i]}; })[0];
  }
  return results;
}

class Loop {
 public:
  explicit Loop(Node& node)
      : node_(node),
        body_(node.get<Graph>("body")),
        limit_(node.has(0) ? sole(node.plain(0)) : Term(kEndless)),
        initial_(joined(Terms{node.has(1) ? sole(node[1]) : Term(true)}, node.inputs(2))) {
    if (body_.outputs.size() < initial_.size()) refuse("its body gives fewer values than it carries");
    if (!node.has(0) && !node.has(1)) refuse("it has neither a trip count nor a condition, so it never ends");
    if (const auto known = limit_.value().as_int()) limit_ = std::clamp<int64_t>(*known, 0, kEndless);
  }

  Terms rolled() const {
    if (std::ranges::any_of(initial_, is_sequence)) throw Error("a sequence has no one shape");
    const Term limit = clamped_limit();
    const auto step = [&](const Term& t, const Terms& states) { return advance(t, states); };
    const bool stacks = body_.outputs.size() > initial_.size();
    if (stacks && always_proceeds()) return part(carry_and_stack(node_, limit, initial_, step), 1);

    // With results to stack, this first pass only counts the steps.
    const auto proceeds = [](const Terms& states) { return states[0]; };
    const Terms start = stacks ? joined(initial_, Terms{node_.cast(i64, 0)}) : initial_;
    const Terms last = node_.builder().fold(limit, start, proceeds, [&](const Term& t, const Terms& states) {
      const Terms next = part(advance(t, part(states, 0, initial_.size())), 0, initial_.size());
      return stacks ? joined(next, Terms{states.back() + 1}) : next;
    });
    return part(stacks ? carry_and_stack(node_, last.back(), initial_, step) : last, 1);
  }

  /// Nothing if the steps cannot be counted at build time.
  std::optional<Terms> unrolled() const {
    Terms states = initial_;
    std::vector<Terms> stacks(body_.outputs.size() - states.size());
    for (int64_t t = 0;; ++t) {
      const std::optional<bool> proceeds = (t < limit_ && states[0]).value().as_bool();
      if (!proceeds || t > kMaxUnrolled) return std::nullopt;
      if (!*proceeds) break;
      const Terms results = advance(t, states);
      states = part(results, 0, states.size());
      for (size_t i = 0; i < stacks.size(); ++i) stacks[i].push_back(results[states.size() + i]);
    }
    for (const Terms& stack : stacks) states.push_back(node_.call("stack", {Term(stack)}));
    return part(states, 1);
  }

  /// For any number of steps. Sequences, and the further results, are carried as tensors that grow.
  Terms growing() const {
    Builder& builder = node_.builder();
    const Terms sample = advance(0, initial_);
    const auto none_like = [&](const Term& members) {
      return node_.call("zeros", {replaced(members.shape(), 0, 0), members.dtype()});
    };
    const auto alone = [&](const Term& x) { return node_.call("unsqueeze", {x, 0}); };
    Terms start = initial_;
    for (size_t i = 0; i < start.size(); ++i) {
      if (is_sequence(start[i]))
        start[i] = start[i].items().empty() ? none_like(stack_of(builder, sample[i])) : stack_of(builder, start[i]);
    }
    for (const Term& result : part(sample, initial_.size())) start.push_back(none_like(alone(result)));

    const auto with_sequences = [&](Terms states) {
      for (size_t i = 0; i < initial_.size(); ++i) {
        if (is_sequence(initial_[i])) states[i] = stacked_sequence(builder, states[i]);
      }
      return states;
    };
    const auto step = [&](const Term& t, const Terms& states) {
      Terms next = advance(t, part(with_sequences(states), 0, initial_.size()));
      for (size_t i = 0; i < next.size(); ++i) {
        if (is_sequence(next[i])) next[i] = stack_of(builder, next[i]);
        if (i >= initial_.size()) next[i] = node_.call("concat", {{states[i], alone(next[i])}});
      }
      return next;
    };
    return part(with_sequences(fold_growing(builder, clamped_limit(), start, step)), 1);
  }

 private:
  static bool is_sequence(const Term& term) { return term.value().kind() == Value::Kind::Tuple; }
  Term clamped_limit() const { return limit_.value().as_int() ? limit_ : node_.call("clamp", {limit_, 0, kEndless}); }

  /// The condition and the carried values after a step, then its further results.
  Terms advance(const Term& t, const Terms& states) const {
    Terms results = node_.scope().call(body_, joined(Terms{node_.cast(i64, t)}, states));
    // Without a first condition the body's is ignored.
    results[0] = node_.has(1) ? sole(results[0]) : states[0];
    return results;
  }

  /// Whether the condition is true at first, and stays so whatever the step and the carried values are.
  bool always_proceeds() const {
    if (initial_[0].value().as_bool() != true) return false;
    bool stays_true = false;
    node_.builder().fold(2, initial_, [&](const Term& t, const Terms& states) {
      const Terms results = advance(t, replaced(states, 0, true));
      stays_true = results[0].value().as_bool() == true;
      return part(results, 0, states.size());
    });
    return stays_true;
  }

  Node& node_;
  const Graph& body_;
  Term limit_;
  Terms initial_;
};

Terms loop(Node& node) {
  const Loop parts(node);
  try {
    return parts.rolled();
  } catch (const Refusal&) {
    throw;
  } catch (const Error&) {
    const std::optional<Terms> results = parts.unrolled();
    return results ? *results : parts.growing();
  }
}

/// A list attribute with one member for each of `count` tensors.
Ints for_each(Node& node, std::string_view attribute, size_t count) {
  Ints list = node.get(attribute, Ints(count, 0));
  if (list.size() != count) refuse("'{}' must have {} members", attribute, count);
  return list;
}

Terms scan_sequences(Node& node, const Terms& inputs) {
  const auto& body = node.get<Graph>("body");
  const auto scanned = node.get<int64_t>("num_scan_inputs");
  if (scanned < 1 || scanned > std::ssize(inputs)) refuse("'num_scan_inputs' is {}", scanned);
  const size_t carried = inputs.size() - scanned;
  if (body.outputs.size() < carried) refuse("its body gives fewer values than it carries");

  Terms sequences = part(inputs, carried);
  const Ints axes = for_each(node, "scan_input_axes", scanned);
  const Ints backward = for_each(node, node.version() < 9 ? "directions" : "scan_input_directions", scanned);
  for (size_t i = 0; i < sequences.size(); ++i) {
    if (axes[i] != 0) sequences[i] = node.call("moveaxis", {sequences[i], axes[i], 0});
    if (backward[i] != 0) sequences[i] = node.call("flip", {sequences[i], 0});
    sequences[i] = node.builder().require(sequences[i], sequences[i].extent(0) == sequences[0].extent(0),
                                          "the inputs of a Scan differ in length");
  }
  Terms results =
      carry_and_stack(node, sequences[0].extent(0), part(inputs, 0, carried), [&](const Term& t, Terms states) {
        for (const Term& sequence : sequences) states.push_back(sequence(t));
        return node.scope().call(body, states);
      });

  const Ints output_axes = for_each(node, "scan_output_axes", results.size() - carried);
  const Ints prepended = for_each(node, "scan_output_directions", results.size() - carried);
  for (size_t i = 0; i < output_axes.size(); ++i) {
    Term& result = results[carried + i];
    if (prepended[i] != 0) result = node.call("flip", {result, 0});
    if (output_axes[i] != 0) result = node.call("moveaxis", {result, 0, output_axes[i]});
  }
  return results;
}

Terms scan(Node& node) {
  if (node.version() >= 9) return scan_sequences(node, node.inputs());
  // In opset 8 every tensor has a batch axis first.
  const Terms inputs = node.inputs(1);
  return carry_and_stack(node, node[1].extent(0), {}, [&](const Term& b, const Terms&) {
    Terms members;
    for (const Term& input : inputs) members.push_back(input(b));
    return scan_sequences(node, members);
  });
}

}  // namespace

Mappers control_flow_mappers() { return {{"If", branch}, {"Loop", loop}, {"Scan", scan}}; }

}  // namespace tdsl::onnx
