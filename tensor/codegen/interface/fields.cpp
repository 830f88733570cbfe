#include "tensor/codegen/interface/fields.h"

#include <unordered_map>

#include "tensor/ir/fail.h"
#include "tensor/ir/print.h"

namespace tdsl::codegen {
namespace {

/// Lays fields out as a C compiler does on each of our targets.
class Record {
 public:
  void add(Field::Kind kind, ir::Expr variable, const ir::Port* port, int64_t unit, size_t count = 1) {
    size_ = (size_ + unit - 1) / unit * unit;
    fields.push_back({kind, variable, port, size_});
    size_ += unit * static_cast<int64_t>(count);
  }

  std::vector<Field> fields;

 private:
  int64_t size_ = 0;
};

}  // namespace

std::vector<Field> input_fields(const ir::Entry& entry, int pointer_bytes) {
  Record record;
  for (const ir::Port& port : entry.inputs) record.add(Field::Kind::Input, port.buffer, &port, pointer_bytes);
  for (const ir::Expr dimension : entry.dimensions) record.add(Field::Kind::Dimension, dimension, nullptr, 8);
  return record.fields;
}

std::vector<Field> output_fields(const ir::Entry& entry, int pointer_bytes) {
  Record record;
  for (const ir::Port& port : entry.outputs) record.add(Field::Kind::Output, port.buffer, &port, pointer_bytes);
  for (const ir::Port& port : entry.outputs) {
    if (port.extents) record.add(Field::Kind::Extents, port.extents, &port, 8, 1 + port.shape.size());
  }
  if (entry.workspace_room) record.add(Field::Kind::Room, entry.workspace_room, nullptr, 8);
  return record.fields;
}

std::string PackedArgument::type() const {
  if (!port) return "dim";
  std::string extents;
  for (const ir::Expr extent : port->shape)
    extents += (extents.empty() ? "" : ", ") + (extent ? ir::to_string(extent) : "?");
  return fmt::format("{}[{}]", name_of(port->dtype), extents);
}

std::vector<PackedArgument> packed_arguments(const ir::Entry& entry) {
  std::unordered_map<ir::Expr, const ir::Port*> inputs;
  for (const ir::Port& port : entry.inputs) inputs[port.buffer] = &port;
  std::vector<PackedArgument> arguments;
  for (const ir::Expr parameter : entry.parameters) arguments.push_back({inputs[parameter], parameter});
  for (const ir::Port& port : entry.outputs) arguments.push_back({&port, port.buffer});
  return arguments;
}

std::string signature_of(const ir::Entry& entry) {
  const std::vector<PackedArgument> arguments = packed_arguments(entry);
  std::string parameters;
  std::string outputs;
  for (size_t i = 0; i < arguments.size(); ++i) {
    std::string& list = i < entry.parameters.size() ? parameters : outputs;
    list += fmt::format("{}{}{}: {}", list.empty() ? "" : ", ", arguments[i].mode(), arguments[i].name(),
                        arguments[i].type());
  }
  return fmt::format("{}({}) -> ({})", entry.name, parameters, outputs);
}

}  // namespace tdsl::codegen
