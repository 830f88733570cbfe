// Instructions that add several narrow products to each 32-bit lane. Each means the `ir::DotForm` of its row, whose
// plain definition stands in wherever the target lacks it, so that any CPU's schedule runs on any other.
#pragma once

#include <array>
#include <span>
#include <string_view>

#include "tensor/ir/expr.h"
#include "tensor/target/core.h"

namespace tdsl {

struct Instruction {
  /// One width of it.
  struct Encoding {
    int lanes = 0;
    /// LLVM's names.
    std::string_view feature;
    std::string_view intrinsic;
  };

  std::string_view name;
  ir::DotForm form;
  /// It takes the running sum as its first operand. Else an addition follows it.
  bool accumulates;
  double Core::* rate;
  std::array<Encoding, 5> encodings;
  /// It widens the even or the odd bytes of a word, for two products of pairs.
  bool takes_alternate_bytes = false;

  /// It multiplies whole tiles, as in target/matrix.h.
  bool is_matrix() const { return rate == &Core::matrix_dot_rate; }
  /// It adds to one sum in a general register, as a microcontroller's do.
  bool is_scalar() const { return encodings[0].lanes == 1; }
  /// Whether it computes `wanted`, perhaps once the operands are widened or filled up with zeros.
  bool serves(const ir::DotForm& wanted) const;
};

/// Of those that serve one form, the best comes first.
std::span<const Instruction> instructions();
/// Throws if there is none.
const Instruction& instruction_named(std::string_view name);

}  // namespace tdsl
