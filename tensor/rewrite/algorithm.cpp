#include "tensor/rewrite/algorithm.h"

#include <cmath>

#include "tdsl/text.h"
#include "tensor/ir/fail.h"
#include "tensor/rewrite/algorithms.h"
#include "tensor/rewrite/blocks.h"
#include "tensor/rewrite/dot.h"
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
  const auto estimate = [](ir::Expr e) { return static_cast<double>(ir::constant_value(e).value_or(64)); };
  // A schedule means the same on every target, so the choice is that of a scalar core.
  const Target target{.vector_bytes = 0};
  const auto cycles = [&](int tile) { return winograd_cycles(definition, tile, {estimate, target}); };
  const std::optional<ir::Exprs> large =
      cycles(2).value_or(HUGE_VAL) < cycles(4).value_or(0) ? std::nullopt : winograd(definition, 4);
  return large ? large : winograd(definition, 2);
}

constexpr std::string_view kAttention = "a sum of products with a softmax that nothing else reads";
constexpr std::string_view kIntegerProducts = "an i32 sum of products of integers that fit the instruction's operands";

const Algorithm kAlgorithms[] = {
    {"direct", "", false, [](const Definition& d) { return std::optional(d.elements); }},
    {"staged", "a second long reduction, or a costly part that its loops repeat", false, stage_reductions},
    {"factored", "a reduction over a flattened tensor with open extents", false, factor_reductions},
    {"running", "a scan of sums, products or extremes that is read along its steps", false, reduce_prefixes},
    {"parted", "a concat of over 64 pieces", false, join_in_parts},
    {"scaled", "a constant factor after a sum of products with constant weights", false, scale_weights},
    {"biased", "a constant added to an integer sum that has one already", false, join_biases},
    {"selected", "a sum of products with a one-hot vector", true, select_term},
    {"integer", "a sum of products of integers that were scaled to floats", false, multiply_integers},
    {"ordered", "the greatest of integers that were scaled to floats", false, compare_integers},
    {"tabled", "a byte that a function, or several roundings, make from one other byte", false, look_up_bytes},
    {"requantized", "a rounding of scaled integers", true, fold_scales},
    {"bounded", "a `requantized` rounding of another's bytes, with factors by channel", true, saturate_once},
    {"rounded", "a sum of products of a `coarse` tensor and weights that are scaled by blocks", true, round_by_blocks},
    {"halved", "a read of a tensor that an earlier product rounds to bf16", true, read_rounded},
    {"narrow", "a read of a large constant that is widened from a narrower one", false, widen_late},
    {"paired", kIntegerProducts, false, [](const Definition& d) { return use_dot(d, instruction_named("pmaddwd")); }},
    {"deferred", kAttention, true, defer_division},
    {"flash", kAttention, true, attend_by_blocks},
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

Algorithm dot_algorithm(std::string_view instruction) {
  const Instruction& row = instruction_named(instruction);
  const bool rounds = is_float(row.form.left);
  return {row.name, rounds ? "an f32 sum of products" : kIntegerProducts, rounds, [&row](const Definition& d) {
            const std::optional<ir::Exprs> by_blocks = use_dot_by_blocks(d, row.form);
            return by_blocks ? by_blocks : use_dot(d, row);
          }};
}

}  // namespace tdsl::rewrite
