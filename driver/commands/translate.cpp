// The commands that turn a program into something else without running it.
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "driver/commands/commands.h"
#include "driver/console.h"
#include "driver/read_model.h"
#include "tdsl/export.h"
#include "tensor/array/file.h"
#include "tensor/ir/fail.h"

namespace tdsl::driver {
namespace {

namespace fs = std::filesystem;

Unit unit_for(Request request) {
  Program program = read_model(request);
  return check_unit(std::move(program), request);
}

void deliver(const Request& request, std::string_view text) {
  if (request.output.empty()) return print(text);
  write_file(request.output, {text});
}

/// Writes the weights that a printed program needs beside it, and gives their path.
fs::path deliver_weights(const Request& request, const Program& program) {
  if (program.weights.empty()) return {};
  if (request.output.empty()) {
    note("the weights are written only with -o, beside the output");
    return program.module + ".safetensors";
  }
  fs::path path = fs::absolute(request.output).lexically_normal();
  if (path.extension() == ".safetensors")
    fail("'{}' is where the weights go; choose another extension", request.output);
  write_safetensors(path.replace_extension(".safetensors"), program.weights);
  return path;
}

std::string onnx_of(Unit& unit, const Request& request) {
  if (request.output.empty() && ::isatty(STDOUT_FILENO) != 0) fail("an ONNX model is not text; name a file with -o");
  const Def& def =
      *std::ranges::find(unit.defs, chosen_def(unit.program, request.specialization.def).name.text, &Def::name);
  return unit.locating([&] { return export_onnx(def).source(); });
}

std::string make_word(const std::string& path) {
  std::string word;
  for (const char c : fs::absolute(path).lexically_normal().string()) {
    if (c == ' ' || c == '#') word += '\\';
    if (c == '$') word += '$';
    word += c;
  }
  return word;
}

std::string make_rule(const std::string& target, const Program& program) {
  std::vector<std::string> files = loaded_files(program);
  files.insert(files.end(), program.imported_files.begin(), program.imported_files.end());
  for (const Source& source : program.sources) files.push_back(source.path);
  std::string rule = make_word(target) + ':';
  for (const std::string& file : files) {
    if (fs::exists(file)) rule += " \\\n  " + make_word(file);
  }
  return rule + '\n';
}

}  // namespace

void refuse_to_overwrite_input(const Request& request) {
  std::error_code ignored;
  if (fs::is_regular_file(request.file, ignored) && fs::equivalent(request.file, request.output, ignored)) {
    fail("'{}' is the file being read; choose another name for the output", request.output);
  }
}

int check_command(const Request& request) {
  for (const Def& def : unit_for(request).defs) print(def.signature() + '\n');
  return 0;
}

int emit_command(const Request& request) {
  refuse_to_overwrite_input(request);
  Unit unit = unit_for(request);
  if (request.kind == "cpp" || request.kind == "cpp-ir") {
    const CppKind kind = request.kind == "cpp" ? CppKind::Generator : CppKind::Ir;
    deliver(request, print_cpp(anchored(unit.program), unit.options, kind, deliver_weights(request, unit.program)));
  } else if (request.kind == "onnx") {
    deliver(request, onnx_of(unit, request));
  } else if (request.kind == "schedule") {
    deliver(request, schedules_of(unit));
  } else {
    deliver(request, route_for(unit, request)->source(request.kind));
  }
  return 0;
}

int build_command(const Request& request) {
  const Unit unit = unit_for(request);
  const std::vector<std::string> written = route_for(unit, request)->write_library(request.output);
  for (const std::string& path : written) print(path + '\n');
  if (!request.depfile.empty()) write_file(request.depfile, {make_rule(written.front(), unit.program)});
  return 0;
}

int import_command(const Request& request) {
  if (format_of(request.file) == Format::Source) {
    read_program(request.file);
    fail("'{}' is a tdsl program already; import takes a model", request.file);
  }
  refuse_to_overwrite_input(request);
  Unit unit = unit_for(request);
  unit.program.module = unit.options.module;
  deliver(request, format_source(print_source(unit.program, deliver_weights(request, unit.program).filename())));
  return 0;
}

}  // namespace tdsl::driver
