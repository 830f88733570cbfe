#include "tensor/lower/module_builder.h"

#include <algorithm>

#include "tensor/arith/simplify.h"
#include "tensor/ir/fail.h"
#include "tensor/ir/print.h"
#include "tensor/ir/visit.h"
#include "tensor/lower/passes.h"

namespace tdsl::lowering {

using ir::Expr;
using ir::Exprs;

namespace {

/// The variables that a nest needs from outside, with those that the ranges of its variables use: passes may bring
/// them into the open.
Exprs variables_with_ranges(ir::Stmt nest) {
  Exprs variables = ir::unbound_variables(nest);
  const auto add_range = [&](Expr variable) {
    for (const Expr bound : variable.operands()) {
      for (const Expr used : ir::collect(bound, ir::Op::Variable)) {
        if (std::ranges::count(variables, used) == 0) variables.push_back(used);
      }
    }
  };
  ir::visit(nest, [&](ir::Stmt s) {
    if (const auto* loop = ir::as<ir::For>(s)) add_range(loop->index);
  });
  for (size_t i = 0; i < variables.size(); ++i) add_range(variables[i]);
  return variables;
}

}  // namespace

void ModuleBuilder::begin_follower() {
  ++position_;
  kernels_.clear();
}

Expr ModuleBuilder::data_of(ir::Tensor tensor, std::string_view name) {
  const auto [entry, is_new] = data_.try_emplace(tensor);
  if (is_new) {
    entry->second = ir::variable(name, ir::Type::handle_to(tensor->dtype));
    constants_.push_back(tensor);
  }
  return entry->second;
}

Expr ModuleBuilder::code_of(const std::string& message) {
  const auto [entry, is_new] =
      codes_.try_emplace(message, ir::kFirstMessage + static_cast<int>(module_.messages.size()));
  if (is_new) module_.messages.push_back(message);
  return ir::integer(i32, entry->second);
}

ModuleBuilder::Kernel ModuleBuilder::make_kernel(ir::Stmt nest, const Exprs& variables) {
  Kernel kernel{fmt::format("kernel_{}{}", kernels_.size(), position_ > 0 ? fmt::format(".{}", position_) : ""),
                variables};
  const ir::Stmt body = extract_scratch(run_passes(nest, target(), options_.verify), kernel.scratch);
  kernel.used = ir::unbound_variables(body);
  module_.functions.push_back({kernel.name, kernel.used, body, variant()});
  if (!saves_memory()) return kernel;
  Exprs buffers = kernel.used;
  for (Expr& buffer : buffers) {
    const auto is_it = [&](ir::Tensor constant) { return data_.at(constant) == buffer; };
    if (std::ranges::count(variables, buffer) == 0 || std::ranges::any_of(constants_, is_it)) buffer = {};
  }
  for (const Lead& lead : leads_[kernel.name] = leads_of(nest, buffers)) {
    for (const size_t position : {lead.written, lead.read})
      module_.functions.back().overlapping.push_back(kernel.used[position]);
  }
  return kernel;
}

ir::Stmts ModuleBuilder::call_kernel(ir::Stmt nest) {
  if (ir::is_empty(nest)) return {};
  const Exprs variables = variables_with_ranges(nest);
  const std::string key = ir::canonical_text({"", variables, nest});
  auto known = kernels_.find(key);
  if (known == kernels_.end()) known = kernels_.emplace(key, make_kernel(nest, variables)).first;
  const Kernel& kernel = known->second;

  ir::ExprMap arguments;
  for (size_t i = 0; i < variables.size(); ++i) arguments.emplace(kernel.variables[i], variables[i]);
  ir::Stmts statements;
  for (const ir::Allocate& scratch : kernel.scratch) {
    const Expr buffer = ir::variable(scratch.buffer.symbol()->name, scratch.buffer.type());
    statements.push_back(
        ir::stmt(ir::Allocate{buffer, ir::substitute(scratch.count, arguments), ir::Memory::Workspace}));
    arguments.emplace(scratch.buffer, buffer);
  }
  ir::Call call{kernel.name, {}};
  for (const Expr parameter : kernel.used) call.arguments.push_back(arguments.at(parameter));
  statements.push_back(ir::stmt(std::move(call)));
  return statements;
}

ir::Module ModuleBuilder::finish() {
  for (const ir::Tensor constant : constants_) module_.data.push_back({data_.at(constant), constant});
  return std::move(module_);
}

}  // namespace tdsl::lowering
