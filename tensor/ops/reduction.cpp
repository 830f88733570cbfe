// Reductions and running totals along axes.
#include "tensor/ops/operator.h"

namespace tdsl::ops {
namespace {

using Reduce = Value (*)(Value axes, Value term);

/// The loops of a reduction of one tensor. An axis that may or may not be reduced, by what arrives at run time, has
/// both an outer and an inner loop, and one of them runs once.
class Reduction {
 public:
  Reduction(Value x, Value axes, bool keep) : axes_(axes) {
    const Positions reduced = positions_of(x, axes, x.rank());
    x_ = reduced.x;
    bool known = true;
    for (const Value position : reduced.positions) known = known && position.as_int().has_value();
    squeezes_ = !known && !keep;
    for (int a = 0; a < x.rank(); ++a) {
      const Value extent = x.extent(a);
      const Value is_reduced = axes.is_none() ? Value(true) : reduced.holds(a);
      if (!known) {
        const Value outer = add(outer_, "i", bounded(select(is_reduced, 1, extent), max(extent, 1)));
        index_.push_back(outer + add(inner_, "k", bounded(select(is_reduced, extent, 1), max(extent, 1))));
      } else if (provably(is_reduced)) {
        if (keep) add(outer_, "i", 1);
        index_.push_back(add(inner_, "k", extent));
      } else {
        index_.push_back(add(outer_, "i", extent));
      }
      count_ = count_ * select(is_reduced, extent, 1);
    }
  }

  Value element() const { return read(x_, index_); }
  Value count() const { return count_; }
  Value over(Reduce reduce, Value term) const { return inner_.empty() ? term : reduce(inner_, term); }
  /// A step on the way, as a tensor of its own: its element for the present result.
  Value stage(std::string_view label, Value element) const {
    return read(local(label, compute(outer_, element)), outer_);
  }
  Value result(Value element) const {
    const Value tensor = compute(outer_, element);
    return squeezes_ ? squeeze(tensor, axes_) : tensor;
  }

 private:
  static Value add(Values& loops, std::string_view prefix, Value extent) {
    return loops.emplace_back(axis(fmt::format("{}{}", prefix, loops.size()), extent));
  }

  Value x_;
  Value axes_;
  Values outer_;
  Values inner_;
  Values index_;
  Value count_ = 1;
  bool squeezes_ = false;
};

Value reduce(Reduce reducer, Value x, Value axes, bool keep) {
  const Reduction loops(x, axes, keep);
  return loops.result(loops.over(reducer, loops.element()));
}

/// Truth values are counted, as in NumPy.
Value countable(Value x) { return x.dtype() == boolean ? cast(i64, x) : x; }

Value summable(Value x) { return total_type(x.dtype()) == x.dtype() ? countable(x) : cast(total_type(x.dtype()), x); }

template <Reduce kReduce>
Value accumulate(Numeric x, Value axes, bool keep) {
  const Reduction loops(countable(x), axes, keep);
  return loops.result(loops.over(kReduce, summable(loops.element())));
}

template <Reduce kReduce>
Value decide(Numeric x, Value axes, bool keep) {
  return reduce(kReduce, cast(boolean, x), axes, keep);
}

template <bool kGreatest>
Value extreme(Numeric x, Numeric y, Value axes, bool keep) {
  if (y.is_none()) {
    if (x.dtype() == boolean) return reduce(kGreatest ? any_over : all_over, x, axes, keep);
    return reduce(kGreatest ? max_over : min_over, x, axes, keep);
  }
  if (!axes.is_none() || keep) fail("give a second operand or an axis, not both");
  return apply(kGreatest ? ir::Op::Max : ir::Op::Min, x, y);
}

Value mean_of(const Reduction& loops, Value term) {
  return loops.stage("sum", loops.over(sum_over, term)) / cast(term.dtype(), loops.count());
}

Value mean(Real x, Value axes, bool keep) {
  const Reduction loops(x, axes, keep);
  return loops.result(narrowed(mean_of(loops, widened(loops.element())), x));
}

Value variance(Real x, Value axes, bool keep, int64_t ddof) {
  const Reduction loops(x, axes, keep);
  const Value element = widened(loops.element());
  const Value deviation = element - loops.stage("mean", mean_of(loops, element));
  const Value squares = loops.stage("squares", loops.over(sum_over, deviation * deviation));
  return loops.result(narrowed(squares / cast(element.dtype(), max(loops.count() - ddof, 0)), x));
}

Value norm(Real x, double order, Value axes, bool keep) {
  if (!(order > 0)) fail("the order must be positive, not {}", order);
  const Reduction loops(x, axes, keep);
  const Value element = widened(loops.element());
  if (order == kInf) return loops.result(narrowed(loops.over(max_over, abs(element)), x));
  const Value total = loops.stage("sum", loops.over(sum_over, pow(order == 2 ? element : abs(element), order)));
  return loops.result(narrowed(order == 2 ? sqrt(total) : pow(total, 1 / order), x));
}

Value logsumexp(Real x, Value axes, bool keep) {
  const Reduction loops(x, axes, keep);
  const Value element = widened(loops.element());
  const Value peak = loops.stage("max", loops.over(max_over, element));
  const Value shift = select(isfinite(peak), peak, 0);
  return loops.result(narrowed(log(loops.stage("sum", loops.over(sum_over, exp(element - shift)))) + shift, x));
}

template <Reduce kFind>
Value winner(Numeric x, std::optional<int64_t> along, bool keep, bool last) {
  if (!along) {
    const Value position = winner<kFind>(flatten(x), 0, false, last);
    return keep ? reshape(position, Values(x.rank(), 1)) : position;
  }
  const int a = position_of(*along, x.rank());
  const Value k = axis("k0", x.extent(a));
  const auto mirrored = [&](Value place) { return last ? x.extent(a) - 1 - place : place; };
  const Value source = countable(x);
  return tabulate(keep ? replaced(x.shape(), a, 1) : without(x.shape(), a), [&](const Values& i) {
    return mirrored(kFind(k, source.at(keep ? replaced(i, a, mirrored(k)) : inserted(i, a, mirrored(k)))));
  });
}

/// An associative operation, and the value that it leaves others unchanged by.
struct Monoid {
  Value (*combine)(Value, Value);
  double identity;
};
constexpr Monoid kSum = {[](Value a, Value b) { return a + b; }, 0};
constexpr Monoid kProduct = {[](Value a, Value b) { return a * b; }, 1};
constexpr Monoid kLogSum = {[](Value a, Value b) { return logaddexp(a, b); }, -kInf};

template <const Monoid& kMonoid>
Value running(Numeric input, Value along, bool exclusive, bool reverse) {
  if (along.is_none()) return running<kMonoid>(flatten(input), 0, exclusive, reverse);
  const Value x = settle(summable(input));
  const Value identity = widened(cast(x.dtype(), kMonoid.identity));
  return for_axis(along, x.rank(), x.rank(), [&](int a) {
    const Values others = without(x.shape(), a);
    const auto mirrored = [&](Value place) { return reverse ? x.extent(a) - 1 - place : place; };
    const Value t = axis("t", x.extent(a));
    const Value totals = local("totals", scan(t, full(others, identity), [&](Value total) {
                                 return tabulate(others, [&](const Values& i) {
                                   return kMonoid.combine(read(total, i), widened(x.at(inserted(i, a, mirrored(t)))));
                                 });
                               }));
    return tabulate(x.shape(), [&](const Values& i) {
      const Value step = mirrored(i[a]) - (exclusive ? 1 : 0);
      const Value total = totals.at(inserted(without(i, a), 0, step));
      return narrowed(exclusive ? select(step >= 0, total, identity) : total, x);
    });
  });
}

}  // namespace

Operators reduction_operators() {
  return {
      {"sum(x; axis?, keepdims=false)",
       "The sum over one axis or a list, which may come from data; by default over all. Truth values are counted, and "
       "integers of 8 and 16 bits widen to `i64` or `u64`, here and in `prod`, `cumsum` and `cumprod`.",
       accumulate<sum_over>},
      {"prod(x; axis?, keepdims=false)", "The product.", accumulate<prod_over>},
      {"max(x, y?; axis?, keepdims=false)", "The greater of two operands, element-wise; or of one, the greatest.",
       extreme<true>},
      {"min(x, y?; axis?, keepdims=false)", "The lesser of two operands, element-wise; or of one, the least.",
       extreme<false>},
      {"any(x; axis?, keepdims=false)", "Whether any element is true.", decide<any_over>},
      {"all(x; axis?, keepdims=false)", "Whether every element is true.", decide<all_over>},
      {"mean(x; axis?, keepdims=false)", "The mean, of floats.", mean},
      {"var(x; axis?, keepdims=false, ddof=0)", "The variance; the divisor is the count less `ddof`.", variance},
      {"norm(x; order=2, axis?, keepdims=false)", "The vector norm of a positive order, which may be `inf`.", norm},
      {"logsumexp(x; axis?, keepdims=false)", "`log(sum(exp(x)))`, without overflow on the way.", logsumexp},
      {"argmax(x; axis?, keepdims=false, last=false)",
       "The index of the first, or last, greatest element along an axis or in the flattened tensor.",
       winner<argmax_over>},
      {"argmin(x; axis?, keepdims=false, last=false)", "The same for the least.", winner<argmin_over>},
      {"cumsum(x; axis?, exclusive=false, reverse=false)",
       "Running sums along an axis or over the flattened tensor. An exclusive one stops before each element.",
       running<kSum>},
      {"cumprod(x; axis?, exclusive=false, reverse=false)", "Running products.", running<kProduct>},
      {"logcumsumexp(x; axis?, exclusive=false, reverse=false)", "`log(cumsum(exp(x)))`, without overflow on the way.",
       running<kLogSum>},
  };
}

}  // namespace tdsl::ops
