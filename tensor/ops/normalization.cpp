// Softmax and the normalisations. Their statistics are labelled tensors, and half floats are worked in `f32`.
#include "tensor/ops/operator.h"

namespace tdsl::ops {
namespace {

/// A tensor seen as rows: the axes from `first` up to `last` run along a row, and the others choose one.
class Rows {
 public:
  Rows(Value x, int first, int last) : first_(first), last_(last), shape_(x.shape()) {}

  /// The index of the row that holds an element.
  Values row(const Values& i) const { return joined(part(i, 0, first_), part(i, last_)); }

  /// For each row, `reducer` over `term` at its elements.
  Value reduce(std::string_view label, Value (*reducer)(Value, Value), FunctionRef<Value(const Values&)> term) const {
    return local(label, tabulate(row(shape_), [&](const Values& r) {
                   const Values k = axes_over(part(shape_, first_, last_), "k");
                   return reducer(k, term(joined(joined(part(r, 0, first_), k), part(r, first_))));
                 }));
  }

  /// For each row, `finish` of the mean of `term`.
  Value from_mean(std::string_view sum_label, FunctionRef<Value(const Values&)> term, std::string_view label,
                  FunctionRef<Value(Value)> finish) const {
    const Value sums = reduce(sum_label, sum_over, term);
    const Value count = cast(sums.dtype(), product(part(shape_, first_, last_)));
    return local(label, tabulate(row(shape_), [&](const Values& r) { return finish(read(sums, r) / count); }));
  }

 private:
  int first_;
  int last_;
  Values shape_;
};

template <bool kLog>
Value softmax(Real x, int64_t along, bool masked) {
  const int a = position_of(along, x.rank());
  const Rows rows(x, a, a + 1);
  const Value peak = rows.reduce("max", max_over, [&](const Values& i) { return widened(x.at(i)); });
  const auto shifted = [&](const Values& i) { return widened(x.at(i)) - read(peak, rows.row(i)); };
  const Value powers = local("exp", tabulate(x.shape(), [&](const Values& i) { return exp(shifted(i)); }));
  // For the logarithm, the 1 of the greatest element is left out of the sum, where it would swamp small powers.
  const auto is_top = [&](const Values& i) { return kLog ? shifted(i) == 0 : Value(false); };
  const Value total = rows.reduce("sum", sum_over, [&](const Values& i) { return select(is_top(i), 0, powers.at(i)); });
  const auto ties = [&] {
    return rows.reduce("ties", sum_over, [&](const Values& i) { return cast(total.dtype(), is_top(i)); }) - 1;
  };
  const Value divisor = kLog ? log1p(total + ties()) : total;
  return tabulate(x.shape(), [&](const Values& i) {
    const Value y = kLog ? shifted(i) - read(divisor, rows.row(i)) : powers.at(i) / read(divisor, rows.row(i));
    return narrowed(masked ? select(read(peak, rows.row(i)) == -kInf, 0, y) : y, x);
  });
}

Value hardmax(Numeric x, int64_t along) {
  return one_hot(argmax(x, {.axis = along}), x.extent(position_of(along, x.rank())),
                 {.axis = along, .on = cast(x.dtype(), 1), .off = cast(x.dtype(), 0)});
}

/// `x` scaled to a mean square of 1 over the axes from `first` on, after its mean is taken away if `centred`; then
/// times `gain` and plus `bias`, which broadcast.
Value standardize(Value x, int first, bool centred, double eps, Value gain, Value bias) {
  const Rows rows(x, first, x.rank());
  const auto element = [&](const Values& i) { return widened(x.at(i)); };
  const Value means = centred ? rows.from_mean("sum", element, "mean", [](Value mean) { return mean; }) : none;
  const auto deviation = [&](const Values& i) { return centred ? element(i) - read(means, rows.row(i)) : element(i); };
  const Value scales = rows.from_mean(
      "squares", [&](const Values& i) { return square(deviation(i)); }, "scale",
      [&](Value variance) { return rsqrt(variance + eps); });
  if (!gain.is_none()) gain = broadcastable(gain, x.shape(), "the gain");
  if (!bias.is_none()) bias = broadcastable(bias, x.shape(), "the bias");
  return tabulate(x.shape(), [&](const Values& i) {
    Value y = deviation(i) * read(scales, rows.row(i));
    if (!gain.is_none()) y = y * widened(read_broadcast(gain, i));
    if (!bias.is_none()) y = y + widened(read_broadcast(bias, i));
    return narrowed(y, x);
  });
}

Value layer_norm(Real x, Numeric gain, Numeric bias, double eps, int64_t along) {
  return standardize(x, position_of(along, x.rank()), true, eps, gain, bias);
}

Value rms_norm(Real x, Numeric gain, double eps, int64_t along) {
  return standardize(x, position_of(along, x.rank()), false, eps, gain, none);
}

Value group_norm(Real x, Value groups, Numeric gain, Numeric bias, double eps) {
  expect_rank_from(x, 2, "the input");
  const Value channels = x.extent(1);
  groups = whole(groups);
  const Value source =
      require(x, groups > 0 && channels % groups == 0,
              fmt::format("{} channels do not make {} groups", channels.describe(), groups.describe()));
  const Values split = {groups, provably(groups == channels) ? Value(1) : channels / groups};
  const auto grouped = [&](Value parameter, std::string_view what) {
    if (parameter.is_none()) return none;
    return reshape(expect_shape(parameter, Values(1, channels), what), joined(split, Values(x.rank() - 2, 1)));
  };
  const Value gains = grouped(gain, "the gain");
  const Value biases = grouped(bias, "the bias");
  const Value view = reshape(source, joined(inserted(split, 0, x.extent(0)), part(x.shape(), 2)));
  return reshape(local("normal", standardize(view, 2, true, eps, gains, biases)), x.shape());
}

Value instance_norm(Real x, Numeric gain, Numeric bias, double eps) {
  expect_rank_from(x, 3, "the input");
  const auto by_channel = [&](Value parameter, std::string_view what) {
    if (parameter.is_none()) return none;
    return reshape(per_channel(parameter, x.extent(1), what), inserted(Values(x.rank() - 2, 1), 0, -1));
  };
  const Value gains = by_channel(gain, "the gain");
  return standardize(x, 2, true, eps, gains, by_channel(bias, "the bias"));
}

Value batch_norm(Real x, Real gain, Real bias, Real mean, Real variance, double eps, int64_t along) {
  const int a = position_of(along, x.rank());
  const DType type = is_half(x.dtype()) ? f32 : x.dtype();
  const Value c = axis("c", x.extent(a));
  const auto of_channel = [&](Value parameter, std::string_view what) {
    return cast(type, read_channel(per_channel(parameter, x.extent(a), what), c));
  };
  const Value deviation = sqrt(of_channel(variance, "the variance") + eps);
  const Value scale = local("scale", compute(c, of_channel(gain, "the gain") / deviation));
  const Value offset = of_channel(mean, "the mean") * scale(c);
  const Value shift = local("shift", compute(c, of_channel(bias, "the bias") - offset));
  return tabulate(x.shape(),
                  [&](const Values& i) { return narrowed(widened(x.at(i)) * scale(i[a]) + shift(i[a]), x); });
}

Value normalize(Real x, double order, Value along) {
  const Value length = norm(x, {.order = order, .axis = along, .keepdims = true});
  return float_map({x, length}, [](const Values& v) { return select(v[1] == 0, 0, v[0] / v[1]); });
}

Value local_response_norm(Real x, int64_t size, double alpha, double beta, double bias) {
  expect_rank_from(x, 2, "the input");
  if (size < 1) fail("the size must be positive, not {}", size);
  const Value squares = pad(square(widened(x)), {.before = (size - 1) / 2, .after = size / 2, .axes = 1});
  const Value k = axis("k", size);
  const Value sums = local(
      "sum", tabulate(x.shape(), [&](const Values& i) { return sum_over(k, squares.at(replaced(i, 1, i[1] + k))); }));
  return tabulate(x.shape(), [&](const Values& i) {
    return narrowed(widened(x.at(i)) * pow(bias + alpha / static_cast<double>(size) * sums.at(i), -beta), x);
  });
}

}  // namespace

Operators normalization_operators() {
  return {
      {"softmax(x; axis=-1, masked=false)",
       "`exp(x)` over its sum along an axis. If `masked`, a row that is all `-inf` gives zeros, not NaN. Its inner "
       "tensors are `max`, `exp` and `sum`.",
       softmax<false>},
      {"log_softmax(x; axis=-1)", "The logarithm of `softmax`.",
       [](Real x, int64_t along) { return softmax<true>(x, along, false); }},
      {"hardmax(x; axis=-1)", "1 at the first greatest element along an axis, and 0 elsewhere.", hardmax},
      {"layer_norm(x, gain?, bias?; eps=1e-5, axis=-1)",
       "Mean 0 and variance 1 over the axes from `axis` on, then `* gain + bias`. Its inner tensors are `sum`, `mean`, "
       "`squares` and `scale`.",
       layer_norm},
      {"rms_norm(x, gain?; eps=1e-5, axis=-1)", "A mean square of 1 over the axes from `axis` on, then `* gain`.",
       rms_norm},
      {"group_norm(x, groups, gain?, bias?; eps=1e-5)",
       "`layer_norm` of each group of channels, which are axis 1, with a gain and a bias for each channel.",
       group_norm},
      {"instance_norm(x, gain?, bias?; eps=1e-5)", "`group_norm` with one channel in each group.", instance_norm},
      {"batch_norm(x, gain, bias, mean, variance; eps=1e-5, axis=1)",
       "`(x - mean) / sqrt(variance + eps) * gain + bias` for each channel, as one scale and one shift.", batch_norm},
      in_f32({"normalize(x; order=2, axis=-1)", "`x` over its `norm` along an axis, or 0 where that is 0.", normalize}),
      {"local_response_norm(x, size; alpha=1e-4, beta=0.75, bias=1)",
       "`x / pow(bias + alpha * m, beta)`, where `m` is the mean square of `size` neighbouring channels.",
       local_response_norm},
  };
}

}  // namespace tdsl::ops
