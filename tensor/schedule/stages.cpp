// Making a def's stages, and keeping them connected as they are redefined.
#include <algorithm>
#include <unordered_set>

#include "tdsl/text.h"
#include "tensor/arith/fold.h"
#include "tensor/arith/graph_map.h"
#include "tensor/arith/simplify.h"
#include "tensor/ir/fail.h"
#include "tensor/rewrite/folding.h"
#include "tensor/rewrite/guard_reads.h"
#include "tensor/schedule/containment.h"
#include "tensor/schedule/schedule.h"
#include "tensor/schedule/updates.h"
#include "tensor/value/known.h"

namespace tdsl::schedule {
namespace {

using ir::Expr;
using ir::Exprs;
using ir::Tensor;

Tensor copy_of(Tensor source, std::string_view label) {
  const Exprs axes = ir::axes_over(source->shape);
  return ir::make_compute(std::string(label), axes, ir::simplify(ir::read(source, axes)));
}

/// Takes a stage's definition from its operation, with a check on each read that needs one.
void take_definition(StageNode& stage, FunctionRef<Expr(Expr)> prepare) {
  const int line = stage.operation->line;
  ir::Facts facts;
  for (const ir::Requirement& requirement : stage.operation->requirements) {
    stage.requirements.push_back(
        {rewrite::guard_reads(requirement.condition, facts, line), rewrite::at_line(line, requirement.message)});
    facts = facts.with(requirement.condition);
  }
  const auto guarded = [&](Expr e) { return rewrite::guard_reads(prepare(e), facts, line); };
  const auto take_axes = [&](const Exprs& axes) {
    for (const Expr axis : axes) stage.axes.push_back(map_operands(axis, guarded));
  };
  if (const auto* compute = stage.as<ir::Compute>()) {
    take_axes(compute->axes);
    for (const Expr element : compute->elements) stage.elements.push_back(guarded(element));
  } else if (const auto* scatter = stage.as<ir::Scatter>()) {
    take_axes(scatter->axes);
    for (const Expr index : scatter->indices) stage.elements.push_back(guarded(index));
    stage.elements.push_back(rewrite::checked_bounds(scatter->base, stage.elements, facts, line));
    stage.elements.push_back(guarded(scatter->update));
  } else if (const auto* branch = stage.as<ir::Branch>()) {
    stage.elements.push_back(guarded(branch->condition));
  } else if (const auto* loop = stage.as<ir::Loop>()) {
    stage.elements.push_back(guarded(loop->proceed));
  }
}

decltype(StageNode::kind) kind_of(const ir::Operation* operation) {
  if (ir::as<ir::Compute>(operation) != nullptr || ir::as<ir::Scatter>(operation) != nullptr) return Computed();
  if (ir::as<ir::Loop>(operation) != nullptr || ir::as<ir::Branch>(operation) != nullptr) return Control();
  return Given();
}

/// A stage without loops is whole anyway.
void pin(StageNode& stage, std::string_view reason) {
  if (stage.has_loops()) stage.computed().pinned_because = reason;
}

/// Whether a constant of one element should not be a literal. A statistic of a layer's weights would give each layer a
/// kernel of its own, and code that a weights file serves should hold nothing that training changes.
bool is_better_loaded(Tensor constant, bool has_weights_file) {
  if (!is_float(constant->dtype)) return false;
  const auto* compute = ir::as<ir::Compute>(constant);
  return (has_weights_file && constant->rank() > 0) || (compute != nullptr && holds(compute->elements[0], ir::kLoops));
}

void add_read(Expr e, ir::Tensors& tensors) { std::ranges::copy(ir::tensors_read(e), std::back_inserter(tensors)); }

}  // namespace

ir::Tensors tensors_used_outside_loops(const StageNode& stage) {
  ir::Tensors used;
  for (const Tensor result : stage.results()) {
    for (const Expr extent : result->shape) add_read(extent, used);
  }
  for (const ir::Requirement& requirement : stage.requirements) add_read(requirement.condition, used);
  for (const Expr axis : stage.axes) add_read(axis.extent(), used);
  if (const auto* loop = stage.as<ir::Loop>()) add_read(loop->step.extent(), used);
  for (const Expr element : stage.has_loops() ? Exprs() : stage.elements) add_read(element, used);
  return used;
}

Schedule::Schedule(const DefNode& def, bool has_weights_file) : def_(def), has_weights_file_(has_weights_file) {
  build_stages();
}

StageNode& Schedule::add_stage(const ir::Operation* operation, Stages& order) {
  StageNode& stage = nodes_.emplace_back(StageNode{.operation = operation, .kind = kind_of(operation)});
  stage_of_.emplace(operation, &stage);
  const auto is_known = [&](Tensor tensor) { return stage_of(tensor).folding != Folding::Never; };
  if (std::ranges::all_of(operation->operands, is_known) && rewrite::is_worth_folding(operation))
    stage.folding = rewrite::is_uniform(operation) ? Folding::Uniform : Folding::Folded;

  // A constant of one element is better as a literal.
  const auto literal = [&](Expr e) {
    if (!e.is(ir::Op::Read) || !is_known(e.tensor()) || ir::product(e.tensor()->shape) != 1) return e;
    const bool is_first = std::ranges::all_of(e.operands(), [](Expr index) { return index == 0; });
    return is_first && !is_better_loaded(e.tensor(), has_weights_file_) ? ir::constant_at(contents_of(e.tensor()), 0)
                                                                        : e;
  };
  take_definition(stage, [&](Expr e) { return stage.is_folded() ? e : ir::transform(e, literal); });
  if (stage.as<ir::Scatter>() != nullptr) pin(stage, "it is a scatter");
  if (updates_state(operation, def_)) stage_update(stage, order);
  if (!stage.is_folded()) add_copies(stage, order);
  order.push_back(&stage);
  return stage;
}

// A scatter cannot be done in place while it reads its base, so such indices and updates are computed beforehand.
void Schedule::stage_update(StageNode& stage, Stages& order) {
  const ir::Scatter& scatter = *stage.as<ir::Scatter>();
  const auto is_box = [](Expr axis) { return axis.first() == 0 && is_known_at_entry(axis.extent()); };
  if (!std::ranges::all_of(scatter.axes, is_box)) return;
  const auto staged = [&](Expr e, std::string_view label, bool is_needed) {
    if (!is_needed && std::ranges::count(ir::tensors_read(e), scatter.base) == 0) return e;
    const Exprs axes = ir::axes_over(ir::extents_of(scatter.axes));
    const Tensor table = ir::make_compute(std::string(label), axes, ir::simplify(ir::substitute(e, scatter.axes, axes)),
                                          stage.operation->requirements);
    table->name = fmt::format("{}/{}", stage.results()[0]->name, label);
    table->producer->line = stage.operation->line;
    add_stage(table->producer, order).computed().reads_old_state = true;
    return ir::simplify(ir::read(table, scatter.axes));
  };
  Exprs indices;
  for (const Expr index : scatter.indices) indices.push_back(staged(index, "index", !is_repeatable(index)));
  if (indices != scatter.indices) {
    for (size_t axis = 0; axis < indices.size(); ++axis) {
      if (indices[axis] != scatter.indices[axis]) stage.elements[axis] = indices[axis];
    }
    const Exprs guarded(stage.elements.begin(), stage.elements.end() - 2);
    stage.elements.end()[-2] = rewrite::checked_bounds(scatter.base, guarded, {}, stage.operation->line);
  }
  if (const Expr update = staged(scatter.update, "update", false); update != scatter.update)
    stage.elements.back() = update;
}

StageNode& Schedule::add_copy(StageNode& owner, Tensor source, std::string_view label, Stages& order) {
  const Tensor tensor = copy_of(source, label);
  tensor->name = fmt::format("{}/{}", owner.results()[0]->name, label);
  StageNode& copy = add_stage(tensor->producer, order);
  copy.folding = Folding::Never;
  copy.computed().owner = &owner;
  pin(copy, "it fills the buffer of a scatter, a loop or a branch");
  if (owner.has_loops()) owner.computed().base = &copy;
  if (!owner.has_loops()) std::get<Control>(owner.kind).copies.push_back(&copy);
  return copy;
}

// Only computes and scatters write memory. The others do through copies, into which their operands usually inline:
//   a scatter:  its base;
//   a branch:   each result of one arm, then of the other;
//   a loop:     each initial value, then each next value, then if it stacks them, each state.
void Schedule::add_copies(StageNode& stage, Stages& order) {
  if (const auto* scatter = stage.as<ir::Scatter>()) add_copy(stage, scatter->base, "base", order);
  if (const auto* branch = stage.as<ir::Branch>()) {
    for (const Tensor result : branch->if_true) add_copy(stage, result, "then", order);
    for (const Tensor result : branch->if_false) add_copy(stage, result, "else", order);
  }
  const auto* loop = stage.as<ir::Loop>();
  if (loop == nullptr) return;
  for (const Tensor initial : loop->initial) add_copy(stage, initial, "start", order);
  for (Tensor next : loop->next) {
    // States are overwritten one by one, so every next value must be complete before the first is.
    if (ir::as<ir::State>(next) != nullptr) {
      next = copy_of(next, "held");
      next->name = stage.results()[0]->name + "/held";
      add_stage(next->producer, order);
    }
    if (!next->producer->free_variables.empty()) pin(stage_of(next), "it is the next state of a loop");
    add_copy(stage, next, "next", order);
  }
  for (const Tensor state : loop->stacked ? loop->states : ir::Tensors()) add_copy(stage, state, "stack", order);
}

// States are overwritten one by one, so every new value must be complete before the first is.
void Schedule::add_commits() {
  std::vector<std::pair<Tensor, Tensor>> changes;
  for (size_t i = 0; i < def_.states.size(); ++i) {
    Tensor next = def_.results[def_.outputs.size() + i];
    if (next == def_.states[i]) continue;
    if (std::ranges::count(def_.states, next) > 0) {
      next = copy_of(next, "held");
      next->name = def_.states[i]->name + "/held";
      add_stage(next->producer, order_);
    }
    if (StageNode& source = stage_of(next); source.folding == Folding::Never && source.has_loops()) {
      source.is_output = true;
      pin(source, "it is the new value of a state");
    }
    changes.emplace_back(def_.states[i], next);
  }
  for (const auto& [state, next] : changes) {
    const Tensor copy = copy_of(next, "next");
    copy->name = state->name + "/next";
    StageNode& commit = add_stage(copy->producer, order_);
    commit.folding = Folding::Never;
    commit.is_output = true;
    pin(commit, "it is stored in a state");
    commits_.emplace(&commit, state);
  }
}

Tensor Schedule::state_replaced_by(const StageNode& stage) const {
  const auto found = commits_.find(&stage);
  return found == commits_.end() ? nullptr : found->second;
}

void Schedule::build_stages() {
  ir::Tensors roots = def_.inputs;
  roots.insert(roots.end(), def_.results.begin(), def_.results.end());
  std::vector<const ir::Operation*> operations = ir::operations_of(roots);
  const std::unordered_set<const ir::Operation*> held = read_before_updates(operations, def_);
  for (const ir::Operation* operation : operations) {
    StageNode& stage = add_stage(operation, order_);
    if (held.contains(operation)) stage.computed().reads_old_state = true;
  }

  for (size_t i = 0; i < def_.outputs.size(); ++i) {
    Tensor output = def_.results[i];
    const StageNode& source = stage_of(output);
    if (source.is_folded() || source.as<ir::Input>() != nullptr || std::ranges::count(outputs_, output) > 0) {
      output = copy_of(output, "copy");
      output->name = def_.outputs[i].name + "/copy";
      add_stage(output->producer, order_).folding = Folding::Never;
    }
    outputs_.push_back(output);
    stage_of(output).is_output = true;
    pin(stage_of(output), "it is an output");
  }
  add_commits();

  // What a def binds hides a constant of the same name.
  for (const bool constants : {false, true}) {
    for (StageNode* stage : order_) {
      if (stage->operation->is_constant == constants) give_name(*stage, "");
    }
  }
  for (size_t i = order_.size(); i-- > 0;) {
    order_[i]->rank = static_cast<double>(i);
    if (order_[i]->is_live()) connect(*order_[i]);
  }
}

void Schedule::give_name(StageNode& stage, const std::string& path) {
  for (const Tensor result : stage.results()) {
    const std::string wanted = !path.empty()          ? path + "/" + result->label
                               : result->name.empty() ? result->label
                                                      : result->name;
    std::string name = wanted;
    for (int n = 2; !named_.emplace(name, result).second; ++n) name = fmt::format("{}.{}", wanted, n);
    for (const std::string& alias : result->aliases) named_.emplace(alias, result);
    name_of_.emplace(result, name);
  }
  stage.name = name_of_.at(stage.results()[0]);
}

void Schedule::connect(StageNode& stage) {
  ir::Tensors used = tensors_used_outside_loops(stage);
  for (const Expr element : stage.elements) add_read(element, used);
  for (const StageNode* copy : stage.copies()) used.push_back(copy->results()[0]);
  std::unordered_set<const StageNode*> seen;
  for (const Tensor tensor : used) {
    StageNode& producer = stage_of(tensor);
    if (!seen.insert(&producer).second) continue;
    stage.producers.push_back(&producer);
    producer.consumers.push_back(&stage);
  }
}

void Schedule::disconnect(StageNode& stage) {
  for (StageNode* producer : std::exchange(stage.producers, {})) std::erase(producer->consumers, &stage);
}

bool Schedule::redefine(StageNode& stage, const rewrite::Algorithm& algorithm, bool may_decline) {
  if (stage.as<ir::Compute>() == nullptr) return false;
  rewrite::Definition definition = definition_of(*this, stage);
  definition.may_decline = may_decline;
  std::optional<Exprs> elements = algorithm.apply(definition);
  if (!elements || stage.is_folded()) return elements.has_value();
  ir::Tensors read;
  for (const Expr element : *elements) add_read(element, read);
  Stages added;
  for (const ir::Operation* operation :
       ir::operations_of(read, [&](const ir::Operation* op) { return stage_of_.contains(op); })) {
    operation->line = stage.operation->line;
    give_name(add_stage(operation, added), stage.name);
  }
  const auto place = std::ranges::find(order_, &stage);
  const double before = place == order_.begin() ? -1 : place[-1]->rank;
  for (size_t i = 0; i < added.size(); ++i) {
    added[i]->rank =
        before + (stage.rank - before) * static_cast<double>(i + 1) / static_cast<double>(added.size() + 1);
  }
  order_.insert(place, added.begin(), added.end());

  Stages dropped = stage.producers;
  disconnect(stage);
  stage.elements = std::move(*elements);
  for (Stages pending = {&stage}; !pending.empty();) {
    StageNode* next = pending.back();
    pending.pop_back();
    if (!next->is_live() || !next->producers.empty()) continue;
    connect(*next);
    pending.insert(pending.end(), next->producers.begin(), next->producers.end());
  }
  while (!dropped.empty()) {
    StageNode* next = dropped.back();
    dropped.pop_back();
    if (next->is_live()) continue;
    // What it required still holds of the def.
    if (!next->is_folded() && !next->requirements.empty() && std::ranges::count(stage.producers, next) == 0) {
      stage.producers.push_back(next);
      next->consumers.push_back(&stage);
      continue;
    }
    dropped.insert(dropped.end(), next->producers.begin(), next->producers.end());
    disconnect(*next);
  }
  return true;
}

Tensor Schedule::tensor_named(const std::string& name) const {
  if (const auto found = named_.find(name); found != named_.end()) return found->second;
  std::vector<std::string> names;
  for (const auto& entry : named_) names.push_back(entry.first);
  std::ranges::sort(names);
  Error error(fmt::format("{} computes no tensor called {}", source_name(def_.name), source_name(name)));
  if (const auto close = closest_name(name, names))
    error.help.push_back(fmt::format("did you mean {}?", source_name(*close)));
  error.help.emplace_back("`tdsl emit --as schedule` shows the name of each tensor that the outputs need");
  throw error;
}

}  // namespace tdsl::schedule
