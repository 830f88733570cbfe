// The public face of schedules. Each method spells a directive and hands it to the def's schedule.
#include "tdsl/registry.h"
#include "tdsl/text.h"
#include "tensor/ir/arena.h"
#include "tensor/ir/fail.h"
#include "tensor/schedule/schedule.h"
#include "tensor/value/internal.h"

namespace tdsl {
namespace {

schedule::Schedule& schedule_of(DefNode* def) {
  if (def->schedule == nullptr) def->schedule = ir::make<schedule::Schedule>(*def);
  return *def->schedule;
}

schedule::StageNode& node_of(DefNode* def, const char* name) {
  return schedule_of(def).stage_of(schedule_of(def).tensor_named(name));
}

int64_t known_number(std::string_view what, Value value) {
  const std::optional<int64_t> number = value.as_int();
  if (!number) fail("{} must be a whole number known at build time, not {}", what, value.describe());
  return *number;
}

}  // namespace

Loop::Loop(const char* name) : name_(ir::Arena::current().copy(name)) {}
Loop::Loop(const std::string& name) : Loop(name.c_str()) {}

Loop::Loop(Value axis) {
  const ir::Expr variable = axis.kind() == Value::Kind::Scalar ? to_expr(axis) : ir::Expr();
  if (!variable || !variable.is(ir::Op::Variable)) fail("expected a loop, found {}", axis.describe());
  name_ = variable.symbol()->name;
}

std::string Stage::name_of(Loop loop) const {
  const auto* owner = static_cast<const schedule::StageNode*>(loop.owner_);
  if (owner != nullptr && owner != &node_of(def_, name_)) {
    fail("that loop belongs to {}, not to {}", source_name(owner->name), source_name(name_));
  }
  return loop.name_;
}

Loop Stage::loop_named(const std::string& name) const {
  Loop loop(name);
  loop.owner_ = &node_of(def_, name_);
  return loop;
}

Loop Stage::axis(int position) const {
  const schedule::StageNode& stage = node_of(def_, name_);
  schedule::StageNode preview = stage;
  if (preview.has_loops()) schedule_of(def_).open(preview);
  const size_t count = preview.is_open() ? preview.loops().body.all_axes().size() : 0;
  if (position < 0 || static_cast<size_t>(position) >= count) {
    fail("{} has {} {}, so there is no axis {}", source_name(name_), count, count == 1 ? "axis" : "axes", position);
  }
  return loop_named(preview.loops().nest.loops[position].name);
}

std::vector<Loop> Stage::direct(std::string_view directive, const Arguments& arguments) const {
  const DirectiveInfo* info = find_directive(directive);
  if (info == nullptr) fail("there is no directive called {}", source_name(directive));
  const Stage other = arguments.tensors.empty() ? *this : arguments.tensors[0];
  schedule::Directive line{info->name, name_, {}, {}, arguments.tensors.empty() ? arguments.word : other.name_};
  for (const Loop loop : arguments.loops)
    line.loops.push_back((info->names_loop_of_argument ? other : *this).name_of(loop));
  for (const Value number : arguments.numbers)
    line.numbers.push_back(known_number(fmt::format("a number in {}", directive), number));
  std::vector<Loop> made;
  for (const std::string& name : schedule_of(def_).apply(std::move(line))) made.push_back(loop_named(name));
  return made;
}

std::vector<Loop> Stage::split(Loop loop, const std::vector<Value>& sizes) const {
  return direct("split", {.loops = {loop}, .numbers = sizes});
}
Loop Stage::fuse(const std::vector<Loop>& loops) const { return direct("fuse", {loops})[0]; }
void Stage::reorder(const std::vector<Loop>& loops) const { direct("reorder", {loops}); }
void Stage::parallel(Loop loop) const { direct("parallel", {.loops = {loop}}); }
void Stage::vectorize(Loop loop) const { direct("vectorize", {.loops = {loop}}); }
void Stage::unroll(Loop loop) const { direct("unroll", {.loops = {loop}}); }
void Stage::compute_at(Stage consumer, Loop loop) const { direct("compute_at", {{loop}, {consumer}}); }
void Stage::compute_inline() const { direct("inline", {}); }
void Stage::compute_root() const { direct("compute_root", {}); }
void Stage::pack(Stage tensor) const { direct("pack", {.tensors = {tensor}}); }
void Stage::pack(Stage tensor, Loop at) const { direct("pack", {{at}, {tensor}}); }
void Stage::prefetch(Stage tensor, Loop at, Value ahead) const {
  direct("prefetch", {{at}, {tensor}, std::vector(1, ahead)});
}
void Stage::store(const std::vector<Loop>& order) const { direct("store", {order}); }
void Stage::store_in(Stage consumer) const { direct("store_in", {.tensors = {consumer}}); }
void Stage::algorithm(std::string_view name) const { direct("algorithm", {.word = std::string(name)}); }
void Stage::dot(std::string_view instruction) const { direct("dot", {.word = std::string(instruction)}); }

Stage Def::operator[](const char* path) const { return (*this)[std::string(path)]; }

Stage Def::operator[](const std::string& path) const {
  const schedule::Schedule& schedule = schedule_of(node_);
  return {node_, schedule.name_of(schedule.tensor_named(path)).c_str()};
}

Stage Def::operator[](Value tensor) const {
  const schedule::Schedule& schedule = schedule_of(node_);
  const ir::Tensor found = to_tensor(tensor);
  if (schedule.has(found)) return {node_, schedule.name_of(found).c_str()};
  if (!found->name.empty()) return (*this)[found->name];
  fail("{} is not a tensor that the outputs of {} need; name it with let", tensor.describe(), source_name(name()));
}

void Def::check_schedule() const {
  if (node_->schedule != nullptr) node_->schedule->check();
}

}  // namespace tdsl
