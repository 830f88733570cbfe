// Recurrent layers. Each direction is one scan; the input's projection is done for all steps before it, and a step
// works out all its gates in one product.
#include <algorithm>

#include "tensor/ops/operator.h"

namespace tdsl::ops {
namespace {

/// What every kind of layer is given.
struct Layer {
  Value x;
  Value w;
  Value r;
  Value bias;
  Value lengths;
  std::string_view direction;
  Value activations;
  Value clip;
  bool quantized = false;

  int directions() const { return direction == "bidirectional" ? 2 : 1; }
  Value steps() const { return x.extent(0); }
  Value batch() const { return x.extent(1); }
  Value hidden() const { return r.extent(2); }

  void check(int gates, size_t functions) {
    expect_rank(x, 3, "the input");
    expect_rank(r, 3, "'r'");
    const Value rows = gates * hidden();
    r = expect_shape(r, {directions(), rows, hidden()}, "'r'");
    expect_rank(w, 3, "'w'");
    w = expect_shape(w, {directions(), rows, w.extent(2)}, "'w'");
    x = expect_shape(x, {steps(), batch(), w.extent(2)}, "the input");
    if (!bias.is_none()) bias = expect_shape(bias, {directions(), 2 * rows}, "the bias");
    if (!lengths.is_none()) lengths = expect_shape(lengths, Values(1, batch()), "'lengths'");
    if (!activations.is_none() && activations.items().size() != functions * directions()) {
      fail("there must be {} activations for each direction", functions);
    }
  }

  /// What meets the weights in place of `values`.
  Value factor(Value values) const {
    if (!quantized) return values;
    const auto [codes, scale, zero] = unpack<3>(dynamic_quantize(values));
    return dequantize(codes, scale, zero);
  }

  Value initial(Value state, int d) const {
    if (state.is_none()) return zeros({batch(), hidden()}, {.dtype = x.dtype()});
    const Value checked = expect_shape(state, {directions(), batch(), hidden()}, "an initial state");
    return tabulate({batch(), hidden()}, [&](const Values& i) { return checked(d, i[0], i[1]); });
  }
};

/// An activation is an element-wise operator's name, or a list of that and its further arguments.
Value activate(Value activation, Value x) {
  const Values spelling = activation.kind() == Value::Kind::Text ? Values(1, activation) : activation.items();
  if (spelling.empty()) fail("an activation is an empty list");
  if (spelling[0].text() == "affine" && spelling.size() == 3) return spelling[1] * x + spelling[2];
  if (spelling[0].text() == "scaled_tanh" && spelling.size() == 3) return spelling[1] * tanh(spelling[2] * x);
  std::vector<NamedValue> arguments = {{"", x}};
  for (const Value argument : part(spelling, 1)) arguments.push_back({"", argument});
  return call(spelling[0].text(), arguments);
}

/// One direction of a layer, at its step.
class Pass {
 public:
  Pass(const Layer& layer, int d)
      : layer_(layer), d_(d), backward_(d == 1 || layer.direction == "reverse"), step_(axis("t", layer.steps())) {
    const Value t = axis("t", layer.steps());
    const Value b = axis("b", layer.batch());
    const Value g = axis("g", layer.w.extent(1));
    const Value k = axis("k", layer.x.extent(2));
    inputs_ = local("inputs", compute({t, b, g}, sum_over(k, layer.factor(layer.x)(t, b, k) * layer.w(d, g, k))));
  }

  int direction() const { return d_; }
  Value step() const { return step_; }
  /// The time of a step, and the step of a time.
  Value mirrored(Value t) const { return backward_ ? layer_.steps() - 1 - t : t; }
  Value is_running(Value time, Value b) const {
    return layer_.lengths.is_none() ? Value(true) : time < whole(layer_.lengths(b));
  }

  /// `state` times the recurrent weights of `count` gates from `first` on.
  Value recur(Value state, int first, int count) const {
    const Value b = axis("b", layer_.batch());
    const Value g = axis("g", count * layer_.hidden());
    const Value k = axis("k", layer_.hidden());
    return local("gates", compute({b, g}, sum_over(k, layer_.factor(state)(b, k) *
                                                          layer_.r(d_, first * layer_.hidden() + g, k))));
  }

  /// The two shares of a gate's argument at `i`, each with its bias.
  Value from_input(int gate, const Values& i) const {
    return biased(inputs_(mirrored(step_), i[0], row(gate, i)), row(gate, i));
  }
  Value from_state(Value products, int first, int gate, const Values& i) const {
    return biased(products(i[0], row(gate - first, i)), layer_.w.extent(1) + row(gate, i));
  }
  Value argument(Value products, int gate, const Values& i) const {
    return from_input(gate, i) + from_state(products, 0, gate, i);
  }

  /// The layer's function number `which`.
  Value function(int which, const char* usual, Value x) const {
    if (layer_.activations.is_none()) return activate(usual, x);
    const Values all = layer_.activations.items();
    return activate(all[d_ * all.size() / layer_.directions() + which], x);
  }
  Value gate(int which, const char* usual, Value x) const {
    return function(which, usual, layer_.clip.is_none() ? x : clamp(x, -layer_.clip, layer_.clip));
  }

  /// The next value of a state, which stays as it is outside its sequence.
  Value advance(std::string_view label, Value state, FunctionRef<Value(const Values&)> next) const {
    return local(label, tabulate(state.shape(), [&](const Values& i) {
                   return select(is_running(mirrored(step_), i[0]), next(i), state.at(i));
                 }));
  }

 private:
  Value row(int gate, const Values& i) const { return gate * layer_.hidden() + i[1]; }
  Value biased(Value x, Value entry) const { return layer_.bias.is_none() ? x : x + layer_.bias(d_, entry); }

  const Layer& layer_;
  int d_;
  bool backward_;
  Value step_;
  Value inputs_;
};

/// The first state at every time, then the last value of each state.
Value run(const Layer& layer, const Values& initial, FunctionRef<Values(const Pass&, const Values&)> cell) {
  std::vector<Values> results(1 + initial.size());
  for (int d = 0; d < layer.directions(); ++d) {
    const Pass pass(layer, d);
    Values first;
    for (const Value state : initial) first.push_back(layer.initial(state, d));
    const Values history =
        scan(pass.step(), tuple(first), [&](Value states) { return tuple(cell(pass, states.items())); }).items();
    results[0].push_back(tabulate(history[0].shape(), [&](const Values& i) {
      return select(pass.is_running(i[0], i[1]), history[0](pass.mirrored(i[0]), i[1], i[2]), 0);
    }));
    for (size_t s = 0; s < initial.size(); ++s) {
      local("history", history[s]);
      results[1 + s].push_back(tabulate(first[s].shape(), [&](const Values& i) {
        return select(layer.steps() > 0, history[s](layer.steps() - 1, i[0], i[1]), first[s].at(i));
      }));
    }
  }
  Values stacked;
  for (const Values& directions : results) stacked.push_back(stack(directions, {.axis = stacked.empty() ? 1 : 0}));
  return tuple(stacked);
}

Value rnn(Real x, Real w, Real r, Real bias, Real h0, Numeric lengths, std::string_view direction, Value activations,
          Value clip) {
  Layer layer{x, w, r, bias, lengths, direction, activations, clip};
  layer.check(1, 1);
  return run(layer, Values(1, h0), [](const Pass& pass, const Values& states) {
    const Value products = pass.recur(states[0], 0, 1);
    return Values(1, pass.advance("h", states[0], [&](const Values& i) {
      return pass.gate(0, "tanh", pass.argument(products, 0, i));
    }));
  });
}

Value gru(Real x, Real w, Real r, Real bias, Real h0, Numeric lengths, std::string_view direction, Value activations,
          Value clip, std::string_view gates, bool reset_after) {
  Layer layer{x, w, r, bias, lengths, direction, activations, clip};
  layer.check(3, 2);
  const int update = static_cast<int>(gates.find('z'));
  const int reset = static_cast<int>(gates.find('r'));
  return run(layer, Values(1, h0), [&](const Pass& pass, const Values& states) {
    const Value h = states[0];
    const Value products = pass.recur(h, 0, reset_after ? 3 : 2);
    const auto gate = [&](int which, const Values& i) {
      return pass.gate(0, "sigmoid", pass.argument(products, which, i));
    };
    const auto kept = [&](const Values& i) { return gate(reset, i) * h.at(i); };
    const Value second = reset_after ? none : pass.recur(local("reset", tabulate(h.shape(), kept)), 2, 1);
    return Values(1, pass.advance("h", h, [&](const Values& i) {
      const Value memory =
          reset_after ? gate(reset, i) * pass.from_state(products, 0, 2, i) : pass.from_state(second, 2, 2, i);
      const Value z = gate(update, i);
      return (1 - z) * pass.gate(1, "tanh", pass.from_input(2, i) + memory) + z * h.at(i);
    }));
  });
}

Value lstm(Real x, Real w, Real r, Real bias, Real h0, Real c0, Numeric lengths, std::string_view direction,
           Value activations, Value clip, std::string_view gates, Real peepholes, bool coupled, bool quantized) {
  Layer layer{x, w, r, bias, lengths, direction, activations, clip, quantized};
  layer.check(4, 3);
  if (!peepholes.is_none())
    peepholes = expect_shape(peepholes, {layer.directions(), 3 * layer.hidden()}, "'peepholes'");
  return run(layer, {h0, c0}, [&](const Pass& pass, const Values& states) {
    const Value products = pass.recur(states[0], 0, 4);
    const auto argument = [&](char name, const Values& i) {
      return pass.argument(products, static_cast<int>(gates.find(name)), i);
    };
    const auto gate = [&](char name, Value cell, const Values& i) {
      if (peepholes.is_none()) return pass.gate(0, "sigmoid", argument(name, i));
      const Value weight = peepholes(pass.direction(), std::string_view("iof").find(name) * layer.hidden() + i[1]);
      return pass.gate(0, "sigmoid", argument(name, i) + weight * cell.at(i));
    };
    const Value c = pass.advance("c", states[1], [&](const Values& i) {
      const Value input = gate('i', states[1], i);
      const Value forget = coupled ? 1 - input : gate('f', states[1], i);
      return forget * states[1].at(i) + input * pass.gate(1, "tanh", argument('c', i));
    });
    const auto output = [&](const Values& i) { return gate('o', c, i) * pass.function(2, "tanh", c.at(i)); };
    return Values{pass.advance("h", states[0], output), c};
  });
}

}  // namespace

Operators recurrent_operators() {
  return {
      in_f32({"rnn(x, w, r; bias?, h0?, lengths?, direction=forward|reverse|bidirectional, activations?, clip?)",
              "A plain recurrent layer over `x: [T, B, I]`, with `w: [D, H, I]`, `r: [D, H, H]` and their biases end "
              "to end "
              "in "
              "`[D, 2 * H]`, for D directions. Gives `(y: [T, D, B, H], h: [D, B, H])`. `activations` lists each "
              "direction's "
              "functions: an operator's name, or a list such as `[\"elu\", 0.5]`, `[\"affine\", a, b]` or "
              "`[\"scaled_tanh\", a, b]`. `clip` bounds their arguments.",
              rnn}),
      in_f32({"gru(x, w, r; bias?, h0?, lengths?, direction=forward|reverse|bidirectional, activations?, clip?, "
              "gates=zrh|rzh, reset_after=false)",
              "Likewise with three gates, whose weights are stacked in the order `gates`. With `reset_after` the reset "
              "gate "
              "scales the recurrent product, not the state.",
              gru}),
      in_f32({"lstm(x, w, r; bias?, h0?, c0?, lengths?, direction=forward|reverse|bidirectional, activations?, clip?, "
              "gates=iofc|ifco, peepholes?, coupled=false, quantized=false)",
              "Likewise with four gates; gives `(y, h, c)`. Peepholes are `[D, 3 * H]` in the order i, o, f. If "
              "`coupled`, "
              "the forget gate is 1 less the input gate. If `quantized`, the input and each state pass through "
              "`dynamic_quantize` before they meet the weights.",
              lstm}),
  };
}

}  // namespace tdsl::ops
