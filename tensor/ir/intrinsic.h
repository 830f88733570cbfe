// Intrinsics: operations with declared types, which `call` and the verifier enforce.
#pragma once

#include <string_view>

#include "tensor/ir/expr.h"

namespace tdsl::ir {

/// The types that one parameter or result may have.
enum class TypeClass : uint8_t { Any, Handle, Index, Int32 };

struct Intrinsic {
  std::string_view name;
  TypeClass result;
  std::vector<TypeClass> parameters;
  /// The last parameter may be repeated, or left out.
  bool variadic = false;
  /// It neither reads nor writes memory, so equal calls may share one result.
  bool pure = true;
};

/// Whether a call with these types agrees with the declaration.
bool matches(const Intrinsic& intrinsic, Type result, std::span<const Expr> arguments);

/// The handle `index` elements past `buffer`, as a handle to `element`.
Expr address_of(Expr buffer, Expr index, DType element);
extern const Intrinsic kAddressOf;

/// A hint to bring the line at a handle, which need not be valid, into the caches. The value is 0.
Expr prefetch(Expr handle);
extern const Intrinsic kPrefetch;

/// A call to the LLVM intrinsic whose full name is `name`, such as "llvm.x86.avx2.pmadd.wd". It must be pure.
Expr llvm_intrinsic(std::string_view name, Type result, const Exprs& arguments);

/// The same for one that gives nothing, and may read and write any memory. The value is 0.
Expr llvm_effect(std::string_view name, const Exprs& arguments);

/// A steady count of nanoseconds, as an `i64`.
Expr clock_nanoseconds();
extern const Intrinsic kClock;

/// The threads that the built-in pool has for a loop, as an `i64`; at least 1.
Expr pool_width();
extern const Intrinsic kPoolWidth;

}  // namespace tdsl::ir
