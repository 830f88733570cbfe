// Mutates protobuf messages of any schema, and keeps their framing right.
#pragma once

#include <google/protobuf/unknown_field_set.h>

#include <bit>
#include <cmath>

#include "tests/fuzz/mutation.h"

namespace tdsl::testing {

/// Changes, drops, repeats or swaps one field at some depth. `path` tells which field of which field `bytes` is.
inline std::string mutate_message(const std::string& bytes, Dice& dice, uint64_t path = 0) {
  using google::protobuf::UnknownField;
  constexpr float kReals[] = {0, -1, 0.5, 2, 1e-30F, 1e30F, -1e30F, HUGE_VALF, -HUGE_VALF, NAN};
  static Parts parts;

  google::protobuf::UnknownFieldSet fields;
  if (!fields.ParseFromString(bytes) || fields.empty()) return mutate_bytes(bytes);
  // Longer fields hold more to change.
  int chosen = 0;
  size_t total = 0;
  for (int n = 0; n < fields.field_count(); ++n) {
    const UnknownField& each = fields.field(n);
    const size_t weight = 6 + (each.type() == UnknownField::TYPE_LENGTH_DELIMITED ? each.length_delimited().size() : 0);
    if (dice.below(total += weight) < weight) chosen = n;
  }
  UnknownField& field = *fields.mutable_field(chosen);
  path = path * 31 + field.number();
  if (dice.one_in(16)) {
    fields.DeleteSubrange(chosen, 1);
  } else if (field.type() == UnknownField::TYPE_LENGTH_DELIMITED) {
    const std::string other = parts.trade(path, field.length_delimited(), dice);
    if (dice.one_in(12)) {
      fields.AddLengthDelimited(field.number(), other);
    } else {
      const bool swaps = dice.one_in(other.size() < 24 ? 3 : 10);
      field.set_length_delimited(swaps ? other : mutate_message(field.length_delimited(), dice, path));
    }
  } else if (field.type() == UnknownField::TYPE_FIXED32) {
    field.set_fixed32(std::bit_cast<uint32_t>(kReals[dice.below(std::size(kReals))]));
  } else if (field.type() == UnknownField::TYPE_VARINT && !dice.one_in(8)) {
    field.set_varint(dice.one_in(4) ? dice.below(28) : dice.edge());
  } else {
    fields.AddVarint(field.number(), dice.edge());
  }
  std::string result;
  fields.SerializeToString(&result);
  return result;
}

}  // namespace tdsl::testing
