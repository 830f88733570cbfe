#include "tests/property/generator.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <span>

namespace tdsl::property {
namespace {

constexpr int64_t kMaxElements = 20'000;
constexpr int kMaxAttempts = 30;

double magnitude_of(const Array& array) {
  double bound = 0;
  for (int64_t n = 0; n < array.size(); ++n) bound = std::max(bound, std::abs(array.as_double(n)));
  return bound;
}

/// Nested lists of small whole numbers.
std::string literal(std::span<const Extent> shape, Random& random) {
  if (shape.empty()) return std::to_string(random.below(5));
  Texts items;
  for (int64_t n = 0; n < shape[0].size; ++n) items.push_back(literal(shape.subspan(1), random));
  return "[" + joined(items) + "]";
}

}  // namespace

std::string joined(const Texts& texts, std::string_view separator) {
  std::string result;
  for (const std::string& text : texts) result.append(&text == texts.data() ? "" : separator) += text;
  return result;
}

Extent Generator::any_extent() { return random_.pick(extents_); }

DType Generator::any_type() { return random_.percent(70) ? main_type_ : static_cast<DType>(random_.below(13)); }

/// An input or, now and then, a constant.
size_t Generator::add_given(DType type, const std::vector<Extent>& shape) {
  const std::string name = fmt::format("x{}", tensors_.size());
  Texts extents;
  int64_t size = 1;
  bool is_fixed = true;
  bool is_plain = true;
  for (const Extent& extent : shape) {
    extents.push_back(extent.text);
    size *= extent.size;
    is_fixed &= extent.text == std::to_string(extent.size);
    is_plain &= extent.text == std::to_string(extent.size) || trial_.sizes.contains(extent.text);
  }
  if (!is_plain || size > kMaxElements) throw Error("no such input");
  const std::string declared = fmt::format("{}: {}[{}]", name, name_of(type), joined(extents));
  if (is_fixed && size > 0 && type != boolean && random_.percent(35)) {
    Texts binders;
    Texts terms = {"1"};
    for (size_t n = 0; n < shape.size(); ++n) {
      binders.push_back(fmt::format("i{}: {}", n, extents[n]));
      terms.push_back(fmt::format("i{0} * (i{0} + {1})", n, 2 * n + 3));
    }
    declarations_.push_back(size <= 12 ? fmt::format("const {} = {}", declared, literal(shape, random_))
                                       : fmt::format("const {}[{}] = {}(({}) % 5)", name, joined(binders),
                                                     name_of(type), joined(terms, " + ")));
  } else {
    parameters_.push_back(declared);
  }
  tensors_.push_back({name, type, shape, 4, true});
  return tensors_.size() - 1;
}

std::string Generator::source(const Texts& outputs) const {
  // A dimension that no input has is one that the caller gives.
  Texts parameters = parameters_;
  for (const auto& [name, size] : trial_.sizes) {
    if (joined(parameters_).find(name) == std::string::npos) parameters.push_back(name + ": dim");
  }
  return fmt::format("{}\ndef main({}) -> ({}) {{\n  {}\n}}\n", joined(declarations_, "\n"), joined(parameters),
                     joined(outputs), joined(statements_, "\n  "));
}

bool Generator::try_statement() {
  const Context context;
  names_.clear();
  indices_.clear();
  try {
    statements_.push_back(statement());
    const Program program = parse_program(source(names_));
    const Def def = elaborate(program).back();
    const std::vector<Array> arrays = def.evaluate(trial_.arguments(program));
    for (size_t n = 0; n < arrays.size(); ++n) {
      if (arrays[n].size() > kMaxElements) return false;
      Tensor tensor{names_[n], arrays[n].dtype(), {}, magnitude_of(arrays[n])};
      for (const Value extent : def.outputs()[n].value.shape()) {
        const size_t axis = tensor.shape.size();
        const bool is_plain = extent.as_int() || trial_.sizes.contains(extent.describe());
        tensor.shape.push_back(
            {is_plain ? extent.describe() : fmt::format("shape({})[{}]", tensor.name, axis), arrays[n].shape()[axis]});
      }
      tensors_.push_back(tensor);
    }
    return true;
  } catch (const Error&) {
    return false;
  }
}

Texts Generator::choose_outputs() {
  Texts outputs;
  for (const Tensor& tensor : tensors_) {
    if (!tensor.is_given && (!tensor.is_used || random_.percent(15))) outputs.push_back(tensor.name);
  }
  return outputs;
}

/// Makes some inputs `inout`, and gives each a new value of its type and shape: often an update of it.
void Generator::add_states() {
  for (std::string& parameter : parameters_) {
    const auto state = std::ranges::find(tensors_, parameter.substr(0, parameter.find(':')), &Tensor::name);
    const auto suits = [&](const Tensor& other) {
      return other.type == state->type && !other.name.starts_with(kRough) && &other != &*state &&
             std::ranges::equal(other.shape, state->shape, {}, &Extent::text, &Extent::text);
    };
    Texts choices;
    for (const Tensor& other : tensors_) {
      if (suits(other)) choices.insert(choices.end(), other.is_given ? 1 : 4, other.name);
    }
    if (choices.empty() || random_.percent(30)) continue;
    parameter.insert(0, "inout ");
    statements_.push_back(fmt::format("{} = {}", state->name, random_.pick(choices)));
  }
}

Trial Generator::generate() && {
  main_type_ = random_.percent(55) ? f32 : static_cast<DType>(random_.below(12));
  for (const char* name : {"M", "N", "K", "L"}) {
    // Nothing, one, primes, and either side of a vector or a tile.
    const int size =
        random_.percent(3) ? 0
        : *name == 'L'     ? random_.between(1, 5)
                       : random_.pick({1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 13, 15, 16, 17, 23, 24, 31, 32, 33, 47, 64, 65});
    const bool is_open = random_.percent(30);
    if (is_open) trial_.sizes[name] = size;
    extents_.push_back({is_open ? name : std::to_string(size), size});
  }
  add_given(main_type_, {any_extent(), any_extent()});

  const size_t wanted = random_.between(1, 6);
  for (int attempt = 0; statements_.size() < wanted && (attempt < kMaxAttempts || statements_.empty()); ++attempt) {
    Generator before = *this;
    if (try_statement()) continue;
    before.random_ = random_;
    *this = before;
  }
  if (random_.percent(30)) add_states();
  trial_.source = source(choose_outputs());
  trial_.threads = random_.pick({1, 1, 2, 3});
  trial_.plain = random_.percent(20);
#if defined(__x86_64__)
  if (random_.percent(10)) trial_.cpu = "x86-64";
#endif
  if (random_.percent(60)) add_schedule();
  return trial_;
}

Trial random_trial(uint64_t seed) { return Generator(seed).generate(); }

}  // namespace tdsl::property
