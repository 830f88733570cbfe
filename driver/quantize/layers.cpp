#include "driver/quantize/layers.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <functional>
#include <unordered_set>

#include "driver/console.h"
#include "tensor/arith/graph_map.h"
#include "tensor/arith/simplify.h"
#include "tensor/ir/visit.h"
#include "tensor/rewrite/contraction.h"
#include "tensor/value/internal.h"

namespace tdsl::driver::quantization {
namespace {

using ir::Op;
using ir::Tensor;
using Kind = Expr::Kind;

/// Fewer weights than this would save less than their scales take.
constexpr int64_t kFewestWeights = 256;
/// They only choose among their operands' elements, so rounding may come before them as well as after.
constexpr std::string_view kChoosers[] = {"concat", "max_pool", "max_pool2d"};

/// `e` without the casts between floats and the padding around it.
ir::Expr bare(ir::Expr e) {
  if (e.is(Op::Cast) && is_float(e[0].dtype())) return bare(e[0]);
  if (e.is(Op::Select) && e[2].is(Op::Constant)) return bare(e[1]);
  return e;
}

/// The read that `e` is, then the read that this one's tensor copies, and so on through views.
ir::Exprs reads_behind(ir::Expr e) {
  ir::Exprs reads;
  for (e = bare(e); e.is(Op::Read); e = bare(ir::element_at(e.tensor(), rewrite::indices_of(e)))) {
    reads.push_back(e);
    const auto* compute = ir::as<ir::Compute>(e.tensor());
    if (compute == nullptr || !bare(compute->elements[e.tensor()->position]).is(Op::Read)) break;
  }
  return reads;
}

void add_factors(ir::Expr term, ir::Exprs& factors) {
  term = bare(term);
  if (!term.is(Op::Mul)) return factors.push_back(term);
  add_factors(term[0], factors);
  add_factors(term[1], factors);
}

/// The longest axis of what `read` reads whose index passes a test.
std::optional<int> longest_axis(ir::Expr read, FunctionRef<bool(ir::Expr)> test) {
  std::optional<int> best;
  int64_t longest = 1;
  for (int axis = 0; axis < read.tensor()->rank(); ++axis) {
    const int64_t extent = read.tensor()->shape[axis].int_value();
    if (extent <= longest || !test(ir::simplify(read[axis]))) continue;
    best = axis;
    longest = extent;
  }
  return best;
}

bool is_from_data(ir::Expr index) {
  return std::ranges::any_of(ir::collect(index, Op::Read), [](ir::Expr e) { return e.tensor()->producer->varies; });
}

void add_tensors(Value value, ir::Tensors& tensors) {
  if (value.is_none()) return;
  if (value.kind() == Value::Kind::Tensor) tensors.push_back(value.node()->tensor);
  if (value.kind() == Value::Kind::Scalar) std::ranges::copy(ir::tensors_read(to_expr(value)), back_inserter(tensors));
  for (const Value item : value.node()->items) add_tensors(item, tensors);
}

}  // namespace

/// Goes through a def's statements in order, and fills a network in.
class Survey {
 public:
  explicit Survey(Network& network) : network_(network) {
    for (const NamedArray& weight : network.program.weights) arrays_.emplace(weight.name, weight.array);
    for (const auto& [expr, values] : network.trace_.expressions) {
      if (loaded_key(*expr) == nullptr) continue;
      for (const Value value : values) keys_.emplace(value.node()->tensor, *loaded_key(*expr));
    }
    ir::Tensors results;
    for (const Output& output : network.def().outputs()) add_tensors(output.value, results);
    for (const Output& state : network.def().states()) add_tensors(state.value, results);
    for (const ir::Operation* operation : ir::operations_of(results)) unclaimed_.insert(operation);
    take(network.program.defs[network.def_position].body);
  }

  void keep(const std::string& pattern) {
    std::vector<std::string> known;
    bool has_matched = false;
    for (Layer& layer : network_.layers) {
      for (const std::string& name : with_key(layer)) {
        known.push_back(name);
        if (name == pattern || ::fnmatch(pattern.c_str(), name.c_str(), 0) == 0) has_matched = layer.is_kept = true;
      }
    }
    if (!has_matched) fail_unknown(fmt::format("there is no layer '{}' to keep", pattern), pattern, known);
  }

  void choose_activations() {
    std::unordered_set<Tensor> in_float;
    for (const Use& use : uses_) {
      Layer& layer = network_.layers[use.layer];
      if (layer.is_kept) {
        network_.in_float_.insert(use.step);
        in_float.insert(use.input);
      } else if (use.input != nullptr) {
        layer.inputs.push_back(add_activation(use.input, use.step, std::nullopt));
        // Images are large and mild. The rows of a transformer are neither, and their outliers must pass unharmed.
        network_.activations[layer.inputs.back()].is_shared |= layer.weights.shape().size() > 2;
      }
    }
    for (size_t n = 0; n < network_.activations.size(); ++n) {
      const Activation chosen = network_.activations[n];
      if (network_.activations[chosen.leader].is_shared && !in_float.contains(chosen.tensor)) add_sources(chosen);
    }
  }

 private:
  struct Use {
    size_t layer;
    const Expr* step;
    /// Null if the statement has no expression for it.
    Tensor input;
  };

  static std::vector<std::string> with_key(const Layer& layer) {
    std::vector<std::string> names = layer.names;
    names.push_back(layer.key);
    return names;
  }

  void take(const std::vector<syntax::Statement>& statements) {
    for (const syntax::Statement& statement : statements) {
      ir::Tensors made;
      for (const syntax::Name& name : statement.names) {
        if (network_.trace_.names.contains(&name)) add_tensors(network_.trace_.names.at(&name), made);
      }
      take(statement.value, statement.names[0].text, made);
    }
  }

  void take(const Expr& step, const std::string& name, ir::Tensors made = {}) {
    if (step.kind == Kind::If) {
      take(step.operands[1], name);
      take(step.operands[2], name);
    } else if (step.kind == Kind::Block && network_.trace_.expressions.contains(&step)) {
      take(step.statements);
      take(step.operands[0], name);
    }
    if (const auto found = network_.trace_.expressions.find(&step); found != network_.trace_.expressions.end())
      add_tensors(found->second.back(), made);
    note_parts(step, parts_[&step]);
    const auto is_done = [&](const ir::Operation* operation) { return !unclaimed_.contains(operation); };
    for (const ir::Operation* operation : ir::operations_of(made, is_done)) {
      unclaimed_.erase(operation);
      step_of_[operation] = &step;
      if (operation->is_constant) continue;
      for (const ir::Expr root : ir::expressions_of(operation)) {
        ir::visit(root, [&](ir::Expr e) {
          if (e.is(Op::Reduce) && e.reducer() == ir::Reducer::Sum) take_sum(e, step, name);
          if (e.is(Op::Read) && e.tensor()->producer->is_constant) take_look_up(e, name);
          return true;
        });
      }
    }
  }

  void note_parts(const Expr& whole, std::unordered_set<Tensor>& tensors) const {
    if (!may_hoist_from(whole)) return;
    for (const Expr& part : whole.operands) {
      const Tensor tensor = network_.tensor_of(part);
      if (tensor != nullptr && tensor->dtype == f32 && tensor->producer->varies) tensors.insert(tensor);
      note_parts(part, tensors);
    }
  }

  /// The layer of the stored array that `read` reads, which is made if need be; none if that is not worth one.
  std::optional<size_t> layer_for(ir::Expr read, const std::string& name) {
    const auto key = keys_.find(read.tensor());
    if (key == keys_.end()) return {};
    const Array& weights = arrays_.at(key->second);
    if (!is_float(weights.dtype()) || weights.shape().size() < 2 || weights.size() < kFewestWeights) return {};
    const auto [position, is_new] = positions_.try_emplace(key->second, network_.layers.size());
    if (is_new) network_.layers.push_back({.key = key->second, .weights = weights});
    network_.layer_of_[read.tensor()] = position->second;
    std::vector<std::string>& names = network_.layers[position->second].names;
    if (std::ranges::count(names, name) == 0) names.push_back(name);
    return position->second;
  }

  void take_sum(ir::Expr sum, const Expr& step, const std::string& name) {
    ir::Exprs axes;
    for (; sum.is(Op::Reduce) && sum.reducer() == ir::Reducer::Sum; sum = sum.operands().back())
      axes.insert(axes.end(), sum.operands().begin(), sum.operands().end() - 1);
    const auto is_summed = [&](ir::Expr e) { return !rewrite::axes_used(e, axes).empty(); };
    ir::Exprs factors;
    add_factors(sum, factors);
    std::erase_if(factors, std::not_fn(is_summed));
    if (factors.size() != 2) return;
    for (int side = 0; side < 2; ++side) {
      const ir::Exprs stored = reads_behind(factors[side]);
      const std::optional<size_t> position = stored.empty() ? std::nullopt : layer_for(stored.back(), name);
      if (!position) continue;
      if (Layer& layer = network_.layers[*position]; !layer.summed_axis) {
        layer.channel_axis = longest_axis(stored.back(), std::not_fn(is_summed));
        layer.summed_axis = longest_axis(stored.back(), is_summed);
      }
      const ir::Exprs given = reads_behind(factors[1 - side]);
      const auto input = std::ranges::find_if(given, [&](ir::Expr e) { return parts_[&step].contains(e.tensor()); });
      uses_.push_back({*position, &step, input == given.end() ? nullptr : input->tensor()});
    }
  }

  void take_look_up(ir::Expr read, const std::string& name) {
    if (std::ranges::none_of(read.operands(), is_from_data)) return;
    const ir::Expr stored = reads_behind(read).back();
    const std::optional<size_t> position = layer_for(stored, name);
    if (position && !network_.layers[*position].summed_axis)
      network_.layers[*position].channel_axis = longest_axis(stored, &is_from_data);
  }

  size_t add_activation(Tensor tensor, const Expr* reader, std::optional<size_t> leader) {
    const auto [position, is_new] = network_.activation_of_.try_emplace(tensor, network_.activations.size());
    if (is_new) network_.activations.push_back({tensor, leader.value_or(position->second)});
    network_.activations[position->second].readers.insert(reader);
    return position->second;
  }

  void add_sources(const Activation& chosen) {
    const ir::Origin* origin = chosen.tensor->producer->origin;
    if (origin == nullptr || std::ranges::count(kChoosers, origin->name) == 0) return;
    const Expr* step = step_of_[chosen.tensor->producer];
    ir::Tensors sources;
    add_tensors(origin->arguments[0], sources);
    for (const Tensor source : sources) {
      if (parts_[step].contains(source) && !network_.activation_of_.contains(source))
        add_activation(source, step, chosen.leader);
    }
  }

  Network& network_;
  std::map<std::string, Array> arrays_;
  std::unordered_map<Tensor, std::string> keys_;
  std::map<std::string, size_t> positions_;
  /// What the outputs need, and no statement so far has made.
  std::unordered_set<const ir::Operation*> unclaimed_;
  std::unordered_map<const ir::Operation*, const Expr*> step_of_;
  /// The tensors that each statement has an expression for.
  std::unordered_map<const Expr*, std::unordered_set<Tensor>> parts_;
  std::vector<Use> uses_;
};

Network::Network(const Program& program, size_t def, const std::vector<std::string>& kept)
    : program(program), def_position(def), trace_(trace(program)) {
  Survey survey(*this);
  for (const std::string& pattern : kept) survey.keep(pattern);
  survey.choose_activations();
}

const Def& Network::def() const {
  return *std::ranges::find(trace_.defs, program.defs[def_position].name.text, &Def::name);
}

Tensor Network::tensor_of(const Expr& expr) const {
  const auto found = trace_.expressions.find(&expr);
  if (found == trace_.expressions.end()) return nullptr;
  const Tensor tensor = found->second[0].node()->tensor;
  const auto is_same = [&](Value value) { return value.node()->tensor == tensor; };
  const bool is_one = tensor != nullptr && std::ranges::all_of(found->second, is_same);
  return is_one && tensor->producer->free_variables.empty() ? tensor : nullptr;
}

std::optional<size_t> Network::layer_at(const Expr& expr) const {
  const auto found = layer_of_.find(tensor_of(expr));
  return found == layer_of_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<size_t> Network::activation_at(const Expr& step, const Expr& part) const {
  const auto found = activation_of_.find(tensor_of(part));
  if (found == activation_of_.end()) return {};
  const Activation& activation = activations[found->second];
  const bool reads = activation.readers.contains(&step) || (activation.is_shared && !in_float_.contains(&step));
  return reads ? std::optional(found->second) : std::nullopt;
}

bool may_hoist_from(const Expr& whole) {
  return whole.kind != Kind::Block && whole.kind != Kind::Loop && whole.kind != Kind::If;
}

}  // namespace tdsl::driver::quantization
