// The shape of one loop nest: its axes, and how splits and fuses have turned them into loops. It checks nothing;
// apply.cpp does.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tensor/ir/stmt.h"

namespace tdsl::schedule {

/// A position in `Nest::loops`.
using LoopId = int;

struct NestLoop {
  std::string name;
  /// It runs over terms of a reduction or, in a scatter, over updates that may hit one element.
  bool reduces = false;
  ir::LoopKind kind = ir::LoopKind::Serial;
  /// The axes that it comes from, one bit each.
  uint64_t axes = 0;
};

/// `whole = outer * extent(inner) + inner`. A split has a size; a fuse has none.
struct Relation {
  LoopId whole;
  LoopId outer;
  LoopId inner;
  std::optional<int64_t> size;
};

struct Nest {
  /// Every loop that there has been, the axes first.
  std::vector<NestLoop> loops;
  std::vector<Relation> relations;
  /// The loops that there are now, outermost first.
  std::vector<LoopId> order;

  /// Adds an axis, innermost. Names are made unique.
  LoopId add_axis(std::string_view name, bool reduces);
  /// Gives the outer and inner loop, which stand where `loop` stood.
  std::pair<LoopId, LoopId> split(LoopId loop, int64_t size, std::string_view outer_name, std::string_view inner_name);
  /// The result stands where `outer` stood.
  LoopId fuse(LoopId outer, LoopId inner);
  /// Puts `listed`, in that order, in the places that they now hold between them.
  void reorder(const std::vector<LoopId>& listed);

  std::optional<LoopId> find(std::string_view name) const;
  /// Its place in `order`, or -1 if a split or fuse has replaced it.
  int position(LoopId loop) const;

  /// The extent of every loop, from those of the axes.
  ir::Exprs extents(ir::Exprs of_axes) const;
  /// The value of every loop, from those of the loops in `order`. With `clamped`, one that is no axis stays
  /// below its extent where a split overhangs.
  ir::Exprs values(const ir::Exprs& in_order, const ir::Exprs& extents, bool clamped = false) const;

 private:
  LoopId add(std::string_view name, bool reduces, uint64_t axes);
};

}  // namespace tdsl::schedule
