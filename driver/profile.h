// A call's time by the program's own statements, against what the machine can do.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "tdsl/module.h"
#include "tdsl/syntax.h"

namespace tdsl::driver {

struct Profile {
  struct Kernel {
    KernelProfile counts;
    /// The limit that it comes closest to: "f32", "integer", "cache" or "memory". Empty if its work is not known.
    std::string limit;
    /// Of that limit; at most 1.
    double share = 0;
  };
  /// A statement, which for an imported model is one of its nodes.
  struct Node {
    std::string name;
    double seconds = 0;
    /// The slowest first.
    std::vector<Kernel> kernels;
  };

  /// For each second.
  double float_operations;
  double integer_operations;
  double memory_bytes;
  /// The slowest first.
  std::vector<Node> nodes;
};

/// Measures the machine on that many threads. `def` is the source of what was called.
Profile profile_of(const std::vector<KernelProfile>& kernels, const syntax::Def& def, int threads);

std::string table_of(const Profile& profile);
void add_profile(nlohmann::ordered_json& json, const Profile& profile);

}  // namespace tdsl::driver
