#include "frontend/gguf/architecture.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "frontend/import/refusal.h"
#include "frontend/import/terms.h"
#include "frontend/program/reporter.h"
#include "frontend/program/resolve.h"
#include "frontend/syntax/parse.h"

namespace tdsl::gguf {
namespace {

using imports::refuse;
using syntax::Expr;
using syntax::Statement;
using Kind = Expr::Kind;

constexpr int64_t kMaxLayers = 1024;
constexpr int64_t kUsualContext = 4096;
constexpr int64_t kMaxContext = 1 << 24;
constexpr const char* kLayers = "LAYERS";
/// The program that holds what architectures share. The declarations of each replace those of the same name.
constexpr std::string_view kShared = "decoder";

/// The files of `architectures/`, by their stems.
const std::map<std::string_view, std::string_view>& shipped() {
  static const std::map<std::string_view, std::string_view> programs = {
#include "architectures.inc"
  };
  return programs;
}

Program parse_shipped(std::vector<Source>& sources, std::string_view name) {
  return syntax::parse_declarations(sources, shipped().at(name), fmt::format("<{}.tdsl>", name));
}

Program parse_architecture(std::vector<Source>& sources, std::string_view name, const std::string& path) {
  if (!path.empty()) return syntax::read_declarations(sources, path);
  if (shipped().contains(name) && name != kShared) return parse_shipped(sources, name);
  std::vector<std::string> known;
  for (const auto& each : shipped()) {
    if (each.first != kShared) known.emplace_back(each.first);
  }
  imports::refuse_with_help(
      fmt::format("its architecture, '{:.80}', is not supported", name),
      fmt::format("tdsl has {}; --architecture FILE takes the program of another", syntax::listed(known)));
}

Expr whole(int64_t number) { return {.kind = Kind::Integer, .whole = number}; }
Expr truth(bool value) { return {.kind = Kind::Boolean, .whole = value ? 1 : 0}; }
Expr word(Kind kind, std::string_view text) { return {.kind = kind, .word = {std::string(text)}}; }

Expr call(std::string_view function, std::vector<Expr> operands) {
  Expr expr = word(Kind::Call, function);
  expr.labels.resize(operands.size());
  expr.operands = std::move(operands);
  return expr;
}

/// A list that goes by layer stands for its one value.
Expr literal_of(const Entry& entry, const std::string& key) {
  if (entry.is_text && !entry.is_list) return word(Kind::Text, entry.texts[0]);
  const Array& numbers = entry.numbers;
  if (numbers.size() == 0) refuse("the key '{}' holds no number", key);
  if (!std::isfinite(numbers.as_double(0)) || numbers.as_double(0) < 0)
    refuse("the key '{}' cannot be {}", key, numbers.as_double(0));
  for (int64_t i = 1; i < numbers.size(); ++i) {
    if (numbers.as_double(i) != numbers.as_double(0))
      refuse("the key '{}' differs by layer, which is not supported", key);
  }
  if (numbers.dtype() == boolean) return truth(numbers.as_int(0) != 0);
  if (!is_float(numbers.dtype())) return whole(numbers.as_int(0));
  return {.kind = Kind::Float,
          .real = numbers.dtype() == f32 ? imports::as_written(numbers.data<float>()[0]) : numbers.as_double(0)};
}

/// Copies what `main` needs into a program, answering its questions about the file on the way.
class Instance {
 public:
  Instance(const File& file, const GgufOptions& options) : file_(file) {
    const std::optional<std::string_view> name = file.text("general.architecture");
    if (!name) refuse("it has no key 'general.architecture'");
    prefix_ = std::string(*name) + ".";
    declare(parse_shipped(program_.sources, kShared));
    declare(parse_architecture(program_.sources, *name, options.architecture));
    layers_ = size("block_count");
    const int64_t context = options.context ? *options.context : std::min(size("context_length"), kUsualContext);
    if (layers_ < 1 || layers_ > kMaxLayers) refuse("it has {} layers; there may be 1 to {}", layers_, kMaxLayers);
    if (context < 1 || context > kMaxContext)
      refuse("the context must be 1 to {} tokens, not {}", kMaxContext, context);
    constants_[kLayers] = {.names = {{kLayers}}, .value = whole(layers_)};
    constants_["CONTEXT"] = {.names = {{"CONTEXT"}}, .value = whole(context)};
  }

  Program run() && {
    for (syntax::Port& port : main_.parameters) {
      if (port.type) std::ranges::for_each(port.type->shape, [&](Expr& extent) { fill(extent); });
    }
    for (Statement& statement : std::exchange(main_.body, {})) {
      fill(statement);
      // With no place, a failed check does not quote a line of a file that the user never saw.
      for (syntax::Name& name : statement.names) name.span = {};
      add_to_main(std::move(statement));
    }
    program_.defs.push_back(std::move(main_));
    syntax::resolve(program_);  // A misspelt helper is the likelier cause of an unused tensor.
    refuse_unused_tensors();
    return std::move(program_);
  }

 private:
  void declare(Program part) {
    if (!part.imports.empty() || !part.schedules.empty())
      refuse("the program of an architecture may have no imports and no schedules");
    for (Statement& constant : part.constants) {
      if (constant.names.size() > 1) refuse("each constant of an architecture needs a statement of its own");
      const std::string name = constant.names[0].text;
      constants_[name] = std::move(constant);
    }
    for (const syntax::Helper& helper : part.helpers) helpers_[helper.name.text] = helper;
    for (syntax::Def& def : part.defs) {
      if (def.name.text != "main") refuse("the only def of an architecture is 'main', not '{}'", def.name.text);
      main_ = std::move(def);
    }
  }

  int64_t size(const std::string& key) const {
    const std::optional<int64_t> value = file_.whole(prefix_ + key);
    if (!value) refuse("it has no key '{}{}'", prefix_, key);
    return *value;
  }

  /// The declaration leaves its table first, so that each is taken once, and one that names itself ends.
  void need_constant(const std::string& name) {
    auto taken = constants_.extract(name);
    if (taken.empty()) return;
    fill(taken.mapped());
    program_.constants.push_back(std::move(taken.mapped()));
  }

  void need_helper(const std::string& name) {
    auto taken = helpers_.extract(name);
    if (taken.empty()) return;
    fill(taken.mapped().body);
    program_.helpers.push_back(std::move(taken.mapped()));
  }

  void fill(std::vector<syntax::Binder>& binders) {
    for (syntax::Binder& binder : binders) std::ranges::for_each(binder.bounds, [&](Expr& bound) { fill(bound); });
  }

  void fill(Statement& statement) {
    if (statement.binders) fill(*statement.binders);
    if (statement.type) std::ranges::for_each(statement.type->shape, [&](Expr& extent) { fill(extent); });
    fill(statement.value);
  }

  void fill(Expr& expr) {
    const std::string name = expr.word.text;
    if (expr.kind == Kind::Call && (name == "setting" || name == "tensor" || name == "has_tensor")) {
      const syntax::Span span = expr.span;
      expr = answer(expr);
      expr.span = span;
      return;
    }
    if (expr.kind == Kind::If) return choose(expr);
    if (expr.kind == Kind::Name) need_constant(name);
    if (expr.kind == Kind::Call) need_helper(name);
    fill(expr.binders);
    for (Statement& statement : expr.statements) fill(statement);
    for (Expr& operand : expr.operands) fill(operand);
    // The language itself does not compare texts.
    const auto is_text = [](const Expr& operand) { return operand.kind == Kind::Text; };
    if (expr.kind == Kind::Binary && (name == "==" || name == "!=") && std::ranges::all_of(expr.operands, is_text))
      expr = truth((expr.operands[0].word.text == expr.operands[1].word.text) == (name == "=="));
  }

  /// An arm that the file rules out is dropped, since it may ask for what the file lacks.
  void choose(Expr& branch) {
    fill(branch.operands[0]);
    if (branch.operands[0].kind != Kind::Boolean) {
      fill(branch.operands[1]);
      return fill(branch.operands[2]);
    }
    Expr arm = std::move(branch.operands[branch.operands[0].whole != 0 ? 1 : 2]);
    branch = arm.kind == Kind::Block && arm.statements.empty() ? std::move(arm.operands[0]) : std::move(arm);
    fill(branch);
  }

  Expr answer(const Expr& question) {
    const std::vector<Expr>& operands = question.operands;
    if (operands.empty() || operands.size() > 2 || operands[0].kind != Kind::Text) {
      const std::string message = question.word.text + " takes a name in quotes, and then perhaps a default";
      throw ProgramError({{syntax::Reporter(program_.sources).remark(question.span, message)}});
    }
    const std::string& name = operands[0].word.text;
    const Expr* otherwise = operands.size() == 2 ? &operands[1] : nullptr;
    if (question.word.text == "has_tensor") return truth(file_.tensors().contains(name));
    if (question.word.text == "tensor")
      return name.find('*') == name.npos ? tensor(name, otherwise) : by_layer(name, otherwise);
    const Entry* entry = file_.find(prefix_ + name);
    return entry != nullptr ? literal_of(*entry, prefix_ + name) : fall_back(otherwise, "key", prefix_ + name);
  }

  Expr fall_back(const Expr* otherwise, std::string_view what, const std::string& name) {
    if (otherwise == nullptr) refuse("it has no {} '{}'", what, name);
    Expr value = *otherwise;
    fill(value);
    return value;
  }

  /// Always of `f32`.
  Expr tensor(const std::string& name, const Expr* otherwise) {
    const auto found = file_.tensors().find(name);
    if (found == file_.tensors().end()) return fall_back(otherwise, "tensor", name);
    if (!declared_.insert(name).second) return word(Kind::Name, name);
    const auto& [shape, format, contents] = found->second;
    program_.weights.push_back({name, contents});
    Expr extents{.kind = Kind::List};
    for (const int64_t extent : shape) extents.operands.push_back(whole(extent));
    Statement constant{.names = {{name}}, .value = call("load", {word(Kind::Text, ""), word(Kind::Text, name)})};
    if (!format.empty()) {
      constant.value = call("dequantize_blocks", {constant.value, extents, word(Kind::Name, format)});
    } else if (contents.dtype() != f32) {
      constant.value = call("f32", {constant.value});
    } else {
      constant.type = {f32, extents.operands};
    }
    program_.constants.push_back(std::move(constant));
    return word(Kind::Name, name);
  }

  /// The list of the tensors that have a layer's number in place of the `*`.
  Expr by_layer(const std::string& pattern, const Expr* otherwise) {
    if (!declared_.insert(pattern).second) return word(Kind::Name, pattern);
    Expr list{.kind = Kind::List};
    for (int64_t n = 0; n < layers_; ++n)
      list.operands.push_back(tensor(std::string(pattern).replace(pattern.find('*'), 1, std::to_string(n)), otherwise));
    program_.constants.push_back({.names = {{pattern}}, .value = std::move(list)});
    return word(Kind::Name, pattern);
  }

  /// Layers differ in their types, so `x = fold[n: LAYERS](x = x0) { layer(x, n) }` becomes a statement for each.
  void add_to_main(Statement statement) {
    const Expr& loop = statement.value;
    const bool is_stack = loop.kind == Kind::Loop && loop.word.text == "fold" && loop.binders.size() == 1 &&
                          loop.binders[0].bounds.size() == 1 && loop.binders[0].bounds[0].word.text == kLayers &&
                          loop.operands.size() == statement.names.size() + 1 && loop.operands.back().statements.empty();
    if (!is_stack) return main_.body.push_back(std::move(statement));
    std::map<std::string, Expr> values;
    for (size_t i = 0; i < statement.names.size(); ++i) values[loop.labels[i].text] = loop.operands[i];
    for (int64_t n = 0; n < layers_; ++n) {
      values[loop.binders[0].name.text] = whole(n);
      Statement step{.names = statement.names, .value = loop.operands.back().operands[0]};
      for (Expr& argument : step.value.operands) {
        if (argument.kind == Kind::Name && values.contains(argument.word.text)) argument = values[argument.word.text];
      }
      for (size_t i = 0; i < step.names.size(); ++i) {
        std::string& name = step.names[i].text;
        const auto is_that_state = [&](const syntax::Port& port) { return port.is_state && port.name.text == name; };
        if (n + 1 < layers_ && std::ranges::none_of(main_.parameters, is_that_state)) name += std::to_string(n);
        values[loop.labels[i].text] = word(Kind::Name, name);
      }
      main_.body.push_back(std::move(step));
    }
  }

  /// Passing over one would give wrong numbers with no sign. Those of an image encoder do no harm.
  void refuse_unused_tensors() const {
    for (const auto& [name, contents] : file_.tensors()) {
      if (declared_.contains(std::string(name)) || name.starts_with("v.") || name.starts_with("mm.")) continue;
      refuse("it has the tensor '{:.80}', which the program of its architecture does not use", name);
    }
  }

  const File& file_;
  std::string prefix_;
  int64_t layers_ = 0;
  /// What has not yet been needed.
  std::map<std::string, Statement> constants_;
  std::map<std::string, syntax::Helper> helpers_;
  syntax::Def main_;
  /// The tensors and lists of tensors that have their constants.
  std::set<std::string> declared_;
  Program program_;
};

}  // namespace

Program program_for(const File& file, const GgufOptions& options) { return Instance(file, options).run(); }

}  // namespace tdsl::gguf
