#include "driver/command_line.h"

#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <charconv>
#include <filesystem>

#include "driver/commands/commands.h"
#include "driver/completion.h"
#include "driver/console.h"
#include "driver/timing.h"
#include "runtime/module/support.h"
#include "tdsl/text.h"

namespace tdsl::driver {
namespace {

const std::vector<std::string>& emit_kinds() {
  static const std::vector<std::string> kinds{"cpp", "cpp-ir", "ir", "schedule", "llvm", "asm", "header", "onnx"};
  return kinds;
}

/// Names may hold anything, so the `=` that counts is the last: or, before a path, the first that a real one follows.
std::pair<std::string, std::string> split_assignment(const std::string& flag, const std::string& text, bool path) {
  size_t at = path ? text.find('=') : text.rfind('=');
  if (at == std::string::npos || at == 0) {
    throw CLI::ValidationError(fmt::format("{} takes NAME={}, not '{}'", flag, path ? "FILE" : "VALUE", text));
  }
  std::error_code ignored;
  for (size_t next = at; path && next != std::string::npos; next = text.find('=', next + 1)) {
    if (!std::filesystem::exists(text.substr(next + 1), ignored)) continue;
    at = next;
    break;
  }
  return {text.substr(0, at), text.substr(at + 1)};
}

int64_t parse_size(const std::string& flag, std::string_view text, int64_t least) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  int64_t size = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), size);
  if (error != std::errc() || end != text.data() + text.size() || size < least) {
    throw CLI::ValidationError(fmt::format("{} takes whole numbers from {} up, not '{}'", flag, least, text));
  }
  return size;
}

/// "1,3,224,224", also in brackets or with `x` between. -1 leaves an extent open.
std::vector<int64_t> parse_sizes(const std::string& option, std::string_view text, int64_t least) {
  if ((text.starts_with('[') && text.ends_with(']')) || (text.starts_with('(') && text.ends_with(')')))
    text = text.substr(1, text.size() - 2);
  std::vector<int64_t> shape;
  while (!text.empty()) {
    const size_t end = std::min(text.find_first_of(",x"), text.size());
    shape.push_back(parse_size(option, text.substr(0, end), least));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return shape;
}

/// An option that takes one word, and may be repeated.
CLI::Option* add_repeated(CLI::App& app, const std::string& flag, const std::string& form, const std::string& help,
                          const std::function<void(const std::string&)>& take) {
  return app.add_option(flag, CLI::callback_t(), help)
      ->type_name(form)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
      ->each(take);
}

void add_paths(CLI::App& app, const std::string& flag, const std::string& help, std::vector<NamedPath>& paths) {
  add_repeated(app, flag, "NAME=FILE", help, [flag, &paths](const std::string& text) {
    auto [name, path] = split_assignment(flag, text, /*path=*/true);
    paths.push_back({std::move(name), std::move(path)});
  });
}

void add_program_options(CLI::App& app, Request& request) {
  app.add_option("FILE", request.file, "A .tdsl file, or an ONNX, TFLite, Paddle or GGUF model")
      ->required()
      ->type_name("");
  app.option_defaults()->group("The program");
  Specialization& fixed = request.specialization;
  app.add_option("--def", fixed.def, "Use only this def")->type_name("NAME");
  add_repeated(app, "--dim", "NAME=SIZE", "Fix a dimension", [&](const std::string& text) {
    const auto [name, size] = split_assignment("--dim", text, /*path=*/false);
    fixed.dimensions.emplace_back(name, parse_size("--dim", size, 0));
  });
  add_repeated(app, "--shape", "NAME=1,3,...", "Fix the shape of an input", [&](const std::string& text) {
    const auto [name, shape] = split_assignment("--shape", text, /*path=*/false);
    fixed.shapes.emplace_back(name, parse_sizes("--shape", shape, -1));
  });
  add_repeated(
      app, "--state", "PAST=PRESENT", "Keep an input and an output as one state; both may hold a *",
      [&](const std::string& text) { fixed.states.push_back(split_assignment("--state", text, /*path=*/false)); });
  add_repeated(app, "--fetch", "NAME", "Give this tensor in place of the outputs",
               [&](const std::string& name) { request.fetches.push_back(name); });
  add_repeated(app, "--keep-input", "NAME", "Keep an ONNX input that has a default as an input",
               [&](const std::string& name) { request.kept_inputs.push_back(name); });
  app.add_option("--architecture", request.architecture, "The program of a GGUF file's architecture")
      ->type_name("FILE");
}

void add_code_options(CLI::App& app, Request& request) {
  Options& options = request.options;
  app.option_defaults()->group("The code");
  add_repeated(app, "--schedule", "auto|plain|FILE", "Automatic, simple loops, or the schedule blocks of a file",
               [&](const std::string& word) {
                 if (word == "auto" || word == "plain") {
                   request.options.plain = word == "plain";
                 } else if (CLI::ExistingPath(word).empty()) {
                   request.schedule_file = word;
                 } else {
                   throw CLI::ValidationError(fmt::format("'{}' is not auto, plain or a file", word));
                 }
               });
  app.add_option("--threads", options.threads, "The most threads that a call uses; the default is all where it runs")
      ->check(CLI::Range(1, int{kMaxThreads}).description(""))
      ->type_name("N");
  app.add_option("--target", options.target, "An LLVM triple; the default is this machine")->type_name("TRIPLE");
  app.add_option("--cpu", options.cpu, "An LLVM CPU name, several with commas, or portable")->type_name("NAME");
  app.add_flag("--strict", options.strict, "Forbid algorithms that round differently, such as Winograd's");
  add_repeated(app, "--precision", "f32|bf16", "With bf16, products round their f32 factors where that is faster",
               [&](const std::string& word) {
                 if (word != "f32" && word != "bf16")
                   throw CLI::ValidationError(fmt::format("'{}' is not f32 or bf16", word));
                 request.options.precision = word == "bf16" ? bf16 : f32;
               });
  add_repeated(app, "--typical", "NAME=1,512,...", "The usual sizes of an open dimension",
               [&](const std::string& text) {
                 const auto [name, sizes] = split_assignment("--typical", text, /*path=*/false);
                 request.options.typical.emplace_back(name, parse_sizes("--typical", sizes, 1));
               });
  add_repeated(app, "--optimize", "speed|size", "With size, no weights are enlarged and less is unrolled",
               [&](const std::string& word) {
                 if (word != "speed" && word != "size")
                   throw CLI::ValidationError(fmt::format("'{}' is not speed or size", word));
                 request.options.optimize_size = word == "size";
               });
  add_repeated(app, "--ram", "BYTES", "Fit the workspace into so many bytes, or refuse",
               [&](const std::string& text) { request.options.ram = parse_size("--ram", text, 0); });
  app.add_flag("--reuse-inputs", options.reuse_inputs, "Give the inputs places in the workspace");
  app.add_flag("--direct", request.direct, "Compile in this process, without a C++ compiler");
  app.add_flag("--timings", request.timings, "Say where the time went");
  app.add_flag("--verify", options.verify, "Check the IR after every pass");

  app.option_defaults()->group("The C interface");
  app.add_option("--module", options.module, "The module's name; the default is the program's")->type_name("NAME");
  app.add_option("--prefix", options.prefix, "What C names start with; the default is tdsl")->type_name("NAME");
  add_repeated(app, "--rename", "NAME=C_NAME", "The C name of an input, an output, a dimension or a def",
               [&](const std::string& text) {
                 request.options.renames.push_back(split_assignment("--rename", text, /*path=*/false));
               });
  app.add_flag("--weights-file", options.weights_file, "Keep the weights beside the library, in <module>.weights");
  add_repeated(app, "--devices", "cpu", "Let the caller supply the threads", [&](const std::string& device) {
    if (device != "cpu") throw CLI::ValidationError(fmt::format("there is no device '{}'; there is only cpu", device));
    request.options.devices = true;
  });
}

void add_call_options(CLI::App& app, Request& request) {
  add_paths(app, "--input", "An input: a .npy, .npz or safetensors file, or a number", request.inputs);
  app.add_flag("--open", request.keep_open, "Compile with the dimensions left open, whatever sizes are given");
}

void add_force(CLI::App& app, Request& request) {
  app.add_flag("--force", request.force, "Replace files that you did not name, even if tdsl did not write them");
}

void add_emit_options(CLI::App& app, Request& request) {
  std::string form;
  for (const std::string& kind : emit_kinds()) form += (form.empty() ? "" : "|") + kind;
  app.add_option("--as", request.kind, "What to write")
      ->required()
      ->check(CLI::IsMember(emit_kinds()).description(""))
      ->type_name(form);
  app.add_flag("--explain", request.options.explain, "In a schedule, give each choice's estimate and its runner-up");
  app.add_option("-o,--output", request.output, "Write here, not to standard output")->type_name("PATH");
  add_force(app, request);
}

void add_build_options(CLI::App& app, Request& request) {
  app.add_option("-o,--output-dir", request.output, "The folder to write to")->required()->type_name("DIR");
  app.add_option("--depfile", request.depfile, "List the files that were read, as a rule for make")->type_name("PATH");
  app.add_option("--weights-for", request.weights_for, "Write only a weights file, which must suit this .a or .so")
      ->type_name("PATH");
  add_force(app, request);
}

void add_run_options(CLI::App& app, Request& request) {
  add_call_options(app, request);
  app.add_option("-o,--output-dir", request.output, "Write each output here, as <name>.npy")->type_name("DIR");
  add_force(app, request);
  add_paths(app, "--expect", "Compare an output with this, and fail if it differs", request.expected);
  app.add_option("--tolerance", request.tolerance,
                 "The relative error that --expect and --check allow; the default is 1e-3")
      ->check(CLI::Range(0.0, 1.0).description(""))
      ->type_name("X");
  CLI::Option* reference =
      app.add_flag("--reference", request.reference, "Use the reference evaluator, and compile nothing");
  app.add_flag("--check", request.compare,
               "Compare each tensor with the reference evaluator's, and name the first to differ")
      ->excludes(reference);
}

void add_bench_options(CLI::App& app, Request& request) {
  add_call_options(app, request);
  app.add_flag("--check", request.compare, "Compare the results with the reference evaluator's");
  app.add_flag("--json", request.json, "Print JSON");
  app.add_flag("--profile", request.options.profile, "Time each node and kernel, against the limits of this machine");
  app.add_option("--seconds", request.seconds, "How long to time for; the default is 1")
      ->check(CLI::Range(0.0, 3600.0).description(""))
      ->type_name("X");
}

void add_tune_options(CLI::App& app, Request& request) {
  add_call_options(app, request);
  add_repeated(app, "--budget", "TIME", "How long to search for, as in 90s, 5m or 1h; the default is 60s",
               [&](const std::string& text) {
                 const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), request.budget);
                 const std::string_view unit(end, text.data() + text.size());
                 request.budget *= unit.empty() || unit == "s" ? 1 : unit == "m" ? 60 : unit == "h" ? 3600 : 0;
                 if (error != std::errc() || !(request.budget > 0))
                   throw CLI::ValidationError(fmt::format("--budget takes a time such as 60s, not '{}'", text));
               });
  app.add_option("-o,--output", request.output, "Write the schedule here, not to standard output")->type_name("PATH");
}

void add_generate_options(CLI::App& app, Request& request) {
  app.add_option("--prompt", request.prompt, "The text to go on from")->required()->type_name("TEXT");
  app.add_flag("--special", request.has_special_tokens, "Read special tokens in the prompt as such, and not as text");
  add_repeated(app, "--max-tokens", "N", "The most tokens to write; the default is until the model stops",
               [&](const std::string& text) { request.max_tokens = parse_size("--max-tokens", text, 0); });
  app.add_option("--temperature", request.temperature, "With 0, the default, the likeliest token is taken")
      ->check(CLI::Range(0.0, 1000.0).description(""))
      ->type_name("X");
  app.add_option("--top-k", request.top_k, "Draw from only this many of the likeliest tokens")
      ->check(CLI::Range(0, INT32_MAX).description(""))
      ->type_name("N");
  app.add_option("--top-p", request.top_p, "Draw from the fewest tokens whose chances add up to this")
      ->check(CLI::Range(1e-9, 1.0).description(""))
      ->type_name("X");
  add_repeated(app, "--seed", "N", "The seed of the draws; the default is 0",
               [&](const std::string& text) { request.seed = parse_size("--seed", text, 0); });
}

void add_import_options(CLI::App& app, Request& request) {
  app.add_option("-o,--output", request.output, "The .tdsl file; the weights go beside it")->type_name("PATH");
  add_force(app, request);
}

void add_quantize_options(CLI::App& app, Request& request) {
  app.add_option("--weights", request.weights, "The form that the weights take")
      ->required()
      ->check(CLI::IsMember({"f16", "bf16", "int8", "int4"}).description(""))
      ->type_name("f16|bf16|int8|int4");
  CLI::Option* calibrate =
      app.add_option("--calibrate", request.samples, "Sample inputs, by which to quantise the activations too")
          ->each([&](const std::string&) { request.calibrate = true; })
          ->type_name("FILE");
  app.add_option("--samples", request.samples, "Sample inputs, only to measure the errors on")
      ->excludes(calibrate)
      ->type_name("FILE");
  add_repeated(app, "--keep", "NAME", "Leave this layer in float; * stands for any text",
               [&](const std::string& name) { request.kept_layers.push_back(name); });
  app.add_option("-o,--output", request.output, "A .tdsl file, with the weights beside it, or an .onnx file")
      ->required()
      ->type_name("PATH");
  add_force(app, request);
}

void add_fmt_options(CLI::App& app, Request& request) {
  app.add_option("FILE", request.words, "Files to rewrite, or - for standard input")->required()->type_name("");
  app.add_flag("--check", request.check_only, "Change nothing, and fail if a file is not formatted");
}

void add_ops_options(CLI::App& app, Request& request) {
  app.add_option("NAME", request.words, "Show only these")->type_name("");
}

struct CommandSpec {
  const char* name;
  const char* summary;
  int (*run)(const Request&);
  void (*add_options)(CLI::App&, Request&);
  bool takes_program;
  const char* examples;
};

constexpr CommandSpec kCommands[] = {
    {"check", "Report a program's mistakes, or print its signatures", check_command, nullptr, true,
     "  tdsl check mlp.tdsl\n  tdsl check model.onnx --dim batch=1"},
    {"emit", "Print the generator, the IR, the schedule, the code or an ONNX model", emit_command, add_emit_options,
     true,
     "  tdsl emit mlp.tdsl --as cpp\n  tdsl emit mlp.tdsl --as asm --target aarch64-linux-gnu\n"
     "  tdsl emit mlp.tdsl --as onnx -o mlp.onnx"},
    {"build", "Write a C header and libraries", build_command, add_build_options, true,
     "  tdsl build model.onnx --shape x=1,3,224,224 -o out\n  cc app.c -Iout out/libmodel.a -lm -lpthread"},
    {"run", "Compile a program and run it on arrays", run_command, add_run_options, true,
     "  tdsl run gemm.tdsl --input a=a.npy --input b=b.npy --output-dir out\n"
     "  tdsl run model.onnx --input x=x.npy --expect y=y.npy"},
    {"bench", "Time a program", bench_command, add_bench_options, true,
     "  tdsl bench gemm.tdsl --dim M=1024 --dim N=1024 --dim K=1024\n  tdsl bench model.onnx --threads 1 --profile"},
    {"generate", "Write text with a language model", generate_command, add_generate_options, true,
     "  tdsl generate model.gguf --prompt 'Once upon a time' --max-tokens 100\n"
     "  tdsl generate model.gguf --prompt 'A recipe:' --temperature 0.8 --top-p 0.95 --seed 7"},
    {"tune", "Search for a faster schedule", tune_command, add_tune_options, true,
     "  tdsl tune model.onnx --budget 60s -o model.schedule\n  tdsl build model.onnx --schedule model.schedule -o out"},
    {"import", "Write a model as a .tdsl program", import_command, add_import_options, true,
     "  tdsl import model.onnx -o model.tdsl"},
    {"quantize", "Make a model smaller, and report what that costs", quantize_command, add_quantize_options, true,
     "  tdsl quantize model.onnx --weights int4 -o small.tdsl\n"
     "  tdsl quantize model.onnx --weights int8 --calibrate samples.npz -o small.onnx"},
    {"fmt", "Format .tdsl files", fmt_command, add_fmt_options, false,
     "  tdsl fmt mlp.tdsl\n  tdsl fmt --check *.tdsl"},
    {"ops", "List the operators", ops_command, add_ops_options, false, "  tdsl ops\n  tdsl ops conv2d"},
};

std::vector<CommandOutline> outline_of(const CLI::App& app) {
  std::vector<CommandOutline> commands;
  for (const CLI::App* command : app.get_subcommands({})) {
    commands.push_back({command->get_name()});
    for (const CLI::Option* option : command->get_options()) {
      if (option->get_lnames().empty()) continue;
      // A form names placeholders in capitals, and literal words in lower case.
      std::vector<std::string> choices = CLI::detail::split(option->get_type_name(), '|');
      std::erase_if(choices, [](const std::string& word) { return word.empty() || word[0] < 'a'; });
      commands.back().options.push_back({"--" + option->get_lnames()[0], option->get_expected_max() > 0, choices});
    }
  }
  return commands;
}

/// CLI11 would name what is missing, where the cause is more often a word that it did not know.
Error usage_error(const CLI::App& app, const CLI::ParseError& cause) {
  const std::vector<CLI::App*> chosen = app.get_subcommands();
  const std::vector<std::string> unknown = app.remaining(/*recurse=*/true);
  Error error(cause.what());
  if (!unknown.empty()) {
    const bool is_option = unknown[0].starts_with('-');
    error.message = fmt::format("{} '{}'",
                                is_option        ? "unknown option"
                                : chosen.empty() ? "unknown command"
                                                 : "unexpected argument",
                                unknown[0]);
    std::vector<std::string> known;
    for (const CommandOutline& command : outline_of(app)) {
      if (chosen.empty()) known.push_back(command.name);
      if (chosen.empty() || chosen[0]->get_name() != command.name) continue;
      for (const OptionOutline& option : command.options) known.push_back(option.name);
    }
    if (const auto close = closest_name(unknown[0], known))
      error.help.push_back(fmt::format("did you mean '{}'?", *close));
  }
  error.help.push_back(fmt::format("see 'tdsl {}--help'", chosen.empty() ? "" : chosen[0]->get_name() + " "));
  return error;
}

}  // namespace

int run_command_line(int argc, const char* const* argv) {
  Request request;
  CLI::App app("tdsl compiles tensor programs and trained networks to a C header and a library.", "tdsl");
  app.set_version_flag("--version", "tdsl " TDSL_VERSION);
  app.require_subcommand(1);
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  app.footer(
      "Examples:\n  tdsl run model.onnx --input x=x.npy\n  tdsl bench model.onnx\n  tdsl build model.onnx -o out");
  for (const CommandSpec& spec : kCommands) {
    CLI::App& command = *app.add_subcommand(spec.name, spec.summary)->group("Commands");
    command.footer(std::string("Examples:\n") + spec.examples);
    if (spec.add_options != nullptr) spec.add_options(command, request);
    if (!spec.takes_program) continue;
    add_program_options(command, request);
    add_code_options(command, request);
  }
  std::string shell;
  app.add_subcommand("completion", "Print a shell's completion script")
      ->group("Commands")
      ->footer("Examples:\n  source <(tdsl completion bash)")
      ->add_option("SHELL", shell)
      ->required()
      ->check(CLI::IsMember({"bash", "zsh", "fish"}));

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& asked) {
    return app.exit(asked);
  } catch (const CLI::ParseError& error) {
    if (argc > 1) {
      report(usage_error(app, error));
    } else {
      std::cerr << app.help();
    }
    return kBadCommandLine;
  }
  for (const CommandSpec& spec : kCommands) {
    if (!app.got_subcommand(spec.name)) continue;
    Progress::enable();
    const Clock::time_point start = Clock::now();
    const int status = spec.run(request);
    if (request.timings) show_timings(seconds_since(start));
    return status;
  }
  print(completion_script(shell, outline_of(app)));
  return 0;
}

}  // namespace tdsl::driver
