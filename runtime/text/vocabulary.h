// The table that holds a language model's tokenizer. The importer writes it, and the code of this folder reads it.
#pragma once

#include <stdbool.h>
#include <stdint.h>

/// The def that takes nothing and gives the table, as a vector of `u8`.
#define TDSL_VOCABULARY_DEF "vocabulary"
/// Its digit changes whenever the layout does.
#define TDSL_VOCABULARY_MARK "tdslvoc2"

/// `count` items that start `offset` bytes into the table, which is a multiple of 4.
struct tdsl_section {
  uint32_t offset;
  uint32_t count;
};

enum tdsl_token_trait {
  /// Text stands for it only where the caller allows that.
  kIsSpecial = 1,
  kIsEnd = 2,
  kDropsSpaceAfter = 4,
};

/// A token's bytes and merges end where those of the next start. There is one more record than there are tokens.
struct tdsl_token {
  uint32_t first_byte;
  uint32_t first_merge;
  uint32_t traits;
};

/// What a token and its right neighbour become. The least rank goes first. Each token's are in order of `right`.
struct tdsl_merge {
  int32_t right;
  int32_t result;
  uint32_t rank;
};

/// The characters from `first` up to the next range have this value.
struct tdsl_character_range {
  uint32_t first;
  uint32_t value;
};

/// A character that Unicode holds equal to two others, or to one if `second` is 0.
struct tdsl_composite {
  uint32_t whole;
  uint32_t first;
  uint32_t second;
};

enum tdsl_step_kind {
  /// `least` to `most` characters of the set, as many as let the rest match.
  kRun,
  /// Takes nothing, and fails before a character of the set.
  kNotBefore,
  /// An English contraction such as 'll, which may be absent if `least` is 0.
  kContraction,
  kContractionInAnyCase,
  /// Ends an alternative.
  kDone,
};

/// A step of the pattern that cuts text into pieces, inside which tokens merge. The first alternative that fits wins.
struct tdsl_step {
  uint32_t kind;
  uint32_t set;
  uint32_t least;
  uint32_t most;
};

enum tdsl_vocabulary_trait {
  kAddsStart = 1,
  /// Before the text, and after each token that was cut out of it.
  kAddsSpace = 2,
  /// Merging starts from characters, as SentencePiece's does, and not from bytes.
  kStartsFromCharacters = 4,
  /// A piece that is a token already is not merged.
  kTakesWholePieces = 8,
  /// Text is first put in Unicode's normal form C.
  kComposes = 16,
};

/// The start of the table. A token that the model lacks is -1.
struct tdsl_vocabulary {
  char mark[8];
  /// Of all the bytes after it.
  uint32_t checksum;
  uint32_t traits;
  int32_t start_token;
  int32_t end_token;
  int32_t unknown_token;
  int32_t byte_tokens[256];
  struct tdsl_section tokens;
  struct tdsl_section bytes;
  struct tdsl_section merges;
  /// Lists of tokens in the order of their bytes: those that merge, and those that are cut out of the text first.
  struct tdsl_section ordinary;
  struct tdsl_section added;
  struct tdsl_section special;
  /// A bit for each set of the pattern that a character is in.
  struct tdsl_section ranges;
  /// With none, the text is one piece.
  struct tdsl_section steps;
  struct tdsl_section chat_template;
  /// With `kComposes`: the ranges of combining classes, and composites in the order of their wholes and of their parts.
  struct tdsl_section classes;
  struct tdsl_section decompositions;
  struct tdsl_section compositions;
};

/// Tokenizing needs room for so many tokens for each byte, and 8 more. Composing can make a text three times as long.
static inline int32_t tdsl_room_per_byte(uint32_t traits) { return (traits & kComposes) != 0 ? 10 : 3; }

enum { kChecksumAt = 8, kCheckedFrom = 12 };

/// FNV-1a.
static inline uint32_t tdsl_vocabulary_checksum(const char* table, uint32_t size) {
  uint32_t hash = 2166136261U;
  for (uint32_t i = kCheckedFrom; i < size; ++i) hash = (hash ^ (table[i] & 0xFF)) * 16777619U;
  return hash;
}

/// Whether the bytes are such a table, undamaged. They need not be aligned.
static inline bool tdsl_is_vocabulary(const char* bytes, uint64_t size) {
  if (size < sizeof(struct tdsl_vocabulary) || size > UINT32_MAX) return false;
  for (int i = 0; i < kChecksumAt; ++i) {
    if (bytes[i] != TDSL_VOCABULARY_MARK[i]) return false;
  }
  uint32_t stated = 0;
  for (int i = kCheckedFrom; i-- > kChecksumAt;) stated = stated << 8 | (bytes[i] & 0xFF);
  return stated == tdsl_vocabulary_checksum(bytes, size & UINT32_MAX);
}
