#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "frontend/program/resolver.h"

namespace tdsl::syntax {
namespace {

/// The most expressions that the helpers called by one helper or def may expand to.
constexpr int64_t kMaxExpansion = 1'000'000;

bool has_only_float_inputs(const Def& def) {
  return std::ranges::all_of(def.parameters,
                             [](const Port& port) { return port.type && is_float(port.type->element); });
}

}  // namespace

Resolution Resolver::run() && {
  for (const Program* file : files_of(program_)) resolve_file(*file);
  list_defs(order_functions());
  return std::move(result_);
}

void Resolver::resolve_file(const Program& file) {
  file_ = &file;
  declare_functions();
  declare_imports();
  scopes_ = {{.statements = &file.constants}};
  for (const Statement& constant : file.constants) statement(constant);
  for (Function& function : functions_) {
    if (function.file != file_) continue;
    current_ = &function;
    function.callee.helper != nullptr ? resolve_helper(function) : resolve_def(function);
  }
  current_ = nullptr;
  for (const Schedule& schedule : file.schedules) resolve_schedule(schedule);
}

void Resolver::declare_functions() {
  function_names_.clear();
  for (const Helper& helper : file_->helpers) {
    Function& function =
        functions_.emplace_back(Function{&helper.name, {helper.name.text}, {Callee::Kind::Helper, &helper}});
    for (const Name& parameter : helper.parameters) function.signature.parameters.push_back({parameter.text});
  }
  for (const Def& def : file_->defs) {
    Function& function =
        functions_.emplace_back(Function{&def.name, {def.name.text}, {Callee::Kind::Def, nullptr, &def}});
    for (const Port& parameter : def.parameters) function.signature.parameters.push_back({parameter.name.text});
  }
  for (Function& function : functions_) {
    if (function.file != nullptr) continue;
    function.file = file_;
    const auto [entry, is_new] = function_names_.emplace(function.name->text, &function);
    if (is_new) continue;
    const auto [first, second] = std::minmax(
        entry->second->name, function.name, [](const Name* a, const Name* b) { return a->span.begin < b->span.begin; });
    reporter_.report(second->span, backquoted(second->text) + " is defined twice").notes = {
        reporter_.remark(first->span, "it is first defined here")};
  }
}

void Resolver::resolve_helper(Function& function) {
  scopes_.emplace_back();
  for (const Name& parameter : function.callee.helper->parameters) bind(parameter);
  expression(function.callee.helper->body);
  scopes_.pop_back();
}

void Resolver::resolve_def(Function& function) {
  const Def& def = *function.callee.def;
  scopes_.push_back({.statements = &def.body});
  resolve_parameters(function);
  for (const Port& port : def.parameters) scopes_.back().names.at(port.name.text).is_state |= port.is_state;
  for (const Statement& each : def.body) statement(each);
  resolve_states(def);
  resolve_outputs(def);
  scopes_.pop_back();
}

/// Dimensions come first, so that `2 * N` may stand before the `N` that gives it a value.
void Resolver::resolve_parameters(Function& function) {
  const std::vector<Port>& parameters = function.callee.def->parameters;
  std::set<std::string_view> inputs;
  for (const Port& parameter : parameters) {
    if (!parameter.type) bind(parameter.name, true);
  }
  for (const Port& parameter : parameters) {
    if (!parameter.type) continue;
    for (const Expr& extent : parameter.type->shape) {
      if (extent.kind != Expr::Kind::Name || find(extent.word.text) != nullptr || inputs.contains(extent.word.text))
        continue;
      bind(extent.word, true);
      function.dimensions.push_back(&extent.word);
    }
    inputs.insert(parameter.name.text);
  }
  for (const Port& parameter : parameters) {
    if (!parameter.type) continue;
    for (const Expr& extent : parameter.type->shape) expression(extent);
    bind(parameter.name);
  }
}

void Resolver::resolve_states(const Def& def) {
  for (const Port& port : def.parameters) {
    if (!port.is_state) continue;
    use(port.name);
    const Binding& last = scopes_.back().names.at(port.name.text);
    if (last.name != &port.name || last.hidden_at == nullptr) continue;
    reporter_
        .report(last.hidden_at->span, fmt::format("this does not update the state {}, since it is inside a block",
                                                  backquoted(port.name.text)))
        .help = {
        fmt::format("give the state the value of the block: `{0} = if c {{ ... }} else {{ {0} }}`", port.name.text)};
  }
}

void Resolver::resolve_outputs(const Def& def) {
  std::set<std::string_view> listed_already;
  for (const Port& output : def.outputs) {
    const std::string& name = output.name.text;
    if (!listed_already.insert(name).second) {
      reporter_.report(output.name.span, fmt::format("the output {} is listed twice", backquoted(name)));
    } else if (scopes_.back().names.contains(name)) {
      use(output.name);
    } else {
      Diagnostic& diagnostic =
          reporter_.report(output.name.span, fmt::format("the output {} is never bound", backquoted(name)));
      std::vector<std::string> bound;
      for (const Statement& each : def.body) {
        for (const Name& other : each.names) bound.push_back(other.text);
      }
      if (!reporter_.suggest(name, bound)) {
        diagnostic.help = {
            fmt::format("add a statement `{} = ...` to the body of {}", name, backquoted(def.name.text))};
      }
    }
    if (!output.type) continue;
    for (const Expr& extent : output.type->shape) expression(extent);
  }
}

/// Callees before callers. Calls that close a circle, or that would expand too far, are marked faulty.
std::vector<Resolver::Function*> Resolver::order_functions() {
  enum class Mark : uint8_t { New, Open, Done };
  std::unordered_map<const Function*, Mark> marks;
  std::vector<Function*> order;
  std::vector<std::pair<Function*, size_t>> path;
  for (Function& root : functions_) {
    if (marks[&root] == Mark::New) path.emplace_back(&root, 0);
    while (!path.empty()) {
      auto& [function, next] = path.back();
      marks[function] = Mark::Open;
      if (next == function->calls.size()) {
        absorb_callees(*function);
        marks[function] = Mark::Done;
        order.push_back(function);
        path.pop_back();
        continue;
      }
      const auto [site, callee] = function->calls[next++];
      if (marks[callee] == Mark::Open) report_recursion(*site, *function, *callee);
      if (marks[callee] == Mark::New) path.emplace_back(callee, 0);
    }
  }
  return order;
}

void Resolver::report_recursion(const Expr& site, const Function& caller, const Function& callee) {
  const std::string through = &caller == &callee ? "" : " through " + backquoted(caller.name->text);
  Diagnostic& diagnostic =
      refuse(site, site.word.span, fmt::format("{} calls itself{}", backquoted(callee.name->text), through));
  diagnostic.help = {"there is no recursion, since calls are expanded in place; write a `fold` or a `scan`"};
  if (&caller != &callee) diagnostic.notes = {reporter_.remark(callee.name->span, "it is defined here")};
}

void Resolver::absorb_callees(Function& function) {
  int64_t expansion = 0;
  for (const auto& [site, callee] : function.calls) {
    if (result_.faulty.contains(site)) continue;
    function.may_fail |= callee->may_fail || callee->callee.def != nullptr;
    expansion += callee->size;
    if (expansion <= kMaxExpansion && !callee->is_too_large) continue;
    if (!callee->is_too_large) {
      refuse(*site, site->span,
             fmt::format("the calls in {} expand to more than the limit of {} expressions",
                         backquoted(function.name->text), kMaxExpansion));
    }
    function.is_too_large = true;
    for (const auto& each : function.calls) result_.faulty.insert(each.first);
    return;
  }
  function.size += expansion;
}

void Resolver::list_defs(const std::vector<Function*>& order) {
  for (auto caller = order.rbegin(); caller != order.rend(); ++caller) {
    const Def* def = (*caller)->callee.def;
    if (!(*caller)->is_called && (def == nullptr || !def->exported)) continue;
    for (const auto& each : (*caller)->calls) each.second->is_called = true;
  }
  for (const Function* function : order) {
    const Def* def = function->callee.def;
    if (def == nullptr && function->is_called) result_.helpers.push_back(function->callee.helper);
    if (def == nullptr || (!def->exported && !function->is_called)) continue;
    const bool may_fail = function->may_fail || !function->dimensions.empty() || !has_only_float_inputs(*def);
    result_.defs.push_back(
        {def, function->dimensions, function->schedule, function->is_called, may_fail, def->name.text});
    if (function->file == &program_) continue;
    // A line of another file would mislead, so its checks quote the line of the call.
    const bool is_main = def->name.text == "main" || function->file->defs.size() == 1;
    result_.defs.back().quotes_lines = false;
    result_.defs.back().name = function->file->module + (is_main ? "" : "." + def->name.text);
  }
}

std::vector<const Program*> files_of(const Program& program) {
  std::vector<const Program*> files;
  for (const Program& library : program.libraries) files.push_back(&library);
  files.push_back(&program);
  return files;
}

Resolution resolve(const Program& program, Reporter& reporter) { return Resolver(program, reporter).run(); }

Resolution resolve(const Program& program) {
  Reporter reporter(program.sources);
  Resolution resolution = resolve(program, reporter);
  reporter.throw_errors();
  return resolution;
}

}  // namespace tdsl::syntax
