#include "tensor/ir/module.h"

#include "tensor/ir/graph.h"

namespace tdsl::ir {

int64_t Data::bytes() const {
  int64_t bytes = size_of(contents->dtype);
  for (const Expr extent : contents->shape) bytes *= extent.int_value();
  return bytes;
}

int64_t constant_bytes(const Module& module) {
  int64_t bytes = 0;
  for (const Data& data : module.data) bytes += (data.bytes() + 63) / 64 * 64;
  return bytes;
}

}  // namespace tdsl::ir
