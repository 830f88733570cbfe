// Cuts text into pieces by the table's pattern, as a backtracking regular expression would.
#include "runtime/text/reading.h"

enum { kNoMatch = -1 };

static bool is_in(const struct tdsl_vocabulary* table, uint32_t code, uint32_t set) {
  return (value_at(table, table->ranges, code) & set) != 0;
}

static int32_t previous_character(struct Text text, int32_t at) {
  for (int32_t length = 2; length <= 4 && length <= at; ++length) {
    if (character_at(text, at - length).length == length) return at - length;
  }
  return at - 1;
}

static int32_t contraction_length(struct Text text, int32_t at, bool in_any_case) {
  if (text.length - at < 2 || text.bytes[at] != '\'') return 0;
  const int lower_case = in_any_case ? 'a' - 'A' : 0;
  const int first = text.bytes[at + 1] | lower_case;
  const int second = text.length - at > 2 ? text.bytes[at + 2] | lower_case : 0;
  if (first == 's' || first == 't' || first == 'm' || first == 'd') return 2;
  return ((first == 'r' || first == 'v') && second == 'e') || (first == 'l' && second == 'l') ? 3 : 0;
}

/// Where the rest of an alternative ends. It recurses only once for each step.
static int32_t match(const struct tdsl_vocabulary* table, const struct tdsl_step* step, struct Text text, int32_t at) {
  if (step->kind == kDone) return at;
  if (step->kind == kNotBefore) {
    const bool is_barred = at < text.length && is_in(table, character_at(text, at).code, step->set);
    return is_barred ? kNoMatch : match(table, step + 1, text, at);
  }
  if (step->kind != kRun) {
    const int32_t length = contraction_length(text, at, step->kind == kContractionInAnyCase);
    return length == 0 && step->least > 0 ? kNoMatch : match(table, step + 1, text, at + length);
  }
  uint32_t count = 0;
  for (; count < step->most && at < text.length; ++count) {
    const struct Character next = character_at(text, at);
    if (!is_in(table, next.code, step->set)) break;
    at += next.length;
  }
  if (count < step->least) return kNoMatch;
  for (;; --count, at = previous_character(text, at)) {
    const int32_t end = match(table, step + 1, text, at);
    if (end != kNoMatch || count == step->least) return end;
  }
}

int32_t tdsl_text_end_of_piece(const struct tdsl_vocabulary* table, const uint8_t* bytes, int32_t length, int32_t at) {
  const struct tdsl_step* steps = items_of(table, table->steps);
  for (uint32_t i = 0; i < table->steps.count; ++i) {
    if (i > 0 && steps[i - 1].kind != kDone) continue;
    const int32_t end = match(table, steps + i, (struct Text){bytes, length}, at);
    if (end > at) return end;
  }
  return length;
}
