// Values that are looked up in small tables, which vector units do by shuffles.
#pragma once

#include <array>

#include "tensor/ir/intrinsic.h"

namespace tdsl::ir {

/// The `u32` whose bytes are the table's at those of `codes`, each of which is under 16.
Expr look_up(Expr codes, const std::array<uint8_t, 16>& table);
/// Its operands are the codes, and then the table as four words.
extern const Intrinsic kLookUp;

/// A table has a byte for each value of a byte, or a word for each value of four bits. This is 0 for other types.
int64_t table_length(DType type);
/// Whether `e` reads a table where data says.
bool is_table_read(Expr e);
/// A load from the table that fills `buffer`, at the low bits of `index`. It may read all of the table.
Expr table_load(Expr buffer, Expr index);
/// The handle that such a load has. Its operands are those of `kAddressOf`.
extern const Intrinsic kTable;

}  // namespace tdsl::ir
