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
  /// The piece is so many operands, each of which holds so many entries as often as they fit.
  int operands;
  int entries;
  /// Where the indices stand among the operands.
  int position;
  int entry_bytes = 1;

  int piece() const { return operands * entries; }
};

std::optional<Shuffle> shuffle_of(const Machine& machine, int entry_bytes) {
  if (machine.has_avx2() && entry_bytes == 4) {
    return machine.has_masks ? Shuffle{"llvm.x86.avx512.permvar.si.512", 16, 1, 16, 1, 4}
                             : Shuffle{"llvm.x86.avx2.permd", 8, 1, 8, 1, 4};
  }
  if (machine.permutes_bytes) return Shuffle{"llvm.x86.avx512.vpermi2var.qi.512", 64, 2, 64, 1};
  if (machine.family == Target::Family::AArch64) return Shuffle{"llvm.aarch64.neon.tbl4.v16i8", 16, 4, 16, 4};
  if (machine.family == Target::Family::Wasm) return Shuffle{"llvm.wasm.swizzle", 16, 1, 16, 1};
  if (!machine.has_avx2()) return {};
  return machine.has_masks ? Shuffle{"llvm.x86.avx512.pshuf.b.512", 64, 1, 16, 1}
                           : Shuffle{"llvm.x86.avx2.pshuf.b", 32, 1, 16, 1};
}

/// `count` lanes that go round the vector's own.
Value* cycled(llvm::IRBuilder<>& builder, Value* vector, int count) {
  const auto lanes = static_cast<int>(llvm::cast<llvm::FixedVectorType>(vector->getType())->getNumElements());
  std::vector<int> picks(count);
  for (int lane = 0; lane < count; ++lane) picks[lane] = lane % lanes;
  return builder.CreateShuffleVector(vector, picks);
}

/// Each lane's entry among the `size` from `first`. Its index's upper bits choose between the pieces.
Value* look_up(Emitter& emitter, const Shuffle& shuffle, Value* first, int size, Value* indices) {
  llvm::IRBuilder<>& builder = emitter.builder;
  const auto after = [&](int64_t count) {
    return builder.CreatePtrAdd(first, builder.getInt64(count * shuffle.entry_bytes));
  };
  if (size > shuffle.piece()) {
    Value* lower = look_up(emitter, shuffle, first, size / 2, indices);
    Value* upper = look_up(emitter, shuffle, after(size / 2), size / 2, indices);
    return builder.CreateSelect(builder.CreateIsNull(builder.CreateAnd(indices, size / 2)), lower, upper);
  }
  Values operands;
  llvm::Type* part = llvm::FixedVectorType::get(indices->getType()->getScalarType(), shuffle.entries);
  for (int start = 0; start < size; start += shuffle.entries)
    operands.push_back(cycled(builder, builder.CreateAlignedLoad(part, after(start), llvm::Align(1)), shuffle.lanes));
  operands.insert(operands.begin() + shuffle.position, builder.CreateAnd(indices, size - 1));
  return call_llvm(emitter, shuffle.intrinsic, indices->getType(), operands);
}

}  // namespace

Value* emit_table_load(Emitter& emitter, ir::Expr load) {
  if (!load[0].is(ir::Op::Intrinsic) || &load[0].intrinsic() != &ir::kTable || !is_true(load[2])) return nullptr;
  const int bytes = size_of(load.dtype());
  const std::optional<Shuffle> shuffle = shuffle_of(emitter.machine, bytes);
  if (!shuffle) return nullptr;
  // A shuffle of bytes takes a word as four entries.
  const int parts = bytes / shuffle->entry_bytes;
  const int lanes = load.lanes() * parts;
  const int size = static_cast<int>(ir::table_length(load.dtype())) * parts;
  // Each piece takes a shuffle and a choice.
  if (load.lanes() == 1 || lanes > shuffle->lanes || 2 * size / shuffle->piece() >= kInstructionsPerLane * load.lanes())
    return nullptr;
  llvm::IRBuilder<>& builder = emitter.builder;
  ir::Expr places = ir::cast(ir::unsigned_of(bytes), load[1]);
  if (parts > 1) places = places * ir::integer(places.type(), 0x04040404) + ir::integer(places.type(), 0x03020100);
  llvm::Type* entries = llvm::FixedVectorType::get(builder.getIntNTy(8 * shuffle->entry_bytes), lanes);
  Value* indices = cycled(builder, builder.CreateBitCast(emitter.value(places), entries), shuffle->lanes);
  Value* found = cycled(builder, look_up(emitter, *shuffle, emitter.value(load[0]), size, indices), lanes);
  return builder.CreateBitCast(found, emitter.type_of(load.type()));
}

}  // namespace tdsl::codegen
