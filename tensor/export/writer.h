// Builds an ONNX model node by node.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <variant>
#include <vector>

#include "tdsl/array.h"
#include "tdsl/function_ref.h"
#include "tensor/export/wire.h"

namespace tdsl::onnx_export {

/// A value of the model.
using Name = std::string;
using Names = std::vector<Name>;
using Ints = std::vector<int64_t>;

struct Attribute {
  Attribute(std::string_view name, int64_t value);
  Attribute(std::string_view name, float value);
  Attribute(std::string_view name, const std::string& value);
  Attribute(std::string_view name, const Ints& values);
  Attribute(std::string_view name, DType type);
  Attribute(std::string_view name, const Message& graph, Names captured);

  Message message;
  /// The values from outside that a graph uses.
  Names captured;
};
using Attributes = std::vector<Attribute>;

/// An input or an output of a graph.
struct Port {
  /// A number, a name, or empty if it is unknown.
  using Extent = std::variant<int64_t, std::string>;
  using Shape = std::vector<Extent>;

  Name name;
  DType type;
  std::optional<Shape> shape;
};
using Ports = std::vector<Port>;

/// Equal nodes are made once, and those that nothing needs are left out.
class Writer {
 public:
  /// No other value will have one of the `reserved` names.
  explicit Writer(const Names& reserved) : taken_(reserved.begin(), reserved.end()), graphs_(1) {}

  /// Raises the opset to one that has quantisation by blocks, and integers of four bits.
  void use_blocks() { has_blocks_ = true; }
  /// What new values are named after.
  void set_context(std::string context) { context_ = std::move(context); }
  Name unique(const std::string& wanted);

  Name add(std::string_view op, const Names& inputs, const Attributes& attributes = {});
  Names add_several(std::string_view op, const Names& inputs, size_t outputs, const Attributes& attributes);
  /// A node that fails, under the name `message`, unless the `i64` scalar `count` is 0.
  void fail_unless_zero(const Name& count, const std::string& message);

  /// A constant of the program.
  Name weight(const Array& array);
  /// Likewise, in four bits to an element. It is `u8`, and each element is below 16.
  Name nibbles(const Array& array);
  Name literal(const Array& array);
  Name integer(int64_t value);
  Name integers(const Ints& values);

  /// The attribute `name`: a graph that holds the nodes that `body` adds, and gives the values that it returns.
  Attribute subgraph(std::string_view name, const Ports& inputs, FunctionRef<Ports()> body);

  struct Model {
    std::string bytes;
    Names weights;
  };
  /// Output n has the value `values[n]`.
  Model finish(const std::string& name, const Ports& inputs, const Ports& outputs, const Names& values);

 private:
  struct Node {
    std::string op;
    Names inputs;
    Names outputs;
    Attributes attributes;
    /// If not empty, the node stays though nothing uses it.
    std::string check;
  };
  struct Graph {
    std::vector<Node> nodes;
    std::unordered_map<std::string, Name> made;
  };
  struct Initializer {
    Name name;
    Array array;
    bool is_weight;
    bool is_nibbles = false;
  };

  void name_outputs(const Ports& outputs, const Names& values);
  /// Encodes the innermost graph. `used` becomes the values that it takes from outside.
  Message close(const std::string& name, const Ports& inputs, const Ports& outputs, std::unordered_set<Name>& used);

  std::unordered_set<Name> taken_;
  std::unordered_map<std::string, int> suffixes_;
  std::string context_;
  bool has_blocks_ = false;
  std::vector<Graph> graphs_;
  std::vector<Initializer> initializers_;
};

}  // namespace tdsl::onnx_export
