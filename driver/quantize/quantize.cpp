#include "driver/quantize/quantize.h"

#include <algorithm>
#include <filesystem>

#include "driver/console.h"
#include "driver/quantize/samples.h"
#include "driver/quantize/variants.h"
#include "driver/read_model.h"
#include "driver/rehearsal.h"
#include "tdsl/export.h"
#include "tdsl/onnx.h"
#include "tensor/array/file.h"
#include "tensor/ir/fail.h"

namespace tdsl::driver {
namespace quantization {
namespace {

/// Ranking the layers takes about this many calls in all, and at least one for each.
constexpr size_t kRankingCalls = 256;

using Results = std::vector<Array>;

/// Shows how far a loop has come while it lives.
class Bar {
 public:
  Bar(std::string label, size_t steps) : label_(std::move(label)), steps_(static_cast<double>(steps)) {}
  Bar(const Bar&) = delete;
  Bar& operator=(const Bar&) = delete;
  ~Bar() { erase_bar(); }
  void show(size_t done) const { show_bar(static_cast<double>(done) / steps_, label_); }

 private:
  std::string label_;
  double steps_;
};

int64_t bytes_of(const Program& program) {
  int64_t bytes = 0;
  for (const NamedArray& weight : program.weights) bytes += weight.array.byte_size();
  return bytes;
}

/// Runs variants of a network on the samples, and compares them with the network itself.
class Trials {
 public:
  Trials(const Network& network, const Request& request, std::vector<Arguments> calls)
      : network_(network), request_(request), calls_(std::move(calls)) {}

  /// Comes first. Gives a grid for each activation that leads, if it is to `calibrate`.
  std::vector<std::optional<Grid>> observe(bool calibrate) {
    const Probed probes = calibrate ? probed(network_) : Probed{network_.program};
    const Function function = compiled(probes.program);
    std::vector<Histogram> histograms(calibrate ? network_.activations.size() : 0);
    const Bar bar(calibrate ? "calibrating" : "running the model", calls_.size());
    for (size_t call = 0; call < calls_.size(); ++call) {
      bar.show(call);
      Results results = run(function, call);
      const size_t own = results.size() - probes.activations.size();
      for (size_t n = own; n < results.size(); ++n) histograms[probes.activations[n - own]].add(results[n]);
      results.resize(own);
      wanted_.push_back(std::move(results));
    }
    std::vector<std::optional<Grid>> grids(network_.activations.size());
    std::ranges::transform(histograms, grids.begin(), &Histogram::best_grid);
    return grids;
  }

  std::vector<Deviation> measure(const Program& program) const {
    const Function function = compiled(program);
    const Bar bar("measuring", calls_.size());
    return deviations(function, calls_.size(), {}, &bar);
  }

  /// For each layer, the worst output's error when it alone is quantised.
  std::vector<double> rank(const Choices& choices) const {
    const size_t count = network_.layers.size();
    const size_t calls = std::clamp<size_t>(kRankingCalls / count, 1, calls_.size());
    const Switched switches = switched(network_, choices);
    const Function function = compiled(switches.program);
    std::vector<double> errors(count);
    for (size_t layer = 0; layer < count; ++layer) {
      if (!choices.weights[layer]) continue;
      const bool is_switched = std::ranges::count(switches.layers, layer) > 0;
      const Function trial = is_switched ? function : compiled(quantized(network_, only(layer, choices)));
      const Bar bar("ranking the layers", count);
      bar.show(layer);
      const Arguments settings = is_switched ? settings_for(layer, switches, choices) : Arguments();
      for (const Deviation& output : deviations(trial, calls, settings))
        errors[layer] = std::max(errors[layer], output.error());
    }
    return errors;
  }

 private:
  Function compiled(Program program) const {
    const Context context;
    const std::string name = program.defs[network_.def_position].name.text;
    specialize(program, {.def = name});
    const Unit unit(std::move(program), request_.options);
    return route_for(unit, request_)->load().function(name);
  }

  Results run(const Function& function, size_t call, const Arguments& further = {}) const try {
    Arguments arguments = calls_[call];
    arguments.insert(arguments.end(), further.begin(), further.end());
    Results results = Rehearsal(function, arguments).results();
    results.resize(function.outputs().size());
    return results;
  } catch (Error& error) {
    error.message = fmt::format("call {} of the {} that the samples make: {}", call + 1, calls_.size(), error.message);
    throw;
  }

  /// Over `count` of the calls, evenly spread.
  std::vector<Deviation> deviations(const Function& function, size_t count, const Arguments& further,
                                    const Bar* bar = nullptr) const {
    std::vector<Deviation> outputs(wanted_[0].size());
    for (size_t n = 0; n < count; ++n) {
      if (bar != nullptr) bar->show(n);
      const size_t call = n * calls_.size() / count;
      const Results results = run(function, call, further);
      for (size_t output = 0; output < outputs.size(); ++output)
        outputs[output].add(results[output], wanted_[call][output]);
    }
    return outputs;
  }

  Choices only(size_t layer, const Choices& choices) const {
    Choices alone{decltype(choices.weights)(choices.weights.size()), decltype(choices.grids)(choices.grids.size())};
    alone.weights[layer] = choices.weights[layer];
    for (const size_t input : network_.layers[layer].inputs) alone.grids[input] = choices.grids[input];
    return alone;
  }

  Arguments settings_for(size_t layer, const Switched& switches, const Choices& choices) const {
    Arguments settings{Array(boolean, {std::ssize(network_.activations)})};
    for (const size_t input : network_.layers[layer].inputs) settings[0].data<bool>()[input] = true;
    for (const size_t each : switches.layers)
      settings.push_back(each == layer ? choices.weights[each]->rounded : network_.layers[each].weights);
    return settings;
  }

  const Network& network_;
  const Request& request_;
  std::vector<Arguments> calls_;
  std::vector<Results> wanted_;
};

std::vector<std::optional<NarrowWeights>> narrow_weights(const Network& network, const Request& request) {
  NameSupply names(network.program);
  std::vector<std::optional<NarrowWeights>> weights;
  const Bar bar("rounding the weights", network.layers.size());
  bool has_any = false;
  for (const Layer& layer : network.layers) {
    bar.show(weights.size());
    weights.push_back(layer.is_kept ? std::nullopt : narrowed(layer, request.weights, names));
    has_any |= layer.is_kept || weights.back().has_value();
  }
  if (has_any) return weights;
  Error error(fmt::format("'{}' has no weights that {} could hold in fewer bytes", request.file, request.weights));
  error.help.emplace_back(
      "weights are stored matrices or filters, of 256 floats or more, that are multiplied or looked up");
  throw Error(std::move(error));
}

/// A layer whose weights stay as they are gains nothing from a rounded input.
void drop_unused_grids(const Network& network, Choices& choices) {
  std::vector<std::optional<Grid>> used(choices.grids.size());
  for (size_t n = 0; n < network.layers.size(); ++n) {
    for (const size_t input : network.layers[n].inputs) {
      if (choices.weights[n]) used[input] = choices.grids[input];
    }
  }
  choices.grids = std::move(used);
}

std::vector<QuantizeReport::Layer> ranked(const Network& network, const Choices& choices, std::vector<double> errors) {
  std::vector<QuantizeReport::Layer> rows;
  for (size_t n = 0; n < network.layers.size(); ++n) {
    const Layer& layer = network.layers[n];
    const std::optional<NarrowWeights>& narrow = choices.weights[n];
    Deviation own;
    if (narrow && errors.empty()) own.add(narrow->rounded, layer.weights);
    const auto is_rounded = [&](size_t input) { return narrow && choices.grids[input].has_value(); };
    // Where one statement holds several layers, only the weights' name tells them apart.
    const auto shares_name = [&](const Layer& other) { return std::ranges::count(other.names, layer.names[0]) > 0; };
    rows.push_back({std::ranges::count_if(network.layers, shares_name) > 1 ? layer.key : layer.names[0], layer.key,
                    narrow ? narrow->format : std::string(name_of(layer.weights.dtype())),
                    std::ranges::any_of(layer.inputs, is_rounded), errors.empty() ? own.error() : errors[n]});
  }
  std::ranges::sort(rows, {}, [](const QuantizeReport::Layer& row) { return std::pair(-row.error, row.weights); });
  return rows;
}

/// The model's file and, for a program, that of its weights; if the rule allows them.
std::vector<std::string> output_files(const Program& program, const Request& request) {
  OverwriteRule rule = overwrite_rule(program, request);
  rule.check_named(request.output);
  if (lower_case_extension(request.output) == ".onnx") return {request.output};
  const std::string weights = std::filesystem::path(request.output).replace_extension(".safetensors");
  rule.check_implied(weights);
  return {request.output, weights};
}

std::string onnx_of(const Program& program, const std::string& def) {
  const Progress progress("exporting " + program.module);
  const Context context;
  const Unit unit(program, {});
  return unit.locating([&] { return export_onnx(*std::ranges::find(unit.defs(), def, &Def::name)).source(); });
}

/// The def as a program of its own that imports nothing.
Program flattened(const Program& program, const syntax::Def& def) {
  Program flat = import_onnx_bytes(onnx_of(program, def.name.text), {.module = program.module});
  Specialization states;
  for (const syntax::Port& port : def.parameters) {
    if (port.is_state) states.states.emplace_back(port.name.text, port.name.text + "_next");
  }
  specialize(flat, states);
  flat.defs.front().name = def.name;
  return flat;
}

void check_request(const Request& request, bool has_samples) {
  const std::string extension = lower_case_extension(request.output);
  if (extension != ".tdsl" && extension != ".onnx")
    fail("the quantised model is written as .tdsl or .onnx, not as '{}'", request.output);
  const bool is_integer = request.weights == "int8" || request.weights == "int4";
  if (!is_integer && request.weights != "f16" && request.weights != "bf16")
    fail("there is no form of weights '{}'; there are f16, bf16, int8 and int4", request.weights);
  if (request.calibrate && !has_samples) fail("there are no samples to calibrate with");
}

}  // namespace
}  // namespace quantization

QuantizeReport quantize_model(Request request, const std::vector<NamedArray>& samples) {
  using namespace quantization;
  const bool has_samples = !samples.empty() || !request.samples.empty();
  check_request(request, has_samples);
  const Context context;
  Program source = read_model(request);
  QuantizeReport report{.files = output_files(source, request)};
  Unit unit = check_unit(std::move(source), request);
  request.options = unit.options;
  unit.program.module = unit.options.module;
  if (!unit.program.imports.empty())
    unit.program = flattened(unit.program, chosen_def(unit.program, request.specialization.def));
  const size_t position = &chosen_def(unit.program, request.specialization.def) - unit.program.defs.data();
  const Program program = self_contained(unit.program);
  const Network network(program, position, request.kept_layers);

  std::vector<Arguments> calls;
  if (has_samples) calls = sample_calls(program.defs[position], network.def(), request.samples, samples);
  report.calls = std::ssize(calls);
  Trials trials(network, request, std::move(calls));
  Choices choices{narrow_weights(network, request), std::vector<std::optional<Grid>>(network.activations.size())};
  if (has_samples) choices.grids = trials.observe(request.calibrate && request.weights.starts_with("int"));
  drop_unused_grids(network, choices);

  const Program result = quantized(network, choices);
  const bool is_onnx = report.files.size() == 1;
  const std::string bytes =
      is_onnx ? onnx_of(result, network.def().name())
              : format_source(print_source(result, std::filesystem::path(report.files[1]).filename()));
  if (has_samples) {
    for (size_t n = 0; const Deviation& output : trials.measure(result))
      report.outputs.push_back({program.defs[position].outputs[n++].name.text, output.error(), output.greatest()});
  }
  report.layers = ranked(network, choices, has_samples ? trials.rank(choices) : std::vector<double>());
  report.bytes_before = bytes_of(program);
  report.bytes_after = bytes_of(result);

  if (!is_onnx) write_safetensors(report.files[1], result.weights);
  write_file(report.files[0], {bytes});
  return report;
}

}  // namespace tdsl::driver
