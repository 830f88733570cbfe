// The public face of schedules. Each method spells a directive and hands it to the def's schedule.
#include "tdsl/text.h"
#include "tensor/ir/arena.h"
#include "tensor/ir/fail.h"
#include "tensor/schedule/schedule.h"
#include "tensor/value/internal.h"

namespace tdsl {
namespace {

using schedule::Verb;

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

std::vector<std::string> Stage::names_of(const std::vector<Loop>& loops) const {
  std::vector<std::string> names;
  for (const Loop loop : loops) names.push_back(name_of(loop));
  return names;
}

Loop Stage::axis(int position) const {
  const schedule::StageNode& stage = node_of(def_, name_);
  schedule::StageNode preview = stage;
  if (preview.has_loops()) schedule_of(def_).open(preview);
  const size_t count = preview.body ? preview.body->all_axes().size() : 0;
  if (position < 0 || static_cast<size_t>(position) >= count) {
    fail("{} has {} {}, so there is no axis {}", source_name(name_), count, count == 1 ? "axis" : "axes", position);
  }
  return loop_named(preview.nest.loops[position].name);
}

std::vector<Loop> Stage::split(Loop loop, const std::vector<Value>& sizes) const {
  std::vector<int64_t> numbers;
  for (const Value size : sizes) numbers.push_back(known_number("the size of a split", size));
  std::vector<Loop> loops;
  for (const std::string& name : schedule_of(def_).apply({Verb::Split, name_, {name_of(loop)}, numbers}))
    loops.push_back(loop_named(name));
  return loops;
}

Loop Stage::fuse(const std::vector<Loop>& loops) const {
  return loop_named(schedule_of(def_).apply({Verb::Fuse, name_, names_of(loops)})[0]);
}

void Stage::reorder(const std::vector<Loop>& loops) const {
  schedule_of(def_).apply({Verb::Reorder, name_, names_of(loops)});
}
void Stage::store(const std::vector<Loop>& order) const {
  schedule_of(def_).apply({Verb::Store, name_, names_of(order)});
}
void Stage::store_in(Stage consumer) const { schedule_of(def_).apply({Verb::StoreIn, name_, {}, {}, consumer.name_}); }
void Stage::parallel(Loop loop) const { schedule_of(def_).apply({Verb::Parallel, name_, {name_of(loop)}}); }
void Stage::vectorize(Loop loop) const { schedule_of(def_).apply({Verb::Vectorize, name_, {name_of(loop)}}); }
void Stage::unroll(Loop loop) const { schedule_of(def_).apply({Verb::Unroll, name_, {name_of(loop)}}); }
void Stage::compute_inline() const { schedule_of(def_).apply({Verb::Inline, name_}); }
void Stage::compute_root() const { schedule_of(def_).apply({Verb::ComputeRoot, name_}); }

void Stage::compute_at(Stage consumer, Loop loop) const {
  schedule_of(def_).apply({Verb::ComputeAt, name_, {consumer.name_of(loop)}, {}, consumer.name_});
}

void Stage::pack(Stage tensor) const { schedule_of(def_).apply({Verb::Pack, name_, {}, {}, tensor.name_}); }
void Stage::pack(Stage tensor, Loop at) const {
  schedule_of(def_).apply({Verb::Pack, name_, {name_of(at)}, {}, tensor.name_});
}

void Stage::prefetch(Stage tensor, Loop at, Value ahead) const {
  schedule_of(def_).apply({Verb::Prefetch, name_, {name_of(at)}, {known_number("ahead", ahead)}, tensor.name_});
}

void Stage::algorithm(std::string_view name) const {
  schedule_of(def_).apply({Verb::Algorithm, name_, {}, {}, std::string(name)});
}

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
