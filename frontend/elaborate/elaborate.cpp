#include <algorithm>
#include <optional>

#include "frontend/elaborate/evaluator.h"
#include "frontend/elaborate/schedule.h"
#include "tdsl/program.h"

namespace tdsl {
namespace {

using syntax::Abandoned;
using syntax::Evaluator;
using syntax::Port;

/// Gives nothing if a type has a mistake; the parameters that have none are still bound, for the body to be checked.
std::optional<std::vector<Value>> make_parameters(const syntax::ResolvedDef& resolved, Evaluator& evaluator) {
  for (const syntax::Name* name : resolved.dimensions) evaluator.bind(*name, dim(name->text));
  std::vector<Value> parameters(resolved.def->parameters.size(), none);
  for (size_t n = 0; n < parameters.size(); ++n) {
    const Port& port = resolved.def->parameters[n];
    if (!port.type) evaluator.bind(port.name, parameters[n] = dim(port.name.text));
  }
  bool is_whole = true;
  for (size_t n = 0; n < parameters.size(); ++n) {
    const Port& port = resolved.def->parameters[n];
    if (!port.type) continue;
    is_whole &= evaluator.attempt([&] {
      const Value shape = evaluator.shape_of(*port.type);
      parameters[n] = evaluator.at(port.type->span, [&] { return input(port.name.text, port.type->element, shape); });
      evaluator.bind(port.name, parameters[n]);
    });
  }
  return is_whole ? std::optional(parameters) : std::nullopt;
}

std::optional<Def> make_def(const syntax::ResolvedDef& resolved, Evaluator& evaluator, syntax::Reporter& reporter) {
  const syntax::Def& source = *resolved.def;
  const std::optional<std::vector<Value>> parameters = make_parameters(resolved, evaluator);
  for (const syntax::Statement& statement : source.body) {
    evaluator.run(statement, resolved.quotes_lines ? reporter.line_of(statement.names[0].span) : 0);
  }
  std::vector<Output> outputs;
  for (const Port& port : source.outputs) {
    evaluator.attempt([&] {
      const Value value = evaluator.look_up(port.name);
      outputs.push_back({port.name.text, port.type ? evaluator.annotated(port.name, value, *port.type) : value});
    });
  }
  std::vector<Output> states;
  bool is_whole = outputs.size() == source.outputs.size();
  for (const Port& port : source.parameters) {
    if (port.is_state)
      is_whole &= evaluator.attempt([&] { states.push_back({port.name.text, evaluator.look_up(port.name)}); });
  }
  if (!parameters || !is_whole) return std::nullopt;
  try {
    return Def(resolved.name, *parameters, outputs, states);
  } catch (const Error& error) {
    evaluator.report_in(source, error);
    return std::nullopt;
  }
}

std::vector<Def> make_defs(const Program& program, Trace* trace) {
  syntax::Reporter reporter(program.sources);
  const syntax::Resolution resolution = syntax::resolve(program, reporter);
  Evaluator evaluator(program, resolution, reporter);
  evaluator.record_in(trace);
  for (const Program* file : syntax::files_of(program)) {
    for (const syntax::Statement& constant : file->constants) evaluator.run(constant, 0);
  }
  evaluator.end_constants();

  for (const syntax::ResolvedDef& resolved : resolution.defs) {
    const std::optional<Def> def = make_def(resolved, evaluator, reporter);
    if (!def) continue;
    if (resolved.schedule != nullptr) apply_schedule(*resolved.schedule, *def, resolution, evaluator, reporter);
    evaluator.define(*resolved.def, *def);
  }
  if (program.defs.empty() && !reporter.has_errors()) {
    reporter.report(syntax::Span(), "the program has no def").help = {
        "write one such as `def main(x: f32[N]) -> y { y = x * 2 }`"};
  }
  reporter.throw_errors();

  std::vector<Def> defs;
  for (const syntax::Def& source : program.defs) {
    if (source.exported) defs.push_back(evaluator.defined(source));
  }
  return defs;
}

}  // namespace

std::vector<Def> elaborate(const Program& program) {
  const Lease lease;
  return make_defs(program, nullptr);
}

Trace trace(const Program& program) {
  Trace values;
  values.defs = make_defs(program, &values);
  return values;
}

ProgramError locate(const Program& program, const Error& error) {
  // A tensor made inside a statement has the statement's name at the start of its path.
  syntax::Span span;
  size_t longest = 0;
  for (const syntax::Def& def : program.defs) {
    for (const syntax::Statement& statement : def.body) {
      for (const syntax::Name& name : statement.names) {
        const bool matches = error.statement == name.text || error.statement.starts_with(name.text + "/");
        if (!matches || name.text.size() <= longest) continue;
        span = syntax::spanning(name.span, statement.value.span);
        longest = name.text.size();
      }
    }
  }
  const bool is_lost = span.end == 0 && !error.statement.empty();
  const std::string message =
      is_lost ? "in " + syntax::backquoted(error.statement) + ": " + error.message : error.message;
  return ProgramError({{syntax::Reporter(program.sources).remark(span, message), {}, error.help}});
}

}  // namespace tdsl
