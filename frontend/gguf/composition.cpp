#include "frontend/gguf/composition.h"

#include <algorithm>
#include <utility>

#include "frontend/program/unicode.h"

namespace tdsl::gguf {

Composition unicode_composition() {
  constexpr char32_t kLastCode = 0x10FFFF;
  Composition tables;
  for (char32_t code = 0; code <= kLastCode; ++code) {
    const syntax::Composing found = syntax::composing_of(code);
    if (tables.classes.empty() || tables.classes.back().value != found.combining_class)
      tables.classes.push_back({code, found.combining_class});
    if (found.first != 0) tables.decompositions.push_back({code, found.first, found.second});
    if (found.recomposes) tables.compositions.push_back(tables.decompositions.back());
  }
  std::ranges::sort(tables.compositions, {}, [](const tdsl_composite& c) { return std::pair(c.first, c.second); });
  return tables;
}

}  // namespace tdsl::gguf
