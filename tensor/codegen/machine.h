// What code generation knows of a machine, beyond what scheduling does.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tdsl/lower.h"
#include "tensor/target/target.h"

namespace tdsl::codegen {

struct Machine : Target {
  /// What the runtime calls on. `Browser` is WebAssembly with threads, and has nothing but those.
  enum class System : uint8_t { None, Linux, Android, Windows, Apple, Browser };

  /// `cpu`, unless its extensions cannot be checked for at run time.
  std::string instruction_cpu;
  /// For the code that runs before the CPU is checked.
  std::string baseline_cpu;
  std::string baseline_features;
  /// See `tdsl_cpu_variant`; empty if there are none.
  std::vector<uint32_t> required_features;

  int pointer_bytes = 8;
  System system = System::None;
  /// The system has memory, files and a clock. Elsewhere a module is bare.
  bool hosted = true;
  /// This process can load the code.
  bool native = false;

  bool converts_f16 = false;
  /// One instruction rounds to `bf16`. It takes denormals for zero, which only `--precision bf16` allows.
  bool converts_bf16 = false;
  bool rounds_floats = true;
  bool has_atomics = true;
  /// Masked loads of 32 and 64-bit elements are single instructions, even without `has_masks`.
  bool masks_words = false;
  /// A gather beats as many scalar loads.
  bool gathers_quickly = false;
  /// One instruction picks bytes from anywhere in two vectors.
  bool permutes_bytes = false;

  /// If there are several CPUs, the most capable first. This machine is then their baseline, for the code they share.
  std::vector<Machine> variants;

  bool has_pool() const { return system != System::None; }
  bool is_linux() const { return system == System::Linux || system == System::Android; }
  /// As --cpu takes them.
  std::string cpu_list() const;
};

/// See `resolve_target`. It also readies LLVM's back end for that machine.
Machine resolve_machine(const Options& options);
/// The same for options that name one CPU. A target with none gets its baseline.
Machine resolve_one_cpu(const Options& options);

}  // namespace tdsl::codegen
