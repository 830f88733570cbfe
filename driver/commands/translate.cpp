// The commands that turn a program into something else without running it.
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "driver/commands/commands.h"
#include "driver/console.h"
#include "driver/read_model.h"
#include "tdsl/export.h"
#include "tensor/array/formats.h"
#include "tensor/ir/fail.h"

namespace tdsl::driver {
namespace {

namespace fs = std::filesystem;

Unit unit_for(Request request) {
  Program program = read_model(request);
  return check_unit(std::move(program), request);
}

/// The files that the program loads or was imported from.
std::vector<std::string> files_of(const Program& program) {
  std::vector<std::string> files = loaded_files(program);
  files.insert(files.end(), program.imported_files.begin(), program.imported_files.end());
  return files;
}

void refuse_to_overwrite(const std::string& path, const std::vector<std::string>& files) {
  std::error_code ignored;
  for (const std::string& file : files) {
    if (fs::is_regular_file(file, ignored) && fs::equivalent(file, path, ignored))
      fail("'{}' is being read; choose another name for the output", path);
  }
}

/// Whether the file is absent, or holds no entry that `weights` lacks.
bool loses_nothing_to(const std::string& path, const std::vector<NamedArray>& weights) {
  if (file_stamp(path).empty()) return true;
  const FileBytes old(path);
  if (!formats::is_safetensors(old.view())) return old.view().empty();
  formats::Archive entries;
  try {
    entries = formats::index_safetensors(old);
  } catch (const Error&) {
    return false;
  }
  for (const NamedArray& weight : weights) entries.erase(weight.name);
  return entries.empty();
}

void deliver(const Request& request, std::string_view text) {
  if (request.output.empty()) return print(text);
  write_file(request.output, {text});
}

/// Writes the weights that a printed program needs beside it, and gives their path.
fs::path deliver_weights(const Request& request, const Program& program) {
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
  refuse_to_overwrite(path.replace_extension(".safetensors"), files_of(program));
  // A model hub's folder has a model.safetensors of its own beside model.onnx.
  if (!fs::exists(old) && !loses_nothing_to(path, program.weights))
    fail("'{}' is where the weights go, but holds something else; remove it, or choose another name", path.string());
  write_safetensors(path, program.weights);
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
    // Make has no escape for these, and would take what follows for a command.
    if (c == ';' || static_cast<unsigned char>(c) < ' ') fail("a depfile cannot name '{}'", path);
    if (c == ' ' || c == '#') word += '\\';
    if (c == '$') word += '$';
    word += c;
  }
  return word;
}

std::string make_prerequisites(const Program& program) {
  std::vector<std::string> files = files_of(program);
  for (const Source& source : program.sources) files.push_back(source.path);
  std::string words;
  for (const std::string& file : files) {
    if (fs::exists(file)) words += " \\\n  " + make_word(file);
  }
  return words;
}

}  // namespace

void refuse_to_overwrite_input(const Request& request) { refuse_to_overwrite(request.output, {request.file}); }

int check_command(const Request& request) {
  for (const Def& def : unit_for(request).defs) print(def.signature() + '\n');
  return 0;
}

int emit_command(const Request& request) {
  refuse_to_overwrite_input(request);
  Unit unit = unit_for(request);
  refuse_to_overwrite(request.output, files_of(unit.program));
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
  const std::string prerequisites = request.depfile.empty() ? "" : make_prerequisites(unit.program);
  const std::vector<std::string> written = route_for(unit, request)->write_library(request.output);
  for (const std::string& path : written) print(path + '\n');
  const fs::path header = written.front();
  if (std::error_code ignored; fs::exists("/usr/include" / header.filename(), ignored)) {
    note(fmt::format("with -I, '{}' would hide the system's <{}>; use -iquote, or another name with --module",
                     header.string(), header.filename().string()));
  }
  if (!request.depfile.empty()) write_file(request.depfile, {make_word(header), ":", prerequisites, "\n"});
  return 0;
}

int import_command(const Request& request) {
  if (format_of(request.file) == Format::Source) {
    read_program(request.file);
    fail("'{}' is a tdsl program already; import takes a model", request.file);
  }
  refuse_to_overwrite_input(request);
  Unit unit = unit_for(request);
  refuse_to_overwrite(request.output, files_of(unit.program));
  unit.program.module = unit.options.module;
  deliver(request, format_source(print_source(unit.program, deliver_weights(request, unit.program).filename())));
  return 0;
}

}  // namespace tdsl::driver
