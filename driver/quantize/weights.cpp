#include "driver/quantize/weights.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <span>

#include "driver/inputs.h"

namespace tdsl::driver::quantization {
namespace {

constexpr int64_t kBlock = 32;
constexpr int64_t kMostTaps = 128;
constexpr float kTopByte = 127;
constexpr float kTopNibble = 15;
/// Engines round a bias to 32 bits in steps of the scale, so no channel's may be too small a share of the largest.
constexpr float kLeastScaleShare = 0x1p-12;

Array as_type(const Array& array, DType type) {
  return converted(array, type, "the weights", [](std::string_view) {});
}

std::span<float> floats(const Array& array) { return {array.data<float>(), static_cast<size_t>(array.size())}; }

bool is_finite(const Array& array) {
  return std::ranges::all_of(floats(array), [](float w) { return std::isfinite(w); });
}

/// An array as `[outer, extent, inner]`, about one of its axes or none.
struct Around {
  Around(const Array& array, std::optional<int> axis) {
    for (int a = 0; a < std::ssize(array.shape()); ++a)
      (!axis || a > *axis ? inner : a < *axis ? outer : extent) *= array.shape()[a];
  }

  int64_t at(int64_t before, int64_t place, int64_t after) const { return (before * extent + place) * inner + after; }

  int64_t outer = 1;
  int64_t extent = 1;
  int64_t inner = 1;
};

Array with_extent(DType type, const Array& like, int axis, int64_t extent) {
  std::vector<int64_t> shape = like.shape();
  shape[axis] = extent;
  return {type, shape};
}

/// Adds an array to those of `narrow`, and gives its `load`.
Expr stored(NarrowWeights& narrow, const std::string& key, const Array& array) {
  narrow.arrays.push_back({key, array});
  return load_expr(key);
}

/// Rounds the taps of one kernel, and then moves those that were nearest to a tie until their errors cancel.
/// Neighbouring pixels are much alike, so the sum of the errors is most of what reaches the result.
void round_together(std::span<const float> exact, std::span<int8_t> codes) {
  float excess = 0;
  for (size_t tap = 0; tap < exact.size(); ++tap) {
    codes[tap] = static_cast<int8_t>(std::nearbyint(exact[tap]));
    excess += static_cast<float>(codes[tap]) - exact[tap];
  }
  const int direction = excess > 0 ? 1 : -1;
  const auto lead = [&](size_t tap) {
    return (static_cast<float>(codes[tap]) - exact[tap]) * static_cast<float>(direction);
  };
  for (auto moves = static_cast<int>(std::nearbyint(std::abs(excess))); moves > 0; --moves) {
    size_t furthest = 0;
    for (size_t tap = 1; tap < exact.size(); ++tap) furthest = lead(tap) > lead(furthest) ? tap : furthest;
    codes[furthest] = static_cast<int8_t>(codes[furthest] - direction);
  }
}

/// Of filters `[out, in, taps...]`; else 1.
int64_t taps_of(const Layer& layer) {
  const std::vector<int64_t>& shape = layer.weights.shape();
  const int64_t taps = layer.weights.size() / shape[0] / shape[1];
  return layer.channel_axis == 0 && layer.summed_axis && taps <= kMostTaps ? taps : 1;
}

/// Symmetric, with a scale for each channel, which is what integer products take.
NarrowWeights in_bytes(const Layer& layer, const Array& weights, NameSupply& names) {
  const Around around(weights, layer.channel_axis);
  const auto channel = [&](int64_t i) { return i / around.inner % around.extent; };
  const Array scales(f32, layer.channel_axis ? std::vector{around.extent} : std::vector<int64_t>());
  const std::span<float> steps = floats(scales);
  const std::span<float> w = floats(weights);
  for (int64_t i = 0; i < weights.size(); ++i)
    steps[channel(i)] = std::max(steps[channel(i)], std::abs(w[i]) / kTopByte);
  const float least = std::max(std::ranges::max(steps) * kLeastScaleShare, FLT_MIN);
  for (float& step : steps) step = std::max(step, least);

  const Array codes(i8, weights.shape());
  NarrowWeights narrow{.format = "int8", .rounded = Array(f32, weights.shape())};
  std::vector<float> exact(taps_of(layer));
  for (int64_t first = 0; first < weights.size(); first += std::ssize(exact)) {
    const float step = steps[channel(first)];
    const std::span<int8_t> kernel(codes.data<int8_t>() + first, exact.size());
    for (size_t tap = 0; tap < exact.size(); ++tap) exact[tap] = w[first + tap] / step;
    round_together(exact, kernel);
    for (size_t tap = 0; tap < exact.size(); ++tap)
      floats(narrow.rounded)[first + tap] = static_cast<float>(kernel[tap]) * step;
  }
  narrow.expression = call_expr(
      "dequantize", {stored(narrow, layer.key, codes), stored(narrow, names.fresh(layer.key + "/scale"), scales)},
      {{"axis", layer.channel_axis.value_or(0)}});
  return narrow;
}

struct BlockGrid {
  float scale;
  float zero;

  float steps(float w) const { return std::clamp(std::rint(w / scale), -zero, kTopNibble - zero); }
};

/// The grid of 16 levels with the least squared error, of those that span nearly the block's range.
BlockGrid fitted(std::span<const float> block) {
  const float low = std::min(std::ranges::min(block), 0.0F);
  const float high = std::max(std::ranges::max(block), 0.0F);
  const float full = std::max(high / kTopNibble - low / kTopNibble, FLT_MIN);
  const float middle = low / 2 + high / 2;
  BlockGrid best{};
  double least = HUGE_VAL;
  for (const float share : {1.0F, 1.03F, 0.98F, 0.96F, 0.94F, 0.92F, 0.9F, 0.87F}) {
    const float scale = full * share;
    const BlockGrid grid{scale, std::clamp(std::rint(kTopNibble / 2 - middle / scale), 0.0F, kTopNibble)};
    double error = 0;
    for (const float w : block) error += std::pow(double{grid.steps(w) * scale} - w, 2);
    if (error >= least) continue;
    least = error;
    best = grid;
  }
  return best;
}

/// Blocks along the sum, each with a scale and a zero point. Neighbours along it share a byte.
NarrowWeights in_nibbles(const Layer& layer, const Array& weights, NameSupply& names) {
  const int axis = *layer.summed_axis;
  const Around around(weights, axis);
  const int64_t blocks = (around.extent + kBlock - 1) / kBlock;
  const Array codes = with_extent(u8, weights, axis, (around.extent + 1) / 2);
  const Array scales = with_extent(f32, weights, axis, blocks);
  const Array zeros = with_extent(u8, weights, axis, (blocks + 1) / 2);
  const Around around_codes(codes, axis);
  const Around around_scales(scales, axis);
  const Around around_zeros(zeros, axis);
  NarrowWeights narrow{.format = "int4", .rounded = Array(f32, weights.shape())};
  std::vector<float> block;
  for (int64_t number = 0; number < scales.size(); ++number) {
    const int64_t after = number % around.inner;
    const int64_t b = number / around.inner % blocks;
    const int64_t before = number / around.inner / blocks;
    const auto pack = [&](const Array& bytes, const Around& layout, int64_t place, float code) {
      bytes.data<uint8_t>()[layout.at(before, place / 2, after)] |= static_cast<int>(code) << (place % 2 * 4);
    };
    block.clear();
    for (int64_t k = b * kBlock; k < std::min((b + 1) * kBlock, around.extent); ++k)
      block.push_back(floats(weights)[around.at(before, k, after)]);
    const BlockGrid grid = fitted(block);
    floats(scales)[around_scales.at(before, b, after)] = grid.scale;
    pack(zeros, around_zeros, b, grid.zero);
    for (int64_t k = b * kBlock; const float w : block) {
      pack(codes, around_codes, k, grid.steps(w) + grid.zero);
      floats(narrow.rounded)[around.at(before, k++, after)] = grid.steps(w) * grid.scale;
    }
  }
  const auto unpacked = [&](const std::string& key, const Array& bytes, int64_t count) {
    return call_expr("unpack_codes", {stored(narrow, key, bytes), whole_expr(count)}, {{"radix", 16}, {"axis", axis}});
  };
  narrow.expression =
      call_expr("dequantize",
                {unpacked(layer.key, codes, around.extent), stored(narrow, names.fresh(layer.key + "/scale"), scales),
                 unpacked(names.fresh(layer.key + "/zero"), zeros, blocks)},
                {{"axis", axis}, {"block", kBlock}});
  return narrow;
}

NarrowWeights in_halves(const Layer& layer, const Array& weights, DType type) {
  const Array halves = as_type(weights, type);
  return {std::string(name_of(type)), {{layer.key, halves}}, load_expr(layer.key), as_type(halves, f32)};
}

}  // namespace

std::optional<NarrowWeights> narrowed(const Layer& layer, std::string_view format, NameSupply& names) {
  const DType own = layer.weights.dtype();
  const std::optional<DType> half = dtype_named(format);
  const Array weights = as_type(layer.weights, f32);
  if ((half && is_half(own)) || !is_finite(weights)) return {};
  const bool has_blocks = format == "int4" && layer.summed_axis && weights.shape()[*layer.summed_axis] >= kBlock;
  NarrowWeights narrow = half         ? in_halves(layer, weights, *half)
                         : has_blocks ? in_nibbles(layer, weights, names)
                                      : in_bytes(layer, weights, names);
  if (!is_finite(narrow.rounded)) return {};
  if (half || own != f32) narrow.expression = call_expr(name_of(own), {narrow.expression});
  narrow.rounded = as_type(narrow.rounded, own);
  return narrow;
}

}  // namespace tdsl::driver::quantization
