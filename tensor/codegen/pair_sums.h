// On x86 without VNNI, a dot product of small bytes is `pmaddubsw`, which gives pairs of products in 16 bits, and then
// `pmaddwd`, which adds the pairs. Several such products can be added while they are still narrow.
#pragma once

namespace llvm {
class Function;
}

namespace tdsl::codegen {

/// Rewrites `(x + widen(p)) + widen(q)` as `x + widen(p + q)` wherever 16 bits are sure to hold that. It runs once the
/// sums are in registers.
void add_pairs_narrow(llvm::Function& function);

}  // namespace tdsl::codegen
