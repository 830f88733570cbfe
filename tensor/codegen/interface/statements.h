// Short spellings for the statements of this folder.
#pragma once

#include "tensor/codegen/intrinsics.h"
#include "tensor/ir/stmt.h"

namespace tdsl::codegen {

using ir::Expr;
using ir::Exprs;
using ir::Stmt;
using ir::Stmts;

inline Expr handle(std::string_view name, DType element = u8) {
  return ir::variable(name, ir::Type::handle_to(element));
}
inline Expr word(int64_t value) { return ir::integer(i32, value); }
inline Expr is_set(Expr pointer) { return ir::ne(address(pointer), 0); }
/// The element that is `offset` bytes past a handle to bytes.
inline Expr load_at(Expr record, int64_t offset, DType type) {
  return ir::load(ir::address_of(record, offset, type), 0);
}

inline Stmt let(Expr variable, Expr value) { return ir::stmt(ir::Let{variable, value}); }
inline Stmt store(Expr buffer, Expr index, Expr value) { return ir::stmt(ir::Store{buffer, index, value}); }
inline Stmt on_stack(Expr buffer, int64_t count) { return ir::stmt(ir::Allocate{buffer, count, ir::Memory::Stack}); }
inline Stmt repeat(Expr index, const Stmts& body) {
  return ir::stmt(ir::For{index, index.extent(), ir::LoopKind::Serial, ir::block(body)});
}
inline Stmt evaluate(Expr e) { return ir::stmt(ir::Evaluate{e}); }
inline Stmt call(const std::string& function, Exprs arguments) {
  return ir::stmt(ir::Call{function, std::move(arguments)});
}
inline Stmt unless(Expr condition, Expr status) { return ir::stmt(ir::Assert{condition, status}); }
/// Returns `status`, a variable or a load, if it is a failure.
inline Stmt pass_on(Expr status) { return unless(eq(status, word(0)), status); }

}  // namespace tdsl::codegen
