#include <algorithm>
#include <filesystem>

#include "driver/commands/commands.h"
#include "driver/console.h"
#include "driver/departure.h"
#include "driver/inputs.h"
#include "driver/outputs.h"
#include "driver/rehearsal.h"
#include "tdsl/text.h"
#include "tensor/array/formats.h"
#include "tensor/ir/fail.h"

namespace tdsl::driver {
namespace {

std::vector<Array> results_of(const Invocation& invocation, const Request& request) {
  if (request.reference) {
    const Progress progress("evaluating " + invocation.unit.options.module);
    return invocation.def().evaluate(invocation.arguments);
  }
  const Function function = route_for(invocation.unit, request)->load().function(invocation.def().name());
  return Rehearsal(function, invocation.arguments).results();
}

/// Where the outputs go, if they may.
std::vector<std::string> output_paths(const std::vector<std::string>& names, const Program& program,
                                      const Request& request) {
  OverwriteRule rule = overwrite_rule(program, request);
  std::vector<std::string> paths;
  for (const std::string& file : output_file_names(names))
    rule.check_implied(paths.emplace_back(std::filesystem::path(request.output) / file));
  return paths;
}

void write_outputs(const std::vector<std::string>& names, const std::vector<Array>& results,
                   const std::vector<std::string>& paths) {
  std::vector<NamedArray> arrays(names.size());
  for (size_t i = 0; i < names.size(); ++i) arrays[i] = {paths[i], results[i]};
  formats::write_npy_files(arrays);
  for (size_t i = 0; i < names.size(); ++i) {
    if (const std::string file = std::filesystem::path(paths[i]).filename(); file != output_file_names({names[i]})[0])
      note(fmt::format("the output '{}' is in {}, since another has its file name", names[i], file));
  }
}

}  // namespace

int run_command(const Request& request) {
  const Invocation invocation = prepare_invocation(request, Purpose::Run);
  std::vector<std::string> names = invocation.result_names();
  // A state that is also an output is given once.
  std::vector<size_t> repeats;
  for (size_t i = names.size(); i-- > 0;) {
    if (std::ranges::count(names, names[i]) > 1)
      names.erase(names.begin() + static_cast<ptrdiff_t>(repeats.emplace_back(i)));
  }

  std::vector<std::pair<size_t, Array>> expected;
  for (const NamedPath& given : request.expected) {
    const auto found = std::ranges::find(names, given.name);
    if (found == names.end()) {
      fail_unknown(fmt::format("'{}' has no output '{}'", invocation.def().name(), given.name), given.name, names);
    }
    expected.emplace_back(found - names.begin(), read_named(given));
  }

  std::vector<std::string> paths;
  if (!request.output.empty()) paths = output_paths(names, invocation.unit.program, request);

  std::vector<Array> results = results_of(invocation, request);
  for (const size_t i : repeats) results.erase(results.begin() + static_cast<ptrdiff_t>(i));
  if (!request.output.empty()) {
    write_outputs(names, results, paths);
  } else {
    for (size_t i = 0; i < names.size(); ++i)
      print(fmt::format("{}: {}\n", source_name(names[i]), summary_of(results[i])));
  }

  int status = 0;
  for (const auto& [position, wanted] : expected) {
    if (const auto fault = difference(results[position], wanted, request.tolerance)) {
      report(Error(fmt::format("the output '{}' is not as expected: {}", names[position], *fault)));
      status = kBadInput;
    } else {
      print(fmt::format("{} matches; {}\n", source_name(names[position]), greatest_error(results[position], wanted)));
    }
  }
  if (request.compare) {
    const Comparison comparison = compare_tensors(invocation, results, request);
    if (comparison.departure) throw *comparison.departure;
    print(fmt::format("{} the reference evaluator's\n", comparison.tensors == 1
                                                            ? "the one tensor matches"
                                                            : fmt::format("all {} tensors match", comparison.tensors)));
  }
  return status;
}

}  // namespace tdsl::driver
