#include "driver/inputs.h"

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <map>
#include <random>

#include "driver/console.h"
#include "tdsl/gguf.h"
#include "tensor/arith/meaning.h"
#include "tensor/array/element.h"
#include "tensor/array/formats.h"
#include "tensor/ir/half.h"

namespace tdsl::driver {
namespace {

using Inputs = std::map<std::string, Array>;

template <class Number>
void set_element(const Array& array, int64_t index, Number value) {
  if (is_half(array.dtype())) {
    array.data<uint16_t>()[index] = ir::half_bits(array.dtype(), static_cast<float>(value));
  } else {
    with_number_type(array.dtype(),
                     [&]<class T>(std::type_identity<T>) { array.data<T>()[index] = meaning::cast<T>(value); });
  }
}

template <class Number>
Array scalar(DType type, Number value) {
  Array array(type, {});
  set_element(array, 0, value);
  return array;
}

template <class Number>
bool parse_whole_text(const std::string& text, Number& number) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size();
}

std::optional<Array> literal(const std::string& text) {
  if (text == "true" || text == "false") return scalar(boolean, text == "true");
  if (int64_t whole = 0; parse_whole_text(text, whole)) return scalar(i64, whole);
  if (double real = 0; parse_whole_text(text, real)) return scalar(f64, real);
  return std::nullopt;
}

std::vector<std::string> parameter_names(const syntax::Def& def) {
  std::vector<std::string> names;
  names.reserve(def.parameters.size());
  for (const syntax::Port& port : def.parameters) names.push_back(port.name.text);
  return names;
}

Array random_array(DType type, std::vector<int64_t> shape, std::minstd_rand& random) {
  Array array(type, std::move(shape));
  std::uniform_real_distribution<float> uniform(-1, 1);
  // Zeros are written too, since pages that never were would all be one.
  for (int64_t i = 0; i < array.size(); ++i) set_element(array, i, is_float(type) ? uniform(random) : 0);
  return array;
}

void check_shape(const std::string& name, const Array& array, Value parameter) {
  bool fits = std::ssize(array.shape()) == parameter.rank();
  for (int axis = 0; fits && axis < parameter.rank(); ++axis) {
    fits = parameter.extent(axis).as_int().value_or(array.shape()[axis]) == array.shape()[axis];
  }
  if (!fits) {
    fail("the input '{}' is {}, but must be {}", name, type_text(array.dtype(), array.shape()),
         parameter.rank() == 0 ? fmt::format("a scalar {}", name_of(parameter.dtype())) : parameter.describe());
  }
}

/// Adds the shapes of the inputs to those that the command line gives.
void fix_sizes(Specialization& specialization, const Inputs& inputs) {
  for (const auto& [name, array] : inputs) {
    const auto given = std::ranges::find(specialization.shapes, name, [](const auto& shape) { return shape.first; });
    if (given == specialization.shapes.end() && !array.shape().empty()) {
      specialization.shapes.emplace_back(name, array.shape());
    }
  }
}

/// The arguments in the order of the parameters, checked and converted.
std::vector<Array> bind_arguments(const syntax::Def& declared, const Def& def, const Inputs& inputs) {
  std::vector<Array> arguments;
  std::vector<std::string> missing;
  for (size_t i = 0; i < declared.parameters.size(); ++i) {
    const syntax::Port& port = declared.parameters[i];
    const auto given = inputs.find(port.name.text);
    if (given == inputs.end()) {
      if (!port.type) fail("the dimension '{0}' has no value; give it with --dim {0}=SIZE", port.name.text);
      missing.push_back(port.name.text);
      continue;
    }
    check_shape(port.name.text, given->second, def.parameters()[i]);
    arguments.push_back(
        converted(given->second, def.parameters()[i].dtype(), fmt::format("the input '{}'", given->first), &note));
  }
  if (missing.empty()) return arguments;
  Error error(fmt::format("the input{} {} {} missing", missing.size() == 1 ? "" : "s", listed(missing),
                          missing.size() == 1 ? "is" : "are"));
  error.help = {fmt::format("give each as --input {}=FILE.npy", missing[0]), "the def is " + def.signature()};
  throw Error(std::move(error));
}

/// The size of a dimension in the first of the inputs that has it.
std::optional<int64_t> size_shown(Value dimension, const Inputs& inputs, const syntax::Def& declared, const Def& def) {
  for (size_t i = 0; i < declared.parameters.size(); ++i) {
    const auto given = inputs.find(declared.parameters[i].name.text);
    if (given == inputs.end() || std::ssize(given->second.shape()) != def.parameters()[i].rank()) continue;
    for (int axis = 0; axis < def.parameters()[i].rank(); ++axis) {
      if (def.parameters()[i].extent(axis).id() == dimension.id()) return given->second.shape()[axis];
    }
  }
  return std::nullopt;
}

void invent_missing(Inputs& inputs, const syntax::Def& declared, const Def& def, Purpose purpose) {
  std::minstd_rand random(1);  // NOLINT(cert-msc51-cpp): every run is to time the same data.
  for (size_t i = 0; i < declared.parameters.size(); ++i) {
    const std::string& name = declared.parameters[i].name.text;
    const bool is_state = declared.parameters[i].is_state;
    if (inputs.contains(name) || !declared.parameters[i].type || (purpose == Purpose::Run && !is_state)) continue;
    const Value parameter = def.parameters()[i];
    std::vector<int64_t> shape;
    for (const Value extent : parameter.shape()) {
      const std::optional<int64_t> size = extent.as_int() ? extent.as_int() : size_shown(extent, inputs, declared, def);
      if (!size) {
        Error error(fmt::format("the size of '{}', {}, is not known", name, parameter.describe()));
        error.help.emplace_back("give it with --dim NAME=SIZE, --shape NAME=SIZE,SIZE,... or --input NAME=FILE.npy");
        throw Error(std::move(error));
      }
      shape.push_back(*size);
    }
    inputs[name] = is_state ? Array(parameter.dtype(), shape) : random_array(parameter.dtype(), shape, random);
  }
}

}  // namespace

Array read_named(const NamedPath& given) {
  std::error_code ignored;
  if (!std::filesystem::exists(given.path, ignored)) {
    if (std::optional<Array> number = literal(given.path)) return *std::move(number);
  }
  return read_array(given.path, formats::needs_key(given.path) ? given.name : "");
}

Array converted(const Array& array, DType type, const std::string& what, FunctionRef<void(std::string_view)> tell) {
  const DType from = array.dtype();
  if (from == type) return array;
  if (is_float(from) ? !is_float(type) : from != i64 && !(is_integer(from) && is_integer(type))) {
    fail("{} holds {}, but must hold {}", what, name_of(from), name_of(type));
  }
  Array result(type, array.shape());
  int64_t overflows = 0;
  for (int64_t i = 0; i < array.size(); ++i) {
    if (is_float(from)) {
      set_element(result, i, array.as_double(i));
      overflows += std::isinf(result.as_double(i)) && !std::isinf(array.as_double(i)) ? 1 : 0;
      continue;
    }
    const int64_t bits = array.as_int(i);
    set_element(result, i, bits);
    // The first tells apart large neighbours, and the second the same bits under another sign.
    if (result.as_int(i) != bits || result.as_double(i) != array.as_double(i)) {
      fail("{} holds {} at element {}, which does not fit {}", what,
           from == u64 ? std::to_string(static_cast<uint64_t>(bits)) : std::to_string(bits), i, name_of(type));
    }
  }
  tell(fmt::format("{} is converted from {} to {}{}", what, name_of(from), name_of(type),
                   overflows == 0 ? "" : fmt::format(", where {} of its values become infinite", overflows)));
  return result;
}

std::vector<std::string> Invocation::result_names() const {
  std::vector<std::string> names;
  for (const auto* side : {&def().outputs(), &def().states()}) {
    for (const Output& each : *side) names.push_back(each.name);
  }
  return names;
}

Invocation prepare_invocation(Request request, Purpose purpose) {
  Inputs inputs;
  for (const NamedPath& given : request.inputs) {
    if (!inputs.emplace(given.name, read_named(given)).second) fail("the input '{}' is given twice", given.name);
  }
  Request open = request;
  open.specialization = {.states = request.specialization.states};
  // The size of a language model's cache is never open.
  for (const auto& given : request.specialization.dimensions) {
    if (request.keep_open && given.first == GgufOptions::kContext && format_of(request.file) == Format::Gguf)
      open.specialization.dimensions.push_back(given);
  }
  for (const auto& taken : open.specialization.dimensions) std::erase(request.specialization.dimensions, taken);
  const bool imported = format_of(request.file) != Format::Source;
  if (imported || purpose == Purpose::Bench) fix_sizes(request.specialization, inputs);

  Program program = read_model(request.keep_open ? open : request);
  const syntax::Def& declared = chosen_def(program, request.specialization.def);
  open.specialization.def = request.specialization.def = declared.name.text;
  const std::vector<std::string> names = parameter_names(declared);
  for (const auto& input : inputs) {
    if (std::ranges::count(names, input.first) == 0) {
      fail_unknown(fmt::format("'{}' has no input '{}'", declared.name.text, input.first), input.first, names);
    }
  }

  Unit unit = check_unit(program, request);
  invent_missing(inputs, chosen_def(unit.program, declared.name.text), unit.defs().front(), purpose);
  if (request.keep_open) {
    unit = check_unit(program, open);
    for (const auto& [name, size] : request.specialization.dimensions) inputs.emplace(name, scalar(i64, size));
  }
  std::vector<Array> arguments =
      bind_arguments(chosen_def(unit.program, declared.name.text), unit.defs().front(), inputs);
  return {std::move(unit), std::move(arguments)};
}

}  // namespace tdsl::driver
