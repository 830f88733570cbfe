#include "frontend/import/folder.h"

#include <algorithm>

#include "tdsl/ops.h"

namespace tdsl::imports {
namespace {

/// The longest vectors that are folded to literals.
constexpr int64_t kMaxWholes = 32;
constexpr int64_t kMaxFloats = 8;

Term literal_of(const Array& array) {
  if (array.shape().size() > 1 || array.dtype() == u64) return {};
  Terms items;
  for (int64_t i = 0; i < array.size(); ++i) {
    if (is_float(array.dtype())) {
      items.emplace_back(array.dtype() == f32 ? as_written(array.data<float>()[i]) : array.as_double(i));
    } else {
      items.push_back(array.dtype() == boolean ? Term(array.as_int(i) != 0) : Term(array.as_int(i)));
    }
  }
  return array.shape().empty() ? items[0] : Term(items);
}

}  // namespace

void Folder::learn(const Term& formula) {
  // Exporters pass shapes through 32 bits, too.
  const Value narrow = cast(i32, formula.value());
  for (const Value form : {cast(i64, formula.value()), narrow, cast(i64, narrow)})
    formulas_.emplace(form.id(), formula);
}

Term Folder::formula_for(Value number) const {
  if (const std::optional<int64_t> known = number.as_int()) return *known;
  for (const Folder* folder = this; folder != nullptr; folder = folder->outer_) {
    if (const auto found = folder->formulas_.find(number.id()); found != folder->formulas_.end()) return found->second;
  }
  return {};
}

Folded Folder::fold(const std::string& name, const Term& term) const {
  if (!is_tensor(term)) return {term};
  const DType type = term.dtype();
  const Term typed = builder_.cast(type, term);
  if (known_size(typed).value_or(INT64_MAX) > (is_float(type) ? kMaxFloats : kMaxWholes)) return {typed};
  if (const std::optional<Array> array = typed.value().as_array()) {
    return {builder_.constant(name, *array), literal_of(*array)};
  }
  if ((type != i64 && type != i32) || typed.rank() > 1) return {typed};

  Terms items;
  // Only as members of a vector are elements traced back to what they are.
  for (const Value item : flatten(typed.value()).items()) items.push_back(formula_for(item));
  if (std::ranges::any_of(items, &Term::is_none)) return {typed};
  const Term literal = typed.rank() == 0 ? items[0] : Term(items);
  return {builder_.cast(type, literal), literal};
}

}  // namespace tdsl::imports
