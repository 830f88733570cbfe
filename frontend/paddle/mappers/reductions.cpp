// Reductions, running totals and sorts.
#include <cmath>

#include "frontend/paddle/scope.h"

namespace tdsl::paddle {
namespace {

Options reduced_axes(Node& node, const Term& x, const Ints& otherwise = {}) {
  const Ints axes = node.integers("dim|axis", otherwise);
  const bool takes_all = axes.empty() || x.rank() == 0 || node.flag("reduce_all|asvector");
  return {{"axis", takes_all ? Term() : Term(axes)}, {"keepdims", node.flag("keep_dim|keepdim")}};
}

auto reduction(const char* name) {
  return [name](Node& node) {
    return node.cast(node["X"].dtype(), node.call(name, {node["X"]}, reduced_axes(node, node["X"])));
  };
}

auto truth_reduction(const char* name) {
  return [name](Node& node) { return node.call(name, {node.cast(boolean, node["X"])}, reduced_axes(node, node["X"])); };
}

/// Truth values and `i32` are summed as `i64`, except in early files, whose declarations show it.
Term sum(Node& node) {
  const Term x = node["X"];
  const TensorType* declared =
      node.output_count("Out") == 1 ? node.step().scope.declaration(node.op().outputs.at("Out")[0]) : nullptr;
  const bool widens =
      x.dtype() == boolean || (x.dtype() == i32 && (declared == nullptr || declared->element != "int32"));
  const DType type = node.dtype("out_dtype|dtype", widens ? i64 : x.dtype());
  return node.cast(type, node.call("sum", {node.cast(type, x)}, reduced_axes(node, x)));
}

Term p_norm(Node& node) {
  const Term x = node["X"];
  const double order = node.real("porder", 2);
  const Options axes = reduced_axes(node, x, {-1});
  if (order > 0) return node.call("norm", {x, order}, axes);
  if (order == 0) return node.call("sum", {node.cast(x.dtype(), x != 0)}, axes);
  const Term size = node.call("abs", {x});
  if (std::isinf(order)) return node.call("min", {size}, axes);
  return node.call("pow", {node.call("sum", {node.call("pow", {size, order})}, axes), 1 / order});
}

auto winner(const char* name) {
  return [name](Node& node) {
    const int64_t axis = node.integer("axis", -1);
    const bool is_flat = node.flag("flatten") || node["X"].rank() == 0;
    const Term index = node.call(name, {node["X"], is_flat ? Term() : Term(axis), node.flag("keepdims")});
    return node.cast(node.dtype("dtype", i64), index);
  };
}

auto running(const char* name) {
  return [name](Node& node) {
    const int64_t axis = node.integer("axis|dim", -1);
    const Term x = node["X"];
    return node.cast(x.dtype(), node.call(name, {x, node.flag("flatten") ? Term() : Term(axis), node.flag("exclusive"),
                                                 node.flag("reverse")}));
  };
}

Terms top_k(Node& node) {
  return node.call("top_k", {node["X"], node.number("K|k", 1), node.integer("axis", -1), node.flag("largest", true)})
      .items();
}

Terms argsort(Node& node) {
  const Terms arguments = {node["X"], node.integer("axis", -1), node.flag("descending")};
  return {node.call("sort", arguments), node.call("argsort", arguments)};
}

}  // namespace

Mappers reduction_mappers() {
  return {
      {"reduce_sum pd_op.sum(X, dim)", sum},
      {"reduce_mean mean(X, dim)", reduction("mean")},
      {"reduce_max reduce_amax pd_op.max pd_op.amax(X, dim)", reduction("max")},
      {"reduce_min reduce_amin pd_op.min pd_op.amin(X, dim)", reduction("min")},
      {"reduce_prod pd_op.prod(X, dim)", reduction("prod")},
      {"reduce_all pd_op.all(X)", truth_reduction("all")},
      {"reduce_any pd_op.any(X)", truth_reduction("any")},
      {"logsumexp(X)", reduction("logsumexp")},
      {"frobenius_norm(X, dim)", reduction("norm")},
      in_f32({"p_norm(X)", p_norm}),
      {"arg_max pd_op.argmax(X, axis)", winner("argmax")},
      {"arg_min pd_op.argmin(X, axis)", winner("argmin")},
      {"cumsum(X, axis)", running("cumsum")},
      {"cumprod(X)", running("cumprod")},
      {"top_k top_k_v2 pd_op.topk(X, K) -> Out, Indices", top_k},
      {"argsort(X) -> Out, Indices", argsort},
  };
}

}  // namespace tdsl::paddle
