// The intrinsics that only code generation makes: those of the packed convention, and calls out of the IR.
#pragma once

#include <string_view>

#include "tensor/ir/intrinsic.h"

namespace tdsl::codegen {

/// The elements of a DLPack tensor.
ir::Expr buffer_data(ir::Expr tensor, DType element);
extern const ir::Intrinsic kBufferData;
/// The same, for elements that do not change during the call. A store through it is an internal error.
ir::Expr buffer_const_data(ir::Expr tensor, DType element);
extern const ir::Intrinsic kBufferConstData;

/// A dense DLPack tensor over `data`, on the stack of the function.
ir::Expr create_buffer(ir::Expr data, const ir::Exprs& shape);
extern const ir::Intrinsic kCreateBuffer;

/// One of an array of `tdsl_value`s, as an `i64`, an `f64` or a handle.
ir::Expr unpack(ir::Expr values, ir::Expr position, ir::Type type);
extern const ir::Intrinsic kUnpack;

/// An array of `tdsl_value`s, on the stack of the function. Each argument is an `i64`, an `f64` or a handle.
ir::Expr construct_arguments(const ir::Exprs& arguments);
extern const ir::Intrinsic kConstructArguments;

/// The pointer that is stored `offset` bytes past `record`.
ir::Expr load_handle(ir::Expr record, int64_t offset, DType element);
extern const ir::Intrinsic kLoadHandle;

ir::Expr null_handle(DType element);
extern const ir::Intrinsic kNullHandle;

/// A handle's address, as an `i64`.
ir::Expr address(ir::Expr handle);
extern const ir::Intrinsic kAddress;

/// Atomically replaces the `i32` at `handle`, and gives what was there.
ir::Expr exchange(ir::Expr handle, ir::Expr value);
extern const ir::Intrinsic kExchange;

/// A call to a function of the module or of the runtime. Unlike `ir::Call` it gives the result.
ir::Expr invoke(std::string_view function, ir::Type result, const ir::Exprs& arguments);
/// A call to a function of the C library's, which takes and gives `f64`s.
ir::Expr invoke_math(std::string_view function, const ir::Exprs& arguments);
/// The function that either of those calls; empty for any other intrinsic.
std::string_view invoked_function(const ir::Intrinsic& intrinsic);

}  // namespace tdsl::codegen
