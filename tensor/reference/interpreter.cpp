#include "tensor/reference/interpreter.h"

#include "tensor/ir/fail.h"
#include "tensor/ir/visit.h"

namespace tdsl::reference {

using ir::Expr;
using ir::Op;

int64_t Interpreter::integer(Expr e) { return *box_.cast(i64, value(e)).data<int64_t>(); }

bool Interpreter::truth(Expr e) { return *value(e).data<bool>(); }

std::vector<int64_t> Interpreter::shape(const ir::Exprs& extents) {
  std::vector<int64_t> result;
  for (const Expr extent : extents) {
    result.push_back(integer(extent));
    if (result.back() < 0) fault(fmt::format("an extent is negative: {}", result.back()));
  }
  return result;
}

void Interpreter::fault(const std::string& message) const {
  throw Error(operation_->line == 0 ? message : fmt::format("line {}: {}", operation_->line, message));
}

void Interpreter::fault_where(const Column& points, const std::string& message) {
  if (box_.has(guards_.needed_among(points), true)) fault(message);
}

template <class Result>
Result Interpreter::remembered(Memo<Result>& memo, Expr e, Result (Interpreter::*compute)(Expr)) {
  const uint64_t stamp = variables_.stamp(ir::free_variables(e));
  if (const auto found = memo.find(e); found != memo.end()) {
    const Remembered<Result>& old = found->second;
    if (old.stamp == stamp && guards_.still_hold(old.reliance)) {
      guards_.rely_on(old.reliance);
      return old.result;
    }
    memo.erase(found);
  }
  const Guards::Reliance before = guards_.restart();
  Result result = (this->*compute)(e);
  memo.insert_or_assign(e, Remembered<Result>{result, stamp, guards_.noted()});
  guards_.rely_on(before);
  return result;
}

Column Interpreter::value(Expr e) {
  if (!e.is(Op::Variable)) return remembered(values_, e, &Interpreter::compute_value);
  const Column* bound = variables_.find(e);
  if (bound == nullptr) fail("'{}' has no value here", e.symbol()->name);
  return *bound;
}

Column Interpreter::compute_value(Expr e) {
  switch (e.op()) {
    case Op::Constant:
      return is_float(e.dtype()) ? box_.real(e.float_value(), e.dtype()) : box_.integer(e.int_value(), e.dtype());
    case Op::Select: return choose(value(e[0]), e[1], e[2]);
    case Op::And: return choose(value(e[0]), e[1], ir::truth(false));
    case Op::Or: return choose(value(e[0]), ir::truth(true), e[1]);
    case Op::Read: return read(e);
    case Op::Member: return remembered(folds_, e[0], &Interpreter::fold)[e.member()];
    case Op::Require: fault_where(box_.unary(Op::Not, value(e[0])), e.message()); return value(e[0]);
    case Op::Reduce: return reduce(e);
    default: return arithmetic(e);
  }
}

Column Interpreter::arithmetic(Expr e) {
  const Column a = value(e[0]);
  if (ir::is_binary(e.op())) return box_.binary(e.op(), a, value(e[1]));
  switch (e.op()) {
    case Op::Cast: return box_.cast(e.dtype(), a);
    case Op::Bitcast: return box_.bitcast(e.dtype(), a);
    case Op::Extent: return box_.binary(Op::Min, box_.binary(Op::Max, a, value(0)), value(ir::kMaxExtent));
    case Op::Fma: {
      const Column product = box_.binary(Op::Mul, a, value(e[1]));
      return box_.binary(Op::Add, product, value(e[2]));
    }
    default: ensure(ir::is_unary(e.op()), "a graph holds no operation of loops"); return box_.unary(e.op(), a);
  }
}

Column Interpreter::choose(const Column& condition, Expr if_true, Expr if_false) {
  if (!box_.has(condition, false)) return value(if_true);
  if (!box_.has(condition, true)) return value(if_false);
  const Column a = guards_.under(condition, [&] { return value(if_true); });
  const Column b = guards_.under(box_.unary(Op::Not, condition), [&] { return value(if_false); });
  return box_.select(condition, a, b);
}

Column Interpreter::read(Expr e) {
  const ir::Tensor tensor = e.tensor();
  const Array array = fetch_(tensor);
  const Column at = offsets(tensor, array, e.operands());
  return array.size() == 0 ? box_.integer(0, e.dtype()) : box_.load(array, at);
}

Column Interpreter::offsets(ir::Tensor tensor, const Array& array, std::span<const Expr> indices) {
  const Column zero = value(0);
  Column offset = zero;
  for (size_t axis = 0; axis < indices.size(); ++axis) {
    Column index = box_.cast(i64, value(indices[axis]));
    const int64_t extent = array.shape()[axis];
    const Column limit = box_.integer(extent);
    if (const auto [least, greatest] = box_.bounds(index); least < 0 || greatest >= extent) {
      const Column outside = box_.binary(Op::Or, box_.binary(Op::Lt, index, zero), box_.binary(Op::Le, limit, index));
      if (const Column needed = guards_.needed_among(outside); box_.has(needed, true)) {
        const auto [low, high] = box_.bounds(box_.select(needed, index, zero));
        fault(fmt::format("index {} is out of bounds for axis {} of '{}', whose extent is {}", low < 0 ? low : high,
                          axis, tensor->name.empty() ? tensor->label : tensor->name, extent));
      }
      index = box_.select(outside, zero, index);
    }
    offset = axis == 0 ? index : box_.binary(Op::Add, box_.binary(Op::Mul, offset, limit), index);
  }
  return offset;
}

}  // namespace tdsl::reference
