// What code generation knows of a machine, beyond what scheduling does.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tdsl/lower.h"
#include "tensor/target/target.h"

namespace tdsl::codegen {

struct Machine : Target {
  /// `cpu`, unless its extensions cannot be checked for at run time.
  std::string instruction_cpu;
  /// For the code that runs before the CPU is checked.
  std::string baseline_cpu;
  std::string baseline_features;
  /// What `tdsl_cpu_has` must confirm; empty if nothing.
  std::vector<uint32_t> required_features;

  int pointer_bytes = 8;
  /// Linux, where the runtime has threads and memory. Elsewhere a module is bare.
  bool hosted = true;
  /// This process can load the code.
  bool native = false;

  bool converts_f16 = false;
  bool rounds_floats = true;
  bool has_atomics = true;
  /// Masked loads of 32 and 64-bit elements are single instructions, even without `has_masks`.
  bool masks_words = false;
  /// A gather beats as many scalar loads.
  bool gathers_quickly = false;
};

/// See `resolve_target`. It also readies LLVM's back end for that machine.
Machine resolve_machine(const Options& options);

}  // namespace tdsl::codegen
