// From text to tokens and back.
#include <stddef.h>

#include "runtime/text/reading.h"

enum { kNone = -1, kFailure = -1, kSpaceMark = 0x2581 };

struct Output {
  const struct tdsl_vocabulary* table;
  int32_t* tokens;
  int32_t count;
  int32_t capacity;
  bool is_short;
};

/// The first of `count` tokens whose byte at `depth` is at least `byte`. All agree before that, and go on so far.
static uint32_t first_from(const struct tdsl_vocabulary* table, const int32_t* tokens, uint32_t count, int32_t depth,
                           int byte) {
  uint32_t low = 0;
  while (low < count) {
    const uint32_t middle = low + (count - low) / 2;
    if (text_of(table, tokens[middle]).bytes[depth] < byte) {
      low = middle + 1;
    } else {
      count = middle;
    }
  }
  return low;
}

/// The longest token of a sorted list that `text` starts with.
static int32_t longest_token(const struct tdsl_vocabulary* table, struct tdsl_section list, struct Text text) {
  const int32_t* tokens = items_of(table, list);
  uint32_t count = list.count;
  int32_t longest = kNone;
  for (int32_t depth = 0; depth < text.length && count > 0; ++depth) {
    const uint32_t first = first_from(table, tokens, count, depth, text.bytes[depth]);
    count = first_from(table, tokens, count, depth, text.bytes[depth] + 1) - first;
    tokens += first;
    if (count > 0 && text_of(table, *tokens).length == depth + 1) {
      longest = *tokens++;
      --count;
    }
  }
  return longest;
}

static int32_t length_of(const struct tdsl_vocabulary* table, int32_t token) {
  return token == kNone ? 0 : text_of(table, token).length;
}

static void add(struct Output* out, int32_t token) {
  if (token == kNone) return;
  if (out->count < out->capacity) {
    out->tokens[out->count++] = token;
  } else {
    out->is_short = true;
  }
}

static bool add_whole(struct Output* out, struct Text text) {
  const int32_t token = longest_token(out->table, out->table->ordinary, text);
  if (length_of(out->table, token) != text.length) return false;
  add(out, token);
  return true;
}

static void add_bytes(struct Output* out, struct Text text) {
  for (int32_t i = 0; i < text.length; ++i) add(out, out->table->byte_tokens[text.bytes[i]]);
}

static void add_character(struct Output* out, struct Text character) {
  if (add_whole(out, character)) return;
  if (out->table->byte_tokens[character.bytes[0]] == kNone) {
    add(out, out->table->unknown_token);
  } else {
    add_bytes(out, character);
  }
}

static void add_characters(struct Output* out, struct Text text) {
  const struct Text space = {(const uint8_t*)" ", 1};
  if (out->table->traits & kAddsSpace) add_character(out, space);
  for (int32_t at = 0; at < text.length;) {
    const struct Character next = character_at(text, at);
    add_character(out, next.code == kSpaceMark ? space : part_of(text, at, at + next.length));
    at += next.length;
  }
}

static void add_piece(struct Output* out, struct Text piece) {
  if ((out->table->traits & kTakesWholePieces) && add_whole(out, piece)) return;
  const int32_t first = out->count;
  (out->table->traits & kStartsFromCharacters ? add_characters : add_bytes)(out, piece);
  const int32_t count = out->count - first;
  out->is_short |= count > (out->capacity - first) / 3;
  if (!out->is_short) out->count = first + tdsl_text_merge(out->table, out->tokens + first, count);
}

/// The result lies at the end of the tokens' room, which it takes.
static struct Text composed(struct Output* out, struct Text text) {
  // No character before U+0300 changes or joins the one before it.
  enum { kFirstLeadOfMarks = 0xCC };
  int32_t at = 0;
  while (at < text.length && text.bytes[at] < kFirstLeadOfMarks) ++at;
  if (at == text.length) return text;
  out->is_short |= text.length > (out->capacity - out->count) / 4;
  if (out->is_short) return part_of(text, 0, 0);
  out->capacity -= text.length;
  uint8_t* bytes = (uint8_t*)(out->tokens + out->capacity);
  uint32_t* work = (uint32_t*)out->tokens + out->count;
  return (struct Text){bytes, tdsl_text_compose(out->table, text.bytes, text.length, work, bytes)};
}

static void add_plain_text(struct Output* out, struct Text text) {
  const int32_t capacity = out->capacity;
  if (out->table->traits & kComposes) text = composed(out, text);
  for (int32_t at = 0, end = 0; at < text.length; at = end) {
    end = tdsl_text_end_of_piece(out->table, text.bytes, text.length, at);
    add_piece(out, part_of(text, at, end));
  }
  out->capacity = capacity;
}

static bool is_space(uint8_t byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); }

int32_t tdsl_text_tokenize_trusting(const struct tdsl_vocabulary* table, const char* text, const char* trusted,
                                    int32_t length, int32_t flags, int32_t* tokens, int32_t capacity) {
  if (length < 0 || capacity < 0 || (text == NULL && length > 0) || (tokens == NULL && capacity > 0)) return kFailure;
  struct Output out = {table, tokens, 0, capacity, false};
  const struct Text all = {(const uint8_t*)text, length};
  const bool adds_start = (flags & kTextStart) && (table->traits & kAddsStart);
  if (adds_start) add(&out, table->start_token);

  int32_t done = 0;
  for (int32_t at = 0; at < length;) {
    int32_t token = longest_token(table, table->added, part_of(all, at, length));
    if (trusted != NULL) {
      const int32_t special =
          longest_token(table, table->special, (struct Text){(const uint8_t*)trusted + at, length - at});
      if (length_of(table, special) > length_of(table, token)) token = special;
    }
    if (token == kNone) {
      ++at;
      continue;
    }
    add_plain_text(&out, part_of(all, done, at));
    // A chat template may spell the start token too.
    if (at > 0 || !adds_start || token != table->start_token) add(&out, token);
    at += length_of(table, token);
    while ((record_of(table, token)->traits & kDropsSpaceAfter) && at < length && is_space(all.bytes[at])) ++at;
    done = at;
  }
  if (done < length) add_plain_text(&out, part_of(all, done, length));
  return out.is_short ? kFailure : out.count;
}

int32_t tdsl_text_tokenize(const struct tdsl_vocabulary* table, const char* text, int32_t length, int32_t flags,
                           int32_t* tokens, int32_t capacity) {
  return tdsl_text_tokenize_trusting(table, text, flags & kTextSpecial ? text : NULL, length, flags, tokens, capacity);
}

int32_t tdsl_text_detokenize(const struct tdsl_vocabulary* table, const int32_t* tokens, int32_t count, int32_t flags,
                             char* text, int32_t capacity) {
  if (count < 0 || capacity < 0 || (tokens == NULL && count > 0)) return kFailure;
  bool drops_space = (flags & kTextStart) && (table->traits & kAddsSpace);
  int32_t length = 0;
  for (int32_t n = 0; n < count; ++n) {
    if (tokens[n] < 0 || tokens[n] >= token_count(table)) return kFailure;
    const bool is_special = record_of(table, tokens[n])->traits & kIsSpecial;
    if (is_special && !(flags & kTextSpecial)) continue;
    struct Text part = text_of(table, tokens[n]);
    if (drops_space && part.length > 0 && part.bytes[0] == ' ') part = part_of(part, 1, part.length);
    drops_space &= is_special;
    if (part.length > (text != NULL ? capacity : INT32_MAX) - length) return kFailure;
    for (int32_t i = 0; text != NULL && i < part.length; ++i) text[length + i] = (char)part.bytes[i];
    length += part.length;
  }
  return length;
}

int32_t tdsl_text_is_end(const struct tdsl_vocabulary* table, int32_t token) {
  return token >= 0 && token < token_count(table) && (record_of(table, token)->traits & kIsEnd);
}

int32_t tdsl_text_character_length(const char* text, int32_t length) {
  const struct Character first = character_at((struct Text){(const uint8_t*)text, length}, 0);
  return first.length == 1 && first.code >= 0x80 ? 0 : first.length;
}
