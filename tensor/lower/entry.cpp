#include "tensor/lower/entry.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "tensor/arith/facts.h"
#include "tensor/arith/graph_map.h"
#include "tensor/arith/simplify.h"
#include "tensor/ir/fail.h"
#include "tensor/ir/intrinsic.h"
#include "tensor/lower/journal.h"
#include "tensor/lower/kernel_note.h"
#include "tensor/lower/margins.h"
#include "tensor/lower/nest.h"
#include "tensor/lower/passes.h"
#include "tensor/lower/plan_workspace.h"
#include "tensor/lower/sharing.h"
#include "tensor/schedule/control_flow.h"
#include "tensor/value/internal.h"

namespace tdsl::lowering {
namespace {

using ir::Expr;
using ir::Exprs;
using ir::Tensor;
using schedule::ControlBlock;
using schedule::StageNode;

constexpr double kMaxElements = 1ULL << 52;
constexpr int kMaxScalars = 32;

Expr is_countable(const Exprs& extents) {
  Expr elements = ir::real(f64, 1);
  for (const Expr extent : extents) elements = elements * ir::cast(f64, extent);
  return ir::simplify(lt(elements, ir::real(f64, kMaxElements)));
}

/// Tells the caller an output's shape, and fails unless the room that it gave holds that.
ir::Stmt report_shape(Expr report, const Exprs& extents) {
  ir::Stmts body;
  for (int64_t axis = 0; axis < std::ssize(extents); ++axis)
    body.push_back(ir::stmt(ir::Store{report, axis + 1, extents[axis]}));
  body.push_back(
      ir::stmt(ir::Assert{le(ir::product(extents), ir::load(report, 0)), ir::integer(i32, ir::kOutputTooSmall)}));
  return ir::block(body);
}

/// The entry of a def, with its ports.
ir::Entry declared(const DefNode& def, const Options& options) {
  ir::Entry entry{
      .name = def.name, .dimensions = def.dimensions, .pool = ir::variable("pool", ir::Type::handle_to(u8))};
  if (options.profile) entry.timings = ir::variable("timings", ir::Type::handle_to(i64));
  for (const Tensor input : def.inputs) {
    entry.inputs.push_back(
        {input->name, input->dtype, input->shape, ir::variable(input->name, ir::Type::handle_to(input->dtype))});
    entry.inputs.back().is_state = std::ranges::count(def.states, input) > 0;
  }
  for (size_t inputs = 0; const Value parameter : def.parameters)
    entry.parameters.push_back(parameter.is_untyped() ? to_expr(parameter) : entry.inputs[inputs++].buffer);
  for (size_t i = 0; i < def.outputs.size(); ++i) {
    const Tensor output = def.results[i];
    ir::Port port{def.outputs[i].name, output->dtype, output->shape,
                  ir::variable(def.outputs[i].name, ir::Type::handle_to(output->dtype))};
    for (Expr& extent : port.shape) {
      if (!holds(extent, ir::kReads | ir::kLoops) && ir::collect(extent, ir::Op::Extent).empty()) continue;
      extent = {};
      if (!port.extents) port.extents = ir::variable("extents", ir::Type::handle_to(i64));
    }
    entry.outputs.push_back(port);
  }
  return entry;
}

class VersionBuilder {
 public:
  VersionBuilder(ModuleBuilder& module, const schedule::Version& version, ir::Entry& entry, Journals& journals)
      : context_(*version.schedule, module, entry.pool),
        flow_(*version.schedule),
        sharing_(*version.schedule, flow_),
        entry_(entry),
        journals_(journals) {
    const schedule::Schedule& schedule = *version.schedule;
    context_.known_sizes = version.sizes;
    for (const StageNode* stage : schedule.stages()) {
      if (stage->is_live()) used_.insert(stage->operation->operands.begin(), stage->operation->operands.end());
    }
    used_.insert(schedule.outputs().begin(), schedule.outputs().end());
  }

  /// What the version does, over the entry's ports. The bounds of its run-time sizes are added to `sizes`.
  ir::Stmt build(ir::Intervals& sizes) {
    const DefNode& def = context_.schedule.def();
    journals_.begin_version();
    for (size_t i = 0; i < def.inputs.size(); ++i)
      context_.place(def.inputs[i],
                     buffers_[def.inputs[i]] = {entry_.inputs[i].buffer, context_.shape_of(def.inputs[i])});
    for (size_t i = 0; i < def.outputs.size(); ++i) {
      if (entry_.outputs[i].extents) unreported_.push_back(i);
    }
    const ir::Stmt body = context_.nested_block([&] { emit_block(flow_.top()); });
    sizes.insert(context_.run_time_sizes.begin(), context_.run_time_sizes.end());
    if (std::ranges::count(ir::unbound_variables(body), context_.status) == 0) return body;
    return ir::block(
        {allocate(context_.status, 1), ir::stmt(ir::Store{context_.status, 0, ir::integer(i32, ir::kOk)}), body});
  }

 private:
  void emit_block(const ControlBlock& block) {
    const size_t outer_checks = checked_.size();
    for (const StageNode* stage : block.stages) emit_stage(*stage);
    checked_.resize(outer_checks);
  }

  void require(Expr condition, const std::string& message) {
    if (is_true(condition) || std::ranges::count(checked_, condition) > 0) return;
    checked_.push_back(condition);
    context_.emit(ir::stmt(ir::Assert{context_.on_host(condition), context_.module.code_of(message)}));
  }

  void emit_stage(const StageNode& stage) {
    for (const ir::Requirement& requirement : stage.requirements) require(requirement.condition, requirement.message);
    const bool runs_here = stage.as<ir::Input>() == nullptr && stage.as<ir::State>() == nullptr &&
                           stage.placement() == schedule::Placement::Root;
    if (!runs_here) return;
    reserve_results(stage);
    if (&flow_.of(stage) == &flow_.top()) check_room_early();
    if (stage.as<ir::Branch>() != nullptr) return emit_branch(stage);
    if (stage.as<ir::Loop>() != nullptr) return emit_loop(stage);
    if (stage.as<ir::Scatter>() != nullptr) emit_copy(*stage.copies()[0], context_.storage_of(stage.results()[0]));
    if (const Expr length = sharing_.journal_length(stage)) journals_.record(context_, stage, length);
    emit_nest(stage);
  }

  /// A stage that holds others is reserved with the first of them.
  void reserve_results(const StageNode& stage) {
    const Tensor first = stage.results()[0];
    if (stage.has_loops() && !stage.computed().parts.empty() && context_.is_stored(first)) return;
    if (const auto container = stage.has_loops() ? stage.computed().container : std::nullopt) {
      reserve_results(*container->stage);
      const Storage& whole = context_.storage_of(container->stage->results()[0]);
      return context_.place(first, whole.part(context_.shape_of(first), container->corner));
    }
    for (const Tensor result : stage.results()) {
      if (stage.as<ir::Loop>() == nullptr || !stage.as<ir::Loop>()->stacked || used_.contains(result))
        reserve(result, stage.layout());
    }
  }

  /// Gives a tensor its storage: the caller's if it is an output or a state, or shares with one.
  void reserve(Tensor tensor, const schedule::Layout& layout) {
    const Tensor owner = sharing_.owner_of(tensor);
    if (const auto shared = buffers_.find(owner); shared != buffers_.end())
      return context_.place(tensor, shared->second);
    Storage storage{{}, context_.shape_of(tensor), layout};
    if (std::ranges::count_if(storage.extents, [](Expr extent) { return !extent.is(ir::Op::Constant); }) > 1)
      require(is_countable(storage.extents), "a tensor has more elements than any memory holds");
    const ir::Tensors& outputs = context_.schedule.outputs();
    const auto output = std::ranges::find(outputs, owner, [&](Tensor each) { return sharing_.owner_of(each); });
    if (output != outputs.end()) {
      const ir::Port& port = entry_.outputs[output - outputs.begin()];
      storage.buffer = port.buffer;
      if (port.extents) context_.emit(report_shape(port.extents, storage.extents));
      std::erase(unreported_, output - outputs.begin());
    } else {
      storage.buffer = ir::variable(context_.schedule.name_of(tensor), ir::Type::handle_to(tensor->dtype));
      // LLVM keeps these in registers, where a step of a loop would else wait for memory.
      const bool is_carried = storage.size() == 1 && !tensor->producer->free_variables.empty();
      const bool is_on_stack = is_carried && ++scalars_ <= kMaxScalars;
      context_.emit(ir::stmt(
          ir::Allocate{storage.buffer, storage.size(), is_on_stack ? ir::Memory::Stack : ir::Memory::Workspace}));
    }
    context_.place(tensor, buffers_[owner] = std::move(storage));
  }

  /// A caller who gave too little room calls again, so it is told as soon as the shape is known.
  void check_room_early() {
    std::erase_if(unreported_, [&](size_t position) {
      const Tensor output = context_.schedule.outputs()[position];
      if (!std::ranges::all_of(output->shape, [&](Expr extent) { return context_.is_hoisted(extent); })) return false;
      // A shape that makes no sense is left to the check that says why.
      const Exprs extents = context_.shape_of(output);
      Exprs is_sound{is_countable(extents)};
      for (const Expr extent : extents) is_sound.push_back(le(0, extent));
      context_.emit(ir::stmt(ir::If{ir::all_of(is_sound), report_shape(entry_.outputs[position].extents, extents)}));
      return true;
    });
  }

  void emit_copy(const StageNode& copy, const Storage& destination) {
    context_.place(copy.results()[0], destination);
    emit_nest(copy);
  }

  void emit_nest(const StageNode& stage) {
    if (sharing_.is_idle(stage)) return;
    ir::Stmts nests;
    for (std::vector<Span>& spans : margins_of(stage)) {
      for (Span& span : spans) {
        for (Expr* part : {&span.first, &span.count, &span.bound})
          *part = *part ? context_.hoist_extents(*part) : *part;
      }
      nests.push_back(build_nest(context_, stage, std::move(spans)));
    }
    if (nests.empty()) return;
    const ir::Stmt nest = ir::block(nests);
    if (!entry_.timings) return context_.emit_kernel(nest);
    const Expr slot = std::ssize(entry_.notes);
    ir::KernelNote& note = entry_.notes.emplace_back(note_on(context_.schedule, stage));
    if (in_early_exit_ || !stage.computed().parts.empty()) note.operations = note.bytes = 0;
    const Expr start = ir::variable("start", i64);
    context_.emit(ir::stmt(ir::Let{start, ir::clock_nanoseconds()}));
    context_.emit_kernel(nest);
    context_.emit(
        ir::stmt(ir::Store{entry_.timings, slot, ir::load(entry_.timings, slot) + ir::clock_nanoseconds() - start}));
  }

  void emit_branch(const StageNode& stage) {
    const size_t count = stage.results().size();
    const auto arm = [&](const ControlBlock* block, size_t first_copy) {
      return context_.nested_block([&] {
        emit_block(*block);
        for (size_t i = 0; i < count; ++i)
          emit_copy(*stage.copies()[first_copy + i], context_.storage_of(stage.results()[i]));
      });
    };
    const Expr condition = context_.on_host(stage.elements[0]);
    const ir::Stmt if_true = arm(flow_.inside(stage).first, 0);
    context_.emit(ir::stmt(ir::If{condition, if_true, arm(flow_.inside(stage).second, count)}));
  }

  void emit_loop(const StageNode& stage) {
    const ir::Loop& loop = *stage.as<ir::Loop>();
    const size_t count = loop.states.size();
    for (size_t i = 0; i < count; ++i) {
      loop.stacked ? reserve(loop.states[i], {})
                   : context_.place(loop.states[i], context_.storage_of(stage.results()[i]));
      emit_copy(*stage.copies()[i], context_.storage_of(loop.states[i]));
    }
    const Expr step = map_operands(loop.step, [&](Expr bound) { return context_.hoist_extents(bound); });
    context_.run_time_sizes.try_emplace(step);
    const auto emit_body = [&] {
      emit_block(*flow_.inside(stage).second);
      for (size_t i = 0; i < count; ++i) emit_copy(*stage.copies()[count + i], context_.storage_of(loop.states[i]));
      for (size_t i = 0; loop.stacked && i < count; ++i) {
        if (!used_.contains(stage.results()[i])) continue;
        Storage slice = context_.storage_of(loop.states[i]);
        slice.buffer = context_.storage_of(stage.results()[i]).buffer;
        slice.start = ir::simplify(step * slice.size());
        emit_copy(*stage.copies()[2 * count + i], slice);
      }
    };

    const Expr going = is_true(stage.elements[0]) ? Expr() : ir::variable("going", ir::Type::handle_to(boolean));
    if (going) {
      context_.emit(allocate(going, 1));
      context_.emit(ir::stmt(ir::Store{going, 0, ir::truth(true)}));
    }
    const auto emit_step = [&] {
      emit_block(*flow_.inside(stage).first);
      if (!going) return emit_body();
      context_.emit(ir::stmt(ir::Store{going, 0, context_.on_host(stage.elements[0])}));
      context_.emit(ir::stmt(ir::If{ir::load(going, 0), context_.nested_block(emit_body)}));
    };
    const bool outer = std::exchange(in_early_exit_, in_early_exit_ || going);
    const ir::Stmt body = context_.nested_block(emit_step, step);
    in_early_exit_ = outer;
    context_.emit(
        ir::stmt(ir::For{step, step.extent(), ir::LoopKind::Serial, body, {}, going ? ir::load(going, 0) : Expr()}));
  }

  DefContext context_;
  schedule::ControlFlow flow_;
  Sharing sharing_;
  ir::Entry& entry_;
  Journals& journals_;
  /// By `Sharing::owner_of`.
  std::unordered_map<Tensor, Storage> buffers_;
  std::unordered_set<Tensor> used_;
  /// The requirements that hold here already.
  Exprs checked_;
  int scalars_ = 0;
  /// Within a loop whose steps data may cut short.
  bool in_early_exit_ = false;
  /// The positions of the outputs that data sizes, and whose room is yet to be checked.
  std::vector<size_t> unreported_;
};

}  // namespace

Exprs parameters_of(const ir::Entry& entry) {
  Exprs parameters;
  for (const std::vector<ir::Port>* ports : {&entry.inputs, &entry.outputs}) {
    for (const ir::Port& port : *ports) parameters.insert(parameters.end(), {port.buffer, port.extents});
  }
  parameters.insert(parameters.end(), entry.dimensions.begin(), entry.dimensions.end());
  parameters.insert(parameters.end(),
                    {entry.workspace, entry.workspace_room, entry.pool, entry.timings, entry.variant});
  std::erase(parameters, Expr());
  return parameters;
}

void add_entry(ModuleBuilder& module, const schedule::Versions& versions) {
  ir::Entry entry = declared(versions[0].schedule->def(), module.options());
  ir::Intervals run_time_sizes;
  Journals journals;
  ir::Stmt body = nullptr;
  for (size_t i = versions.size(); i-- > 0;) {
    schedule::Version version = versions[i];
    if (module.position() > 0) version.schedule = version.followers[module.position() - 1];
    if (SharedCopies* shared = module.shared_copies()) shared->pair(*versions[i].schedule, *version.schedule);
    const ir::Stmt own = VersionBuilder(module, version, entry, journals).build(run_time_sizes);
    body = body == nullptr ? own : ir::stmt(ir::If{versions[i].suits, own, body});
  }
  body = plan_workspace(simplify_statements(body), run_time_sizes, journals.bytes(), module, entry);
  body = journals.around(body, entry.workspace);

  entry.function = fmt::format("def_{}", module.module().entries.size());
  const Exprs parameters = parameters_of(entry);
  if (!journals.empty()) {
    entry.undo = entry.function + "_undo";
    module.module().functions.push_back({entry.undo, parameters, journals.undo(entry.workspace), module.variant()});
  }
  module.module().functions.push_back({entry.function, parameters, body, module.variant()});
  module.module().entries.push_back(std::move(entry));
}

}  // namespace tdsl::lowering
