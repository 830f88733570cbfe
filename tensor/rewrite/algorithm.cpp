#include "tensor/rewrite/algorithm.h"

#include "tdsl/text.h"
#include "tensor/ir/fail.h"
#include "tensor/rewrite/algorithms.h"
#include "tensor/rewrite/flash.h"
#include "tensor/rewrite/one_pass.h"
#include "tensor/rewrite/staged.h"
#include "tensor/rewrite/trimmed.h"
#include "tensor/rewrite/winograd.h"

namespace tdsl::rewrite {
namespace {

constexpr std::string_view kCorrelation =
    "a float convolution of stride 1 with a kernel of 2 to 5, and tiles of at most 36 points";

std::optional<ir::Exprs> winograd_by_cost(const Definition& definition) {
  const auto share = [&](int tile) {
    return winograd_share(
        definition, tile, [](ir::Expr e) { return static_cast<double>(ir::constant_value(e).value_or(64)); }, 1);
  };
  const std::optional<ir::Exprs> large =
      share(2).value_or(1) < share(4).value_or(0) ? std::nullopt : winograd(definition, 4);
  return large ? large : winograd(definition, 2);
}

constexpr Algorithm kAlgorithms[] = {
    {"direct", "", false, [](const Definition& d) { return std::optional(d.elements); }},
    {"staged", "a second long reduction, or a costly part that its loops repeat", false, stage_reductions},
    {"factored", "a reduction over a flattened tensor with open extents", false, factor_reductions},
    {"running", "a scan of sums, products or extremes that is read along its steps", false, reduce_prefixes},
    {"parted", "a concat of over 64 pieces", false, join_in_parts},
    {"scaled", "a constant factor after a sum of products with constant weights", false, scale_weights},
    {"selected", "a sum of products with a one-hot vector", true, select_term},
    {"integer", "a sum of products of integers that were scaled to floats", false, multiply_integers},
    {"paired", "an i32 sum of products of 8 or 16-bit integers", false, pair_products},
    {"flash", "a sum of products with a softmax that nothing else reads", true, attend_by_blocks},
    {"online", "a maximum, and a sum of exponentials that it shifts", true, softmax_online},
    {"welford", "a mean, and a sum of squared deviations from it", true, variance_by_welford},
    {"trimmed", "a float convolution of at most 27 taps, over padding of zeros", true, trim_taps},
    {"winograd", kCorrelation, true, winograd_by_cost},
    {"winograd2", kCorrelation, true, [](const Definition& d) { return winograd(d, 2); }},
    {"winograd4", kCorrelation, true, [](const Definition& d) { return winograd(d, 4); }},
};

}  // namespace

const Algorithm& algorithm_named(std::string_view name) {
  std::string names;
  for (const Algorithm& algorithm : kAlgorithms) {
    if (algorithm.name == name) return algorithm;
    names += fmt::format("{}{}", names.empty() ? "" : ", ", algorithm.name);
  }
  Error error(fmt::format("there is no algorithm called {}", source_name(name)));
  error.help.push_back("the algorithms are " + names);
  throw error;
}

}  // namespace tdsl::rewrite
