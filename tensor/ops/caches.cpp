// A tensor that grows along an axis, kept at the start of one that has room for more.
#include "tdsl/text.h"
#include "tensor/arith/facts.h"
#include "tensor/arith/simplify.h"
#include "tensor/ops/operator.h"

namespace tdsl::ops {
namespace {

using ir::Expr;
using ir::Exprs;
using ir::Tensor;

constexpr int kMaxViews = 16;

void add_requirement(std::vector<ir::Requirement>& requirements, Expr condition, const std::string& message) {
  if (ir::Facts().proves(ir::simplify(condition))) return;
  if (is_false(ir::simplify(condition))) throw Error(message);
  requirements.push_back({ir::simplify(condition), message});
}

std::vector<ir::Requirement> room_for(Expr length, Tensor cache, int a) {
  std::vector<ir::Requirement> requirements;
  add_requirement(
      requirements, le(length, cache->shape[a]),
      fmt::format("the capacity of {} is exceeded", cache->name.empty() ? "a cache" : source_name(cache->name)));
  return requirements;
}

Expr element_of(Expr read) {
  return ir::Facts().simplify(
      ir::simplify(ir::element_at(read.tensor(), {read.operands().begin(), read.operands().end()})));
}

/// How much of `x` along the axis is proved to be the same part of `cache`.
Expr length_in_common(Tensor x, Tensor cache, int a) {
  // A concat picks its first part where every condition holds.
  Tensor first = x;
  for (int depth = 0; depth < kMaxViews && ir::as<ir::Compute>(first) != nullptr; ++depth) {
    Expr e = ir::as<ir::Compute>(first)->elements[first->position];
    while (e.is(ir::Op::Select)) e = e[1];
    if (!e.is(ir::Op::Read) || e.tensor() == cache || e.tensor()->rank() != cache->rank()) break;
    first = e.tensor();
  }
  Exprs shape = x->shape;
  shape[a] = first->shape[a];
  if (!ir::Facts().proves(ir::simplify(le(shape[a], x->shape[a])))) return 0;
  const Exprs axes = ir::axes_over(shape);
  Expr e = ir::read(x, axes);
  for (int depth = 0; depth <= kMaxViews && e.is(ir::Op::Read) && e.tensor() != cache; ++depth) {
    if (ir::as<ir::Compute>(e.tensor()) == nullptr) break;
    e = element_of(e);
  }
  return ir::simplify(e) == ir::simplify(ir::read(cache, axes)) ? shape[a] : Expr(0);
}

Value read_prefix(Numeric cache, Numeric length, int64_t along) {
  const int a = position_of(along, cache.rank());
  const Tensor source = to_tensor(cache);
  const Value count = whole(length);
  Exprs shape = source->shape;
  shape[a] = to_extent(count);
  std::vector<ir::Requirement> requirements = room_for(shape[a], source, a);
  add_requirement(requirements, le(0, to_index(count)), "the length is negative");
  const Exprs axes = ir::axes_over(shape);
  return wrap(ir::make_compute("read_prefix", axes, ir::simplify(ir::read(source, axes)), std::move(requirements)));
}

Value write_prefix(Numeric cache, Numeric x, int64_t along);

/// The scatter's base goes into the cache, and is then updated there.
Value write_updated_prefix(Value cache, Tensor updated, int a) {
  ir::Scatter scatter = *ir::as<ir::Scatter>(updated);
  scatter.base = to_tensor(local("base", write_prefix(cache, wrap(scatter.base), a)));
  // An index past the prefix must still fail, though the cache has room for it.
  scatter.indices[a] = ir::simplify(select(lt(scatter.indices[a], updated->shape[a]), scatter.indices[a], -1));
  const ir::ResultType type{scatter.base->dtype, scatter.base->shape};
  const Tensor result = make_operation(std::move(scatter), {type}, updated->producer->requirements)->results[0];
  result->label = "write_prefix";
  return wrap(result);
}

Value write_prefix(Numeric cache, Numeric x, int64_t along) {
  const int a = position_of(along, cache.rank());
  expect_rank(x, cache.rank(), "'x'");
  const Tensor base = to_tensor(cache);
  const Tensor source = to_tensor(meet(x, base->dtype));
  if (const auto* scatter = ir::as<ir::Scatter>(source);
      scatter != nullptr && length_in_common(scatter->base, base, a) != 0)
    return write_updated_prefix(cache, source, a);
  std::vector<ir::Requirement> requirements = room_for(source->shape[a], base, a);
  for (int other = 0; other < base->rank(); ++other) {
    if (other == a) continue;
    add_requirement(requirements, eq(source->shape[other], base->shape[other]),
                    fmt::format("{} does not fit in {}", x.describe(), cache.describe()));
  }

  const Expr kept = length_in_common(source, base, a);
  Exprs shape = source->shape;
  shape[a] = ir::simplify(shape[a] - kept);
  const Exprs axes = ir::axes_over(shape);
  Exprs place = axes;
  place[a] = ir::simplify(kept + axes[a]);
  // Reading past the concat leaves it, and so the old contents, unneeded.
  const Expr read = ir::read(source, place);
  const Expr update = kept != 0 && source->producer->requirements.empty() ? element_of(read) : ir::simplify(read);
  for (Expr& index : place) index = ir::simplify(index);
  const Tensor result = make_operation(ir::Scatter{base, axes, place, update, std::nullopt},
                                       {{base->dtype, base->shape}}, std::move(requirements))
                            ->results[0];
  result->label = "write_prefix";
  return wrap(result);
}

}  // namespace

Operators cache_operators() {
  return {
      {"read_prefix(cache, length; axis=-2)",
       "The first `length` elements along an axis. Unlike a slice, it fails if there are fewer.", read_prefix},
      {"write_prefix(cache, x; axis=-2)",
       "`cache`, with `x` as its first elements along an axis; it fails if `x` is longer. Where `x` is a prefix of "
       "`cache` joined with more, only that is written.",
       write_prefix},
  };
}

}  // namespace tdsl::ops
