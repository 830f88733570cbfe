// Writing defs as ONNX models.
#pragma once

#include "tdsl/module.h"

namespace tdsl {

/// The kind of module that `export_onnx` gives. It holds a model, and cannot be called.
class OnnxModel final : public ModuleKind {
 public:
  OnnxModel(std::string symbol, std::string bytes, std::vector<std::string> constant_names)
      : symbol_(std::move(symbol)), bytes_(std::move(bytes)), constant_names_(std::move(constant_names)) {}

  /// The def's name, which is also the graph's.
  const std::string& symbol() const { return symbol_; }
  /// The initializers that hold the program's constants.
  const std::vector<std::string>& constant_names() const { return constant_names_; }

  std::string kind() const override { return "onnx"; }
  std::string name() const override { return symbol_; }
  std::vector<std::string> function_names() const override { return {symbol_}; }
  /// Its one format is "onnx": the serialised model.
  std::string source(std::string_view format) const override;
  Function function(std::string_view name) const override;
  void save(const std::string& path) const override;

 private:
  std::string symbol_;
  std::string bytes_;
  std::vector<std::string> constant_names_;
};

/// The def as a model of opset 18 or 21, with the same inputs, outputs and open dimensions. Its schedule plays no part.
/// Throws `Error`, naming the statement, for what ONNX cannot express. docs/export.md has the details.
Module export_onnx(const Def& def);

}  // namespace tdsl
