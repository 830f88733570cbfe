#include "tensor/schedule/nest.h"

#include <algorithm>

#include "tensor/arith/simplify.h"
#include "tensor/ir/fail.h"

namespace tdsl::schedule {

LoopId Nest::add(std::string_view name, bool reduces, uint64_t axes) {
  std::string unique(name);
  for (int n = 2; find(unique); ++n) unique = fmt::format("{}_{}", name, n);
  loops.push_back({std::move(unique), reduces, ir::LoopKind::Serial, axes});
  return static_cast<LoopId>(loops.size() - 1);
}

LoopId Nest::add_axis(std::string_view name, bool reduces) {
  if (loops.size() == 64) fail("a loop nest has more than 64 axes");
  order.push_back(add(name, reduces, uint64_t{1} << loops.size()));
  return order.back();
}

std::pair<LoopId, LoopId> Nest::split(LoopId loop, int64_t size, std::string_view outer_name,
                                      std::string_view inner_name) {
  const LoopId outer = add(outer_name, loops[loop].reduces, loops[loop].axes);
  const LoopId inner = add(inner_name, loops[loop].reduces, loops[loop].axes);
  relations.push_back({loop, outer, inner, size});
  const int place = position(loop);
  order[place] = inner;
  order.insert(order.begin() + place, outer);
  return {outer, inner};
}

LoopId Nest::fuse(LoopId outer, LoopId inner) {
  const LoopId whole = add(loops[outer].name + "_" + loops[inner].name, loops[outer].reduces || loops[inner].reduces,
                           loops[outer].axes | loops[inner].axes);
  relations.push_back({whole, outer, inner, std::nullopt});
  order[position(outer)] = whole;
  std::erase(order, inner);
  return whole;
}

void Nest::reorder(const std::vector<LoopId>& listed) {
  auto next = listed.begin();
  for (LoopId& loop : order) {
    if (std::ranges::count(listed, loop) > 0) loop = *next++;
  }
}

std::optional<LoopId> Nest::find(std::string_view name) const {
  const auto found = std::ranges::find(loops, name, &NestLoop::name);
  return found == loops.end() ? std::nullopt : std::optional(static_cast<LoopId>(found - loops.begin()));
}

int Nest::position(LoopId loop) const {
  const auto found = std::ranges::find(order, loop);
  return found == order.end() ? -1 : static_cast<int>(found - order.begin());
}

ir::Exprs Nest::extents(ir::Exprs of_axes) const {
  ir::Exprs result = std::move(of_axes);
  result.resize(loops.size());
  for (const auto& [whole, outer, inner, size] : relations) {
    if (size) {
      result[outer] = ir::ceil_div(result[whole], *size);
      result[inner] = *size;
    } else {
      result[whole] = ir::simplify(result[outer] * result[inner]);
    }
  }
  return result;
}

ir::Exprs Nest::values(const ir::Exprs& in_order, const ir::Exprs& extents, bool clamped) const {
  ir::Exprs result(loops.size());
  for (size_t i = 0; i < order.size(); ++i) result[order[i]] = ir::simplify(in_order[i]);
  for (size_t i = relations.size(); i-- > 0;) {
    const auto& [whole, outer, inner, size] = relations[i];
    if (size) {
      result[whole] = ir::simplify(result[outer] * *size + result[inner]);
      const auto made = [&, id = whole](const Relation& r) {
        return r.size ? r.outer == id || r.inner == id : r.whole == id;
      };
      if (clamped && std::ranges::any_of(relations, made))
        result[whole] = ir::simplify(min(result[whole], extents[whole] - 1));
    } else {
      result[outer] = ir::simplify(result[whole] / extents[inner]);
      result[inner] = ir::simplify(result[whole] % extents[inner]);
    }
  }
  return result;
}

}  // namespace tdsl::schedule
