// A program as a C++ generator.
//
// Its constants, helpers and defs are the members of one struct. There they may come in any order, hide the C
// library's names, and be called without argument-dependent lookup finding an operator of the same name.
#include <fmt/core.h>

#include <algorithm>

#include "frontend/program/files.h"
#include "frontend/program/visit.h"
#include "printer/cpp_function.h"
#include "printer/cpp_schedule.h"
#include "printer/layout.h"
#include "tdsl/program.h"
#include "tdsl/text.h"

namespace tdsl {
namespace {

using namespace printer;
using syntax::Name;
using syntax::Port;
using syntax::ResolvedDef;
using Lines = std::vector<std::string>;

constexpr int kContinuation = 4;
/// A longer def is printed in parts, since a compiler's time grows faster than a function's length.
constexpr size_t kMaxStatements = 80;
constexpr size_t kPartLength = 50;

std::string options_text(const Options& options) {
  const Options defaults;
  Lines members = {".module = " + cpp_string(options.module)};
  const auto add = [&](bool differs, std::string_view name, const std::string& value) {
    if (differs) members.push_back(fmt::format(".{} = {}", name, value));
  };
  add(options.prefix != defaults.prefix, "prefix", cpp_string(options.prefix));
  add(!options.target.empty(), "target", cpp_string(options.target));
  add(!options.cpu.empty(), "cpu", cpp_string(options.cpu));
  add(options.threads != defaults.threads, "threads", std::to_string(options.threads));
  add(options.plain, "plain", "true");
  add(options.strict, "strict", "true");
  add(options.precision != defaults.precision, "precision", std::string(name_of(options.precision)));
  Lines typical;
  for (const auto& [dimension, sizes] : options.typical) {
    Lines numbers;
    for (const int64_t size : sizes) numbers.push_back(std::to_string(size));
    typical.push_back(enclose("{", {cpp_string(dimension), enclose("{", numbers, "}")}, "}"));
  }
  add(!typical.empty(), "typical", enclose("{", typical, "}"));
  add(options.explain, "explain", "true");
  add(options.devices, "devices", "true");
  add(options.profile, "profile", "true");
  add(options.verify, "verify", "true");
  Lines renames;
  for (const auto& [from, to] : options.renames)
    renames.push_back(enclose("{", {cpp_string(from), cpp_string(to)}, "}"));
  add(!renames.empty(), "renames", enclose("{", renames, "}"));
  add(options.weights_file, "weights_file", "true");
  add(options.optimize_size.has_value(), "optimize_size", options.optimize_size == true ? "true" : "false");
  add(options.ram.has_value(), "ram", std::to_string(options.ram.value_or(0)));
  add(options.reuse_inputs, "reuse_inputs", "true");
  Lines ports;
  for (const auto& [name, scale, zero] : options.quantization)
    ports.push_back(enclose("{", {cpp_string(name), fmt::format("{:#}", scale), std::to_string(zero)}, "}"));
  add(!ports.empty(), "quantization", enclose("{", ports, "}"));
  return enclose("{", members, "}");
}

class GeneratorPrinter {
 public:
  explicit GeneratorPrinter(const Program& program)
      : program_(program), resolution_(syntax::resolve(program)), context_{resolution_}, reporter_(program.sources) {}

  std::string print(const Options& options, CppKind kind, const std::string& weights_path) {
    name_members();
    add_section(files(weights_path));
    for (const Program* file : syntax::files_of(program_)) {
      CppFunction constants(context_);
      if (file != &program_ && !file->constants.empty())
        constants.add(fmt::format("// The constants of the import {}.", source_name(file->module)));
      for (const syntax::Statement& constant : file->constants) constants.constant(constant);
      add_section(constants.lines());
    }
    for (const syntax::Helper* each : resolution_.helpers) add_section({helper(*each)});
    Lines defs;
    for (const ResolvedDef& resolved : resolution_.defs) {
      defs.push_back(fmt::format("Def {} = {}();", context_.names.at(&resolved.def->name), define(resolved)));
    }
    add_section(defs);

    const std::string_view purpose = kind == CppKind::Generator
                                         ? "A tdsl generator. Run with no arguments, it prints the module's assembly."
                                         : "Prints the module's lowered IR.";
    return lay_out(fmt::format("// {}\n// Build it with: c++ THIS_FILE.cpp $(pkg-config --cflags --libs tdsl)\n"
                               "#include <tdsl/tdsl.h>\n\nusing namespace tdsl;\n\nstruct Model {};\n\n{}\n",
                               purpose, braces(members_), main_function(options, kind)),
                   kContinuation);
  }

 private:
  void add_section(const Lines& lines) {
    if (!members_.empty() && !lines.empty()) members_.emplace_back();
    members_.insert(members_.end(), lines.begin(), lines.end());
  }

  void name_members() {
    for (const auto& [expr, callee] : resolution_.calls) {
      if (callee.kind == syntax::Callee::Kind::Operator) context_.identifiers.reserve(expr->word.text);
      if (expr->word.text == "load") context_.identifiers.reserve("weight");
    }
    const auto hold = [&](const Name& name) { context_.names[&name] = context_.identifiers.acquire(name.text); };
    for (const syntax::Statement& constant : program_.constants) std::ranges::for_each(constant.names, hold);
    for (const syntax::Helper* each : resolution_.helpers) hold(each->name);
    for (const ResolvedDef& resolved : resolution_.defs)
      context_.names[&resolved.def->name] = context_.identifiers.acquire(resolved.name);
    for (const Program& library : program_.libraries) {
      for (const syntax::Statement& constant : library.constants) std::ranges::for_each(constant.names, hold);
    }
  }

  /// A file that is loaded from more than once is named once.
  Lines files(const std::string& weights_path) {
    std::map<std::string, int> counts;
    for (const auto& [expr, callee] : resolution_.calls) {
      if (callee.kind == syntax::Callee::Kind::Builtin && expr->word.text == "load") ++counts[callee.file];
    }
    Lines lines;
    for (const auto& [path, count] : counts) {
      const std::string literal = cpp_string(path.empty() ? weights_path : syntax::path_in(program_, path));
      const bool is_named = count > 1 && literal.starts_with('"');
      const std::string& text = context_.files[path] = is_named ? context_.identifiers.acquire("kWeights") : literal;
      if (is_named)
        lines.push_back(group(fmt::format("static constexpr const char* {} ={}{};", text, kSoftSpace, literal)));
    }
    return lines;
  }

  std::string helper(const syntax::Helper& helper) {
    CppFunction body(context_);
    Lines parameters;
    for (const Name& parameter : helper.parameters) parameters.push_back(body.parameter(parameter));
    const std::string head = enclose("Value " + context_.names.at(&helper.name) + "(", parameters, ") ");
    return head + body.returning(helper.body);
  }

  /// Makes members of the values that are used outside the part that binds them. The signature is no part's.
  Lines share_between_parts(const ResolvedDef& resolved) {
    constexpr size_t kSignature = SIZE_MAX;
    const syntax::Def& def = *resolved.def;
    std::unordered_map<const Name*, size_t> parts;
    for (const Name* name : resolved.dimensions) parts[name] = kSignature;
    for (const Port& port : def.parameters) parts[&port.name] = kSignature;
    Lines shared;
    const auto use_in = [&](size_t part, const Name& use) {
      const auto found = parts.find(resolution_.binding_of(use));
      if (found == parts.end() || found->second == part || !context_.members.insert(found->first).second) return;
      shared.push_back(context_.names[found->first] = context_.identifiers.acquire(found->first->text));
    };
    for (size_t n = 0; n < def.body.size(); ++n) {
      syntax::for_each_use(def.body[n], [&](const Name& use) { use_in(n / kPartLength, use); });
      for (const Name& name : def.body[n].names) parts[&name] = n / kPartLength;
    }
    for (const Port& port : def.parameters) {
      if (port.is_state) use_in(kSignature, port.name);
    }
    for (const Port& port : def.outputs) {
      use_in(kSignature, port.name);
      for (size_t n = 0; port.type && n < port.type->shape.size(); ++n) {
        syntax::for_each_use(port.type->shape[n], [&](const Name& use) { use_in(kSignature, use); });
      }
    }
    return shared;
  }

  void add_statements(CppFunction& function, const ResolvedDef& resolved, size_t first, size_t count) {
    const std::vector<syntax::Statement>& body = resolved.def->body;
    for (size_t n = first; n < std::min(first + count, body.size()); ++n) {
      function.top_statement(body[n], resolved.quotes_lines ? reporter_.line_of(body[n].names[0].span) : 0);
    }
  }

  /// Adds a long def's parts, and returns the lines that call them.
  Lines add_parts(const ResolvedDef& resolved) {
    const Lines shared = share_between_parts(resolved);
    if (!shared.empty())
      add_section({"// What passes between the parts of a long def.", group("Value " + separated(shared) + ";")});
    Lines calls;
    for (size_t first = 0; first < resolved.def->body.size(); first += kPartLength) {
      const std::string name = member_function(fmt::format("{}_part_{}", resolved.name, calls.size() + 1));
      CppFunction part(context_);
      add_statements(part, resolved, first, kPartLength);
      add_section({fmt::format("void {}() {}", name, braces(part.lines()))});
      calls.push_back(name + "();");
    }
    return calls;
  }

  std::string member_function(const std::string& name) { return context_.identifiers.acquire(name); }

  static Codes add_parameters(CppFunction& function, const ResolvedDef& resolved) {
    const auto add_dimension = [&](const Name& name) {
      function.assign(name, call_code("dim", {string_code(name.text)}).text);
    };
    Codes parameters;
    for (const Name* name : resolved.dimensions) function.acquire(*name);
    for (const Port& port : resolved.def->parameters) parameters.push_back({function.acquire(port.name)});
    for (const Name* name : resolved.dimensions) add_dimension(*name);
    for (const Port& port : resolved.def->parameters) {
      if (!port.type) add_dimension(port.name);
    }
    for (const auto& [name, type, is_state] : resolved.def->parameters) {
      if (type)
        function.assign(
            name, call_code("input", {string_code(name.text), type_code(type->element), function.shape(*type)}).text);
    }
    return parameters;
  }

  /// Adds the functions that make and schedule the def, and returns the name of the first.
  std::string define(const ResolvedDef& resolved) {
    const syntax::Def& def = *resolved.def;
    context_.dimensions.insert(resolved.dimensions.begin(), resolved.dimensions.end());
    const std::string name = member_function("define_" + resolved.name);
    const std::string scheduler = resolved.schedule != nullptr ? member_function("schedule_" + resolved.name) : "";
    const Lines parts = def.body.size() > kMaxStatements ? add_parts(resolved) : Lines();
    add_section({fmt::format("Def {}() {}", name, braces(definition(resolved, parts, scheduler)))});
    if (resolved.schedule != nullptr) add_section({schedule_function(scheduler, *resolved.schedule, context_)});
    return name;
  }

  Lines definition(const ResolvedDef& resolved, const Lines& parts, const std::string& scheduler) {
    const syntax::Def& def = *resolved.def;
    CppFunction function(context_);
    const std::string variable = scheduler.empty() ? "" : context_.identifiers.acquire("def");
    const Codes parameters = add_parameters(function, resolved);
    if (!parameters.empty()) function.add("");
    for (const std::string& part : parts) function.add(part);
    if (parts.empty()) add_statements(function, resolved, 0, def.body.size());

    Codes outputs;
    for (const auto& [name, type, is_state] : def.outputs) {
      const Code value = {context_.names.at(resolution_.binding_of(name))};
      outputs.push_back(braced({string_code(name.text), type ? function.annotated(name, value, *type) : value}));
    }
    Codes states;
    for (const auto& [name, type, is_state] : def.parameters) {
      if (is_state)
        states.push_back(braced({string_code(name.text), {context_.names.at(resolution_.binding_of(name))}}));
    }
    Codes arguments = {string_code(resolved.name), braced(parameters), braced(outputs)};
    if (!states.empty()) arguments.push_back(braced(states));
    if (scheduler.empty()) {
      function.add(call_code("return Def", arguments).text + ";");
    } else {
      function.add("");
      function.add(call_code("Def " + variable, arguments).text + ";");
      function.add(fmt::format("{}({});", scheduler, variable));
      function.add(fmt::format("return {};", variable));
    }
    return function.lines();
  }

  std::string main_function(const Options& options, CppKind kind) const {
    Lines defs;
    for (const syntax::Def& def : program_.defs) {
      if (def.exported) defs.push_back("model." + context_.names.at(&def.name));
    }
    Lines body = {"const Model model;", "const Options options = " + options_text(options) + ";",
                  enclose("const Lowered lowered = lower(", {enclose("{", defs, "}"), "options"}, ");")};
    body.emplace_back(kind == CppKind::Generator ? "return generator_main(argc, argv, build(lowered));"
                                                 : "std::fputs(lowered.text().c_str(), stdout);");
    return fmt::format("int main({}) try {} catch (const Error& error) {}",
                       kind == CppKind::Generator ? "int argc, char** argv" : "", braces(body),
                       braces({"return report(error);"}));
  }

  const Program& program_;
  const syntax::Resolution resolution_;
  CppContext context_;
  syntax::Reporter reporter_;
  Lines members_;
};

}  // namespace

std::string print_cpp(const Program& program, const Options& options, CppKind kind, const std::string& weights_path) {
  return GeneratorPrinter(program).print(options, kind, weights_path);
}

}  // namespace tdsl
