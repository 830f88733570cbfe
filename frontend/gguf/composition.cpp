#include "frontend/gguf/composition.h"

#include <unicode/normalizer2.h>
#include <unicode/uchar.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace tdsl::gguf {

Composition unicode_composition() {
  UErrorCode status = U_ZERO_ERROR;
  const icu::Normalizer2* form = icu::Normalizer2::getNFCInstance(status);
  if (U_FAILURE(status)) throw std::logic_error("internal error: ICU has no data for normal form C");
  Composition tables;
  icu::UnicodeString parts;
  for (UChar32 code = 0; code <= UCHAR_MAX_VALUE; ++code) {
    const auto whole = static_cast<uint32_t>(code);
    const uint32_t combining = form->getCombiningClass(code);
    if (tables.classes.empty() || tables.classes.back().value != combining)
      tables.classes.push_back({whole, combining});
    if (!form->getRawDecomposition(code, parts)) continue;
    // Hangul's syllables follow a formula.
    if (u_getIntPropertyValue(code, UCHAR_HANGUL_SYLLABLE_TYPE) != U_HST_NOT_APPLICABLE) continue;
    const UChar32 first = parts.char32At(0);
    const UChar32 second = parts.countChar32() > 1 ? parts.char32At(parts.length() - 1) : 0;
    tables.decompositions.push_back({whole, static_cast<uint32_t>(first), static_cast<uint32_t>(second)});
    if (form->composePair(first, second) == code) tables.compositions.push_back(tables.decompositions.back());
  }
  std::ranges::sort(tables.compositions, {}, [](const tdsl_composite& c) { return std::pair(c.first, c.second); });
  return tables;
}

}  // namespace tdsl::gguf
