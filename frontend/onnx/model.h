// An ONNX model as plain data, so that only the reader needs protobuf.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "frontend/import/terms.h"
#include "frontend/onnx/element_types.h"

namespace tdsl::onnx {

using namespace imports;
using imports::Options;  // Not those of lowering.

/// What the elements of a tensor stand for, if they are not plain numbers.
struct Meaning {
  /// Null for plain numbers.
  const ElementType* type = nullptr;
  /// For text, what the indices stand for.
  std::shared_ptr<const Names> names = {};
};

struct StoredTensor {
  std::string name;
  Meaning meaning;
  /// Decodes it, or reads it from its file, so that a tensor which is not needed costs nothing.
  std::function<Array()> load;
};

struct Dimension {
  std::optional<int64_t> size;
  std::string name;
};

struct GraphInput {
  std::string name;
  /// What it is, if not a tensor: "a sequence".
  std::string other_kind;
  int64_t type = 0;
  std::optional<std::vector<Dimension>> shape;
};

struct GraphNode;

struct Graph {
  std::vector<GraphInput> inputs;
  std::vector<StoredTensor> initializers;
  std::vector<GraphNode> nodes;
  Names outputs;
  /// Of the outputs that declare one.
  std::map<std::string, int> ranks = {};
};

/// In a function's body, the value of one of the function's own attributes.
struct Reference {
  std::string name;
};

/// `std::monostate` is any kind that no mapper reads.
using Attribute =
    std::variant<std::monostate, int64_t, double, std::string, Ints, Reals, Names, StoredTensor, Graph, Reference>;
using Attributes = std::map<std::string, Attribute, std::less<>>;

struct GraphNode {
  std::string name;
  /// "Conv", or outside the default domain "com.microsoft.QGemm".
  std::string type;
  std::string overload;
  /// That of its domain's operator set; 0 if the model imports none.
  int64_t version = 0;
  /// An empty name is one left out.
  Names inputs;
  Names outputs;
  Attributes attributes;

  /// Its name, or else that of an output.
  std::string label() const;
};

struct Function {
  Graph body;
  Attributes defaults;
};

struct Model {
  Graph graph;
  /// By type and overload.
  std::map<std::pair<std::string, std::string>, Function> functions;
  /// As the model names them.
  std::set<std::string> external_files;
};

/// `path` is where the bytes came from, for external data; empty if from no file.
Model read_model(std::string_view bytes, const std::string& path);

/// Replaces each call of a model's own function with its body.
void inline_functions(Model& model);

/// Keeps only the nodes and initialisers that the outputs need, each node after those that it reads. Gives the names
/// that are left to come from outside, with the graph's own inputs among them.
Names prune(Graph& graph);

}  // namespace tdsl::onnx
