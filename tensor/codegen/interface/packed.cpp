#include "tensor/codegen/interface/packed.h"

#include <unordered_map>

#include "tdsl/runtime.h"
#include "tensor/codegen/dlpack.h"
#include "tensor/codegen/interface/fields.h"
#include "tensor/codegen/interface/statements.h"
#include "tensor/ir/fail.h"

namespace tdsl::codegen {
namespace {

using ir::load;

/// Each tensor has one status for each of these, in a row.
enum Fault : uint8_t { kNotTensor, kDevice, kType, kRank, kShape, kStrides, kData };
constexpr const char* kFaults[] = {
    "is not a tensor",   "is not in the CPU's memory", "has another element type",    "has another rank",
    "has another shape", "is not dense and row-major", "has null or misaligned data",
};

void append(Stmts& body, const Stmts& more) { body.insert(body.end(), more.begin(), more.end()); }

/// Builds the packed functions of one def.
class PackedBuilder {
 public:
  PackedBuilder(const Runner& runner, const std::string& tensor_check)
      : runner_(runner),
        entry_(runner.entry),
        tensor_check_(tensor_check),
        layout_(runner.machine.pointer_bytes),
        arguments_(packed_arguments(entry_)),
        parameter_count_(static_cast<int>(entry_.parameters.size())) {
    for (size_t i = 0; i < arguments_.size(); ++i) {
      const PackedArgument& argument = arguments_[i];
      const std::string subject =
          fmt::format("argument {} ({}: {}) of {}", i, argument.name(), argument.type(), entry_.name);
      statuses_.push_back(argument.port ? add_faults(subject)
                                        : runner.interface.status_for(subject + " is not an integer"));
    }
  }

  PackedEntry build() {
    bind_ = runner_.add("bind", {values_, tags_, dimensions_}, bind());
    const std::string call = runner_.add("packed", {values_, tags_, count_}, run());
    return {call, runner_.add("measure", {values_, tags_, count_}, measure())};
  }

 private:
  /// Returns the first of the statuses.
  Expr add_faults(const std::string& subject) const {
    Exprs statuses;
    for (const char* fault : kFaults)
      statuses.push_back(runner_.interface.status_for(fmt::format("{} {}", subject, fault)));
    return statuses.front();
  }

  Expr tensor(int position) const { return unpack(values_, position, ir::Type::handle_to(u8)); }
  Expr shape(int position) const { return load_handle(tensor(position), layout_.shape, i64); }

  Stmt check_tensor(int position) const {
    const ir::Port& port = *arguments_[position].port;
    return call(tensor_check_,
                {values_, tags_, position, word(dlpack_type(port.dtype)), std::ssize(port.shape), statuses_[position]});
  }

  Stmt check_shape(int position) const {
    const Exprs& expected = arguments_[position].port->shape;
    const Expr given = shape(position);
    Expr agrees = ir::truth(true);
    for (int axis = 0; axis < std::ssize(expected); ++axis) {
      agrees = ir::binary(ir::Op::BitAnd, agrees, eq(load(given, axis), max(expected[axis], 0)));
    }
    return unless(agrees, statuses_[position] + word(kShape));
  }

  /// Checks the parameters, and writes the dimensions that they give.
  Stmts bind() const {
    Stmts body;
    std::unordered_map<Expr, Expr> sources;
    for (int position = 0; position < parameter_count_; ++position) {
      const PackedArgument& argument = arguments_[position];
      if (!argument.port) {
        body.push_back(unless(eq(load(tags_, position), word(TDSL_TAG_INTEGER)), statuses_[position]));
        sources[argument.variable] = unpack(values_, position, i64);
        continue;
      }
      body.push_back(check_tensor(position));
      const Exprs& extents = argument.port->shape;
      for (int axis = 0; axis < std::ssize(extents); ++axis)
        sources.try_emplace(extents[axis], load(shape(position), axis));
    }

    Exprs found;
    for (const Expr dimension : entry_.dimensions) {
      ensure(sources.contains(dimension), "a dimension is a parameter, or stands alone in an input's shape");
      found.push_back(ir::variable("found", i64));
      body.push_back(let(found.back(), sources[dimension]));
    }
    append(body, runner_.bind_dimensions(found));
    for (int position = 0; position < parameter_count_; ++position) {
      if (arguments_[position].port) body.push_back(check_shape(position));
    }
    for (int i = 0; i < std::ssize(found); ++i) body.push_back(store(dimensions_, i, found[i]));
    return body;
  }

  /// Checks the count and the parameters, and binds the dimensions.
  Stmts begin(Expr count_is_right, const std::string& message) const {
    Stmts body{unless(count_is_right, runner_.interface.status_for(message)),
               unless(both(is_set(values_), is_set(tags_)), word(TDSL_NULL_POINTER)),
               on_stack(dimensions_, std::ssize(entry_.dimensions)), call(bind_, {values_, tags_, dimensions_})};
    for (int i = 0; i < std::ssize(entry_.dimensions); ++i)
      body.push_back(let(entry_.dimensions[i], load(dimensions_, i)));
    return body;
  }

  /// An output that data sizes offers all its elements, and afterwards takes the shape that the def wrote.
  void lend_shape(int position, Stmts& before, Stmts& after) const {
    const ir::Port& port = *arguments_[position].port;
    const Expr given = handle("shape", i64);
    append(before, {let(given, shape(position)), on_stack(port.extents, 1 + std::ssize(port.shape))});
    Expr capacity = 1;
    for (int axis = 0; axis < std::ssize(port.shape); ++axis) {
      capacity = capacity * load(given, axis);
      before.push_back(store(port.extents, 1 + axis, load(given, axis)));
      after.push_back(store(given, axis, load(port.extents, 1 + axis)));
    }
    before.push_back(store(port.extents, 0, capacity));
  }

  Stmt run_in_given_workspace(Expr status) const {
    const int position = static_cast<int>(arguments_.size());
    const Expr faults = add_faults(fmt::format("argument {} (the workspace: u8[n]) of {}", position, entry_.name));
    return ir::block({call(tensor_check_, {values_, tags_, position, word(dlpack_type(u8)), 1, faults}),
                      let(entry_.workspace, buffer_data(tensor(position), entry_.workspace.dtype())),
                      entry_.workspace_room ? on_stack(entry_.workspace_room, 1) : nullptr,
                      store(status, 0, runner_.run(load(shape(position), 0)))});
  }

  Stmts run() const {
    const int64_t count = std::ssize(arguments_);
    Stmts body = begin(either(eq(count_, word(count)), eq(count_, word(count + 1))),
                       fmt::format("{} takes {} arguments: its parameters, and then its outputs", entry_.name, count));
    Stmts after;
    for (int position = 0; position < count; ++position) {
      const ir::Port* port = arguments_[position].port;
      if (!port) continue;
      if (position < parameter_count_) {
        body.push_back(
            let(port->buffer, (port->is_state ? buffer_data : buffer_const_data)(tensor(position), port->dtype)));
        continue;
      }
      append(body, {check_tensor(position), let(port->buffer, buffer_data(tensor(position), port->dtype))});
      if (port->extents) {
        lend_shape(position, body, after);
      } else {
        body.push_back(check_shape(position));
      }
    }
    const Expr status = handle("status", i32);
    if (entry_.pool) body.push_back(let(entry_.pool, null_handle(entry_.pool.dtype())));
    append(body, {on_stack(status, 1),
                  ir::stmt(ir::If{eq(count_, word(count)), store(status, 0, runner_.run_in_own_workspace()),
                                  run_in_given_workspace(status)})});
    append(body, after);
    body.push_back(pass_on(load(status, 0)));
    return body;
  }

  Stmts measure() const {
    const std::string usage = fmt::format("measuring {} takes its parameters, and then a handle", entry_.name);
    Stmts body = begin(eq(count_, word(parameter_count_ + 1)), usage);
    const Expr results = handle("results", i64);
    append(body, {unless(eq(load(tags_, parameter_count_), word(TDSL_TAG_HANDLE)), runner_.interface.status_for(usage)),
                  let(results, unpack(values_, parameter_count_, results.type())),
                  unless(is_set(results), word(TDSL_NULL_POINTER))});
    Exprs figures = output_extents(entry_);
    figures.insert(figures.begin(), entry_.workspace_bytes);
    if (entry_.timings) {
      for (const ir::KernelNote& note : entry_.notes) figures.insert(figures.end(), {note.operations, note.bytes});
    }
    for (int i = 0; i < std::ssize(figures); ++i) body.push_back(store(results, i, ir::cast(i64, figures[i])));
    return body;
  }

  const Runner& runner_;
  const ir::Entry& entry_;
  const std::string& tensor_check_;
  TensorLayout layout_;
  std::vector<PackedArgument> arguments_;
  int parameter_count_;
  /// The first of each argument's.
  Exprs statuses_;
  std::string bind_;
  Expr values_ = handle("values");
  Expr tags_ = handle("tags", i32);
  Expr count_ = ir::variable("count", i32);
  Expr dimensions_ = handle("dimensions", i64);
};

}  // namespace

std::string add_tensor_check(Interface& interface, const Machine& machine) {
  const TensorLayout layout(machine.pointer_bytes);
  const Expr values = handle("values");
  const Expr tags = handle("tags", i32);
  const Expr position = ir::variable("position", i64);
  const Expr type = ir::variable("type", i32);
  const Expr rank = ir::variable("rank", i64);
  const Expr first_status = ir::variable("first_status", i32);
  const auto check = [&](Expr condition, Fault fault) { return unless(condition, first_status + word(fault)); };

  const Expr tensor = handle("tensor");
  const Expr shape = handle("shape", i64);
  const Expr strides = handle("strides", i64);
  const Expr size = handle("size", i64);
  const Expr dense = handle("dense", boolean);
  const Expr step = ir::index_variable("step", 0, rank);
  const Expr axis = rank - 1 - step;
  const Expr extent = load(shape, axis);
  const Expr is_empty = eq(load(size, 0), 0);
  // DLPack leaves the stride of an axis of one element open.
  const Expr in_step = either(eq(extent, 1), eq(load(strides, axis, is_set(strides)), load(size, 0)));
  const Expr data = address(buffer_const_data(tensor, u8));
  const Expr element_bytes = ir::cast(i64, type / word(256) % word(256) / word(8));

  return interface.add(
      "check_tensor", {values, tags, position, type, rank, first_status},
      {check(eq(load(tags, position), word(TDSL_TAG_TENSOR)), kNotTensor),
       let(tensor, unpack(values, position, tensor.type())), check(is_set(tensor), kNotTensor),
       check(eq(load_at(tensor, layout.device_type, i32), word(kDeviceCpu)), kDevice),
       check(eq(load_at(tensor, layout.type, i32), type), kType),
       check(eq(ir::cast(i64, load_at(tensor, layout.rank, i32)), rank), kRank),
       let(shape, load_handle(tensor, layout.shape, i64)), let(strides, load_handle(tensor, layout.strides, i64)),
       check(either(is_set(shape), eq(rank, 0)), kShape), on_stack(size, 1), on_stack(dense, 1), store(size, 0, 1),
       store(dense, 0, ir::truth(true)),
       repeat(step, {check(le(0, extent), kShape), store(dense, 0, both(load(dense, 0), in_step)),
                     store(size, 0, load(size, 0) * extent)}),
       check(either(is_empty, either(negate(is_set(strides)), load(dense, 0))), kStrides),
       check(either(is_empty, both(ne(data, 0), eq(ir::binary(ir::Op::BitAnd, data, element_bytes - 1), 0))), kData)});
}

PackedEntry add_packed_entry(const Runner& runner, const std::string& tensor_check) {
  return PackedBuilder(runner, tensor_check).build();
}

Stmt call_packed(const std::string& symbol, const std::vector<PackedValue>& arguments) {
  const Expr tags = handle("tags", i32);
  Stmts body{on_stack(tags, std::ssize(arguments))};
  Exprs values;
  for (const auto& [value, shape] : arguments) {
    const bool is_tensor = value.type().handle;
    const tdsl_tag number_tag = value.dtype() == f64 ? TDSL_TAG_REAL : TDSL_TAG_INTEGER;
    ensure(is_tensor || value.type() == f64 || value.type() == i64, "a packed number has 64 bits");
    body.push_back(store(tags, std::ssize(values), word(is_tensor ? TDSL_TAG_TENSOR : number_tag)));
    values.push_back(is_tensor ? create_buffer(value, shape) : value);
  }
  const Expr status = ir::variable("status", i32);
  append(body, {let(status, invoke(symbol, i32, {construct_arguments(values), tags, word(std::ssize(values))})),
                pass_on(status)});
  return ir::block(body);
}

}  // namespace tdsl::codegen
