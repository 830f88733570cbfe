// Random statements, of every kind that the language has.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "tests/property/generator.h"

namespace tdsl::property {
namespace {

Extent fixed(int size) { return {std::to_string(size), size}; }

Texts texts_of(const std::vector<Extent>& shape) {
  Texts texts;
  for (const Extent& extent : shape) texts.push_back(extent.text);
  return texts;
}

void need(bool condition) {
  if (!condition) throw Error("this kind of statement does not suit the tensor");
}

}  // namespace

std::string Generator::fresh(std::string_view stem) {
  const std::string name = fmt::format("{}{}", stem, name_count_++);
  if (stem == "t" || stem == kRough) names_.push_back(name);
  return name;
}

/// Most often a recent one, so that programs are chains.
Tensor Generator::any_tensor() {
  size_t position = random_.percent(50) ? tensors_.size() - 1 : random_.below(tensors_.size());
  // What rounds, or is infinite, would make comparisons after it inexact.
  while (tensors_[position].name.starts_with(kRough) || tensors_[position].bound > 1e30) --position;
  if (tensors_.size() < 8 && random_.percent(12)) {
    std::vector<Extent> shape(random_.pick({0, 1, 1, 2, 2, 3}));
    for (Extent& extent : shape) extent = any_extent();
    position = add_given(any_type(), shape);
  }
  tensors_[position].is_used = true;
  return tensors_[position];
}

Tensor Generator::tensor_like(DType type, const std::vector<Extent>& shape) {
  for (Tensor& tensor : tensors_) {
    const bool suits = tensor.type == type && texts_of(tensor.shape) == texts_of(shape) && tensor.bound < 1e30;
    if (!suits || tensor.name.starts_with(kRough) || random_.percent(40)) continue;
    tensor.is_used = true;
    return tensor;
  }
  return tensors_[add_given(type, shape)];
}

/// The tensor, fit to be a factor.
std::string Generator::small(const Tensor& tensor) {
  return within({tensor.name, tensor.bound}, tensor.type, is_half(tensor.type) ? 10 : 60).text;
}

std::string Generator::binders(const std::vector<Extent>& shape) {
  Texts texts;
  for (const Extent& extent : shape) {
    indices_.push_back({fmt::format("i{}", indices_.size()), extent});
    texts.push_back(indices_.back().name + ": " + extent.text);
  }
  return "[" + joined(texts) + "]";
}

std::string Generator::compute() {
  std::vector<Extent> shape = any_tensor().shape;
  if (random_.percent(40)) shape.resize(random_.pick({0, 1, 1, 2, 2, 3}));
  for (Extent& extent : shape) {
    if (extent.text.empty()) extent = any_extent();
  }
  if (random_.percent(25)) random_.shuffle(shape);
  const std::string axes = binders(shape);
  const auto element = [&] {
    return (random_.percent(35) ? reduction(any_type(), 3) : scalar(any_type(), random_.between(1, 3))).text;
  };
  if (random_.percent(88)) return fresh() + axes + " = " + element();
  const Texts parts = {fresh(), fresh(), element(), element()};
  return fmt::format("({}, {}){} = ({}, {})", parts[0], parts[1], axes, parts[2], parts[3]);
}

std::string Generator::contraction() {
  const Tensor a = any_tensor();
  need(a.type != boolean && !a.shape.empty());
  const Extent columns = any_extent();
  const bool is_transposed = random_.percent(30);
  const Tensor b =
      tensor_like(a.type, is_transposed ? std::vector{columns, a.shape.back()} : std::vector{a.shape.back(), columns});
  if (random_.percent(35))
    return fmt::format("{} = matmul({}, {}, transpose_b={})", fresh(), small(a), small(b), is_transposed);

  std::vector<Extent> shape = a.shape;
  shape.back() = columns;
  const std::string axes = binders(shape);
  Texts rows;
  for (const Index& index : indices_) rows.push_back(index.name);
  const std::string column = std::exchange(rows.back(), "k");
  const char* widen = size_of(a.type) == 1 && random_.percent(70) ? "i32" : "";
  return fmt::format("{0}{1} = sum[k: {2}]({3}({4}[{5}]) * {3}({6}[{7}]))", fresh(), axes, a.shape.back().text, widen,
                     small(a), joined(rows), small(b), is_transposed ? column + ", k" : "k, " + column);
}

std::string Generator::stencil() {
  const Tensor x = any_tensor();
  need(x.type != boolean && !x.shape.empty());
  std::vector<Extent> shape;
  Texts window;
  Texts near;
  Texts far;
  for (const Extent& extent : x.shape) {
    const int reach = static_cast<int>(std::min<int64_t>(random_.below(3), std::max<int64_t>(extent.size - 1, 0)));
    const int stride = random_.pick({1, 1, 1, 2});
    const std::string at = fmt::format("i{} * {}", shape.size(), stride);
    window.push_back(fmt::format("r{}: {}", shape.size(), reach + 1));
    near.push_back(fmt::format("{} + r{}", at, shape.size()));
    far.push_back(fmt::format("{} + {}", at, reach));
    shape.push_back({fmt::format("({} + {}) / {}", extent.text, stride - 1 - reach, stride), 0});
  }
  const std::string head = fresh() + binders(shape);
  if (random_.percent(50))
    return fmt::format("{} = {}[{}]({}[{}])", head, random_.pick({"sum", "sum", "max"}), joined(window), small(x),
                       joined(near));
  for (std::string& text : near) text.resize(text.find(" + "));
  return fmt::format("{0} = {1}[{2}] * 2 - {1}[{3}]", head, small(x), joined(near), joined(far));
}

std::string Generator::elementwise() {
  const Tensor a = any_tensor();
  std::vector<Extent> shape(a.shape.begin() + (random_.percent(50) ? 0 : random_.below(a.shape.size() + 1)),
                            a.shape.end());
  if (!shape.empty() && random_.percent(20)) shape[random_.below(shape.size())] = fixed(1);
  const Tensor b = tensor_like(a.type, shape);
  if (a.type == boolean)
    return fmt::format("{} = {} {} !{}", fresh(), a.name, random_.pick({"&&", "||", "!="}), b.name);
  const char* form = random_.pick(
      {"{0} + {1}", "{0} * {1}", "relu({0} + {1})", "max({0}, {1}) - 1", "{0} > {1} ? {0} : {1} * 2", "{0} <= {1}"});
  return fresh() + " = " + fmt::format(fmt::runtime(form), small(a), small(b));
}

std::string Generator::movement() {
  const Tensor x = any_tensor();
  need(!x.shape.empty());
  const int axis = random_.below(x.shape.size());
  Texts per_axis;
  const std::string head = fresh() + " = ";
  switch (random_.below(6)) {
    case 0:
      for (size_t n = 0; n < x.shape.size(); ++n) per_axis.push_back(std::to_string(n));
      random_.shuffle(per_axis);
      return head + fmt::format("transpose({}, [{}])", x.name, joined(per_axis));
    case 1:
      return head + fmt::format("reshape({}, {})", x.name,
                                random_.percent(40) ? "[-1]" : fmt::format("[{}, -1]", x.shape[axis].text));
    case 2:
      return fmt::format("{0}, {1}split({2}, sizes=[{3} / 2, {3} - {3} / 2], axis={4})", fresh(), head, x.name,
                         x.shape[axis].text, axis);
    case 3:
      return head + fmt::format("take({}, {} % {}, axis={})", x.name, tensor_like(i64, {any_extent()}).name,
                                x.shape[axis].text, axis);
    default:
      for (size_t n = 0; n < x.shape.size(); ++n)
        per_axis.emplace_back(random_.pick({":", ":", "1:", ":-1", "::2", "::-1", "1:7:3", "0"}));
      return head + fmt::format("{}[{}]", x.name, joined(per_axis));
  }
}

std::string Generator::joining() {
  const Tensor x = any_tensor();
  need(!x.shape.empty());
  if (random_.percent(50)) {
    Texts parts = {x.name};
    for (int n = random_.between(1, 2); n > 0; --n) parts.push_back(tensor_like(x.type, x.shape).name);
    random_.shuffle(parts);
    return fmt::format("{} = concat([{}], axis={})", fresh(), joined(parts), random_.below(x.shape.size()));
  }
  Texts before;
  Texts after;
  for (size_t n = 0; n < x.shape.size(); ++n) {
    before.push_back(std::to_string(random_.below(3)));
    after.push_back(std::to_string(random_.below(3)));
  }
  return fmt::format("{} = pad({}, before=[{}], after=[{}])", fresh(), x.name, joined(before), joined(after));
}

std::string Generator::whole_reduction() {
  const Tensor x = any_tensor();
  need(!x.shape.empty());
  const int axis = random_.below(x.shape.size());
  if (x.type == boolean)
    return fmt::format("{} = {}({}, axis={})", fresh(), random_.pick({"any", "all"}), x.name, axis);
  if (random_.percent(15)) return fmt::format("{0} = {1} - max({1}, axis={2}, keepdims=true)", fresh(), small(x), axis);
  if (random_.percent(8))
    return fmt::format("{} = compress({} > 0, {}, axis={})", fresh(), tensor_like(i32, {x.shape[axis]}).name, x.name,
                       axis);
  const char* name = random_.pick({"sum", "sum", "max", "min", "argmax", "cumsum", "sort"});
  need(!is_half(x.type) || name != std::string_view("cumsum"));
  return fmt::format("{} = {}({}, axis={})", fresh(), name, small(x), axis);
}

std::string Generator::convolution() {
  Tensor x = any_tensor();
  if (x.shape.size() != 4) {
    x = tensor_like(main_type_, {fixed(random_.pick({1, 1, 2})), fixed(random_.pick({1, 3, 4, 8, 16, 17})),
                                 any_extent(), any_extent()});
  }
  const int kernel = random_.pick({1, 2, 3, 3, 3});
  const int stride = random_.pick({1, 1, 2});
  const int margin = random_.below(kernel);
  if (random_.percent(20))
    return fmt::format("{} = max_pool2d({}, kernel={}, stride={}, pad={})", fresh(), x.name, kernel, stride,
                       margin / 2);
  const bool is_last = random_.percent(20);
  const int channels = static_cast<int>(x.shape[is_last ? 3 : 1].size);
  const int groups = random_.percent(25) ? std::max(channels, 1) : 1;
  const Tensor w = tensor_like(x.type, {fixed(groups > 1 ? groups : random_.pick({1, 5, 8, 16, 19})),
                                        fixed(channels / groups), fixed(kernel), fixed(kernel)});
  // Other algorithms for it round, so either they are forbidden or nothing uses the result.
  const bool is_rough = is_float(x.type) && random_.percent(30);
  trial_.strict |= !is_rough;
  return fmt::format("{} = conv2d({}, {}, stride={}, pad={}, groups={}, layout={})", fresh(is_rough ? kRough : "t"),
                     small(x), small(w), stride, margin, groups, is_last ? "NHWC" : "NCHW");
}

std::string Generator::rough() {
  const Tensor x = any_tensor();
  need(is_float(x.type));
  const char* form =
      random_.pick({"exp({0} / 16)", "tanh({0} / 3)", "sigmoid({0})", "erf({0} / 5)", "log(abs({0}) + 1)",
                    "sin({0}) + cos({0})", "sqrt({0})", "1 / {0}", "softmax({0}, axis=-1)", "softmax({0}, axis=0)",
                    "layer_norm({0})", "mean({0}, axis=0)", "gelu({0})"});
  // The sign of a zero is not compared, so it must not decide a result.
  return fresh(kRough) + " = " + fmt::format(fmt::runtime(form), *form == '1' ? "abs(" + small(x) + ")" : small(x));
}

std::string Generator::recurrence() {
  const Tensor start = any_tensor();
  need(start.type != boolean);
  const Extent steps = random_.percent(60) ? extents_.back() : any_extent();
  indices_.push_back({"step", steps});
  const std::string axes = binders(start.shape);
  Texts at;
  for (size_t n = 1; n < indices_.size(); ++n) at.push_back(indices_[n].name);
  if (!at.empty() && random_.percent(40)) at[0] = fmt::format("({} + 1) % {}", at[0], start.shape[0].text);
  const std::string body =
      fmt::format("next{} = (h[{}] + {}) % 7", axes, joined(at), within(scalar(start.type, 2), start.type, 60).text);
  if (random_.percent(60)) {
    return fmt::format("{} = {}[step: {}](h = {}) {{ {}; next }}", fresh(), random_.pick({"scan", "fold"}), steps.text,
                       small(start), body);
  }
  const Texts results = {fresh(), fresh()};
  const std::string head = random_.percent(50) ? "scan[step: {}](h = {}, count = 0)"
                                               : "fold[step: {}](h = {}, count = 0, while = count < 5)";
  return fmt::format("{} = {} {{ {}; (next, count + step) }}", joined(results),
                     fmt::format(fmt::runtime(head), steps.text, small(start)), body);
}

std::string Generator::branch() {
  const Tensor x = any_tensor();
  const std::string test = condition(1);
  const std::string axes = binders(x.shape);
  const std::string element = scalar(x.type, 2).text;
  const std::string other = !x.shape.empty() && random_.percent(30) ? x.name + "[1:]" : x.name;
  return fmt::format("{} = if {} {{ arm{} = {}; arm }} else {{ {} }}", fresh(), test, axes, element, other);
}

std::string Generator::scatter() {
  const Tensor base = any_tensor();
  need(!base.shape.empty() && base.type != boolean);
  const std::string axes =
      binders(random_.percent(70) ? std::vector{any_extent()} : std::vector{any_extent(), any_extent()});
  Texts at;
  for (const Extent& extent : base.shape)
    at.push_back(
        fmt::format("{} % {}", random_.percent(50) ? read(i64).text : random_.pick(indices_).name, extent.text));
  const char* combine = random_.pick({"", is_half(base.type) ? "" : ", combine=sum", ", combine=max"});
  return fmt::format("{} = scatter{}({}, [{}], {}{})", fresh(), axes, small(base), joined(at),
                     scalar(base.type, 1).text, combine);
}

/// Of a helper or of another def.
std::string Generator::call() {
  const Tensor x = any_tensor();
  need(x.type != boolean);
  const std::string callee = fresh("f");
  if (x.shape.size() != 2 || random_.percent(40)) {
    declarations_.push_back(fmt::format("fn {}(v) = {{ twice[i: shape(v)] = v[i] * 2; twice + v }}", callee));
  } else {
    declarations_.push_back(
        fmt::format("def {}(v: {}[A, B]) -> w {{ w[b: B] = sum[a: A](v[a, b]) }}", callee, name_of(x.type)));
    if (random_.percent(50))
      declarations_.push_back(fmt::format("schedule {} {{ bo, bi = w.split(b, 4); w.vectorize(bi) }}", callee));
  }
  return fmt::format("{} = {}({})", fresh(), callee, small(x));
}

std::string Generator::statement() {
  using Maker = std::string (Generator::*)();
  constexpr std::pair<Maker, int> kWeights[] = {{&Generator::compute, 22},
                                                {&Generator::contraction, 14},
                                                {&Generator::stencil, 10},
                                                {&Generator::elementwise, 10},
                                                {&Generator::movement, 7},
                                                {&Generator::joining, 7},
                                                {&Generator::whole_reduction, 6},
                                                {&Generator::convolution, 6},
                                                {&Generator::rough, 5},
                                                {&Generator::recurrence, 5},
                                                {&Generator::branch, 3},
                                                {&Generator::scatter, 3},
                                                {&Generator::call, 2}};
  int choice = random_.below(100);
  const auto* maker = kWeights;
  while ((choice -= maker->second) >= 0) ++maker;
  return (this->*maker->first)();
}

}  // namespace tdsl::property
