#include "frontend/program/unicode.h"

#include <unicode/normalizer2.h>
#include <unicode/uchar.h>
#include <unicode/ucsdet.h>
#include <unicode/uniset.h>
#include <unicode/unistr.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <cstdint>
#include <span>
#include <stdexcept>

namespace tdsl::syntax {
namespace {

bool is_of(char32_t code, uint32_t categories) { return (U_GET_GC_MASK(static_cast<UChar32>(code)) & categories) != 0; }

/// "UTF-16LE" or "UTF-16BE" if the bytes look like that; else null. It lives as long as the program.
const char* utf16_encoding_of(std::string_view bytes) {
  // Every program has ASCII, which in UTF-16 comes with zero bytes.
  if (bytes.find('\0') == std::string_view::npos) return nullptr;
  UErrorCode status = U_ZERO_ERROR;
  const icu::LocalUCharsetDetectorPointer detector(ucsdet_open(&status));
  ucsdet_setText(detector.getAlias(), bytes.data(), static_cast<int32_t>(bytes.size()), &status);
  int32_t count = 0;
  const UCharsetMatch** likeliest_first = ucsdet_detectAll(detector.getAlias(), &count, &status);
  for (const UCharsetMatch* match : std::span(likeliest_first, count)) {
    // It has this much confidence in anything.
    constexpr int kNoEvidence = 10;
    const char* name = ucsdet_getName(match, &status);
    if (std::string_view(name).starts_with("UTF-16") && ucsdet_getConfidence(match, &status) > kNoEvidence) return name;
  }
  return nullptr;
}

}  // namespace

Character first_character(std::string_view text) {
  int32_t bytes = 0;
  UChar32 code = 0;
  U8_NEXT(text.data(), bytes, static_cast<int32_t>(std::min<size_t>(text.size(), U8_MAX_LENGTH)), code);
  return code < 0 ? Character{kNotUtf8, 1} : Character{static_cast<char32_t>(code), static_cast<size_t>(bytes)};
}

int count_characters(std::string_view text) {
  int count = 0;
  for (; !text.empty(); text.remove_prefix(first_character(text).bytes)) ++count;
  return count;
}

void append_utf8(std::string& text, char32_t code) {
  icu::UnicodeString(static_cast<UChar32>(code)).toUTF8String(text);
}

bool is_letter(char32_t code) {
  if (code < 0x80) return code == '_' || is_of(code, U_GC_L_MASK);
  return is_of(code, U_GC_L_MASK | U_GC_M_MASK | U_GC_N_MASK) &&
         !u_hasBinaryProperty(static_cast<UChar32>(code), UCHAR_DEFAULT_IGNORABLE_CODE_POINT);
}

bool is_space(char32_t code) {
  constexpr std::u32string_view kControlOrInvisible = U"\t\v\f\u200B\u2060\uFEFF";
  return is_of(code, U_GC_ZS_MASK) || kControlOrInvisible.find(code) != std::u32string_view::npos;
}

int width_of(char32_t code) {
  if (is_of(code, U_GC_MN_MASK | U_GC_ME_MASK | U_GC_CF_MASK)) return 0;
  const int32_t width = u_getIntPropertyValue(static_cast<UChar32>(code), UCHAR_EAST_ASIAN_WIDTH);
  return width == U_EA_WIDE || width == U_EA_FULLWIDTH ? 2 : 1;
}

int width_of(std::string_view text) {
  int width = 0;
  while (!text.empty()) {
    const auto [code, bytes] = first_character(text);
    width += width_of(code);
    text.remove_prefix(bytes);
  }
  return width;
}

std::u32string edges_of_set(std::string_view set) {
  UErrorCode status = U_ZERO_ERROR;
  const icu::UnicodeSet characters(icu::UnicodeString::fromUTF8(set), status);
  if (U_FAILURE(status)) throw std::logic_error("internal error: ICU does not read the set " + std::string(set));
  std::u32string edges;
  for (int32_t n = 0; n < characters.getRangeCount(); ++n) {
    edges += static_cast<char32_t>(characters.getRangeStart(n));
    edges += static_cast<char32_t>(characters.getRangeEnd(n) + 1);
  }
  return edges;
}

Composing composing_of(char32_t code) {
  UErrorCode status = U_ZERO_ERROR;
  const icu::Normalizer2* form = icu::Normalizer2::getNFCInstance(status);
  if (U_FAILURE(status)) throw std::logic_error("internal error: ICU has no data for normal form C");
  const auto whole = static_cast<UChar32>(code);
  icu::UnicodeString parts;
  if (!form->getRawDecomposition(whole, parts) ||
      u_getIntPropertyValue(whole, UCHAR_HANGUL_SYLLABLE_TYPE) != U_HST_NOT_APPLICABLE)
    return {form->getCombiningClass(whole)};
  const UChar32 first = parts.char32At(0);
  const UChar32 second = parts.countChar32() > 1 ? parts.char32At(parts.length() - 1) : 0;
  return {form->getCombiningClass(whole), static_cast<char32_t>(first), static_cast<char32_t>(second),
          form->composePair(first, second) == whole};
}

std::string normalize_text(std::string_view bytes) {
  std::string decoded;
  if (const char* encoding = utf16_encoding_of(bytes))
    bytes = icu::UnicodeString(bytes.data(), static_cast<int32_t>(bytes.size()), encoding).toUTF8String(decoded);
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.remove_prefix(3);
  std::string text;
  text.reserve(bytes.size());
  for (size_t at = 0; at < bytes.size(); ++at) {
    if (bytes.substr(at, 2) != "\r\n") text += bytes[at] == '\r' ? '\n' : bytes[at];
  }
  return text;
}

}  // namespace tdsl::syntax
