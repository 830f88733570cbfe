#include "tensor/codegen/interface/interface.h"

#include <algorithm>

#include "tdsl/runtime.h"
#include "tensor/codegen/interface/fields.h"
#include "tensor/codegen/interface/names.h"
#include "tensor/codegen/interface/overlap.h"
#include "tensor/codegen/interface/packed.h"
#include "tensor/codegen/interface/statements.h"
#include "tensor/codegen/interface/variants.h"
#include "tensor/ir/fail.h"

namespace tdsl::codegen {
namespace {

/// Builds the functions of one def that take the header's structs.
class StructEntryBuilder {
 public:
  StructEntryBuilder(const Runner& runner, const Options& options)
      : runner_(runner),
        entry_(runner.entry),
        options_(options),
        input_fields_(input_fields(entry_, runner.machine.pointer_bytes)),
        output_fields_(output_fields(entry_, runner.machine.pointer_bytes)),
        size_type_(runner.machine.pointer_bytes == 8 ? u64 : u32) {}

  void build() const {
    Exprs parameters{inputs_, outputs_};
    if (options_.devices) parameters.push_back(devices_);
    add("run", parameters, run(runner_.run_in_own_workspace()));
    const Expr given = ir::variable("workspace_size", size_type_);
    parameters.insert(parameters.end(), {entry_.workspace, given});
    add("run_with", parameters,
        run(runner_.run(ir::cast(i64, min(ir::cast(u64, given), ir::integer(u64, INT64_MAX))))));
    if (entry_.dimensions.empty()) return;
    add_query("workspace_size", size_type_, {entry_.workspace_bytes});
    add_query("output_shapes", i64, output_extents(entry_));
  }

 private:
  void add(const std::string& name, const Exprs& parameters, const Stmts& body) const {
    const std::string function = runner_.add(name, parameters, body);
    runner_.interface.exports.push_back({function, def_stem(entry_.name, options_) + "_" + name});
  }

  static Stmt check_set(Expr pointer) { return unless(is_set(pointer), word(TDSL_NULL_POINTER)); }

  /// A tensor with no elements needs no memory.
  static Stmt check_data(const Field& field) {
    Expr may_be_null = ir::truth(false);
    for (const Expr extent : field.port->shape) {
      if (extent) may_be_null = either(may_be_null, le(extent, 0));
    }
    if (field.port->extents) may_be_null = le(ir::load(field.port->extents, 0), 0);
    return unless(either(may_be_null, is_set(field.variable)), word(TDSL_NULL_POINTER));
  }

  Stmts read_dimensions() const {
    Exprs values;
    for (const Field& field : input_fields_) {
      if (field.kind == Field::Kind::Dimension) values.push_back(load_at(inputs_, field.offset, i64));
    }
    Stmts body = runner_.bind_dimensions(values);
    if (!input_fields_.empty()) body.insert(body.begin(), check_set(inputs_));
    return body;
  }

  /// Binds all of the entry's variables but the workspace.
  Stmts read_structs() const {
    Stmts body = read_dimensions();
    Stmts checks;
    body.push_back(check_set(outputs_));
    for (const auto& [record, fields] : {std::pair(inputs_, &input_fields_), std::pair(outputs_, &output_fields_)}) {
      for (const Field& field : *fields) {
        if (field.kind == Field::Kind::Input || field.kind == Field::Kind::Output) {
          body.push_back(let(field.variable, load_handle(record, field.offset, field.port->dtype)));
          checks.push_back(check_data(field));
        } else if (field.kind != Field::Kind::Dimension) {
          body.push_back(let(field.variable, ir::address_of(record, field.offset, i64)));
        }
      }
    }
    body.insert(body.end(), checks.begin(), checks.end());
    if (options_.devices) body.push_back(check_set(devices_));
    if (const Expr pool = entry_.pool) {
      body.push_back(let(pool, options_.devices ? load_handle(devices_, 0, pool.dtype()) : null_handle(pool.dtype())));
    }
    return body;
  }

  Stmts run(Expr call) const {
    Stmts body = read_structs();
    const Expr status = ir::variable("status", i32);
    body.insert(body.end(), {let(status, call), pass_on(status)});
    return body;
  }

  void add_query(const std::string& name, DType type, const Exprs& answers) const {
    const Expr results = handle("results", type);
    Stmts body = read_dimensions();
    body.push_back(check_set(results));
    for (int i = 0; i < std::ssize(answers); ++i) body.push_back(store(results, i, ir::cast(type, answers[i])));
    add(name, {inputs_, results}, body);
  }

  const Runner& runner_;
  const ir::Entry& entry_;
  const Options& options_;
  std::vector<Field> input_fields_;
  std::vector<Field> output_fields_;
  DType size_type_;
  Expr inputs_ = handle("inputs");
  Expr outputs_ = handle("outputs");
  Expr devices_ = handle("devices");
};

bool uses_built_in_pool(const ir::Module& module, const Machine& machine) {
  bool has_parallel_loop = false;
  for (const ir::Function& function : module.functions) {
    ir::visit(function.body, [&](Stmt s) {
      const auto* loop = ir::as<ir::For>(s);
      has_parallel_loop |= loop && loop->kind == ir::LoopKind::Parallel;
    });
  }
  return has_parallel_loop && machine.has_pool() && machine.threads > 1;
}

void add_module_functions(const Lowered& lowered, const Machine& machine, Interface& interface) {
  const std::vector<ir::Entry>& entries = lowered.ir().entries;
  const Expr threads = ir::variable("threads", i32);
  Stmts set_threads;
  Stmts release;
  if (interface.uses_pool) {
    set_threads.push_back(evaluate(invoke("tdsl_pool_resize", i32, {ir::cast(i64, threads)})));
    release.push_back(evaluate(invoke("tdsl_pool_stop", i32, {})));
  }
  if (std::any_of(entries.begin(), entries.end(), [&](const ir::Entry& e) { return borrows_workspace(e, machine); })) {
    release.push_back(evaluate(invoke("tdsl_workspace_free_spares", i32, {})));
  }
  const std::string setter = interface.add("set_threads", {threads}, set_threads);
  interface.exports.push_back({setter, module_stem(lowered.options()) + "_set_threads"});
  interface.release = interface.add("release", {}, release);
  interface.holds_resources = !release.empty();
}

}  // namespace

std::string Interface::add(std::string_view name, Exprs parameters, const Stmts& body) {
  functions.push_back({fmt::format("interface.{}", name), std::move(parameters), ir::block(body)});
  return functions.back().name;
}

Expr Interface::status_for(std::string message) {
  messages.push_back(std::move(message));
  return word(ir::kFirstMessage + std::ssize(messages) - 1);
}

Interface build_interface(const Lowered& lowered, const Machine& machine) {
  const ir::Module& module = lowered.ir();
  Interface interface;
  interface.messages = module.messages;
  interface.uses_pool = uses_built_in_pool(module, machine);
  add_variant_table(module, machine, interface);
  interface.overlap_check = add_overlap_check(interface);
  const std::string tensor_check = add_tensor_check(interface, machine);
  for (size_t position = 0; position < module.entries.size(); ++position) {
    const Runner runner(module, position, machine, interface);
    StructEntryBuilder(runner, lowered.options()).build();
    interface.packed.push_back(add_packed_entry(runner, tensor_check));
    interface.exports.push_back(
        {interface.packed.back().call, def_stem(runner.entry.name, lowered.options()) + "_packed"});
  }
  add_module_functions(lowered, machine, interface);
  return interface;
}

}  // namespace tdsl::codegen
