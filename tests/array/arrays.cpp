#include <doctest/doctest.h>

#include <cmath>

#include "tdsl/array.h"
#include "tdsl/error.h"
#include "tensor/ir/half.h"

using namespace tdsl;
using doctest::Contains;

TEST_CASE("an array starts as aligned zeros, and its size is limited") {
  const Array array(f64, {2, 3});
  CHECK(reinterpret_cast<uintptr_t>(array.data()) % 64 == 0);
  CHECK(array.as_double(5) == 0);
  CHECK(array.reshaped({6}).data() == array.data());
  CHECK(Array(f32, {INT64_MAX, 0, INT64_MAX}).size() == 0);
  CHECK_THROWS_WITH(array.reshaped({5}), "cannot reshape f64[2, 3] to f64[5]");
  CHECK_THROWS_WITH(Array(f32, {2, -1}), "f32[2, -1] has a negative extent");
  CHECK_THROWS_WITH(Array(f32, {int64_t{1} << 32, int64_t{1} << 32}), Contains("too large"));
}

TEST_CASE("every half float survives a round trip, and ties go to even") {
  for (const DType type : {f16, bf16}) {
    const uint16_t infinity = ir::half_bits(type, INFINITY);
    int wrong = 0;
    for (uint16_t bits = 0; bits < infinity - 1; ++bits) {
      const float value = ir::half_value(type, bits);
      const float middle = value + (ir::half_value(type, bits + 1) - value) / 2;
      const bool right = ir::half_bits(type, value) == bits && ir::half_bits(type, -value) == (bits | 0x8000) &&
                         ir::half_bits(type, middle) == bits + bits % 2 &&
                         ir::half_bits(type, std::nextafter(middle, 0.0F)) == bits &&
                         ir::half_bits(type, std::nextafter(middle, INFINITY)) == bits + 1;
      wrong += right ? 0 : 1;
    }
    CHECK(wrong == 0);
    CHECK(std::isnan(ir::half_value(type, ir::half_bits(type, NAN))));
    CHECK(ir::half_value(type, infinity) == INFINITY);
  }
  CHECK(ir::half_value(f16, 1) == 0x1p-24F);
  CHECK(ir::half_value(f16, 0x3c00) == 1);
  CHECK(ir::half_value(bf16, 0x3f80) == 1);
  CHECK(ir::half_value(f16, ir::half_bits(f16, 65519)) == 65504);
  CHECK(ir::half_value(f16, ir::half_bits(f16, 65520)) == INFINITY);
}
