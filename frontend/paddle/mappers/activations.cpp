// Functions of each element.
#include "frontend/paddle/mapper.h"

namespace tdsl::paddle {
namespace {

auto function(const char* name) {
  return [name](Node& node) { return node.call(name, {node["X"]}); };
}

/// One with a setting, which the operator takes second.
auto function(const char* name, const char* setting, double otherwise) {
  return [=](Node& node) { return node.call(name, {node["X"], node.real(setting, otherwise)}); };
}

Term hard_swish(Node& node) {
  const Term x = node["X"];
  const double offset = node.real("offset", 3);
  const double threshold = node.real("threshold", 6);
  const double scale = node.real("scale", 6);
  if (offset == 3 && threshold == 6 && scale == 6) return node.call("hard_swish", {x});
  return x * node.call("clamp", {x + offset, 0, threshold}) / scale;
}

Term prelu(Node& node) {
  const Term x = node["X"];
  const Term alpha = node["Alpha"];
  const std::string mode = choice(node, "mode", {"all", "channel", "element"});
  if (mode == "all") return node.call("leaky_relu", {x, sole(alpha)});
  const Term slopes = mode == "channel" ? along_channels(node, alpha, x, is_channels_last(node))
                                        : node.call("reshape", {alpha, replaced(x.shape(), 0, 1)});
  return node.call("leaky_relu", {x, slopes});
}

/// Above its threshold softplus is taken to be the identity.
Term softplus_of(Node& node, const Term& x, double beta, double threshold) {
  const Term scaled = beta == 1 ? x : x * beta;
  const Term soft = node.call("softplus", {scaled});
  return node.builder().select(scaled > threshold, x, beta == 1 ? soft : soft / beta);
}

Term mish(Node& node) {
  const Term x = node["X"];
  const double threshold = node.real("threshold|lambda", 20);
  return threshold >= 20 ? node.call("mish", {x}) : x * node.call("tanh", {softplus_of(node, x, 1, threshold)});
}

Term round(Node& node) {
  const Term x = node["X"];
  if (node.integer("decimals", 0) != 0) refuse("rounding to decimal places is not supported");
  if (node.flag(kTiesToEven) || !is_float(x.dtype())) return node.call("round", {x});
  const Term whole = node.call("trunc", {x});
  return node.builder().select(node.call("abs", {x - whole}) >= 0.5, whole + node.call("sign", {x}), whole);
}

/// The limits that stand for "none" are the ends of a float's range, whatever the type is.
Term clip(Node& node) {
  const Term x = node["X"];
  const auto limit = [&](std::string_view names) { return number_in(node, x.dtype(), node.number(names)); };
  const Term low = limit("Min|min");
  return node.call("clamp", {x, low, limit("Max|max")});
}

Term dropout(Node& node) {
  node.ignore("Seed|dropout_prob");
  Term x = node["X"];
  if (choice(node, "dropout_implementation|mode", {"downgrade_in_infer", "upscale_in_train"}) == "upscale_in_train") {
    return x;
  }
  return x * as_written(1 - static_cast<float>(node.real("dropout_prob", 0.5)));
}

Term maxout(Node& node) {
  const Term x = node["X"];
  const int a = axis_of(node, "axis", 1, x.rank());
  Terms shape = replaced(x.shape(), a, -1);
  shape.insert(shape.begin() + a + 1, node.integer("groups", 1));
  return node.call("max", {node.call("reshape", {x, shape})}, {{"axis", a + 1}});
}

}  // namespace

Mappers activation_mappers() {
  return {
      {"abs(X)", function("abs")},
      {"acos(X)", function("acos")},
      {"acosh(X)", function("acosh")},
      {"asin(X)", function("asin")},
      {"asinh(X)", function("asinh")},
      {"atan(X)", function("atan")},
      {"atanh(X)", function("atanh")},
      {"ceil(X)", function("ceil")},
      {"cos(X)", function("cos")},
      {"cosh(X)", function("cosh")},
      {"erf(X)", function("erf")},
      {"exp(X)", function("exp")},
      {"expm1(X)", function("expm1")},
      {"floor(X)", function("floor")},
      {"isfinite_v2 pd_op.isfinite(X)", function("isfinite")},
      {"isinf_v2 pd_op.isinf(X)", function("isinf")},
      {"isnan_v2 pd_op.isnan(X)", function("isnan")},
      {"log(X)", function("log")},
      {"log10(X)", function("log10")},
      {"log1p(X)", function("log1p")},
      {"log2(X)", function("log2")},
      {"reciprocal(X)", function("reciprocal")},
      {"relu(X)", function("relu")},
      {"rsqrt(X)", function("rsqrt")},
      {"sigmoid(X)", function("sigmoid")},
      {"sign(X)", function("sign")},
      {"silu(X)", function("silu")},
      {"sin(X)", function("sin")},
      {"sinh(X)", function("sinh")},
      {"softsign(X)", function("softsign")},
      {"sqrt(X)", function("sqrt")},
      {"square(X)", function("square")},
      {"tan(X)", function("tan")},
      {"tanh(X)", function("tanh")},
      {"trunc(X)", function("trunc")},
      {"celu(X)", function("celu", "alpha", 1)},
      {"elu(X)", function("elu", "alpha", 1)},
      {"hard_shrink pd_op.hardshrink(X)", function("shrink", "threshold", 0.5)},
      {"leaky_relu(X)", function("leaky_relu", "alpha|negative_slope", 0.02)},
      {"swish(X)", function("silu", "beta", 1)},
      {"brelu pd_op.hardtanh(X)",
       [](Node& node) { return node.call("clamp", {node["X"], node.real("t_min", 0), node.real("t_max", 24)}); }},
      {"clip(X, Min, Max)", clip},
      in_f32({"dropout(X, Seed, dropout_prob)", dropout}),
      {"gelu(X)", [](Node& node) { return node.call("gelu", {node["X"], node.flag("approximate") ? "tanh" : "erf"}); }},
      {"hard_sigmoid pd_op.hardsigmoid(X)",
       [](Node& node) {
         return node.call("hard_sigmoid", {node["X"], node.real("slope", 0.2), node.real("offset", 0.5)});
       }},
      in_f32({"hard_swish pd_op.hardswish(X)", hard_swish}),
      {"logsigmoid(X)", [](Node& node) { return -node.call("softplus", {-node["X"]}); }},
      {"maxout(X)", maxout},
      in_f32({"mish(X)", mish}),
      {"prelu(X, Alpha)", prelu},
      {"relu6(X)", [](Node& node) { return node.call("clamp", {node["X"], 0, node.real("threshold", 6)}); }},
      {"round(X)", round},
      {"selu(X)",
       [](Node& node) {
         return node.call("selu",
                          {node["X"], node.real("alpha", 1.6732632423543772), node.real("scale", 1.0507009873554805)});
       }},
      in_f32(
          {"softplus(X)",
           [](Node& node) { return softplus_of(node, node["X"], node.real("beta", 1), node.real("threshold", 20)); }}),
      {"softshrink(X)",
       [](Node& node) {
         const double threshold = node.real("lambda|threshold", 0.5);
         return node.call("shrink", {node["X"], threshold, threshold});
       }},
      in_f32({"stanh(X)",
              [](Node& node) {
                return node.call("tanh", {node["X"] * node.real("scale_a", 0.67)}) * node.real("scale_b", 1.7159);
              }}),
      in_f32({"tanh_shrink(X)", [](Node& node) { return node["X"] - node.call("tanh", {node["X"]}); }}),
      {"thresholded_relu(X)",
       [](Node& node) {
         return node.builder().select(node["X"] > node.real("threshold", 1), node["X"], node.real("value", 0));
       }},
  };
}

}  // namespace tdsl::paddle
