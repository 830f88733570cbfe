#include <algorithm>
#include <filesystem>

#include "driver/commands/commands.h"
#include "driver/console.h"
#include "driver/inputs.h"
#include "driver/outputs.h"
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
  return route_for(invocation.unit, request)->load().function(invocation.def().name())(invocation.arguments);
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
  std::vector<std::string> names;
  for (const Output& output : invocation.def().outputs()) names.push_back(output.name);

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

  const std::vector<Array> results = results_of(invocation, request);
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
      print(fmt::format("{} matches\n", source_name(names[position])));
    }
  }
  return status;
}

}  // namespace tdsl::driver
