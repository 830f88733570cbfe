#include "tensor/codegen/intrinsics.h"

#include <string>

#include "tensor/ir/arena.h"

namespace tdsl::codegen {

using ir::Expr;
using ir::Exprs;
using ir::Type;
using enum ir::TypeClass;

namespace {

constexpr char kInvokePrefix = '@';

const ir::Intrinsic& invocation(std::string_view function, bool pure) {
  const char* name = ir::Arena::current().copy(kInvokePrefix + std::string(function));
  return *ir::make<ir::Intrinsic>(ir::Intrinsic{name, Any, {Any}, /*variadic=*/true, pure});
}

}  // namespace

const ir::Intrinsic kBufferData{.name = "buffer_data", .result = Handle, .parameters = {Handle}, .pure = false};
const ir::Intrinsic kBufferConstData{
    .name = "buffer_const_data", .result = Handle, .parameters = {Handle}, .pure = false};
const ir::Intrinsic kCreateBuffer{
    .name = "create_buffer", .result = Handle, .parameters = {Handle, Index}, .variadic = true, .pure = false};
const ir::Intrinsic kUnpack{.name = "unpack", .result = Any, .parameters = {Handle, Index}, .pure = false};
const ir::Intrinsic kConstructArguments{
    .name = "construct_arguments", .result = Handle, .parameters = {Any}, .variadic = true, .pure = false};
const ir::Intrinsic kLoadHandle{.name = "load_handle", .result = Handle, .parameters = {Handle, Index}, .pure = false};
const ir::Intrinsic kNullHandle{.name = "null_handle", .result = Handle, .parameters = {}};
const ir::Intrinsic kAddress{.name = "address", .result = Index, .parameters = {Handle}};
const ir::Intrinsic kExchange{.name = "exchange", .result = Int32, .parameters = {Handle, Int32}, .pure = false};

Expr buffer_data(Expr tensor, DType element) { return ir::call(kBufferData, Type::handle_to(element), {tensor}); }

Expr buffer_const_data(Expr tensor, DType element) {
  return ir::call(kBufferConstData, Type::handle_to(element), {tensor});
}

Expr create_buffer(Expr data, const Exprs& shape) {
  Exprs arguments{data};
  arguments.insert(arguments.end(), shape.begin(), shape.end());
  return ir::call(kCreateBuffer, Type::handle_to(u8), arguments);
}

Expr unpack(Expr values, Expr position, Type type) { return ir::call(kUnpack, type, {values, position}); }

Expr construct_arguments(const Exprs& arguments) {
  return ir::call(kConstructArguments, Type::handle_to(u8), arguments);
}

Expr load_handle(Expr record, int64_t offset, DType element) {
  return ir::call(kLoadHandle, Type::handle_to(element), {record, offset});
}

Expr null_handle(DType element) { return ir::call(kNullHandle, Type::handle_to(element), {}); }

Expr address(Expr handle) { return ir::call(kAddress, i64, {handle}); }

Expr exchange(Expr handle, Expr value) { return ir::call(kExchange, i32, {handle, value}); }

Expr invoke(std::string_view function, Type result, const Exprs& arguments) {
  return ir::call(invocation(function, false), result, arguments);
}

Expr invoke_math(std::string_view function, const Exprs& arguments) {
  return ir::call(invocation(function, true), f64, arguments);
}

std::string_view invoked_function(const ir::Intrinsic& intrinsic) {
  return intrinsic.name.starts_with(kInvokePrefix) ? intrinsic.name.substr(1) : std::string_view();
}

}  // namespace tdsl::codegen
