#include "driver/read_model.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "driver/console.h"
#include "tdsl/gguf.h"
#include "tdsl/onnx.h"
#include "tdsl/paddle.h"
#include "tdsl/tflite.h"
#include "tensor/array/file.h"
#include "tensor/codegen/module/built.h"
#include "tensor/ir/fail.h"
#include "tensor/ir/phase.h"

namespace tdsl::driver {
namespace {

namespace fs = std::filesystem;

/// For a program whose statements are the user's to name.
Program with_fetches(Program program, const Request& request) {
  if (request.fetches.empty()) return program;
  syntax::Def& def = chosen_def(program, request.specialization.def);
  std::vector<std::string> names;
  for (const syntax::Statement& statement : def.body) {
    for (const syntax::Name& name : statement.names) names.push_back(name.text);
  }
  def.outputs.clear();
  for (const std::string& name : request.fetches) {
    if (std::ranges::count(names, name) == 0) {
      fail_unknown(fmt::format("'{}' has no tensor '{}' to fetch", def.name.text, name), name, names);
    }
    def.outputs.push_back({{name, def.name.span}});
  }
  return program;
}

Program read_source(const Request& request) {
  Program program = request.contents ? parse_program(*request.contents, request.file) : read_program(request.file);
  if (request.contents) read_imports(program);
  return with_fetches(std::move(program), request);
}

template <class Sizes>
Sizes take_all_but(Sizes& sizes, FunctionRef<bool(const std::string&)> stays) {
  Sizes taken;
  for (auto& each : std::exchange(sizes, {})) (stays(each.first) ? sizes : taken).push_back(std::move(each));
  return taken;
}

template <class ImportOptions>
ImportOptions import_options(Request& request) {
  ImportOptions options;
  options.fetch = request.fetches;
  // The sizes of a state are those that it has once it is one.
  Specialization& fixed = request.specialization;
  options.dimensions = take_all_but(fixed.dimensions, [&](const std::string& name) {
    return !fixed.states.empty() && name == Specialization::kCapacity;
  });
  options.shapes = take_all_but(fixed.shapes, [&](const std::string& name) { return fixed.makes_state_of(name); });
  return options;
}

Program read_onnx(Request& request) {
  auto options = import_options<OnnxOptions>(request);
  options.given = request.kept_inputs;
  options.states = request.specialization.states;
  for (const NamedPath& input : request.inputs) options.given.push_back(input.name);
  return request.contents ? import_onnx_bytes(*request.contents, options) : import_onnx(request.file, options);
}

Program read_gguf(Request& request) {
  GgufOptions options{.architecture = request.architecture, .only_main = request.specialization.def == "main"};
  const auto is_other = [](const std::string& name) { return name != GgufOptions::kContext; };
  for (const auto& given : take_all_but(request.specialization.dimensions, is_other)) options.context = given.second;
  return with_fetches(import_gguf(request.file, options), request);
}

void add_schedules(Program& program, const std::string& path) {
  read_schedules(program, path);
  // An empty file, as `tdsl tune > FILE` leaves when it fails, would pass for the automatic schedule.
  if (program.schedules.empty() || program.schedules.back().def.span.source + 1 != program.sources.size())
    fail("'{}' has no schedule block", path);
}

}  // namespace

Program read_model(Request& request) {
  const Progress progress("reading " + request.file);
  const Phase phase("reading the program");
  Program program;
  if (!request.architecture.empty() && format_of(request.file) != Format::Gguf)
    fail("--architecture is for a GGUF file, which '{}' is not", request.file);
  switch (format_of(request.file)) {
    case Format::Source: program = read_source(request); break;
    case Format::Onnx: program = read_onnx(request); break;
    case Format::Paddle: program = import_paddle(request.file, import_options<PaddleOptions>(request)); break;
    case Format::Tflite: program = import_tflite(request.file, request.fetches); break;
    case Format::Gguf: program = read_gguf(request); break;
  }
  if (!request.schedule_file.empty()) add_schedules(program, request.schedule_file);
  return program;
}

Unit check_unit(Program program, const Request& request) {
  specialize(program, request.specialization);
  Unit unit(std::move(program), request.options);
  if (unit.options.module.empty()) unit.options.module = unit.program.module;
  unit.options.quantization = unit.program.quantization;
  // An importer has tried each statement as it made it.
  if (format_of(request.file) == Format::Source || !unit.program.schedules.empty()) unit.defs();
  return unit;
}

std::vector<std::string> files_read(const Program& program, const Request& request) {
  std::vector<std::string> files = loaded_files(program);
  files.insert(files.end(), program.imported_files.begin(), program.imported_files.end());
  for (const Source& source : program.sources) files.push_back(source.path);
  if (!request.weights_for.empty()) files.push_back(request.weights_for);
  for (const auto* list : {&request.inputs, &request.expected}) {
    for (const NamedPath& given : *list) files.push_back(given.path);
  }
  if (!request.samples.empty()) files.push_back(request.samples);
  return files;
}

OverwriteRule overwrite_rule(const Program& program, const Request& request) {
  return OverwriteRule(files_read(program, request), request.force);
}

void check_library_paths(OverwriteRule& rule, const Options& options, const std::string& folder) {
  for (const std::string& path : codegen::library_paths(options, folder)) rule.check_implied(path);
}

std::unique_ptr<Route> route_for(const Unit& unit, const Request& request) {
  if (request.direct) return direct_route(unit);
  return staged_route(unit);
}

syntax::Def& chosen_def(Program& program, const std::string& requested) {
  std::vector<std::string> names;
  for (const syntax::Def& def : program.defs) names.push_back(def.name.text);
  if (names.empty()) fail("the program has no def");
  const std::string name = !requested.empty() ? requested : names.size() == 1 ? names[0] : "main";
  const auto found = std::ranges::find(names, name);
  if (found != names.end()) return program.defs[found - names.begin()];
  if (!requested.empty()) fail_unknown(fmt::format("there is no def '{}'", name), name, names);
  fail("the program has the defs {}; choose one with --def", listed(names));
}

}  // namespace tdsl::driver
