// The format of `<module>.weights`: a header, the constants, and a text that describes their layout.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>

#include "tensor/codegen/machine.h"
#include "tensor/ir/module.h"

namespace tdsl::codegen {

/// Where each constant is in the store, by its buffer.
using Offsets = std::unordered_map<ir::Expr, int64_t>;

/// The buffers of the constants that a function uses without being given them.
ir::Exprs constants_of(const ir::Function& function, const Offsets& offsets);

/// Little-endian.
struct WeightsHeader {
  uint64_t magic;
  uint64_t version;
  /// Of the whole file.
  uint64_t size;
  // A file suits a library if these are what the library was built with.
  uint64_t end_of_constants;
  std::array<uint64_t, 2> layout_hash;
  std::array<uint64_t, 2> reserved;
};

/// One line for each def, constant and function. It covers the code, since the values of the weights can decide an
/// algorithm or be a part of an instruction. The library holds it too.
std::string layout_text(const Lowered& lowered, const Machine& machine, const Offsets& offsets);
/// The hash leaves out the names in the text, and the machine.
WeightsHeader header_for(std::string_view layout, int64_t end_of_constants);

/// The layout that a built `.a` or `.so` wants. Throws `Error` if it takes no weights file.
std::string layout_in_library(const std::string& path);
/// Throws `Error`, saying what differs, unless the bytes of a weights file have that layout.
void check_weights_fit(std::string_view weights, std::string_view layout, const std::string& library);

}  // namespace tdsl::codegen
