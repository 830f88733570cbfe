// From a ProgramDesc, the program of Paddle 1 and 2, to a `Model`.
#include <algorithm>
#include <set>

#include "frontend/paddle/model.h"
#include "program.pb.h"

namespace tdsl::paddle {
namespace {

constexpr int kDenseTensor = 7;
constexpr int kTensorArray = 13;
/// Releases are numbered so that 2002002 is 2.2.2. Builds between releases write 0.
constexpr int64_t kFirstToFloor = 2'006'000;

TensorType type_of(const wire::Tensor& tensor) {
  return {element_name(tensor.element()), Ints(tensor.dims().begin(), tensor.dims().end())};
}

template <class Messages>
Slots slots_of(const Messages& messages) {
  Slots slots;
  for (const auto& slot : messages) {
    if (!slot.variables().empty()) slots[slot.name()] = Names(slot.variables().begin(), slot.variables().end());
  }
  return slots;
}

Attribute value_of(const wire::Scalar& scalar) {
  if (scalar.has_real()) return scalar.real();
  return scalar.has_truth() ? int64_t{scalar.truth() ? 1 : 0} : scalar.whole();
}

Attribute value_of_scalars(const wire::Attribute& attribute) {
  Ints wholes;
  Reals reals;
  for (const wire::Scalar& scalar : attribute.scalars()) {
    const Attribute value = value_of(scalar);
    if (scalar.has_real()) {
      reals.push_back(std::get<double>(value));
    } else {
      reals.push_back(static_cast<double>(wholes.emplace_back(std::get<int64_t>(value))));
    }
  }
  return wholes.size() == reals.size() ? Attribute(wholes) : Attribute(reals);
}

/// The field that is there says what kind it is. An empty list has none.
Attribute value_of(const wire::Attribute& attribute) {
  if (attribute.has_narrow_whole()) return int64_t{attribute.narrow_whole()};
  if (attribute.has_whole()) return attribute.whole();
  if (attribute.has_narrow_real()) return as_written(attribute.narrow_real());
  if (attribute.has_real()) return attribute.real();
  if (attribute.has_truth()) return attribute.truth();
  if (attribute.has_text()) return attribute.text();
  if (attribute.has_scalar()) return value_of(attribute.scalar());
  if (!attribute.scalars().empty()) return value_of_scalars(attribute);
  Reals reals(attribute.reals().begin(), attribute.reals().end());
  for (const float number : attribute.narrow_reals()) reals.push_back(as_written(number));
  if (!reals.empty()) return reals;
  Ints wholes(attribute.wholes().begin(), attribute.wholes().end());
  wholes.insert(wholes.end(), attribute.narrow_wholes().begin(), attribute.narrow_wholes().end());
  wholes.insert(wholes.end(), attribute.truths().begin(), attribute.truths().end());
  return wholes;
}

class Reader {
 public:
  explicit Reader(const wire::Program& program) : program_(program) {}

  Block block(int index, int depth) {
    if (index < 0 || index >= program_.blocks_size() || !read_.insert(index).second) {
      refuse("it is damaged: block {} is missing, or is used twice", index);
    }
    if (depth > kMaxBlockDepth) refuse("its blocks nest over {} deep", kMaxBlockDepth);
    Block result;
    for (const wire::Operator& message : program_.blocks(index).operators()) {
      result.operations.push_back(operation(message, depth));
    }
    return result;
  }

 private:
  Operation operation(const wire::Operator& message, int depth) {
    Operation result{{message.type(), slots_of(message.inputs()), slots_of(message.outputs())}};
    for (const wire::Attribute& attribute : message.attributes()) {
      if (attribute.has_block()) {
        result.blocks.push_back(block(attribute.block(), depth + 1));
      } else if (attribute.has_variable()) {
        result.inputs[attribute.name()] = Names(1, attribute.variable());
      } else if (!attribute.variables().empty()) {
        result.inputs[attribute.name()] = Names(attribute.variables().begin(), attribute.variables().end());
      } else {
        result.attributes[attribute.name()] = value_of(attribute);
      }
    }
    const int64_t release = program_.version().number();
    if (result.type == "elementwise_floordiv") result.attributes[kTruncates] = release > 0 && release < kFirstToFloor;
    return result;
  }

  const wire::Program& program_;
  std::set<int> read_;
};

/// Takes the operators of one type out of the block, and gives their variables in the order of their columns.
Names take_columns(Block& block, std::string_view type, Slots Op::* side, std::string_view slot) {
  std::multimap<int64_t, std::string> columns;
  for (const Operation& operation : block.operations) {
    if (operation.type != type) continue;
    const auto variables = (operation.*side).find(slot);
    const auto column = operation.attributes.find("col");
    if (variables == (operation.*side).end() || column == operation.attributes.end() ||
        !std::holds_alternative<int64_t>(column->second)) {
      refuse("it is damaged: a {} has no variable or no column", type);
    }
    columns.emplace(std::get<int64_t>(column->second), variables->second.front());
  }
  std::erase_if(block.operations, [&](const Operation& operation) { return operation.type == type; });
  Names names;
  for (const auto& [column, name] : columns) names.push_back(name);
  return names;
}

}  // namespace

Model read_protobuf(std::string_view bytes) {
  wire::Program program;
  if (!program.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) || program.blocks().empty()) {
    refuse("it is not a Paddle program, or is damaged or cut short");
  }
  Model model{.main = Reader(program).block(0, 0)};
  model.feeds = take_columns(model.main, "feed", &Op::outputs, "Out");
  for (const std::string& name : take_columns(model.main, "fetch", &Op::inputs, "X"))
    model.fetches.push_back({name, name});

  std::set<std::string> parameters;
  for (const wire::Block& block : program.blocks()) {
    for (const wire::Variable& variable : block.variables()) {
      if (variable.type().kind() == kTensorArray) model.arrays.push_back(variable.name());
      if (variable.type().kind() != kDenseTensor) continue;
      model.types.emplace(variable.name(), type_of(variable.type().dense().tensor()));
      if (variable.persistable()) parameters.insert(variable.name());
    }
  }
  model.parameters.assign(parameters.begin(), parameters.end());
  return model;
}

std::optional<TensorType> read_tensor_type(std::string_view bytes) {
  wire::Tensor tensor;
  if (!tensor.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) || !tensor.has_element())
    return std::nullopt;
  return type_of(tensor);
}

}  // namespace tdsl::paddle
