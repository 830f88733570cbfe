#include "tensor/ir/intrinsic.h"

#include <algorithm>
#include <bit>

#include "tensor/ir/arena.h"
#include "tensor/ir/graph.h"
#include "tensor/ir/look_up.h"

namespace tdsl::ir {
namespace {

bool admits(TypeClass type_class, Type type) {
  switch (type_class) {
    case TypeClass::Any: return true;
    case TypeClass::Handle: return type.handle;
    case TypeClass::Index: return type == i64;
    case TypeClass::Int32: return type == i32;
  }
  return false;
}

}  // namespace

const Intrinsic kAddressOf{"address_of", TypeClass::Handle, {TypeClass::Handle, TypeClass::Index}};
const Intrinsic kPrefetch{"prefetch", TypeClass::Int32, {TypeClass::Handle}, false, false};
const Intrinsic kClock{"clock", TypeClass::Index, {}, false, false};
const Intrinsic kPoolWidth{"pool_width", TypeClass::Index, {}, false, false};
const Intrinsic kLookUp{"look_up", TypeClass::Any, {TypeClass::Any}, true};
const Intrinsic kTable{"table", TypeClass::Handle, {TypeClass::Handle, TypeClass::Index}};

int64_t table_length(DType type) {
  if (type == boolean) return 0;
  return size_of(type) == 1 ? 256 : size_of(type) == 4 ? 16 : 0;
}

bool is_table_read(Expr e) {
  return e.is(Op::Read) && table_length(e.dtype()) > 0 && e.tensor()->rank() == 1 &&
         e.tensor()->shape[0] == table_length(e.dtype()) && holds(e[0], kReads);
}

Expr table_load(Expr buffer, Expr index) {
  const DType bits = unsigned_of(size_of(buffer.dtype()));
  const Expr place = binary(Op::BitAnd, cast(bits, index), integer(bits, table_length(buffer.dtype()) - 1));
  return load(call(kTable, buffer.type(), {buffer, Expr(0)}), cast(i64, place));
}

Expr look_up(Expr codes, const std::array<uint8_t, 16>& table) {
  Exprs operands = {codes};
  for (const uint32_t word : std::bit_cast<std::array<uint32_t, 4>>(table)) operands.push_back(integer(u32, word));
  return call(kLookUp, codes.type(), operands);
}

bool matches(const Intrinsic& intrinsic, Type result, std::span<const Expr> arguments) {
  const size_t declared = intrinsic.parameters.size();
  if (intrinsic.variadic ? arguments.size() + 1 < declared : arguments.size() != declared) return false;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!admits(intrinsic.parameters[std::min(i, declared - 1)], arguments[i].type())) return false;
  }
  return admits(intrinsic.result, result);
}

Expr address_of(Expr buffer, Expr index, DType element) {
  return call(kAddressOf, Type::handle_to(element), {buffer, index});
}

Expr prefetch(Expr handle) { return call(kPrefetch, i32, {handle}); }

Expr llvm_intrinsic(std::string_view name, Type result, const Exprs& arguments) {
  const Intrinsic declaration{Arena::current().copy(name), TypeClass::Any, {TypeClass::Any}, true};
  return call(*make<Intrinsic>(declaration), result, arguments);
}

Expr llvm_effect(std::string_view name, const Exprs& arguments) {
  const Intrinsic declaration{Arena::current().copy(name), TypeClass::Int32, {TypeClass::Any}, true, false};
  return call(*make<Intrinsic>(declaration), i32, arguments);
}

Expr clock_nanoseconds() { return call(kClock, i64, {}); }

Expr pool_width() { return call(kPoolWidth, i64, {}); }

}  // namespace tdsl::ir
