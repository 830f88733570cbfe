// The commands that turn a program into something else without running it.
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "driver/commands/commands.h"
#include "driver/console.h"
#include "driver/read_model.h"
#include "tdsl/export.h"
#include "tensor/array/file.h"
#include "tensor/codegen/module/built.h"
#include "tensor/codegen/weights_file.h"
#include "tensor/ir/fail.h"

namespace tdsl::driver {
namespace {

namespace fs = std::filesystem;

Unit unit_for(Request request) {
  Program program = read_model(request);
  return check_unit(std::move(program), request);
}

/// The rule for a command that writes the file which -o names.
OverwriteRule checked_output(const Request& request, const Program& program) {
  OverwriteRule rule = overwrite_rule(program, request);
  if (!request.output.empty()) rule.check_named(request.output);
  return rule;
}

void deliver(const Request& request, std::string_view text) {
  if (request.output.empty()) return print(text);
  write_file(request.output, {text});
}

/// Writes the weights that a printed program needs beside it, and gives their path.
fs::path deliver_weights(const Request& request, const Program& program, OverwriteRule& rule) {
  if (program.weights.empty()) return {};
  std::error_code ignored;
  const fs::file_status old = fs::status(request.output, ignored);
  if (request.output.empty() || (fs::exists(old) && !fs::is_regular_file(old))) {
    note("the weights are written only beside a file that -o names");
    return program.module + ".safetensors";
  }
  fs::path path = fs::absolute(request.output).lexically_normal();
  if (path.extension() == ".safetensors")
    fail("'{}' is where the weights go; choose another extension", request.output);
  rule.check_implied(path.replace_extension(".safetensors"));
  write_safetensors(path, program.weights);
  return path;
}

std::string onnx_of(Unit& unit, const Request& request) {
  if (request.output.empty() && ::isatty(STDOUT_FILENO) != 0) fail("an ONNX model is not text; name a file with -o");
  const Def& def =
      *std::ranges::find(unit.defs(), chosen_def(unit.program, request.specialization.def).name.text, &Def::name);
  return unit.locating([&] { return export_onnx(def).source(); });
}

std::string make_word(const std::string& path) {
  std::string word;
  for (const char c : fs::absolute(path).lexically_normal().string()) {
    // Make has no escape for these, and would take what follows for a command.
    if (c == ';' || static_cast<unsigned char>(c) < ' ') fail("a depfile cannot name '{}'", path);
    if (c == ' ' || c == '#') word += '\\';
    if (c == '$') word += '$';
    word += c;
  }
  return word;
}

std::string make_prerequisites(const std::vector<std::string>& files) {
  std::string words;
  for (const std::string& file : files) {
    if (fs::exists(file)) words += " \\\n  " + make_word(file);
  }
  return words;
}

int build_weights(Request request) {
  const std::string layout = codegen::layout_in_library(request.weights_for);
  request.options.weights_file = true;
  const Unit unit = unit_for(request);
  const std::string prerequisites =
      request.depfile.empty() ? "" : make_prerequisites(files_read(unit.program, request));
  OverwriteRule rule = overwrite_rule(unit.program, request);
  const std::string path = codegen::library_paths(unit.options, request.output).back();
  rule.check_implied(path);
  if (!request.depfile.empty()) rule.check_named(request.depfile);
  route_for(unit, request)->with_weights([&](std::string_view weights) {
    codegen::check_weights_fit(weights, layout, request.weights_for);
    write_file(path, {weights});
  });
  print(path + '\n');
  if (!request.depfile.empty()) write_file(request.depfile, {make_word(path), ":", prerequisites, "\n"});
  return 0;
}

}  // namespace

int check_command(const Request& request) {
  const Unit unit = unit_for(request);
  for (const Def& def : unit.defs()) print(def.signature() + '\n');
  return 0;
}

int emit_command(const Request& request) {
  Unit unit = unit_for(request);
  OverwriteRule rule = checked_output(request, unit.program);
  if (request.kind == "cpp" || request.kind == "cpp-ir") {
    unit.defs();  // Only a sound program is printed.
    const CppKind kind = request.kind == "cpp" ? CppKind::Generator : CppKind::Ir;
    deliver(request,
            print_cpp(anchored(unit.program), unit.options, kind, deliver_weights(request, unit.program, rule)));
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
  if (!request.weights_for.empty()) return build_weights(request);
  const Unit unit = unit_for(request);
  const std::string prerequisites =
      request.depfile.empty() ? "" : make_prerequisites(files_read(unit.program, request));
  OverwriteRule rule = overwrite_rule(unit.program, request);
  check_library_paths(rule, unit.options, request.output);
  if (!request.depfile.empty()) rule.check_named(request.depfile);
  const auto [written, sizes] = route_for(unit, request)->write_library(request.output, rule);
  for (const std::string& path : written) print(path + '\n');
  const fs::path header = written.front();
  if (std::error_code ignored; fs::exists("/usr/include" / header.filename(), ignored)) {
    note(fmt::format("with -I, '{}' would hide the system's <{}>; use -iquote, or another name with --module",
                     header.string(), header.filename().string()));
  }
  if (!request.depfile.empty()) write_file(request.depfile, {make_word(header), ":", prerequisites, "\n"});
  if (!unit.options.weights_file && written.back().ends_with(".weights"))
    note(fmt::format("the weights are too large for a library, so a program must load '{}'", written.back()));
  note(sizes.substr(0, sizes.find('\n')));
  return 0;
}

int import_command(const Request& request) {
  if (format_of(request.file) == Format::Source) {
    read_program(request.file);
    fail("'{}' is a tdsl program already; import takes a model", request.file);
  }
  Unit unit = unit_for(request);
  OverwriteRule rule = checked_output(request, unit.program);
  unit.defs();  // Only a sound program is printed.
  unit.program.module = unit.options.module;
  deliver(request, format_source(print_source(unit.program, deliver_weights(request, unit.program, rule).filename())));
  return 0;
}

}  // namespace tdsl::driver
