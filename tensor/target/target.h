// What scheduling and lowering know of a machine.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "tensor/target/core.h"
#include "tensor/target/instruction.h"

namespace tdsl {

/// Of a cache. Where lines are longer, only speed differs.
inline constexpr int kLineBytes = 64;

struct Target {
  enum class Family : uint8_t { X86, AArch64, Arm, RiscV, Wasm };

  Family family = Family::X86;
  std::string triple;
  std::string cpu;
  /// In LLVM's form: "+avx2,+fma".
  std::string features;

  /// The width of a vector register, or 0 if code is to be scalar.
  int vector_bytes = 16;
  int vector_registers = 16;
  bool has_fma = false;
  /// Masked loads and stores are single instructions.
  bool has_masks = false;
  struct Dot {
    const Instruction* instruction;
    Instruction::Encoding encoding;
  };
  /// The rows of the table of instructions that it has, in their order.
  std::vector<Dot> dots;
  std::vector<const Instruction*> matrices;

  const Core* core = &cores().back();
  /// The threads that a schedule plans for, and the most that a call uses. They are equal unless the count is left to
  /// the machine that runs the code.
  int threads = 1;
  int thread_limit = 1;
  /// See `Options::optimize_size`.
  bool optimize_size = false;

  /// Of a microcontroller: the general registers that a loop may use, and the `i32` lanes of its vector unit.
  int general_registers = 0;
  int integer_lanes = 1;
  /// Tensors stay narrow, and their padded and widened copies are made a row at a time.
  bool saves_memory = false;
  /// Then one of more bytes than this is computed by rows too if it can be, however much work that repeats.
  int64_t largest_whole = INT64_MAX;

  bool has_avx2() const { return family == Family::X86 && find_dot({i16, i16, 2}, 8) != nullptr; }
  /// It is a microcontroller: it has no caches to plan for, and takes about a cycle for each instruction.
  bool is_small() const { return general_registers > 0; }
  /// Of buffers and constants.
  int alignment() const { return is_small() ? 8 : kLineBytes; }

  /// Elements of that size in one register; at least 1.
  int lanes(int element_bytes) const { return vector_bytes > element_bytes ? vector_bytes / element_bytes : 1; }
  /// The best instruction for a dot product in so many lanes; null if there is none.
  const Dot* find_dot(const ir::DotForm& form, int count) const {
    const auto found = std::ranges::find_if(
        dots, [&](const Dot& dot) { return dot.encoding.lanes == count && dot.instruction->serves(form); });
    return found == dots.end() ? nullptr : &*found;
  }
  /// The same for its matrix unit.
  const Instruction* find_matrix(const ir::DotForm& form) const {
    const auto found = std::ranges::find_if(
        matrices, [&](const Instruction* each) { return each->serves(form) && each->form.depth == form.depth; });
    return found == matrices.end() ? nullptr : *found;
  }
};

}  // namespace tdsl
