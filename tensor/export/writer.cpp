#include "tensor/export/writer.h"

#include <algorithm>
#include <array>

#include "tensor/array/formats.h"

namespace tdsl::onnx_export {
namespace {

constexpr int64_t kOpset = 18;
constexpr int64_t kIrVersion = 8;
constexpr int64_t kOpsetWithBlocks = 21;
constexpr int64_t kIrVersionWithBlocks = 10;
constexpr int64_t kNibbleCode = 21;
/// Protobuf reads at most 100 nested messages and 2 GiB. A graph in a graph is three messages deep.
constexpr size_t kMaxNesting = 30;
constexpr size_t kMaxBytes = INT32_MAX;

// Field numbers and codes of onnx.proto.
namespace attribute {
constexpr int kName = 1, kFloat = 2, kInt = 3, kText = 4, kGraph = 6, kInts = 8, kType = 20;
enum Type : uint8_t { Float = 1, Int = 2, Text = 3, Graph = 5, IntList = 7 };
}  // namespace attribute
namespace node {
constexpr int kInput = 1, kOutput = 2, kName = 3, kOp = 4, kAttribute = 5;
}
namespace graph {
constexpr int kNode = 1, kName = 2, kInitializer = 5, kInput = 11, kOutput = 12;
}
namespace tensor {
constexpr int kDims = 1, kType = 2, kName = 8, kRawData = 9;
}
namespace port {
constexpr int kName = 1, kType = 2, kTensorType = 1, kElement = 1, kShape = 2, kDim = 1, kDimValue = 1, kDimName = 2;
}
namespace model {
constexpr int kVersion = 1, kProducer = 2, kGraph = 7, kOpsetImport = 8, kOpsetVersion = 2;
}

int64_t code_of(DType type) {
  constexpr std::array<int64_t, 13> kCodes = {10, 16, 1, 11, 3, 5, 6, 7, 2, 4, 12, 13, 9};
  return kCodes[static_cast<size_t>(type)];
}

Message attribute_of(std::string_view name, attribute::Type type) {
  return Message().text(attribute::kName, name).integer(attribute::kType, type);
}

Message encode(const Port& value) {
  Message type = Message().integer(port::kElement, code_of(value.type));
  if (value.shape) {
    Message shape;
    for (const Port::Extent& extent : *value.shape) {
      Message dim;
      if (const auto* number = std::get_if<int64_t>(&extent)) {
        dim.integer(port::kDimValue, *number);
      } else if (!std::get<std::string>(extent).empty()) {
        dim.text(port::kDimName, std::get<std::string>(extent));
      }
      shape.message(port::kDim, dim);
    }
    type.message(port::kShape, shape);
  }
  return Message().text(port::kName, value.name).message(port::kType, Message().message(port::kTensorType, type));
}

Array two_to_a_byte(const Array& codes) {
  Array bytes(u8, {(codes.size() + 1) / 2});
  for (int64_t i = 0; i < codes.size(); ++i) bytes.data<uint8_t>()[i / 2] |= codes.data<uint8_t>()[i] << (i % 2 * 4);
  return bytes;
}

Message encode(const Name& name, const Array& array, bool is_nibbles = false) {
  Message message;
  for (const int64_t extent : array.shape()) message.integer(tensor::kDims, extent);
  message.integer(tensor::kType, is_nibbles ? kNibbleCode : code_of(array.dtype())).text(tensor::kName, name);
  message.text(tensor::kRawData, formats::bytes_of(is_nibbles ? two_to_a_byte(array) : array));
  return message;
}

}  // namespace

Attribute::Attribute(std::string_view name, int64_t value)
    : message(attribute_of(name, attribute::Int).integer(attribute::kInt, value)) {}
Attribute::Attribute(std::string_view name, float value)
    : message(attribute_of(name, attribute::Float).real(attribute::kFloat, value)) {}
Attribute::Attribute(std::string_view name, const std::string& value)
    : message(attribute_of(name, attribute::Text).text(attribute::kText, value)) {}
Attribute::Attribute(std::string_view name, const Ints& values) : message(attribute_of(name, attribute::IntList)) {
  for (const int64_t value : values) message.integer(attribute::kInts, value);
}
Attribute::Attribute(std::string_view name, DType type) : Attribute(name, code_of(type)) {}
Attribute::Attribute(std::string_view name, const Message& graph, Names captured)
    : message(attribute_of(name, attribute::Graph).message(attribute::kGraph, graph)), captured(std::move(captured)) {}

Name Writer::unique(const std::string& wanted) {
  Name name = wanted;
  while (name.empty() || !taken_.insert(name).second) name = fmt::format("{}_{}", wanted, ++suffixes_[wanted]);
  return name;
}

Name Writer::add(std::string_view op, const Names& inputs, const Attributes& attributes) {
  Message key = Message().text(node::kOp, op);
  for (const Name& input : inputs) key.text(node::kInput, input);
  for (const Attribute& attribute : attributes) key.message(node::kAttribute, attribute.message);
  for (const Graph& graph : graphs_) {
    if (const auto found = graph.made.find(key.bytes()); found != graph.made.end()) return found->second;
  }
  return graphs_.back().made[key.bytes()] = add_several(op, inputs, 1, attributes)[0];
}

Names Writer::add_several(std::string_view op, const Names& inputs, size_t outputs, const Attributes& attributes) {
  Names names(outputs);
  for (Name& name : names) name = unique(fmt::format("{}/{}", context_, op));
  graphs_.back().nodes.push_back({std::string(op), inputs, names, attributes});
  return names;
}

/// ONNX has no assertion, but an index out of bounds is an error.
void Writer::fail_unless_zero(const Name& count, const std::string& message) {
  add_several("Gather", {integers({0}), count}, 1, {});
  graphs_.back().nodes.back().check = unique(message);
}

Name Writer::weight(const Array& array) {
  initializers_.push_back({unique(context_), array, true});
  return initializers_.back().name;
}

Name Writer::nibbles(const Array& array) {
  initializers_.push_back({unique(context_), array, true, true});
  return initializers_.back().name;
}

Name Writer::literal(const Array& array) {
  Name& name = graphs_.front().made[encode("", array).bytes()];
  if (name.empty()) {
    name = unique("literal");
    initializers_.push_back({name, array, false});
  }
  return name;
}

Name Writer::integer(int64_t value) {
  const Array array(i64, {});
  *array.data<int64_t>() = value;
  return literal(array);
}

Name Writer::integers(const Ints& values) {
  const Array array(i64, {std::ssize(values)});
  std::ranges::copy(values, array.data<int64_t>());
  return literal(array);
}

Attribute Writer::subgraph(std::string_view name, const Ports& inputs, FunctionRef<Ports()> body) {
  if (graphs_.size() > kMaxNesting) fail("ONNX cannot nest loops and branches more than {} deep", kMaxNesting);
  const std::string context = context_;
  graphs_.emplace_back();
  Ports outputs = body();
  context_ = context;
  // Each output must be a value of its own, made in this graph.
  for (Port& output : outputs) output.name = add_several("Identity", {output.name}, 1, {})[0];
  std::unordered_set<Name> used;
  const Message graph = close(unique(fmt::format("{}/{}", context_, name)), inputs, outputs, used);
  return {name, graph, Names(used.begin(), used.end())};
}

Message Writer::close(const std::string& name, const Ports& inputs, const Ports& outputs,
                      std::unordered_set<Name>& used) {
  const std::vector<Node> nodes = std::move(graphs_.back().nodes);
  graphs_.pop_back();
  for (const Port& output : outputs) used.insert(output.name);
  std::vector<const Node*> needed;
  for (auto it = nodes.rbegin(); it != nodes.rend(); ++it) {
    size_t uses = 0;
    for (const Name& output : it->outputs) uses += used.erase(output);
    if (uses == 0 && it->check.empty()) continue;
    needed.push_back(&*it);
    used.insert(it->inputs.begin(), it->inputs.end());
    for (const Attribute& attribute : it->attributes) used.insert(attribute.captured.begin(), attribute.captured.end());
  }

  Message encoded;
  for (auto it = needed.rbegin(); it != needed.rend(); ++it) {
    const Node& kept = **it;
    Message message;
    for (const Name& input : kept.inputs) message.text(node::kInput, input);
    for (const Name& output : kept.outputs) message.text(node::kOutput, output);
    message.text(node::kName, kept.check.empty() ? kept.outputs[0] : kept.check).text(node::kOp, kept.op);
    for (const Attribute& attribute : kept.attributes) message.message(node::kAttribute, attribute.message);
    encoded.message(graph::kNode, message);
  }
  encoded.text(graph::kName, name);
  for (const Port& input : inputs) encoded.message(graph::kInput, encode(input));
  for (const Port& output : outputs) encoded.message(graph::kOutput, encode(output));
  return encoded;
}

/// A value takes an output's name if it can. One that a subgraph has already spelt cannot, nor can an input.
void Writer::name_outputs(const Ports& outputs, const Names& values) {
  std::vector<Node>& nodes = graphs_.back().nodes;
  std::unordered_set<Name> free;
  for (const Node& made : nodes) {
    free.insert(made.outputs.begin(), made.outputs.end());
    for (const Attribute& attribute : made.attributes) {
      for (const Name& captured : attribute.captured) free.erase(captured);
    }
  }
  std::unordered_map<Name, Name> renamed;
  for (size_t n = 0; n < outputs.size(); ++n) {
    if (free.erase(values[n]) > 0) {
      renamed[values[n]] = outputs[n].name;
    } else if (values[n] != outputs[n].name) {
      nodes.push_back({"Identity", {values[n]}, {outputs[n].name}});
    }
  }
  for (Node& made : nodes) {
    for (Names* names : {&made.inputs, &made.outputs}) {
      for (Name& name : *names) name = renamed.contains(name) ? renamed[name] : name;
    }
  }
}

Writer::Model Writer::finish(const std::string& name, const Ports& inputs, const Ports& outputs, const Names& values) {
  name_outputs(outputs, values);
  std::unordered_set<Name> used;
  Message graph = close(name, inputs, outputs, used);
  Model result;
  for (const auto& [value, array, is_weight, is_nibbles] : initializers_) {
    if (!used.contains(value)) continue;
    if (graph.bytes().size() + array.byte_size() > kMaxBytes) fail("an ONNX file cannot hold more than 2 GiB");
    graph.message(graph::kInitializer, encode(value, array, is_nibbles));
    if (is_weight) result.weights.push_back(value);
  }
  result.bytes = Message()
                     .integer(model::kVersion, has_blocks_ ? kIrVersionWithBlocks : kIrVersion)
                     .text(model::kProducer, "tdsl")
                     .message(model::kGraph, graph)
                     .message(model::kOpsetImport,
                              Message().integer(model::kOpsetVersion, has_blocks_ ? kOpsetWithBlocks : kOpset))
                     .bytes();
  return result;
}

}  // namespace tdsl::onnx_export
