#include "tensor/codegen/emit/tables.h"

#include <optional>

#include "tensor/ir/look_up.h"

namespace tdsl::codegen {
namespace {

using llvm::Value;

/// Taking a lane's index out, loading, and putting the byte in.
constexpr int kInstructionsPerLane = 3;

/// An instruction that looks each of its lanes up in a piece of a table.
struct Shuffle {
  std::string_view intrinsic;
  int lanes;
  /// The piece is so many operands, each of which holds so many bytes as often as they fit.
  int operands;
  int bytes;
  /// Where the indices stand among the operands.
  int position;

  int piece() const { return operands * bytes; }
};

std::optional<Shuffle> shuffle_of(const Machine& machine) {
  if (machine.permutes_bytes) return Shuffle{"llvm.x86.avx512.vpermi2var.qi.512", 64, 2, 64, 1};
  if (machine.family == Target::Family::AArch64) return Shuffle{"llvm.aarch64.neon.tbl4.v16i8", 16, 4, 16, 4};
  if (machine.family == Target::Family::Wasm) return Shuffle{"llvm.wasm.swizzle", 16, 1, 16, 1};
  if (machine.family != Target::Family::X86) return {};
  if (machine.has_masks) return Shuffle{"llvm.x86.avx512.pshuf.b.512", 64, 1, 16, 1};
  if (machine.find_dot({i16, i16, 2}, 8) != nullptr) return Shuffle{"llvm.x86.avx2.pshuf.b", 32, 1, 16, 1};
  return {};
}

/// `count` lanes that go round the vector's own.
Value* cycled(llvm::IRBuilder<>& builder, Value* vector, int count) {
  const auto lanes = static_cast<int>(llvm::cast<llvm::FixedVectorType>(vector->getType())->getNumElements());
  std::vector<int> picks(count);
  for (int lane = 0; lane < count; ++lane) picks[lane] = lane % lanes;
  return builder.CreateShuffleVector(vector, picks);
}

/// Each lane's byte among the `size` from `first`. Its index's upper bits choose between the pieces.
Value* look_up(Emitter& emitter, const Shuffle& shuffle, Value* first, int size, Value* indices) {
  llvm::IRBuilder<>& builder = emitter.builder;
  const auto after = [&](int bytes) { return builder.CreatePtrAdd(first, builder.getInt64(bytes)); };
  if (size > shuffle.piece()) {
    Value* lower = look_up(emitter, shuffle, first, size / 2, indices);
    Value* upper = look_up(emitter, shuffle, after(size / 2), size / 2, indices);
    return builder.CreateSelect(builder.CreateIsNull(builder.CreateAnd(indices, size / 2)), lower, upper);
  }
  Values operands;
  llvm::Type* part = llvm::FixedVectorType::get(builder.getInt8Ty(), shuffle.bytes);
  for (int start = 0; start < size; start += shuffle.bytes)
    operands.push_back(cycled(builder, builder.CreateAlignedLoad(part, after(start), llvm::Align(1)), shuffle.lanes));
  operands.insert(operands.begin() + shuffle.position, builder.CreateAnd(indices, size - 1));
  return call_llvm(emitter, shuffle.intrinsic, indices->getType(), operands);
}

}  // namespace

Value* emit_table_load(Emitter& emitter, ir::Expr load) {
  if (!load[0].is(ir::Op::Intrinsic) || &load[0].intrinsic() != &ir::kTable || !is_true(load[2])) return nullptr;
  const std::optional<Shuffle> shuffle = shuffle_of(emitter.machine);
  const int lanes = load.lanes();
  // Each piece takes a shuffle and a choice.
  if (!shuffle || lanes > shuffle->lanes || 2 * ir::kTableBytes / shuffle->piece() >= kInstructionsPerLane * lanes)
    return nullptr;
  Value* indices = cycled(emitter.builder, emitter.value(ir::cast(u8, load[1])), shuffle->lanes);
  return cycled(emitter.builder, look_up(emitter, *shuffle, emitter.value(load[0]), ir::kTableBytes, indices), lanes);
}

}  // namespace tdsl::codegen
