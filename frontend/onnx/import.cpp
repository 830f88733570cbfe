// The importer, from top to bottom.
#include <algorithm>
#include <filesystem>

#include "frontend/import/files.h"
#include "frontend/onnx/fusion.h"
#include "frontend/onnx/mapper.h"
#include "tdsl/onnx.h"

namespace tdsl {
namespace onnx {
namespace {

void choose_outputs(Graph& graph, const Names& fetch) {
  Names names;
  for (const GraphInput& input : graph.inputs) names.push_back(input.name);
  for (const StoredTensor& tensor : graph.initializers) names.push_back(tensor.name);
  for (const GraphNode& node : graph.nodes) names.insert(names.end(), node.outputs.begin(), node.outputs.end());
  for (const std::string& name : fetch) {
    if (name.empty() || std::ranges::count(names, name) == 0) refuse_name("tensor", name, names);
  }
  if (!fetch.empty()) graph.outputs = fetch;
  std::set<std::string> seen;
  std::erase_if(graph.outputs, [&](const std::string& name) { return !seen.insert(name).second; });
  if (graph.outputs.empty()) refuse("it has no outputs");
}

/// An input that has an initialiser is a constant, unless it is to be `given`.
void drop_initialized_inputs(Graph& graph, const Names& given) {
  Names inputs;
  for (const GraphInput& input : graph.inputs) inputs.push_back(input.name);
  for (const std::string& name : given) {
    if (std::ranges::count(inputs, name) == 0) refuse_name("input", name, inputs);
    std::erase_if(graph.initializers, [&](const StoredTensor& tensor) { return tensor.name == name; });
  }
  std::set<std::string> names;
  for (const StoredTensor& tensor : graph.initializers) names.insert(tensor.name);
  std::erase_if(graph.inputs, [&](const GraphInput& input) { return names.contains(input.name); });
}

void find_unsupported(const Graph& graph, Unsupported& found) {
  for (const GraphNode& node : graph.nodes) {
    if (find_mapper(node.type) == nullptr) {
      found.add(node.type, node.label());
    } else if (node.version < 1) {
      refuse("node '{}' ({}) is of a domain that the model does not import", node.label(), node.type);
    }
    for (const auto& [name, attribute] : node.attributes) {
      if (const auto* inner = std::get_if<Graph>(&attribute)) find_unsupported(*inner, found);
    }
  }
}

/// Gives each open dimension a name. Exporters' ways of saying "unknown" are not names: two such need not agree.
void name_dimensions(std::vector<GraphInput>& inputs) {
  for (GraphInput& input : inputs) {
    for (size_t a = 0; input.shape && a < input.shape->size(); ++a) {
      std::string& name = (*input.shape)[a].name;
      if (name.empty() || name == "?" || name == "-1" || name == "None") name = fmt::format("{}_{}", input.name, a);
    }
  }
}

std::string describe(const std::vector<Dimension>& shape) {
  std::string text;
  for (const Dimension& dimension : shape) {
    text += (text.empty() ? "" : ", ") + (dimension.size ? std::to_string(*dimension.size) : dimension.name);
  }
  return "[" + text + "]";
}

/// Gives an input the shape that was asked for, and notes the sizes of the open dimensions in it.
void fix_shape(GraphInput& input, const Ints& sizes, std::map<std::string, int64_t>& fixed) {
  std::vector<Dimension> given;
  for (const int64_t size : sizes) {
    given.push_back(size == -1 ? Dimension{{}, fmt::format("{}_{}", input.name, given.size())} : Dimension{size});
  }
  const std::vector<Dimension> declared = input.shape.value_or(given);
  bool fits = declared.size() == sizes.size();
  for (size_t a = 0; fits && a < sizes.size(); ++a) {
    if (sizes[a] == -1) {
      given[a] = declared[a];
      continue;
    }
    fits = sizes[a] >= 0 && declared[a].size.value_or(sizes[a]) == sizes[a];
    if (!declared[a].size) fixed.emplace(declared[a].name, sizes[a]);
  }
  if (!fits)
    refuse("its input '{}' has the shape {}, but is given {}", input.name, describe(declared), describe(given));
  input.shape = given;
}

void fix_sizes(std::vector<GraphInput>& inputs, const OnnxOptions& options) {
  Names input_names;
  Names open;
  for (const GraphInput& input : inputs) {
    input_names.push_back(input.name);
    for (const Dimension& dimension : input.shape.value_or(std::vector<Dimension>())) {
      if (!dimension.size) open.push_back(dimension.name);
    }
  }
  std::map<std::string, int64_t> fixed;
  for (const auto& [name, sizes] : options.shapes) {
    const auto input = std::ranges::find(inputs, name, &GraphInput::name);
    if (input == inputs.end()) refuse_name("input", name, input_names);
    fix_shape(*input, sizes, fixed);
  }
  for (const auto& [name, size] : options.dimensions) {
    if (std::ranges::count(open, name) == 0) refuse_name("open dimension", name, open);
    if (size < 0) refuse("the dimension '{}' cannot be {}", name, size);
    const int64_t known = fixed.emplace(name, size).first->second;
    if (known != size) refuse("the dimension '{}' is given as both {} and {}", name, size, known);
  }
  for (GraphInput& input : inputs) {
    for (size_t a = 0; input.shape && a < input.shape->size(); ++a) {
      Dimension& dimension = (*input.shape)[a];
      if (!dimension.size && fixed.contains(dimension.name)) dimension.size = fixed[dimension.name];
    }
  }
}

/// ONNX Runtime learns this from the buffers that a call binds.
void mark_shared_caches(Graph& graph, const Specialization& wanted) {
  constexpr size_t kPastKeys = 3;
  for (GraphNode& node : graph.nodes) {
    if (node.type == "com.microsoft.GroupQueryAttention" && node.inputs.size() > kPastKeys &&
        wanted.makes_state_of(node.inputs[kPastKeys]))
      node.attributes["past_present_share_buffer"] = int64_t{1};
  }
}

void declare(const GraphInput& input, SymbolTable& scope) try {
  if (!input.other_kind.empty()) refuse("it is {}, and only tensors are supported", input.other_kind);
  const ElementType& described = described_type(input.type);
  const DType type = described.bits != 0 ? described.holder.value_or(u8) : element_type(input.type);
  if (!input.shape) refuse("its rank is not declared; give its shape with --shape");
  Terms shape;
  for (const Dimension& dimension : *input.shape) {
    shape.push_back(dimension.size ? Term(*dimension.size) : scope.builder().dim(dimension.name));
    scope.learn(shape.back());
    if (!dimension.size) scope.broadcasting().add_dimension(shape.back());
  }
  scope.define(input.name, scope.builder().input(input.name, type, shape), {carried_type(input.type)});
} catch (Error& error) {
  error.message = fmt::format("the input '{}': {}", input.name, error.message);
  throw;
}

/// `<output>_names() -> names`, whose rows are the names that the output's indices stand for, each ended by zeros.
syntax::Def table_of_names(const std::string& output, const Names& names) {
  size_t width = 1;
  for (const std::string& name : names) width = std::max(width, name.size() + 1);
  Terms rows;
  for (const std::string& name : names) {
    Ints bytes(width);
    std::ranges::transform(name, bytes.begin(), [](unsigned char byte) { return byte; });
    rows.emplace_back(bytes);
  }
  Builder builder(output);
  builder.output("names", builder.cast(u8, rows));
  syntax::Def def = builder.finish().defs.front();
  def.name.text = output + "_names";
  return def;
}

Program convert(Model model, const OnnxOptions& options, const std::string& module) {
  Graph& graph = model.graph;
  inline_functions(model);
  choose_outputs(graph, options.fetch);
  add_seed_input(graph);
  drop_initialized_inputs(graph, options.given);
  name_dimensions(graph.inputs);
  fix_sizes(graph.inputs, options);
  mark_shared_caches(graph, {.states = options.states});
  fuse_nodes(graph);
  const Names needed = prune(graph);
  Unsupported unsupported;
  find_unsupported(graph, unsupported);
  unsupported.check();

  const Context context;
  Builder builder(options.module.empty() ? module : options.module);
  SymbolTable scope(builder);
  for (const GraphInput& input : graph.inputs) {
    if (options.fetch.empty() || std::ranges::binary_search(needed, input.name)) declare(input, scope);
  }
  const Terms outputs = scope.convert_model(graph);
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i].is_none() || outputs[i].value().kind() == Value::Kind::Tuple) {
      refuse("its output '{}' is a sequence or empty, and only tensors are supported", graph.outputs[i]);
    }
    builder.output(graph.outputs[i], outputs[i]);
  }
  Program program = builder.finish();
  for (const std::string& output : graph.outputs) {
    if (const auto names = scope.output_meaning(output).names) program.defs.push_back(table_of_names(output, *names));
  }
  return program;
}

}  // namespace
}  // namespace onnx

Program import_onnx(const std::string& path, const OnnxOptions& options) {
  Array bytes = imports::read_model_file(path);
  try {
    onnx::Model model = onnx::read_model(imports::text_of(bytes), path);
    bytes = {};
    const std::filesystem::path file = path;
    const std::set<std::string> external_files = std::move(model.external_files);
    Program program = onnx::convert(std::move(model), options, file.stem().string());
    program.imported_files = {path};
    for (const std::string& name : external_files) program.imported_files.push_back(file.parent_path() / name);
    return program;
  } catch (Error& error) {
    imports::blame_import("'" + path + "'", error);
    throw;
  }
}

Program import_onnx_bytes(std::string_view bytes, const OnnxOptions& options) try {
  return onnx::convert(onnx::read_model(bytes, ""), options, "model");
} catch (Error& error) {
  imports::blame_import("the model", error);
  throw;
}

}  // namespace tdsl
