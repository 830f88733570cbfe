#include "tensor/target/instruction.h"

#include "tdsl/text.h"
#include "tensor/ir/fail.h"

namespace tdsl {
namespace {

// clang-format off
constexpr Instruction kInstructions[] = {
    {"vpdpbusd", {u8, i8, 4}, true, &Core::byte_dot_rate,
     {{{16, "avx512vnni", "llvm.x86.avx512.vpdpbusd.512"},
       {8, "avx512vnni", "llvm.x86.avx512.vpdpbusd.256"}, {8, "avxvnni", "llvm.x86.avx512.vpdpbusd.256"},
       {4, "avx512vnni", "llvm.x86.avx512.vpdpbusd.128"}, {4, "avxvnni", "llvm.x86.avx512.vpdpbusd.128"}}}},
    {"vpdpbssd", {i8, i8, 4}, true, &Core::byte_dot_rate,
     {{{8, "avxvnniint8", "llvm.x86.avx2.vpdpbssd.256"}, {4, "avxvnniint8", "llvm.x86.avx2.vpdpbssd.128"}}}},
    {"vpdpwssd", {i16, i16, 2}, true, &Core::word_dot_rate,
     {{{16, "avx512vnni", "llvm.x86.avx512.vpdpwssd.512"},
       {8, "avx512vnni", "llvm.x86.avx512.vpdpwssd.256"}, {8, "avxvnni", "llvm.x86.avx512.vpdpwssd.256"},
       {4, "avx512vnni", "llvm.x86.avx512.vpdpwssd.128"}, {4, "avxvnni", "llvm.x86.avx512.vpdpwssd.128"}}}},
    {"pmaddwd", {i16, i16, 2}, false, &Core::word_dot_rate,
     {{{16, "avx512bw", "llvm.x86.avx512.pmaddw.d.512"}, {8, "avx2", "llvm.x86.avx2.pmadd.wd"},
       {4, "sse2", "llvm.x86.sse2.pmadd.wd"}}}},
    {"vdpbf16ps", {bf16, bf16, 2}, true, &Core::bf16_dot_rate,
     {{{16, "avx512bf16", "llvm.x86.avx512bf16.dpbf16ps.512"}, {8, "avx512bf16", "llvm.x86.avx512bf16.dpbf16ps.256"},
       {4, "avx512bf16", "llvm.x86.avx512bf16.dpbf16ps.128"}}}},
    {"tdpbusd", {u8, i8, 4}, true, &Core::matrix_dot_rate, {{{16, "amx-int8", "llvm.x86.tdpbusd"}}}},
    {"tdpbf16ps", {bf16, bf16, 2}, true, &Core::matrix_dot_rate, {{{16, "amx-bf16", "llvm.x86.tdpbf16ps"}}}},
    {"sdot", {i8, i8, 4}, true, &Core::byte_dot_rate, {{{4, "dotprod", "llvm.aarch64.neon.sdot.v4i32.v16i8"}}}},
    {"usdot", {u8, i8, 4}, true, &Core::byte_dot_rate, {{{4, "i8mm", "llvm.aarch64.neon.usdot.v4i32.v16i8"}}}},
    {"bfdot", {bf16, bf16, 2}, true, &Core::bf16_dot_rate, {{{4, "bf16", "llvm.aarch64.neon.bfdot.v4f32.v8bf16"}}}},
    {"i32x4_dot", {i16, i16, 2}, false, &Core::word_dot_rate, {{{4, "simd128", "llvm.wasm.dot"}}}},
    // Lowering writes out those with no intrinsic, in the form that LLVM selects them for.
    {"vmladava_s32", {i8, i8, 4}, true, &Core::word_dot_rate, {{{1, "mve"}}}},
    {"vmladava_s16", {i8, i8, 8}, true, &Core::word_dot_rate, {{{1, "mve"}}}},
    {"vmladava_s8", {i8, i8, 16}, true, &Core::word_dot_rate, {{{1, "mve"}}}},
    {"sxtb16", {i16, i8, 4}, true, &Core::byte_dot_rate, {{{1, "dsp", "llvm.arm.sxtb16"}}}, true},
    {"smlad", {i16, i16, 2}, true, &Core::word_dot_rate, {{{1, "dsp", "llvm.arm.smlad"}}}},
    {"mla", {i8, i8, 1}, true, &Core::word_dot_rate, {{{1}}}},
};
// clang-format on

}  // namespace

bool Instruction::serves(const ir::DotForm& wanted) const {
  const auto takes = [](DType own, DType given) { return own == given || (own == i16 && size_of(given) == 1); };
  const bool is_filled = wanted.depth == form.depth || (wanted.depth < form.depth && !is_scalar());
  return is_filled && takes(form.left, wanted.left) && takes(form.right, wanted.right);
}

std::span<const Instruction> instructions() { return kInstructions; }

const Instruction& instruction_named(std::string_view name) {
  std::string names;
  for (const Instruction& instruction : kInstructions) {
    if (instruction.name == name) return instruction;
    names += fmt::format("{}{}", names.empty() ? "" : ", ", instruction.name);
  }
  Error error(fmt::format("there is no instruction called {}", source_name(name)));
  error.help.push_back("the instructions are " + names);
  throw error;
}

}  // namespace tdsl
