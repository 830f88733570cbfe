#include "tensor/codegen/module/call.h"

#include <dlpack/dlpack.h>

#include <algorithm>
#include <limits>

#include "tdsl/text.h"
#include "tensor/array/element.h"
#include "tensor/codegen/dlpack.h"
#include "tensor/ir/fail.h"

namespace tdsl {
namespace {

constexpr codegen::TensorLayout kLayout(sizeof(void*));
static_assert(kLayout.size == sizeof(DLTensor) && kLayout.device_type == offsetof(DLTensor, device) &&
              kLayout.rank == offsetof(DLTensor, ndim) && kLayout.type == offsetof(DLTensor, dtype) &&
              kLayout.shape == offsetof(DLTensor, shape) && kLayout.strides == offsetof(DLTensor, strides) &&
              kLayout.byte_offset == offsetof(DLTensor, byte_offset));

/// The elements that an output sized by data has room for at first.
constexpr int64_t kFirstCapacity = 1 << 14;

Argument argument_of(const tdsl_argument_info& info) {
  Argument argument{info.name, boolean, {info.shape, info.shape + info.rank}, info.type, info.tag == TDSL_TAG_INTEGER};
  argument.is_state = argument.type.starts_with(TDSL_INOUT);
  if (argument.is_state) argument.type.erase(0, std::string_view(TDSL_INOUT).size());
  for (int i = 0; i < static_cast<int>(boolean); ++i) {
    const auto type = static_cast<DType>(i);
    if (codegen::dlpack_code(type) == info.type_code && 8 * size_of(type) == info.type_bits) argument.dtype = type;
  }
  return argument;
}

bool fits(const Array& array, const Argument& parameter) {
  const auto agree = [](int64_t given, int64_t wanted) { return wanted < 0 || given == wanted; };
  return array.dtype() == parameter.dtype && std::ranges::equal(array.shape(), parameter.shape, agree);
}

}  // namespace

struct Function::State {
  std::shared_ptr<const tdsl_module_info> module;
  const tdsl_function_info& info;
  std::string name;
  std::vector<Argument> parameters;
  std::vector<Argument> outputs;
};

struct Call::State {
  /// One argument. The tensor points into the array and the shape.
  struct Slot {
    Array array;
    std::vector<int64_t> shape;
    DLTensor tensor;
    bool sized_by_data = false;
  };

  State(std::shared_ptr<const Function::State> called, const std::vector<Array>& arguments,
        const std::vector<Array>& outputs, const Array& workspace)
      : function(std::move(called)),
        info(function->info),
        slots(arguments.size() + function->outputs.size() + (workspace.size() != 0)),
        values(slots.size() + 1),
        tags(slots.size() + 1, TDSL_TAG_TENSOR) {
    for (size_t i = 0; i < arguments.size(); ++i) {
      place(i, arguments[i]);
      if (!function->parameters[i].is_dimension) continue;
      tags[i] = TDSL_TAG_INTEGER;
      values[i].integer = arguments[i].as_int(0);
    }

    const std::vector<int64_t> figures = measure();
    auto next = figures.begin();
    workspace_bytes = *next++;
    size_t position = arguments.size();
    for (const Argument& output : function->outputs) {
      std::vector<int64_t> shape(next, next + std::ssize(output.shape));
      next += std::ssize(shape);
      if (std::ranges::count(shape, -1) != 0) {
        slots[position].sized_by_data = true;
        std::ranges::fill(shape, 1);
        shape[0] = kFirstCapacity;
      }
      place(position, outputs.empty() ? Array(output.dtype, shape) : outputs[position - arguments.size()]);
      ++position;
    }
    if (position < slots.size()) place(position, workspace);
    for (int i = 0; i < info.kernel_count; ++i, next += 2) {
      std::string name = info.kernel_names[i];
      const bool is_integer = name.ends_with(TDSL_INTEGER_KERNEL);
      if (is_integer) name.erase(name.rfind(TDSL_INTEGER_KERNEL));
      profile.push_back({name, std::numeric_limits<double>::infinity(), next[0], next[1], is_integer});
    }
  }

  void place(size_t position, const Array& array) {
    Slot& slot = slots[position];
    slot.array = array;
    slot.shape = array.shape();
    const DLDataType type{static_cast<uint8_t>(codegen::dlpack_code(array.dtype())),
                          static_cast<uint8_t>(8 * size_of(array.dtype())), 1};
    slot.tensor = {array.data(), {kDLCPU, 0}, static_cast<int>(slot.shape.size()), type, slot.shape.data(), nullptr, 0};
    values[position].handle = &slot.tensor;
    tags[position] = TDSL_TAG_TENSOR;
  }

  std::vector<int64_t> measure() {
    size_t count = 1 + 2 * static_cast<size_t>(info.kernel_count);
    for (const Argument& output : function->outputs) count += output.shape.size();
    std::vector<int64_t> figures(count);
    values[info.parameter_count].handle = figures.data();
    tags[info.parameter_count] = TDSL_TAG_HANDLE;
    const int32_t status = info.measure(values.data(), tags.data(), info.parameter_count + 1);
    if (status == TDSL_OK) return figures;

    Error error(info.message(status));
    for (int i = 0; i < info.parameter_count; ++i) {
      const Argument& parameter = function->parameters[i];
      const Array& given = slots[i].array;
      error.help.push_back(fmt::format(
          "{}: {} was given {}", parameter.name, parameter.type,
          parameter.is_dimension ? std::to_string(given.as_int(0)) : type_text(given.dtype(), given.shape())));
    }
    throw error;
  }

  int32_t attempt() {
    for (Slot& slot : slots) {
      if (slot.sized_by_data) std::ranges::copy(slot.array.shape(), slot.shape.begin());
    }
    std::fill_n(info.kernel_nanoseconds, info.kernel_count, 0);
    return info.call(values.data(), tags.data(), static_cast<int32_t>(slots.size()));
  }

  /// Returns whether any output asked for more room.
  bool grow_outputs() {
    bool grew = false;
    for (size_t i = 0; i < slots.size(); ++i) {
      double wanted = 1;
      for (const int64_t extent : slots[i].shape) wanted *= static_cast<double>(extent);
      if (!slots[i].sized_by_data || wanted <= static_cast<double>(slots[i].array.size())) continue;
      place(i, Array(slots[i].array.dtype(), slots[i].shape));
      grew = true;
    }
    return grew;
  }

  std::shared_ptr<const Function::State> function;
  const tdsl_function_info& info;
  std::vector<Slot> slots;
  std::vector<tdsl_value> values;
  std::vector<int32_t> tags;
  int64_t workspace_bytes = 0;
  std::vector<KernelProfile> profile;
};

void Call::run() const {
  State& state = *state_;
  int32_t status = state.attempt();
  while (status == TDSL_OUTPUT_TOO_SMALL && state.grow_outputs()) status = state.attempt();
  if (status != TDSL_OK) throw Error(state.info.message(status));
  for (int i = 0; i < state.info.kernel_count; ++i) {
    double& least = state.profile[i].seconds;
    least = std::min(least, 1e-9 * static_cast<double>(state.info.kernel_nanoseconds[i]));
  }
}

std::vector<Array> Call::outputs() const {
  std::vector<Array> outputs;
  for (int i = 0; i < state_->info.output_count; ++i) {
    const State::Slot& slot = state_->slots[state_->info.parameter_count + i];
    const auto owner = std::make_shared<Array>(slot.array);
    outputs.emplace_back(owner->dtype(), slot.shape, std::shared_ptr<std::byte>(owner, owner->data()));
  }
  return outputs;
}

int64_t Call::workspace_bytes() const { return state_->workspace_bytes; }
std::vector<KernelProfile> Call::profile() const { return state_->profile; }

const std::string& Function::name() const { return state_->name; }
const std::vector<Argument>& Function::parameters() const { return state_->parameters; }
const std::vector<Argument>& Function::outputs() const { return state_->outputs; }

Call Function::prepare(const std::vector<Array>& arguments, const std::vector<Array>& outputs,
                       const Array& workspace) const {
  if (!outputs.empty() && outputs.size() != state_->outputs.size()) {
    fail("{} has {} outputs, but was given {}", state_->info.signature, state_->outputs.size(), outputs.size());
  }
  if (arguments.size() != parameters().size()) {
    fail("{} takes {} arguments, but was given {}", state_->info.signature, parameters().size(), arguments.size());
  }
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Argument& parameter = parameters()[i];
    if (fits(arguments[i], parameter)) continue;
    fail("the argument '{}' must be {}, but is {}", parameter.name, parameter.is_dimension ? "i64[]" : parameter.type,
         type_text(arguments[i].dtype(), arguments[i].shape()));
  }
  return Call(std::make_shared<Call::State>(state_, arguments, outputs, workspace));
}

std::vector<Array> Function::operator()(const std::vector<Array>& arguments) const {
  const Call call = prepare(arguments);
  call.run();
  return call.outputs();
}

Function codegen::function_of(const std::shared_ptr<const tdsl_module_info>& module, std::string_view name) {
  std::vector<std::string> names;
  for (int i = 0; i < module->function_count; ++i) {
    const tdsl_function_info& info = module->functions[i];
    if (names.emplace_back(info.name) != name) continue;
    Function::State state{module, info, info.name};
    for (int k = 0; k < info.parameter_count + info.output_count; ++k) {
      (k < info.parameter_count ? state.parameters : state.outputs).push_back(argument_of(info.arguments[k]));
    }
    return Function(std::make_shared<Function::State>(std::move(state)));
  }
  Error error(fmt::format("the module '{}' has no def '{}'", module->name, name));
  if (const auto close = closest_name(name, names)) error.help.push_back(fmt::format("did you mean '{}'?", *close));
  throw error;
}

}  // namespace tdsl
