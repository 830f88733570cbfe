// From a TFLite model to a program.
#include <algorithm>
#include <filesystem>

#include "frontend/import/files.h"
#include "frontend/tflite/graph.h"
#include "tdsl/tflite.h"

namespace tdsl {
namespace tflite {
namespace {

std::vector<int> positions_of(const File& file, const Names& wanted) {
  Names names;
  for (const file::Tensor* tensor : items_of(file.graph().tensors()))
    names.push_back(flatbuffers::GetString(tensor->name()));
  std::vector<int> positions;
  for (const std::string& name : wanted) {
    const auto found = std::ranges::find(names, name);
    if (found == names.end()) imports::refuse_name("tensor", name, names);
    positions.push_back(static_cast<int>(found - names.begin()));
  }
  return positions;
}

Program program_of(const File& file, const Names& fetch, const std::string& module) {
  const std::vector<int> outputs = fetch.empty() ? items_of(file.graph().outputs()) : positions_of(file, fetch);
  if (outputs.empty()) throw Error("the model has no outputs");
  Builder builder(module);
  std::vector<Tensor> ports;
  for (const int position : items_of(file.graph().inputs())) {
    Tensor& input = ports.emplace_back(file.tensor(position));
    input.term = builder.input(input.name, input.type, Terms(input.shape.begin(), input.shape.end()));
  }
  Variables variables(builder);
  for (const Tensor& output : convert_model(file, builder, variables, ports, outputs))
    builder.output(output.name, ports.emplace_back(output).term);

  const Specialization states = variables.as_states();
  Program program = builder.finish();
  for (const Tensor& port : ports) {
    if (port.is_quantized() && port.scales.size() == 1)
      program.quantization.push_back({port.name, port.scales[0], port.zeros[0]});
  }
  if (!states.states.empty()) specialize(program, states);
  return program;
}

Program convert(const Array& bytes, const Names& fetch, const std::string& module, const std::string& what) try {
  const File file(bytes);
  const Context context;
  return program_of(file, fetch, module);
} catch (Error& error) {
  imports::blame_import(what, error);
  throw;
}

}  // namespace
}  // namespace tflite

Program import_tflite(const std::string& path, const std::vector<std::string>& fetch) {
  Program program =
      tflite::convert(imports::read_model_file(path), fetch, std::filesystem::path(path).stem(), "'" + path + "'");
  program.imported_files = {path};
  return program;
}

Program import_tflite_bytes(std::string_view bytes, const std::vector<std::string>& fetch) {
  // A copy is aligned, as the tables need.
  const Array copy(u8, {std::ssize(bytes)});
  std::ranges::copy(bytes, copy.data<char>());
  return tflite::convert(copy, fetch, "model", "the model");
}

}  // namespace tdsl
