#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "frontend/elaborate/evaluator.h"
#include "frontend/elaborate/states.h"
#include "tdsl/program.h"
#include "tdsl/text.h"

namespace tdsl {
namespace {

using syntax::backquoted;
using syntax::Expr;
using syntax::Port;
using Sizes = std::map<std::string, int64_t>;

[[noreturn]] void refuse_unknown(std::string_view what, const std::string& name, std::vector<std::string> known) {
  Error error(fmt::format("there is no {} named {}", what, backquoted(name)));
  std::ranges::sort(known);
  known.erase(std::ranges::unique(known).begin(), known.end());
  if (const std::optional<std::string> closest = closest_name(name, known)) {
    error.help = {fmt::format("did you mean {}?", backquoted(*closest))};
  } else if (!known.empty()) {
    error.help = {"the program has " + syntax::listed(known)};
  }
  throw error;
}

std::string shape_text(const std::vector<int64_t>& shape) {
  std::string text;
  for (const int64_t extent : shape) text += (text.empty() ? "" : ", ") + std::to_string(extent);
  return "[" + text + "]";
}

void select_def(Program& program, const std::string& name) {
  std::vector<std::string> names;
  for (const syntax::Def& def : program.defs) names.push_back(def.name.text);
  if (std::ranges::count(names, name) == 0) refuse_unknown("def", name, names);
  for (syntax::Def& def : program.defs) def.exported = def.name.text == name;
}

/// The dimensions of a def that are still open.
std::vector<std::string> open_dimensions(const syntax::ResolvedDef& resolved) {
  std::vector<std::string> names;
  for (const syntax::Name* name : resolved.dimensions) names.push_back(name->text);
  for (const Port& port : resolved.def->parameters) {
    if (!port.type) names.push_back(port.name.text);
  }
  return names;
}

/// The sizes that `wanted` gives to the dimensions in `open`.
Sizes sizes_for(const syntax::Def& def, const std::vector<std::string>& open, const Specialization& wanted) {
  Sizes sizes;
  std::map<std::string, std::string> reasons;
  const auto fix = [&](const std::string& name, int64_t size, const std::string& reason) {
    if (std::ranges::count(open, name) == 0) return;
    if (size < 0) throw Error(fmt::format("the dimension {} cannot be {}: it is negative", backquoted(name), size));
    const int64_t first = sizes.emplace(name, size).first->second;
    const std::string& first_reason = reasons.emplace(name, reason).first->second;
    if (first == size) return;
    throw Error(
        fmt::format("the dimension {} is {} {}, but {} {}", backquoted(name), first, first_reason, size, reason));
  };
  for (const auto& [name, size] : wanted.dimensions) fix(name, size, "as given");
  for (const auto& [name, shape] : wanted.shapes) {
    for (const Port& port : def.parameters) {
      if (port.name.text != name || !port.type || port.type->shape.size() != shape.size()) continue;
      for (size_t axis = 0; axis < shape.size(); ++axis) {
        const Expr& extent = port.type->shape[axis];
        if (extent.kind != Expr::Kind::Name || shape[axis] == -1) continue;
        fix(extent.word.text, shape[axis], fmt::format("in the shape {} of {}", shape_text(shape), backquoted(name)));
      }
    }
  }
  return sizes;
}

void substitute(Expr& expr, const Sizes& sizes) {
  if (expr.kind == Expr::Kind::Name && sizes.contains(expr.word.text)) {
    expr = {.kind = Expr::Kind::Integer, .span = expr.span, .whole = sizes.at(expr.word.text)};
  }
  for (Expr& operand : expr.operands) substitute(operand, sizes);
}

/// The signature gets the numbers; the body keeps the names, which statements at its start now bind.
void fix_dimensions(syntax::Def& def, const Sizes& sizes) {
  std::erase_if(def.parameters, [&](const Port& port) { return !port.type && sizes.contains(port.name.text); });
  for (Port& port : def.parameters) {
    if (!port.type) continue;
    for (Expr& extent : port.type->shape) substitute(extent, sizes);
  }
  std::vector<syntax::Statement> statements;
  for (const auto& [name, size] : sizes)
    statements.push_back({.names = {{name}}, .value = {.kind = Expr::Kind::Integer, .whole = size}});
  def.body.insert(def.body.begin(), statements.begin(), statements.end());
}

/// Elaborates only the signatures, to compare the shapes that they now have with those that were asked for.
void check_shapes(const Program& program, const Specialization& wanted) {
  const Context context;
  syntax::Reporter reporter(program.sources);
  const syntax::Resolution resolution = syntax::resolve(program);
  syntax::Evaluator evaluator(program, resolution, reporter);
  for (const syntax::Statement& constant : program.constants) evaluator.run(constant, 0);
  evaluator.end_constants();
  for (const syntax::ResolvedDef& resolved : resolution.defs) {
    for (const syntax::Name* name : resolved.dimensions) evaluator.bind(*name, dim(name->text));
    for (const Port& port : resolved.def->parameters) {
      const auto given = std::ranges::find(wanted.shapes, port.name.text, [](const auto& each) { return each.first; });
      if (!resolved.def->exported || !port.type || given == wanted.shapes.end()) continue;
      evaluator.attempt([&] {
        const Value shape = evaluator.shape_of(*port.type);
        const auto agree = [](Value extent, int64_t size) {
          return size == -1 || extent.as_int().value_or(size) == size;
        };
        const bool is_plain =
            std::ranges::all_of(shape.items(), [](Value each) { return each.kind() == Value::Kind::Scalar; });
        if (!is_plain || std::ranges::equal(shape.items(), given->second, agree)) return;
        throw Error(fmt::format("{} has the shape {}, not {}", backquoted(port.name.text), shape.describe(),
                                shape_text(given->second)));
      });
    }
  }
}

}  // namespace

void specialize(Program& program, const Specialization& specialization) {
  if (!specialization.def.empty()) select_def(program, specialization.def);
  if (!specialization.states.empty()) syntax::make_states(program, specialization.states);
  if (specialization.dimensions.empty() && specialization.shapes.empty()) return;

  std::vector<std::string> dimensions;
  std::vector<std::string> inputs;
  std::vector<Sizes> sizes(program.defs.size());
  syntax::Reporter reporter(program.sources);
  const syntax::Resolution resolution = syntax::resolve(program, reporter);
  if (reporter.has_errors()) elaborate(program);  // Throws these mistakes, with those that only it can find.
  for (const syntax::ResolvedDef& resolved : resolution.defs) {
    if (!resolved.def->exported) continue;
    const std::vector<std::string> open = open_dimensions(resolved);
    dimensions.insert(dimensions.end(), open.begin(), open.end());
    for (const Port& port : resolved.def->parameters) {
      if (port.type) inputs.push_back(port.name.text);
    }
    if (!resolved.is_called) sizes[resolved.def - program.defs.data()] = sizes_for(*resolved.def, open, specialization);
  }
  for (const auto& [name, size] : specialization.dimensions) {
    if (std::ranges::count(dimensions, name) == 0) refuse_unknown("open dimension", name, dimensions);
  }
  for (const auto& [name, shape] : specialization.shapes) {
    if (std::ranges::count(inputs, name) == 0) refuse_unknown("input", name, inputs);
  }
  for (size_t n = 0; n < sizes.size(); ++n) fix_dimensions(program.defs[n], sizes[n]);
  if (!specialization.shapes.empty()) check_shapes(program, specialization);
}

}  // namespace tdsl
