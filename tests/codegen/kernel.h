// Modules of one def, written directly in loop IR.
#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <string>
#include <vector>

#include "tdsl/module.h"
#include "tensor/codegen/interface/statements.h"
#include "tensor/ir/module.h"
#include "tensor/target/resolve.h"
#include "tests/support/arrays.h"

namespace tdsl::codegen {

using testing::array_of;
using testing::items_of;
class Kernel {
 public:
  Kernel() {
    entry.workspace = handle("workspace");
    entry.workspace_bytes = 0;
    entry.pool = handle("pool");
  }

  Expr dimension(const std::string& name) { return entry.dimensions.emplace_back(ir::dimension(name)); }

  Expr input(const std::string& name, DType type, const Exprs& shape) {
    entry.inputs.push_back({name, type, shape, handle(name, type)});
    return entry.parameters.emplace_back(entry.inputs.back().buffer);
  }

  Expr output(const std::string& name, DType type, const Exprs& shape) {
    return entry.outputs.emplace_back(ir::Port{name, type, shape, handle(name, type)}).buffer;
  }

  /// Makes `body` the def, and adds it to the module.
  Lowered lower(const Stmts& body) {
    Exprs parameters = entry.dimensions;
    for (const ir::Port& port : entry.inputs) parameters.push_back(port.buffer);
    for (const ir::Port& port : entry.outputs) parameters.insert(parameters.end(), {port.buffer, port.extents});
    parameters.insert(parameters.end(), {entry.workspace, entry.workspace_room, entry.pool, entry.timings});
    std::erase(parameters, Expr());
    module.functions.push_back({entry.function, parameters, ir::block(body)});
    module.entries.push_back(entry);
    return {&module, options};
  }

  Function compile(const Stmts& body) { return build(lower(body)).function(entry.name); }

  Options options;
  ir::Module module;
  ir::Entry entry{.name = "main", .function = "kernel"};
};

template <class Body>
Stmt for_each(Expr extent, const Body& body, ir::LoopKind kind = ir::LoopKind::Serial, Expr pool = {}) {
  const Expr i = ir::index_variable("i", 0, extent);
  return ir::stmt(ir::For{i, extent, kind, ir::block(body(i)), pool});
}

/// The indices of block `i`.
inline Expr block_of(Expr i, int lanes) { return lanes == 1 ? i : ir::ramp(i * lanes, 1, lanes); }

/// This machine's CPU, and the lesser ones for which code differs and which it can stand in for.
inline std::vector<std::string> cpus() {
  const Target host = resolve_target({});
  if (host.family != Target::Family::X86) return {"native"};
  if (host.vector_bytes == 64) return {"native", "x86-64-v3", "x86-64"};
  return {"native", "x86-64"};
}

}  // namespace tdsl::codegen
