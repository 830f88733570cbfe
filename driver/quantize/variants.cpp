#include "driver/quantize/variants.h"

#include <algorithm>

namespace tdsl::driver::quantization {
namespace {

using Kind = Expr::Kind;
using syntax::Statement;

/// Copies a def, and gives each activation that a statement reads a statement of its own just before.
class Editor {
 public:
  explicit Editor(const Network& network) : network_(network), names_(network.program) {}
  virtual ~Editor() = default;

  Program edit() {
    Program program = network_.program;
    std::vector<Statement>& body = program.defs[network_.def_position].body;
    Scope scope;
    edit(body, network_.program.defs[network_.def_position].body, scope);
    body = std::move(scope.statements);
    finish(program, program.defs[network_.def_position], scope);
    return program;
  }

 protected:
  /// An activation's name in a scope, by its position.
  using Named = std::pair<size_t, std::string>;
  struct Scope {
    const Scope* outer = nullptr;
    std::vector<Statement> statements;
    std::vector<Named> named;
    /// Those that were brought out of inner scopes, flattened.
    std::vector<Named> lifted;

    std::vector<Named> all() const {
      std::vector<Named> both = named;
      both.insert(both.end(), lifted.begin(), lifted.end());
      return both;
    }
  };

  /// The value of an activation's statement; none to leave it alone.
  virtual std::optional<Expr> rounded(size_t activation, const Expr& x) = 0;
  /// What stands for a layer's weights.
  virtual std::optional<Expr> weights(size_t /*layer*/) { return {}; }
  /// Called for each `if` or block, with the scopes of its arms or its own.
  virtual void leave(const Expr& /*construct*/, const std::vector<Scope>& /*inner*/, Scope& /*scope*/) {}
  virtual void finish(Program& program, syntax::Def& def, const Scope& body) = 0;

  std::string bind(Scope& scope, const std::string& wanted, Expr value) {
    scope.statements.push_back({.names = {{names_.fresh(wanted)}}, .value = std::move(value)});
    return scope.statements.back().names[0].text;
  }

  const Network& network_;
  NameSupply names_;

 private:
  // The network knows the original's expressions, so each function takes one beside its copy.
  void edit(std::vector<Statement>& copies, const std::vector<Statement>& originals, Scope& scope) {
    for (size_t n = 0; n < originals.size(); ++n) {
      const Expr& step = originals[n].value;
      if (originals[n].binders && !may_hoist_from(step)) {
        edit_part(copies[n].value, step, nullptr, scope);
      } else {
        edit_step(copies[n].value, step, scope);
      }
      scope.statements.push_back(std::move(copies[n]));
    }
  }

  void edit_step(Expr& copy, const Expr& step, Scope& scope) {
    if (step.kind != Kind::If && step.kind != Kind::Block) return edit_part(copy, step, &step, scope);
    std::vector<Scope> inner;
    if (step.kind == Kind::Block) inner.push_back(edit_block(copy, step, scope));
    for (size_t arm = 1; arm < step.operands.size(); ++arm)
      inner.push_back(edit_block(copy.operands[arm], step.operands[arm], scope));
    leave(copy, inner, scope);
  }

  /// An `if` after `else` is put in a block.
  Scope edit_block(Expr& copy, const Expr& original, const Scope& outer) {
    Scope scope{&outer};
    const bool is_block = original.kind == Kind::Block;
    if (!is_block) copy = {.kind = Kind::Block, .operands = {copy}};
    edit(copy.statements, original.statements, scope);
    edit_step(copy.operands[0], is_block ? original.operands[0] : original, scope);
    copy.statements = std::move(scope.statements);
    return scope;
  }

  /// `step` is null where nothing can be hoisted.
  void edit_part(Expr& copy, const Expr& part, const Expr* step, Scope& scope) {
    const std::optional<size_t> layer = network_.layer_at(part);
    if (std::optional<Expr> other = layer ? weights(*layer) : std::nullopt) {
      copy = *std::move(other);
      return;
    }
    const std::optional<size_t> activation =
        step != nullptr && step != &part ? network_.activation_at(*step, part) : std::nullopt;
    for (const Scope* around = &scope; activation && around != nullptr; around = around->outer) {
      const auto found = std::ranges::find(around->named, *activation, &Named::first);
      if (found == around->named.end()) continue;
      copy = name_expr(found->second);
      return;
    }
    const std::vector<Expr*> copies = parts_of(copy);
    const std::vector<const Expr*> parts = parts_of(part);
    for (size_t n = 0; n < parts.size(); ++n)
      edit_part(*copies[n], *parts[n], may_hoist_from(part) ? step : nullptr, scope);
    if (activation) hoist(copy, *activation, scope);
  }

  void hoist(Expr& part, size_t activation, Scope& scope) {
    const std::string& own = part.kind == Kind::Name ? part.word.text : network_.activations[activation].tensor->name;
    std::optional<Expr> value = rounded(activation, part);
    if (!value) return;
    scope.named.emplace_back(activation, bind(scope, own + "_u8", *std::move(value)));
    part = name_expr(scope.named.back().second);
  }
};

std::optional<Expr> on_grid(const Expr& x, const std::optional<Grid>& grid) {
  if (!grid) return {};
  const Expr scale = real_expr(grid->scale);
  const Expr zero = call_expr("u8", {whole_expr(grid->zero)});
  return call_expr("dequantize", {call_expr("quantize", {x, scale, zero}), scale, zero});
}

class Quantizer final : public Editor {
 public:
  Quantizer(const Network& network, const Choices& choices) : Editor(network), choices_(choices) {}

 private:
  std::optional<Expr> rounded(size_t activation, const Expr& x) override {
    return on_grid(x, choices_.grids[network_.activations[activation].leader]);
  }

  void finish(Program& program, syntax::Def& /*def*/, const Scope& /*body*/) override {
    std::map<std::string, const NarrowWeights*> narrow;
    for (size_t n = 0; n < network_.layers.size(); ++n) {
      if (choices_.weights[n]) narrow[network_.layers[n].key] = &*choices_.weights[n];
    }
    for_each_expr(program, [&](Expr& expr) {
      if (const std::string* key = loaded_key(expr); key != nullptr && narrow.contains(*key))
        expr = narrow[*key]->expression;
    });
    program.weights.clear();
    for (const NamedArray& weight : network_.program.weights) {
      std::ranges::copy(narrow.contains(weight.name) ? narrow[weight.name]->arrays : std::vector{weight},
                        back_inserter(program.weights));
    }
  }

  const Choices& choices_;
};

class Prober final : public Editor {
 public:
  using Editor::Editor;
  std::vector<size_t> activations;

 private:
  std::optional<Expr> rounded(size_t activation, const Expr& x) override {
    return network_.activations[activation].leader == activation ? std::optional(x) : std::nullopt;
  }

  /// Repeats the construct, to give what was named in it.
  void leave(const Expr& construct, const std::vector<Scope>& arms, Scope& scope) override {
    const Expr nothing = call_expr("zeros", {{.kind = Kind::List, .operands = {whole_expr(0)}}});
    Statement repeated{.value = construct};
    std::vector<Expr> results(arms.size(), {.kind = Kind::Tuple});
    for (size_t arm = 0; arm < arms.size(); ++arm) {
      for (const auto& [activation, name] : arms[arm].all()) {
        for (size_t n = 0; n < arms.size(); ++n)
          results[n].operands.push_back(n == arm ? call_expr("flatten", {name_expr(name)}) : nothing);
        repeated.names.push_back({names_.fresh(name)});
        scope.lifted.emplace_back(activation, repeated.names.back().text);
      }
    }
    if (repeated.names.empty()) return;
    for (size_t arm = 0; arm < arms.size(); ++arm) {
      Expr& block = construct.kind == Kind::If ? repeated.value.operands[arm + 1] : repeated.value;
      block.operands[0] = repeated.names.size() == 1 ? results[arm].operands[0] : results[arm];
    }
    scope.statements.push_back(std::move(repeated));
  }

  void finish(Program& /*program*/, syntax::Def& def, const Scope& body) override {
    for (const auto& [activation, name] : body.all()) {
      def.outputs.push_back({{name}});
      activations.push_back(activation);
    }
  }
};

class Switcher final : public Editor {
 public:
  Switcher(const Network& network, const Choices& choices) : Editor(network), choices_(choices) {}
  std::vector<size_t> layers;

 private:
  std::optional<Expr> rounded(size_t activation, const Expr& x) override {
    const size_t leader = network_.activations[activation].leader;
    const std::optional<Expr> coarse = on_grid(x, choices_.grids[leader]);
    if (!coarse) return {};
    const Expr is_on{.kind = Kind::Index, .operands = {name_expr(switches_), whole_expr(static_cast<int64_t>(leader))}};
    return Expr{.kind = Kind::Conditional, .operands = {is_on, *coarse, x}};
  }

  std::optional<Expr> weights(size_t layer) override {
    if (!choices_.weights[layer]) return {};
    if (!parameters_.contains(layer)) parameters_[layer] = names_.fresh(network_.layers[layer].key);
    return name_expr(parameters_[layer]);
  }

  void finish(Program& /*program*/, syntax::Def& def, const Scope& /*body*/) override {
    def.parameters.push_back({{switches_}, syntax::Type{boolean, {whole_expr(std::ssize(network_.activations))}}});
    for (const auto& [layer, name] : parameters_) {
      const Array& weights = network_.layers[layer].weights;
      syntax::Type type{weights.dtype()};
      for (const int64_t extent : weights.shape()) type.shape.push_back(whole_expr(extent));
      def.parameters.push_back({{name}, type});
      layers.push_back(layer);
    }
  }

  const Choices& choices_;
  std::string switches_ = names_.fresh("is_rounded");
  std::map<size_t, std::string> parameters_;
};

}  // namespace

Program quantized(const Network& network, const Choices& choices) { return Quantizer(network, choices).edit(); }

Probed probed(const Network& network) {
  Prober prober(network);
  Program program = prober.edit();
  return {std::move(program), prober.activations};
}

Switched switched(const Network& network, const Choices& choices) {
  Switcher switcher(network, choices);
  Program program = switcher.edit();
  return {std::move(program), switcher.layers};
}

}  // namespace tdsl::driver::quantization
