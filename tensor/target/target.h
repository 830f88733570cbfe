// What scheduling and lowering know of a machine.
#pragma once

#include <cstdint>
#include <string>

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
  /// The widest vector in which one instruction multiplies 16-bit pairs and adds each two products; 0 if none does.
  int pair_product_bytes = 0;

  /// For each core. They follow from `cpu` alone, so that a build is the same on every machine.
  int64_t l1_bytes = 32 << 10;
  int64_t l2_bytes = 256 << 10;
  /// The threads that a schedule plans for, and the most that a call uses. They are equal unless the count is left to
  /// the machine that runs the code.
  int threads = 1;
  int thread_limit = 1;

  /// Elements of that size in one register; at least 1.
  int lanes(int element_bytes) const { return vector_bytes > element_bytes ? vector_bytes / element_bytes : 1; }
};

}  // namespace tdsl
