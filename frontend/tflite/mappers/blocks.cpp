// Operators that move square blocks of pixels to and from the channels or the batch.
#include "frontend/tflite/mapper.h"

namespace tdsl::tflite {
namespace {

using file::Operator;
using enum Mapper::Integers;

/// `x` seen as `parts`, with those axes in another order, and then seen as `shape`.
Term regrouped(const Node& node, const Term& x, const Ints& parts, const Ints& order, const Terms& shape) {
  return node.call("reshape", {node.call("transpose", {node.call("reshape", {x, parts}), order}), shape});
}

Term across_depth(const Node& node, const char* name, int block) {
  const Term moved = node.call(name, {node.call("transpose", {node[0], {0, 3, 1, 2}}), block});
  return node.call("transpose", {moved, {0, 2, 3, 1}});
}

/// An image of three axes has no width.
struct Blocks {
  explicit Blocks(const Node& node) : sides(node.ints(1)), margins(node.ints(2)), image(node.input(0).shape) {
    if (image.size() == 3) image.insert(image.begin() + 2, 1);
    if (image.size() != 4 || margins.size() != 2 * sides.size() || sides.size() + 2 != node.input(0).shape.size())
      refuse("its lists do not fit its image");
    sides.resize(2, 1);
    margins.resize(4);
    const auto is_odd = [](int64_t number) { return number < 0 || number > UINT16_MAX; };
    if (std::ranges::any_of(sides, is_odd) || std::ranges::any_of(margins, is_odd) || sides[0] * sides[1] == 0)
      refuse("its blocks or margins are out of range");
  }

  /// Adds the margins, or with a `sign` of -1 takes them off.
  Term padded(const Node& node, const Term& x, int64_t sign) const {
    const Term zero = node.input(0).is_quantized() ? Term(node.input(0).zero()) : Term();
    return node.call("pad", {x, Ints{0, sign * margins[0], sign * margins[2], 0},
                             Ints{0, sign * margins[1], sign * margins[3], 0}, zero});
  }

  Ints sides;
  Ints margins;
  Ints image;
};

Term space_to_batch(const Node& node) {
  const Blocks b(node);
  const Term x = b.padded(node, node.call("reshape", {node[0], b.image}), 1);
  const Ints parts = {b.image[0], (b.image[1] + b.margins[0] + b.margins[1]) / b.sides[0], b.sides[0], -1, b.sides[1],
                      b.image[3]};
  return regrouped(node, x, parts, {2, 4, 0, 1, 3, 5}, Terms(node.output().shape.begin(), node.output().shape.end()));
}

Term batch_to_space(const Node& node) {
  const Blocks b(node);
  const Term x = regrouped(node, node[0], {b.sides[0], b.sides[1], -1, b.image[1], b.image[2], b.image[3]},
                           {2, 3, 0, 4, 1, 5}, {-1, b.image[1] * b.sides[0], b.image[2] * b.sides[1], b.image[3]});
  return node.call("reshape", {b.padded(node, x, -1), node.output().shape});
}

}  // namespace

Mappers block_mappers() {
  return {
      {"SPACE_TO_DEPTH",
       [](const Node& n) {
         return across_depth(n, "space_to_depth", n.options(&Operator::options_as_SpaceToDepth).size());
       },
       Moved},
      {"DEPTH_TO_SPACE",
       [](const Node& n) {
         return across_depth(n, "depth_to_space", n.options(&Operator::options_as_DepthToSpace).size());
       },
       Moved},
      {"SPACE_TO_BATCH_ND", space_to_batch, Moved},
      {"BATCH_TO_SPACE_ND", batch_to_space, Moved},
  };
}

}  // namespace tdsl::tflite
