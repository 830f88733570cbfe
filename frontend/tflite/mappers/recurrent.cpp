// The LSTM and the SVDF, whose states are variable tensors.
#include <algorithm>
#include <cmath>

#include "frontend/tflite/mapper.h"

namespace tdsl::tflite {
namespace {

// The places of its inputs. Each of the first three is that of the input gate, and the others follow.
constexpr size_t kWeights = 1;
constexpr size_t kRecurrent = 5;
constexpr size_t kBiases = 12;
constexpr size_t kHidden = 18;
constexpr size_t kCell = 19;
enum Gate : uint8_t { kInput, kForget, kCandidate, kOutput };
constexpr int kTanh = 4;

class Lstm {
 public:
  explicit Lstm(const Node& node)
      : node_(node), options_(node.options(&file::Operator::options_as_Lstm)), is_whole_(node.input(0).is_quantized()) {
    const auto has = [&](size_t position) { return node.has(position); };
    if (std::ranges::any_of(std::array<size_t, 9>{9, 10, 11, 16, 17, 20, 21, 22, 23}, has) || options_.diagonal())
      refuse("peepholes, projections, norms and diagonal weights are not supported");
    if (options_.activation() != kTanh) refuse("its activation must be tanh");
    if (is_whole_ && node.input(kCell).type != i16) refuse("its cell must be i16");
  }

  Term run() const {
    const int time = options_.time_major() ? 0 : 1;
    const Terms shape = {node_[0].extent(1 - time), -1};
    const Terms first = {node_.call("reshape", {node_[kHidden], shape}), node_.call("reshape", {node_[kCell], shape})};
    const Terms states = node_.builder.scan(node_[0].extent(time), first, [&](const Term& t, const Terms& before) {
      return step(node_.call("take", {node_[0], t, time}), before[0], before[1]);
    });
    for (const size_t i : {0, 1}) {
      Tensor& state = node_.input(kHidden + i);
      state.term = node_.call("reshape", {node_.call("take", {states[i], -1, 0}), state.shape});
    }
    return time == 0 ? states[0] : node_.call("transpose", {states[0], {1, 0, 2}});
  }

 private:
  // Gates go into their functions with 12 bits of fraction, and come out with 15.
  static constexpr float kInScale = 0x1p-12F;
  static constexpr double kOutScale = 0x1p-15;

  Term words(const Term& x) const { return is_whole_ ? node_.call("clamp", {x, INT16_MIN, INT16_MAX}) : x; }

  Term product(size_t like, const Term& x, size_t weights, const Term& bias) const {
    if (!is_whole_) {
      const Term sums = node_.call("matmul", {x, node_.real(weights), false, true});
      return bias.is_none() ? sums : sums + bias;
    }
    Tensor operand = node_.input(like);
    operand.term = x;
    const Term sums = dense_sums(node_, operand, node_.input(weights), bias);
    return words(node_.rescaled(sums, dense_factors(operand, node_.input(weights), kInScale)));
  }

  /// `x` has `12 - shift` bits of fraction.
  Term squashed(const std::string& name, const Term& x, int shift = 0) const {
    if (!is_whole_) return node_.call(name, {x});
    const Term steps = shift >= 0 ? x * (3 << shift) : (x * 3 + (1 << (-shift - 1))) >> -shift;
    return node_.cast(i32, node_.call("fixed_" + name, {steps, "table"}));
  }

  Term times(const Term& a, const Term& b, double factor) const {
    return is_whole_ ? node_.rescaled(a * b, {Factor(factor)}) : a * b;
  }

  Terms step(const Term& x, const Term& hidden, const Term& cell) const {
    const auto gate = [&](Gate which) {
      const Term given = product(0, x, kWeights + which, node_[kBiases + which]);
      const Term sum = words(given + product(kHidden, hidden, kRecurrent + which, {}));
      return squashed(which == kCandidate ? "tanh" : "sigmoid", sum);
    };
    const double scale = is_whole_ ? node_.input(kCell).scale() : 1;
    const int shift = is_whole_ ? 12 + static_cast<int>(std::lround(std::log2(scale))) : 0;
    if (std::abs(shift) > 12) refuse("the scale of its cell is out of range");
    const Term kept = words(times(gate(kForget), is_whole_ ? node_.cast(i32, cell) : cell, kOutScale));
    const Term admitted = gate(kInput);
    Term next = words(kept + words(times(admitted, gate(kCandidate), kOutScale * kOutScale / scale)));
    if (const double clip = options_.cell_clip(); clip > 0) {
      const Term most = is_whole_ ? Term(static_cast<int>(std::min<double>(clip / scale, INT16_MAX))) : Term(clip);
      next = node_.call("clamp", {next, -most, most});
    }
    const Term shown = squashed("tanh", next, shift);
    if (!is_whole_) return {shown * gate(kOutput), next};
    const Tensor& h = node_.input(kHidden);
    const int64_t most = h.type == i8 ? INT8_MAX : INT16_MAX;
    const Term steps = times(shown, gate(kOutput), kOutScale * kOutScale / h.scale()) + h.zero();
    return {node_.cast(h.type, node_.call("clamp", {steps, -most - 1, most})), node_.cast(i16, next)};
  }

  const Node& node_;
  const file::Lstm& options_;
  bool is_whole_;
};

/// Each filter keeps its last few features, and weighs them over time. Each unit adds up some filters.
Term svdf(const Node& node) {
  const auto& o = node.options(&file::Operator::options_as_Svdf);
  Tensor& state = node.input(4);
  const Ints& taps = node.input(2).shape;
  const int64_t batch = node.input(0).shape.at(0);
  const bool is_whole = node.input(0).is_quantized();
  if (is_whole && node.input(0).type != i8) refuse("its input must be of floats or i8");

  Term features;
  if (is_whole) {
    const Factor factor(node.input(0).scale() * node.input(1).scale() / state.scale());
    const int most = state.type == i8 ? INT8_MAX : INT16_MAX;
    const Term sums = dense_sums(node, node.input(0), node.input(1), {});
    features =
        node.cast(state.type, node.rescaled(sums, {factor}, {{"low", -most - 1}, {"high", most}}) + state.zero());
  } else {
    features = node.call("matmul", {node[0], node.real(1), false, true});
  }
  const Term all = node.builder.slice();
  const Term older =
      node.call("reshape", {state.term, {batch, taps.at(0), taps.at(1)}})(all, all, node.builder.slice(1));
  const Term memory = node.call("concat", {Terms{older, node.call("reshape", {features, {batch, taps[0], 1}})}, 2});
  state.term = node.call("reshape", {memory, state.shape});

  const Term terms =
      is_whole ? (node.cast(i32, memory) - state.zero()) * node.cast(i32, node[2]) : memory * node.real(2);
  Term sums = node.call("sum", {node.call("reshape", {terms, {batch, -1, o.rank() * taps[1]}}), 2});
  if (node.has(3)) sums = sums + node[3];
  if (!is_whole) return node.finished(sums, o.activation());
  // TFLite Micro leaves the activation to the range of the result.
  return node.requantized(sums, {Factor(state.scale() * node.input(2).scale() / node.output().scale())});
}

}  // namespace

Mappers recurrent_mappers() {
  return {
      {"SVDF", svdf, Mapper::Integers::Computed},
      {"UNIDIRECTIONAL_SEQUENCE_LSTM", [](const Node& node) { return Lstm(node).run(); }, Mapper::Integers::Computed}};
}

}  // namespace tdsl::tflite
