#include "tensor/codegen/emit/index.h"

#include "tensor/arith/meaning.h"

namespace tdsl::codegen {
namespace {

using ir::Expr;
using ir::Op;

/// A sum may share its terms, so that as a tree it is exponentially large.
constexpr int kMaxDepth = 12;

Expr combine(Op op, Expr a, Expr b) {
  if (!b) return a;
  if (!a) return op == Op::Add ? b : -b;
  return ir::binary(op, a, b);
}

Index split(Expr e, int depth) {
  if (const auto constant = ir::constant_value(e)) return {.offset = *constant};
  if (e.is(Op::Broadcast)) return split(e[0], depth);
  if (e.is(Op::Ramp)) {
    Index index = split(e[0], depth);
    index.stride = e[1];
    return index;
  }
  if ((e.is(Op::Add) || e.is(Op::Sub)) && depth < kMaxDepth) {
    const Index a = split(e[0], depth + 1);
    const Index b = split(e[1], depth + 1);
    const int64_t offset = e.is(Op::Add) ? meaning::add(a.offset, b.offset) : meaning::sub(a.offset, b.offset);
    return {combine(e.op(), a.base, b.base), offset, combine(e.op(), a.stride, b.stride),
            combine(e.op(), a.spread, b.spread)};
  }
  return e.lanes() == 1 ? Index{.base = e} : Index{.spread = e};
}

}  // namespace

Index split_index(Expr index) {
  Index parts = split(index, 0);
  if (parts.spread && parts.stride) parts.spread = parts.spread + ir::ramp(0, parts.stride, index.lanes());
  return parts;
}

}  // namespace tdsl::codegen
