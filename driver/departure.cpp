#include "driver/departure.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "driver/console.h"
#include "driver/outputs.h"
#include "driver/rehearsal.h"
#include "tdsl/trace.h"

namespace tdsl::driver {
namespace {

using Names = std::vector<std::string>;

/// The tensors that a schedule keeps from being whole and in order in memory, so that none can be an output.
std::set<std::string> hidden_by(const Program& program, const std::string& def) {
  constexpr std::string_view kHiding[] = {"compute_at", "inline", "store", "store_in"};
  std::set<std::string> names;
  for (const syntax::Schedule& schedule : program.schedules) {
    for (const syntax::Statement& directive : schedule.directives) {
      if (schedule.def.text == def && std::ranges::count(kHiding, directive.value.word.text) > 0)
        names.insert(directive.value.operands[0].word.text);
    }
  }
  return names;
}

class Comparer {
 public:
  Comparer(const Invocation& invocation, const Request& request) : invocation_(invocation), request_(request) {
    const Context context;
    Program program = invocation.unit.program;
    const syntax::Def& def = chosen_def(program, invocation.def().name());
    const Trace values = trace(program);
    const std::set<std::string> hidden = hidden_by(program, def.name.text);
    for (const syntax::Statement& statement : def.body) {
      for (const syntax::Name& name : statement.names) {
        // A state may be bound several times, and its name gives the last.
        std::erase(names, name.text);
        const Value value = values.names.at(&name);
        const bool is_data =
            value.kind() == Value::Kind::Tensor || (value.kind() == Value::Kind::Scalar && !value.is_untyped());
        if (is_data && !value.is_constant() && name.text != "_" && !hidden.contains(name.text))
          names.push_back(name.text);
      }
    }
    const Progress progress("evaluating " + invocation.unit.options.module);
    const Unit unit = exposing(names);
    wanted_ = named(unit, unit.defs().front().evaluate(invocation.arguments));
  }

  /// The first of `which` that departs, in a build that has them as further outputs.
  std::optional<Error> first_among(const Names& which) const {
    const Context context;
    const Unit unit = exposing(which);
    const Function function = route_for(unit, request_)->load().function(invocation_.def().name());
    return first_in(named(unit, Rehearsal(function, invocation_.arguments).results()), which);
  }

  std::optional<Error> first_output(const std::vector<Array>& results) const {
    return first_in(named(invocation_.unit, results), names);
  }

  Names names;

 private:
  using Arrays = std::map<std::string, Array>;

  Unit exposing(const Names& which) const {
    Unit unit(invocation_.unit.program, invocation_.unit.options);
    std::vector<syntax::Port>& outputs = chosen_def(unit.program, invocation_.def().name()).outputs;
    for (const std::string& name : which) {
      if (std::ranges::none_of(outputs, [&](const syntax::Port& port) { return port.name.text == name; }))
        outputs.push_back({{name}});
    }
    return unit;
  }

  static Arrays named(const Unit& unit, const std::vector<Array>& results) {
    Arrays arrays;
    for (size_t n = 0; const Output& output : unit.defs().front().outputs()) arrays[output.name] = results[n++];
    return arrays;
  }

  std::optional<Error> first_in(const Arrays& got, const Names& which) const {
    for (const std::string& name : which) {
      const auto found = got.find(name);
      const auto fault =
          found == got.end() ? std::nullopt : difference(found->second, wanted_.at(name), request_.tolerance);
      if (!fault) continue;
      Error error(fmt::format("'{}' is the first tensor to depart from the reference evaluator: {}", name, *fault));
      error.statement = name;
      return error;
    }
    return {};
  }

  const Invocation& invocation_;
  const Request& request_;
  Arrays wanted_;
};

}  // namespace

Comparison compare_tensors(const Invocation& invocation, const std::vector<Array>& results, const Request& request) {
  const Comparer comparer(invocation, request);
  const Names& names = comparer.names;
  std::optional<Error> first = comparer.first_among(names);
  if (!first && (first = comparer.first_output(results))) {
    // Storing every tensor undid the fusion that differs. So bisect, with builds that store only one more.
    size_t good = 0;
    for (size_t bad = std::ranges::find(names, first->statement) - names.begin(); good < bad;) {
      const size_t middle = (good + bad) / 2;
      if (std::optional<Error> earlier = comparer.first_among({names[middle]})) {
        first = std::move(earlier);
        bad = middle;
      } else {
        good = middle + 1;
      }
    }
  }
  if (!first) return {names.size()};
  first->statement = format_of(request.file) == Format::Source ? first->statement : "";
  return {names.size(), locate(invocation.unit.program, *first)};
}

}  // namespace tdsl::driver
