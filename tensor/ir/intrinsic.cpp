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

bool is_table_read(Expr e) {
  return e.is(Op::Read) && size_of(e.dtype()) == 1 && e.dtype() != boolean && e.tensor()->rank() == 1 &&
         e.tensor()->shape[0] == kTableBytes && holds(e[0], kReads);
}

Expr table_load(Expr buffer, Expr index) {
  return load(call(kTable, buffer.type(), {buffer, Expr(0)}), cast(i64, cast(u8, index)));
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
