// The interpreter's loops: over an operation's axes, in reductions and in folds.
#include <algorithm>
#include <array>

#include "tensor/arith/range.h"
#include "tensor/ir/reducer.h"
#include "tensor/ir/visit.h"
#include "tensor/reference/interpreter.h"

namespace tdsl::reference {
namespace {

using ir::Expr;
using ir::Exprs;
using ir::Op;

/// The innermost axis gets this much before the others get any, so that copies have long rows.
constexpr int64_t kRowLength = 128;
/// A box leaves this many times its size for its reductions.
constexpr int64_t kReductionRoom = 16;
/// Every node's column is kept, so a huge expression gets a smaller box.
constexpr int64_t kMaxKeptNumbers = int64_t{1} << 23;
/// The partial sums of a longer float sum are added in f64, so that the reference is the more exact side of a test.
constexpr int64_t kLongSum = 256;

int64_t room_for(const Exprs& work) {
  int64_t nodes = 1;
  bool reduces = false;
  for (const Expr root : work) {
    ir::visit(root, [&](Expr e) {
      ++nodes;
      reduces = reduces || e.is(Op::Reduce);
      return true;
    });
  }
  return std::clamp<int64_t>(kMaxKeptNumbers / nodes, 1, reduces ? kMaxPoints / kReductionRoom : kMaxPoints);
}

/// Moves `corner` to the next box in row-major order. Returns false after the last.
bool advance(std::vector<int64_t>& corner, const std::vector<int64_t>& lengths, const std::vector<int64_t>& extents) {
  for (size_t axis = corner.size(); axis-- > 0;) {
    if (extents[axis] - corner[axis] > lengths[axis]) {
      corner[axis] += lengths[axis];
      return true;
    }
    corner[axis] = 0;
  }
  return false;
}

/// Boxes that must come `in_order` take whole inner axes first. Others are near cubes, which suits transposes and
/// shares the most work between points.
std::vector<int64_t> box_lengths(const std::vector<int64_t>& extents, bool in_order, int64_t room) {
  std::vector<int64_t> lengths(extents.size(), 1);
  int64_t size = 1;
  const auto lengthen = [&](size_t axis, int64_t wanted) {
    const int64_t others = size / lengths[axis];
    const int64_t length = std::min({wanted, extents[axis], room / others});
    size = others * length;
    return std::exchange(lengths[axis], length) < length;
  };
  if (in_order) {
    for (size_t axis = extents.size(); axis-- > 0;) {
      lengthen(axis, room);
      if (lengths[axis] < extents[axis]) break;
    }
    return lengths;
  }
  for (size_t axis = extents.size(); axis-- > 0 && size < kRowLength / 2;) lengthen(axis, kRowLength / size);
  for (bool grew = extents.size() > 1; std::exchange(grew, false);) {
    for (size_t axis = extents.size() - 1; axis-- > 0;) grew = lengthen(axis, 2 * lengths[axis]) || grew;
  }
  if (!extents.empty()) lengthen(extents.size() - 1, room);
  return lengths;
}

}  // namespace

void Interpreter::for_each_box(const Exprs& axes, const Exprs& work, bool in_order, FunctionRef<void()> body) {
  // An axis that another's range depends on takes one value at a time, and so do those outside it.
  const auto is_dependent = [&](Expr axis) {
    return std::ranges::any_of(axes, [&](Expr other) { return other != axis && ir::depends_on(axis, other); });
  };
  if (in_order && std::ranges::any_of(axes, is_dependent)) {
    const int64_t first = integer(axes[0].first());
    for (int64_t done = 0, count = integer(axes[0].extent()); done < count; ++done) {
      const Variables::Binding binding(variables_, axes[0], box_.integer(first + done));
      for_each_box({axes.begin() + 1, axes.end()}, work, in_order, body);
    }
    return;
  }
  std::vector<int64_t> firsts;
  std::vector<int64_t> extents;
  for (const Expr axis : axes) {
    firsts.push_back(integer(axis.first()));
    extents.push_back(integer(axis.extent()));
    if (extents.back() <= 0) return;
  }
  const std::vector<int64_t> lengths = box_lengths(extents, in_order, room_for(work));
  std::vector<int64_t> corner(axes.size());
  do {
    std::vector<Variables::Binding> bindings;
    for (size_t axis = axes.size(); axis-- > 0;) {
      const int64_t length = std::min(lengths[axis], extents[axis] - corner[axis]);
      bindings.emplace_back(variables_, axes[axis], box_.grow(firsts[axis] + corner[axis], length));
    }
    body();
    box_.shrink(0);
  } while (advance(corner, lengths, extents));
}

std::vector<Array> Interpreter::run(const ir::Compute& compute) {
  Exprs extents;
  for (const Expr axis : compute.axes) extents.push_back(axis.extent());
  const std::vector<int64_t> lengths = shape(extents);
  std::vector<Array> results;
  for (const Expr element : compute.elements) results.emplace_back(element.dtype(), lengths);
  for_each_box(compute.axes, compute.elements, /*in_order=*/false, [&] {
    const Column at = offsets(operation_->results[0], results[0], compute.axes);
    for (size_t n = 0; n < results.size(); ++n) box_.store(results[n], at, value(compute.elements[n]));
  });
  return results;
}

Array Interpreter::run(const ir::Scatter& scatter) {
  const Array base = fetch_(scatter.base);
  Array result(base.dtype(), base.shape());
  std::copy_n(base.data(), base.byte_size(), result.data());
  Exprs work = scatter.indices;
  work.push_back(scatter.update);
  const std::optional<Op> combine = scatter.combine ? (*scatter.combine)->operation : std::nullopt;
  for_each_box(scatter.axes, work, /*in_order=*/true, [&] {
    const Column at = offsets(scatter.base, result, scatter.indices);
    box_.store(result, at, value(scatter.update), combine);
  });
  return result;
}

Interpreter::Range Interpreter::range_of(Expr axis) {
  Range range{value(axis.first()), value(axis.extent())};
  if (!axis.extent().is(Op::Constant)) {
    // Where it is not needed, an extent may be any number at all.
    const Column zero = value(0);
    range.extent = box_.select(guards_.needed_among(box_.binary(Op::Lt, zero, range.extent)), range.extent, zero);
  }
  range.longest = box_.bounds(range.extent).second;
  return range;
}

/// Binds `axes[0]` to one run of its values after another, as a new side of the box, leaving room for the other axes.
/// `inside` tells the points that are within their own range.
void Interpreter::for_each_run(std::span<const Expr> axes, const Range& range,
                               FunctionRef<void(const Column& inside)> body) {
  int64_t room = kMaxPoints / box_.size(box_.all_sides());
  for (const Expr inner : axes.subspan(1)) room /= std::max<int64_t>(ir::constant_value(inner.extent()).value_or(1), 1);
  const int rank = box_.rank();
  for (int64_t done = 0; done < range.longest;) {
    const int64_t length = std::min(std::max<int64_t>(room, 1), range.longest - done);
    const Column steps = box_.grow(done, length);
    const Variables::Binding binding(variables_, axes[0], box_.binary(Op::Add, range.first, steps));
    body(range.extent.is_uniform() ? value(ir::truth(true)) : box_.binary(Op::Lt, steps, range.extent));
    box_.shrink(rank);
    done += length;
  }
}

Columns Interpreter::values(std::span<const Expr> expressions) {
  Columns columns;
  for (const Expr expression : expressions) columns.push_back(value(expression));
  return columns;
}

Columns Interpreter::apply(std::span<const Expr> formula, std::span<const Expr> parameters, const Columns& arguments) {
  std::vector<Variables::Binding> bindings;
  for (size_t n = 0; n < arguments.size(); ++n) bindings.emplace_back(variables_, parameters[n], arguments[n]);
  return values(formula);
}

Interpreter::Formulas::Formulas(Expr reduction) : reducer(reduction.reducer()) {
  initial = reducer->initial(reduction.operands().back().dtype());
  std::array<Exprs, 2> states;
  for (Exprs& state : states) {
    for (const Expr part : initial) state.push_back(parameters.emplace_back(ir::variable("state", part.type())));
  }
  combine = reducer->combine(states[0], states[1]);
  finish = reducer->finish(states[0]);
}

Column Interpreter::reduce(Expr e) {
  const Formulas& formulas = formulas_.try_emplace(e, e).first->second;
  const Columns state = reduce(formulas, e.operands().first(e.operands().size() - 1), e.operands().back());
  return apply({&formulas.finish, 1}, formulas.parameters, state)[0];
}

Columns Interpreter::reduce(const Formulas& formulas, std::span<const Expr> axes, Expr term) {
  if (axes.empty()) return values(ir::parts_of(term));
  const auto combine = [&](Columns a, const Columns& b) {
    a.insert(a.end(), b.begin(), b.end());
    return apply(formulas.combine, formulas.parameters, a);
  };
  const std::optional<Op> op = formulas.reducer->operation;
  const Range range = range_of(axes[0]);
  const Columns initial = values(formulas.initial);
  const DType type = initial[0].type;
  const DType total_type = op == Op::Add && type == f32 && range.longest > kLongSum ? f64 : type;
  const int rank = box_.rank();
  Columns total = initial;
  total[0] = box_.cast(total_type, total[0]);
  for_each_run(axes, range, [&](const Column& inside) {
    Columns terms = guards_.under(inside, [&] { return reduce(formulas, axes.subspan(1), term); });
    for (size_t n = 0; n < terms.size(); ++n) terms[n] = box_.select(inside, terms[n], initial[n]);
    if (op) {
      total[0] = box_.binary(*op, total[0], box_.cast(total_type, box_.collapse(*op, terms[0], rank)));
    } else {
      total = combine(total, box_.collapse(combine, terms, rank));
    }
  });
  total[0] = box_.cast(type, total[0]);
  return total;
}

Columns Interpreter::fold(Expr e) {
  const ir::FoldView loop(e);
  Columns states = values(loop.initial);
  const Range range = range_of(loop.step);
  Column running = value(ir::truth(true));
  // Where it is not needed, a loop might never be told to stop.
  if (!ir::is_true(loop.proceed)) running = guards_.needed_among(running);
  for (int64_t done = 0; done < range.longest; ++done) {
    const Column steps = box_.integer(done);
    std::vector<Variables::Binding> bindings;
    bindings.emplace_back(variables_, loop.step, box_.binary(Op::Add, range.first, steps));
    for (size_t n = 0; n < states.size(); ++n) bindings.emplace_back(variables_, loop.states[n], states[n]);
    running =
        choose(box_.binary(Op::And, running, box_.binary(Op::Lt, steps, range.extent)), loop.proceed, ir::truth(false));
    if (!box_.has(running, true)) break;
    const Columns next = guards_.under(running, [&] { return values(loop.next); });
    for (size_t n = 0; n < states.size(); ++n) states[n] = box_.select(running, next[n], states[n]);
  }
  return states;
}

}  // namespace tdsl::reference
