#include "tensor/schedule/auto/pieces.h"

#include <cmath>
#include <utility>

namespace tdsl::schedule {
namespace {

/// Sizes to cut a loop into, which divide it where some nearly does.
std::vector<double> sizes_for(const SketchLoop& loop, double least) {
  std::vector<double> sizes;
  for (double size = least; size < loop.extent && size <= 1024; size *= 2) {
    double best = size;
    for (double other = std::ceil(size * 1.9) - 1; loop.is_sure && least == 1 && other >= size; --other) {
      if (std::fmod(loop.extent, other) == 0 && other < loop.extent) best = other;
    }
    sizes.push_back(best);
    // Register tiles are 6 or 12 rows high as often as 4 or 8.
    if (size >= 8 && size <= 32 && size * 1.5 < loop.extent && size * 1.5 != best) sizes.push_back(size * 1.5);
  }
  return sizes;
}

}  // namespace

std::vector<Part> pieces_of(const Sketch& sketch) {
  std::vector<int> order = sketch.output_loops();
  std::erase_if(order, [&](int loop) { return sketch.loops[loop].is_switch || sketch.loops[loop].extent == 1; });
  Part piece;
  for (const SketchLoop& loop : sketch.loops) piece.push_back(loop.extent);
  std::vector<Part> pieces;
  for (size_t first = 0; first < order.size(); ++first) {
    const auto least = [&](size_t place) {
      return place + 1 == order.size() ? 2.0 * sketch.lanes : place == first ? 1.0 : 8.0;
    };
    for (const double size : sizes_for(sketch.loops[order[first]], least(first))) {
      piece[order[first]] = size;
      pieces.push_back(piece);
      for (size_t second = first + 1; second < order.size(); ++second) {
        for (const double other : sizes_for(sketch.loops[order[second]], least(second)))
          pieces.emplace_back(piece)[order[second]] = other;
      }
    }
    piece[order[first]] = sketch.loops[order[first]].extent;
    for (const double size :
         first + 1 < order.size() ? sizes_for(sketch.loops[order.back()], least(order.size() - 1)) : Part()) {
      pieces.emplace_back(piece)[order.back()] = size;
    }
    piece[order[first]] = 1;
  }
  return pieces;
}

Part rows_of(const Sketch& sketch) {
  std::vector<int> order = sketch.output_loops();
  std::erase_if(order, [&](int loop) { return sketch.loops[loop].is_switch || sketch.loops[loop].extent == 1; });
  Part piece;
  for (const SketchLoop& loop : sketch.loops) piece.push_back(loop.extent);
  for (size_t place = 0; place + 2 < order.size(); ++place) piece[order[place]] = 1;
  if (order.size() != 2) return piece;
  const double rows = std::exchange(piece[order[0]], std::min(piece[order[0]], 4.0));
  for (const double size : {5, 6}) piece[order[0]] = std::fmod(rows, size) == 0 ? size : piece[order[0]];
  return piece;
}

double sure_pieces(const Sketch& sketch, const Part& piece) {
  double pieces = 1;
  for (int position = 0; position < sketch.size(); ++position) {
    const SketchLoop& loop = sketch.loops[position];
    const double shortfall = loop.is_sure ? 1 : loop.extent > kLongExtent ? kRisk : 2;
    pieces *= std::ceil(loop.extent / shortfall / piece[position]);
  }
  return pieces;
}

}  // namespace tdsl::schedule
