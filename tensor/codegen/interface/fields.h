// The structs of the C interface. The header prints these lists and the entry points read them, so the two agree.
#pragma once

#include <string>
#include <vector>

#include "tdsl/runtime.h"
#include "tensor/ir/module.h"

namespace tdsl::codegen {

struct Field {
  enum class Kind : uint8_t {
    Input,      ///< A pointer.
    Output,     ///< A pointer.
    Dimension,  ///< An `int64_t`.
    Extents,    ///< The `int64_t`s of `Port::extents`.
    Room,       ///< The `int64_t` of `Entry::workspace_room`.
  };
  Kind kind;
  /// The parameter of the entry's function that it gives.
  ir::Expr variable;
  /// Null for a dimension and for the room.
  const ir::Port* port;
  int64_t offset;
};

std::vector<Field> input_fields(const ir::Entry& entry, int pointer_bytes);
std::vector<Field> output_fields(const ir::Entry& entry, int pointer_bytes);

/// One argument of a packed call: a port, or else a dimension that the caller gives.
struct PackedArgument {
  const ir::Port* port;
  ir::Expr variable;

  std::string name() const { return port ? port->name : variable.symbol()->name; }
  /// "f32[M, ?]", with a question mark where data decides; or "dim".
  std::string type() const;
  /// "inout " or nothing.
  std::string mode() const { return port && port->is_state ? TDSL_INOUT : ""; }
};

/// The parameters, then the outputs.
std::vector<PackedArgument> packed_arguments(const ir::Entry& entry);
/// "main(x: f32[M, 3]) -> (y: f32[M])"
std::string signature_of(const ir::Entry& entry);

}  // namespace tdsl::codegen
