#include "tensor/target/matrix.h"

#include <algorithm>

#include "tensor/target/target.h"

namespace tdsl {
namespace {

/// Of a product, in cycles.
constexpr double kLatency = 52;

}  // namespace

double MatrixStep::cycles(const Core& core) const {
  const double multiplying = std::max(rows, blocks * kMatrixSide / 2.0) * vectors * kMatrixSide / core.matrix_dot_rate;
  const double loading = (rows + vectors * words) * kLineBytes / core.l2_rate;
  return std::max({kLatency, multiplying, loading});
}

int matrix_words(int64_t count) {
  int words = kMatrixSide;
  while (count % words != 0) --words;
  return words;
}

}  // namespace tdsl
