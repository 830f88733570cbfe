#include "tensor/codegen/interface/overlap.h"

#include "tdsl/runtime.h"
#include "tensor/codegen/interface/statements.h"

namespace tdsl::codegen {
namespace {

using ir::load;

Expr bytes_of(const ir::Port& port) {
  // The capacity is the caller's figure, and might overflow.
  if (port.extents) return min(max(load(port.extents, 0), 0), ir::kMaxExtent) * size_of(port.dtype);
  Expr bytes = size_of(port.dtype);
  for (const Expr extent : port.shape) bytes = bytes * max(extent, 0);
  return bytes;
}

}  // namespace

// It loops over a table, since code for each pair would grow with the square of the arguments.
std::string add_overlap_check(Interface& interface) {
  const Expr starts = handle("starts", u64);
  const Expr sizes = handle("sizes", u64);
  const Expr inputs = ir::variable("inputs", i64);
  const Expr others = ir::variable("others", i64);
  const Expr written = ir::index_variable("written", 0, others);
  const Expr a = inputs + written;
  const Expr b = ir::index_variable("earlier", 0, a);
  // The difference wraps round if the one starts before the other.
  const auto starts_outside = [&](Expr one, Expr other) {
    return either(le(load(sizes, other), load(starts, one) - load(starts, other)),
                  eq(load(sizes, one), ir::integer(u64, 0)));
  };
  const Stmt check = unless(both(starts_outside(a, b), starts_outside(b, a)), word(TDSL_OVERLAP));
  return interface.add("check_overlap", {starts, sizes, inputs, others}, {repeat(written, {repeat(b, {check})})});
}

Stmts check_overlap(const std::string& function, const ir::Entry& entry) {
  const Expr starts = handle("starts", u64);
  const Expr sizes = handle("sizes", u64);
  Stmts body;
  int64_t count = 0;
  const auto add = [&](Expr buffer, Expr bytes) {
    body.push_back(store(starts, count, ir::cast(u64, address(buffer))));
    body.push_back(store(sizes, count++, ir::cast(u64, bytes)));
  };
  const auto add_inputs = [&](bool are_states) {
    for (const ir::Port& port : entry.inputs) {
      if (port.is_state != are_states) continue;
      // At its own place it counts as a part of the workspace.
      const Expr is_placed =
          port.place ? eq(ir::cast(i64, address(port.buffer)), ir::cast(i64, address(entry.workspace)) + *port.place)
                     : ir::truth(false);
      add(port.buffer, port.place ? select(is_placed, 0, bytes_of(port)) : bytes_of(port));
    }
  };
  add_inputs(false);
  const int64_t inputs = count;
  add_inputs(true);
  for (const ir::Port& port : entry.outputs) add(port.buffer, bytes_of(port));
  if (entry.workspace_room) {
    add(entry.workspace, min(load(entry.workspace_room, 0), ir::kMaxExtent));
  } else if (ir::constant_value(entry.workspace_bytes) != 0) {
    add(entry.workspace, entry.workspace_bytes);
  }
  body.insert(body.begin(), {on_stack(starts, count), on_stack(sizes, count)});
  body.push_back(call(function, {starts, sizes, inputs, count - inputs}));
  return body;
}

}  // namespace tdsl::codegen
