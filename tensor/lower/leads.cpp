#include "tensor/lower/leads.h"

#include <algorithm>
#include <map>

#include "tensor/arith/range.h"
#include "tensor/arith/simplify.h"
#include "tensor/ir/visit.h"

namespace tdsl::lowering {
namespace {

using ir::Expr;
using ir::Op;

/// The loop is looked at in so many stretches at most.
constexpr int64_t kMaxStretches = 128;
constexpr int64_t kFar = int64_t{1} << 56;

/// The offset in bytes of each access, by its buffer's position.
using Offsets = std::map<size_t, ir::Exprs>;

const ir::For* sole_loop(ir::Stmt s) {
  const auto* block = ir::as<ir::Block>(s);
  return block != nullptr && block->body.size() == 1 ? sole_loop(block->body[0]) : ir::as<ir::For>(s);
}

void add_offset(Expr handle, Expr index, const ir::Exprs& parameters, bool takes_end, Offsets& offsets) {
  Expr offset = (takes_end ? index + 1 : index) * ir::integer(index.type(), size_of(handle.dtype()));
  for (; handle.is(Op::Intrinsic); handle = handle[0])
    offset = offset + ir::broadcast(handle[1] * size_of(handle[0].dtype()), index.lanes());
  const auto found = std::ranges::find(parameters, handle);
  if (found != parameters.end()) offsets[found - parameters.begin()].push_back(offset);
}

/// Of all the offsets, while `index` runs over so many steps from `first`.
ir::Range reach_of(const ir::Exprs& offsets, Expr index, int64_t first, int64_t count) {
  const Expr step = ir::index_variable("step", 0, count);
  ir::Range all{kFar, 0};
  for (const Expr offset : offsets) {
    const ir::Range range = ir::range_of(ir::simplify(ir::substitute(offset, {index}, {step + first})));
    all.lo = std::min(all.lo, range.exact ? std::max<int64_t>(range.lo, 0) : 0);
    all.hi = std::max(all.hi, range.exact ? std::min(range.hi, kFar) : kFar);
  }
  return all;
}

}  // namespace

std::vector<Lead> leads_of(ir::Stmt nest, const ir::Exprs& parameters) {
  const ir::For* loop = sole_loop(nest);
  if (loop == nullptr || loop->kind != ir::LoopKind::Serial || !loop->extent.is(Op::Constant)) return {};
  Offsets starts;
  Offsets ends;
  ir::visit(loop->body, [&](ir::Stmt s) {
    if (const auto* store = ir::as<ir::Store>(s)) add_offset(store->buffer, store->index, parameters, true, ends);
    for (const Expr e : expressions_of(s)) {
      for (const Expr load : ir::collect(e, Op::Load)) add_offset(load[0], load[1], parameters, false, starts);
    }
  });

  const int64_t count = loop->extent.int_value();
  const int64_t length = (count + kMaxStretches - 1) / kMaxStretches;
  std::vector<Lead> leads;
  for (const auto& [written, stores] : ends) {
    for (const auto& [read, loads] : starts) {
      if (ends.contains(read)) continue;
      int64_t lead = 0;
      int64_t end = 0;
      for (int64_t first = 0; first < count; first += length) {
        const int64_t steps = std::min(length, count - first);
        end = std::max(end, reach_of(stores, loop->index, first, steps).hi);
        lead = std::max(lead, end - reach_of(loads, loop->index, first, steps).lo);
      }
      if (lead < end && end < kFar) leads.push_back({written, read, lead});
    }
  }
  return leads;
}

}  // namespace tdsl::lowering
