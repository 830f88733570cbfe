// Fourier transforms, windows and filter banks.
#include "frontend/onnx/mapper.h"

namespace tdsl::onnx {
namespace {

DType output_type(Node& node) { return element_type(node.integer("output_datatype", 1)); }

Term dft(Node& node) {
  const Term axis = node.version() < 20 ? Term(node.integer("axis", 1)) : node.plain(2);
  return node.call("dft", {node[0], axis, node.plain(1), node.flag("inverse"), node.flag("onesided")});
}

Term stft(Node& node) {
  // Some exporters leave out the last axis of a real signal.
  const Term signal = node[0].rank() == 2 ? node.call("unsqueeze", {node[0], 2}) : node[0];
  return node.call("stft", {signal, node.plain(1), node.optional(2), node.plain(3), node.flag("onesided", true)});
}

auto window(const char* kind) {
  return [kind](Node& node) {
    return node.call("cosine_window", {node.plain(0), kind, node.flag("periodic", true), output_type(node)});
  };
}

/// From opset 29 it is `alpha - beta * cos`, which is Hann's window scaled and raised.
Term hamming_window(Node& node) {
  if (node.version() < 29) return window("hamming")(node);
  const double beta = node.real("beta", 0.46);
  const Term hann = node.call("cosine_window", {node.plain(0), "hann", node.flag("periodic", true), f64});
  return node.cast(output_type(node), hann * (2 * beta) + (node.real("alpha", 0.54) - beta));
}

Term mel_weights(Node& node) {
  return node.call("mel_weights",
                   {node.plain(0), node.plain(1), node.plain(2), node.plain(3), node.plain(4), output_type(node)});
}

}  // namespace

Mappers signal_mappers() {
  return {
      {"DFT", dft},
      {"STFT", stft},
      {"HannWindow", window("hann")},
      {"HammingWindow", hamming_window},
      {"BlackmanWindow", window("blackman")},
      {"MelWeightMatrix", mel_weights},
  };
}

}  // namespace tdsl::onnx
