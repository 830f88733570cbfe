// What the mappers of every importer are written with.
#pragma once

#include <optional>

#include "frontend/import/refusal.h"
#include "tdsl/builder.h"

namespace tdsl::imports {

using Options = std::vector<NamedTerm>;

/// The shortest decimal that rounds to `number`: 0.1, not 0.10000000149011612.
double as_written(float number);

/// Neither left out nor a tuple.
bool is_tensor(const Term& term);
/// The number of elements, if it is known.
std::optional<int64_t> known_size(const Term& term);
/// The one element of a tensor, as a scalar.
Term sole(const Term& term);

/// `x` with `value` at one place.
Terms replaced(Terms x, int position, const Term& value);
Term product(const Terms& extents, int first, int last);
/// The numbers, if all are known at build time.
std::optional<Ints> known_ints(const Term& list);
/// An axis that may count from the end, as a position in 0..rank.
int position_of(int64_t axis, int rank);

/// Half floats as `f32`, in which a mapper of several steps works. Anything else is left as it is.
Term widened(Builder& builder, const Term& x);
/// The results of such a mapper, rounded once to `type` if that is a half float.
Terms narrowed(Builder& builder, Terms results, DType type);
/// A reshape in which a 0, even one that only the call knows, keeps the extent of `x`.
Term reshape_copying_zeros(Builder& builder, const Term& x, Terms extents);

Options with(Options options, const Options& more);
/// The operator under its name for two spatial axes, if `x` has two.
std::string by_rank(const char* name, const Term& x);

}  // namespace tdsl::imports
