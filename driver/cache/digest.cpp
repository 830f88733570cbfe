#include "driver/cache/digest.h"

#include "tensor/array/hasher.h"
#include "tensor/array/pages.h"

namespace tdsl::driver {

Digest& Digest::add(std::string_view part) {
  Hasher hasher;
  for_each_chunk(part, [&](std::string_view chunk) { hasher.add(chunk); });
  parts_ += hasher.text();
  return *this;
}

std::string Digest::text() const { return Hasher().add(parts_).text(); }

}  // namespace tdsl::driver
