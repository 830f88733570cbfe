// What the files of this folder share.
#pragma once

#include <stdbool.h>

#include "runtime/text/text.h"

struct Text {
  const uint8_t* bytes;
  int32_t length;
};

struct Character {
  uint32_t code;
  int32_t length;
};

static inline struct Text part_of(struct Text text, int32_t from, int32_t to) {
  return (struct Text){text.bytes + from, to - from};
}

static inline const void* items_of(const struct tdsl_vocabulary* table, struct tdsl_section section) {
  return (const char*)table + section.offset;
}

/// From a list of ranges.
static inline uint32_t value_at(const struct tdsl_vocabulary* table, struct tdsl_section ranges, uint32_t code) {
  const struct tdsl_character_range* range = items_of(table, ranges);
  for (uint32_t count = ranges.count; count > 1; count -= count / 2) {
    if (range[count / 2].first <= code) range += count / 2;
  }
  return range->value;
}

static inline int32_t token_count(const struct tdsl_vocabulary* table) { return (int32_t)table->tokens.count - 1; }

static inline const struct tdsl_token* record_of(const struct tdsl_vocabulary* table, int32_t token) {
  return (const struct tdsl_token*)items_of(table, table->tokens) + token;
}

static inline struct Text text_of(const struct tdsl_vocabulary* table, int32_t token) {
  const struct tdsl_token* record = record_of(table, token);
  return (struct Text){(const uint8_t*)items_of(table, table->bytes) + record->first_byte,
                       (int32_t)(record[1].first_byte - record->first_byte)};
}

/// A byte that starts no character of UTF-8 counts as one U+FFFD.
static inline struct Character character_at(struct Text text, int32_t at) {
  const struct Character stray = {0xFFFD, 1};
  const uint32_t lead = text.bytes[at];
  if (lead < 0x80) return (struct Character){lead, 1};
  const int32_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  if (lead < 0xC2 || lead > 0xF4 || length > text.length - at) return stray;
  uint32_t code = lead & (0x7F >> length);
  for (int32_t i = 1; i < length; ++i) {
    if ((text.bytes[at + i] & 0xC0) != 0x80) return stray;
    code = code << 6 | (text.bytes[at + i] & 0x3F);
  }
  const bool is_overlong = code < (length == 4 ? 0x10000U : length == 3 ? 0x800U : 0x80U);
  return is_overlong || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF) ? stray
                                                                              : (struct Character){code, length};
}

/// Writes a text's normal form C, and gives its length. `work` and `composed` each need three items for each byte.
int32_t tdsl_text_compose(const struct tdsl_vocabulary* table, const uint8_t* bytes, int32_t length, uint32_t* work,
                          uint8_t* composed);

/// Where the piece that starts at `at` ends.
int32_t tdsl_text_end_of_piece(const struct tdsl_vocabulary* table, const uint8_t* bytes, int32_t length, int32_t at);

/// Merges neighbours among the first `count` tokens, and gives how many are left. It needs room for `3 * count`.
int32_t tdsl_text_merge(const struct tdsl_vocabulary* table, int32_t* tokens, int32_t count);
