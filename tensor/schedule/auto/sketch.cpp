#include "tensor/schedule/auto/sketch.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

namespace tdsl::schedule {
namespace {

constexpr double kLongSum = 400;
constexpr double kLongRun = 8000;

LoopSet without(LoopSet set, int loop) { return (set & (bit(loop) - 1)) | (set >> (loop + 1) << loop); }

/// By how many steps of a window two rows lie apart, if they overlap; else 0.
double steps_apart(std::optional<double> row_stride, std::optional<double> window_stride, double window) {
  const double steps = row_stride.value_or(0) / window_stride.value_or(HUGE_VAL);
  return window <= kMaxWindow && steps >= 1 && steps < window && steps == std::floor(steps) ? steps : 0;
}

}  // namespace

double count_of(const Runs& runs) {
  double count = 1;
  for (const Run& run : runs) count *= run.count;
  return count;
}

std::vector<int> Sketch::output_loops() const {
  std::vector<int> order;
  for (int loop = 0; loop < size(); ++loop) {
    if (!loops[loop].reduces) order.push_back(loop);
  }
  std::ranges::sort(order, std::greater(), [&](int loop) {
    return std::tuple(loops[loop].is_gate, store().uses(loop) ? store().strides[loop].value_or(0) : HUGE_VAL, -loop);
  });
  return order;
}

double Sketch::points(LoopSet set) const {
  double points = 1;
  for (int loop = 0; loop < size(); ++loop) points *= (set & bit(loop)) != 0 ? loops[loop].extent : 1;
  return points;
}

double Sketch::footprint(const Access& access, LoopSet set) const {
  // Loops with one stride overlap, as a window and its position do.
  std::map<double, double> runs;
  double elements = 1;
  for (int loop = 0; loop < size(); ++loop) {
    if (!access.uses(loop) || (set & bit(loop)) == 0) continue;
    access.strides[loop] ? void(runs[std::abs(*access.strides[loop])] += loops[loop].extent - 1)
                         : void(elements *= loops[loop].extent);
  }
  double reach = 1;
  double touched = 1;
  for (const auto& [stride, steps] : runs) {
    reach += stride * steps;
    touched = std::min(touched * (steps + 1), reach);
  }
  return std::min(elements * touched * access.element_bytes, access.tensor_bytes);
}

double Sketch::overlap(const Access& access, int row, int window) const {
  if (!access.uses(row) || !access.uses(window)) return 0;
  return steps_apart(access.strides[row], access.strides[window], loops[window].extent);
}

bool Sketch::meets_again(const Access& access, int row, int window) const {
  if (!access.uses(row) || !access.uses(window) || loops[window].extent == 1) return false;
  const std::optional<double> stride = loops[row].row_length > 0 ? access.row_stride : access.strides[row];
  const double rows = access.strides[window].value_or(0) / stride.value_or(HUGE_VAL);
  return steps_apart(stride, access.strides[window], loops[window].extent) > 0 ||
         (rows > 1 && rows <= kMaxWindow && rows == std::floor(rows));
}

bool Sketch::transposes(const Access& access, int vector, int row) const {
  return access.tensor != nullptr && !access.is_constant && access.element_bytes == 4 && access.word_depth == 1 &&
         access.uses(vector) && access.strides[vector] > 4 && loops[vector].extent >= lanes && access.strides[row] == 1;
}

bool Sketch::is_regular() const { return std::ranges::none_of(loops, &SketchLoop::is_entangled); }

void Sketch::cut(const Part& piece) {
  for (const int position : piece.empty() ? std::vector<int>() : output_loops()) {
    SketchLoop& loop = loops[position];
    if (piece[position] >= loop.extent) continue;
    const auto size = static_cast<int64_t>(piece[position]);
    const auto [pieces, inner] = size == 1 ? std::pair(loop.id, kNoLoop) : nest.split(loop.id, size, "outer", "inner");
    outer.push_back({pieces, std::ceil(loop.extent / piece[position]), loop.is_known, loop.is_sure});
    loop.id = inner;
    loop.extent = piece[position];
    loop.is_known = loop.is_sure = true;
    loop.is_batch = false;
    loop.is_whole = false;
  }
}

void Sketch::cut_terms() {
  for (SketchLoop& loop : loops) {
    if (!loop.reduces) continue;
    outer.push_back(
        {std::exchange(loop.id, kNoLoop), std::exchange(loop.extent, 1), std::exchange(loop.is_known, true)});
    loop.is_whole = false;
  }
}

bool Sketch::narrow(const Part& part, bool is_aligned) {
  for (size_t axis = 0; axis < part.size(); ++axis) {
    if (part[axis] == 0) continue;
    const auto split = std::ranges::find(nest.relations, static_cast<LoopId>(axis), &Relation::whole);
    const bool is_one_run =
        is_aligned && split != nest.relations.end() && split->size == static_cast<int64_t>(part[axis]);
    for (SketchLoop& loop : loops) {
      if ((nest.loops[loop.id].axes >> axis & 1) == 0) continue;
      if (is_one_run && loop.id == split->inner) continue;
      const double extent = is_one_run ? 1 : part[axis];
      if (loop.is_switch || (std::cmp_not_equal(loop.id, axis) && extent > 1)) return false;
      loop.extent = extent;
      loop.is_known = loop.is_sure = true;
      loop.is_batch = false;
      loop.is_whole = false;
    }
  }
  return true;
}

bool Sketch::can_merge(int a, int b, bool loosely) const {
  const auto is_plain = [](const SketchLoop& loop) {
    return loop.extent > 1 && !loop.is_tested && !loop.is_entangled && !loop.is_switch && !loop.is_gate;
  };
  if (a == b || !is_plain(loops[a]) || !is_plain(loops[b]) || loops[a].reduces != loops[b].reduces ||
      !loops[b].is_whole)
    return false;
  // A long, open loop gains nothing that would pay for dividing by its extent.
  if (!loops[b].is_known && loops[b].extent > (loops[b].reduces ? kLongSum : kLongRun)) return false;
  // A known length has exact tiles, which an open one would lose.
  if (accumulators > 0 && ((loops[a].is_batch && loops[b].is_known) || (loops[b].is_batch && loops[a].is_known)))
    return false;
  bool is_walked = false;
  for (const Access& access : accesses) {
    if (access.uses(a) != access.uses(b)) return false;
    if (!access.uses(a) || (access.is_term && (access.is_constant || loosely))) continue;
    if (!access.strides[a] || !access.strides[b] || *access.strides[a] != *access.strides[b] * loops[b].extent)
      return false;
    is_walked = true;
  }
  return is_walked;
}

void Sketch::merge() {
  for (int pair = 0; pair < size() * size(); ++pair) {
    if (!can_merge(pair / size(), pair % size(), false)) continue;
    merge(pair / size(), pair % size());
    pair = -1;
  }
}

bool Sketch::merge_rows() {
  constexpr double kShortRow = 20;
  // By an open extent, each row takes a real division, which only many terms hide.
  constexpr double kTermsPerDivision = 128;
  const bool may_divide = points(~store().loops) >= kTermsPerDivision;
  for (int pair = 0; pair < size() * size(); ++pair) {
    const SketchLoop& inner = loops[pair % size()];
    if (inner.reduces || (inner.is_known ? inner.extent > kShortRow : !may_divide) ||
        !can_merge(pair / size(), pair % size(), true))
      continue;
    loops[pair % size()].row_length = inner.is_known ? inner.extent : 0;
    for (Access& access : accesses) access.row_stride = access.strides[pair % size()];
    merge(pair / size(), pair % size());
    return true;
  }
  return false;
}

void Sketch::merge(int a, int b) {
  for (Access& access : accesses) {
    const std::optional<double> inner = access.strides[b];
    if (!inner || access.strides[a] != *inner * loops[b].extent) access.strides[b] = std::nullopt;
    access.loops = without(access.loops, a);
    access.divided = without(access.divided, a);
    access.strides.erase(access.strides.begin() + a);
  }
  for (Arithmetic& part : work) part.loops = without(part.loops, a);
  block = without(block, a);
  SketchLoop& merged = loops[b];
  merged.id = nest.fuse(loops[a].id, merged.id);
  merged.extent *= loops[a].extent;
  merged.is_known &= loops[a].is_known;
  merged.is_sure &= loops[a].is_sure;
  merged.is_batch &= loops[a].is_batch;
  merged.is_whole = loops[a].is_whole;
  loops.erase(loops.begin() + a);
}

}  // namespace tdsl::schedule
