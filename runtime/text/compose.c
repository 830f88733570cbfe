// Unicode's normal form C: characters are taken apart, their marks are put in order, and what can be is joined again.
#include <stddef.h>

#include "runtime/text/reading.h"

// A letter is a code with its combining class in the top byte. A byte that is no UTF-8 has a code past Unicode's.
enum { kClassShift = 24, kCodeMask = (1 << kClassShift) - 1, kFirstStray = 0x110000, kNoClass = 256 };
// Hangul's syllables are numbered by their leading consonant, their vowel and their trailing consonant, if any.
enum { kSyllable = 0xAC00, kLeading = 0x1100, kVowel = 0x1161, kTrailing = 0x11A7 };
enum { kLeadings = 19, kVowels = 21, kTrailings = 28 };

static uint32_t class_of(uint32_t letter) { return letter >> kClassShift; }

static uint64_t key_of(uint32_t first, uint32_t second) { return (uint64_t)first << 32 | second; }

/// By its whole in the list of decompositions, and by its parts in that of compositions. Null if there is none.
static const struct tdsl_composite* find(const struct tdsl_vocabulary* table, bool by_parts, uint64_t key) {
  const struct tdsl_section list = by_parts ? table->compositions : table->decompositions;
  const struct tdsl_composite* items = items_of(table, list);
  for (uint32_t low = 0, high = list.count; low < high;) {
    const uint32_t middle = low + (high - low) / 2;
    const uint64_t found = by_parts ? key_of(items[middle].first, items[middle].second) : items[middle].whole;
    if (found == key) return items + middle;
    if (found < key) low = middle + 1;
    if (found > key) high = middle;
  }
  return NULL;
}

static uint32_t* decompose(const struct tdsl_vocabulary* table, uint32_t code, uint32_t* end) {
  const struct tdsl_composite* parts = find(table, false, code);
  if (parts == NULL) {
    *end = code | value_at(table, table->classes, code) << kClassShift;
    return end + 1;
  }
  end = decompose(table, parts->first, end);
  return parts->second != 0 ? decompose(table, parts->second, end) : end;
}

/// A stable sort by class, with a pass for each class that is there, so that a long run takes no longer than many
/// short.
static void sort_marks(uint32_t* marks, ptrdiff_t count, uint32_t* spare) {
  ptrdiff_t done = 0;
  for (uint32_t wanted = 0, next = kNoClass; done < count; wanted = next, next = kNoClass) {
    for (ptrdiff_t i = 0; i < count; ++i) {
      const uint32_t own = class_of(marks[i]);
      if (own == wanted) spare[done++] = marks[i];
      if (own > wanted && own < next) next = own;
    }
  }
  for (ptrdiff_t i = 0; i < count; ++i) marks[i] = spare[i];
}

/// 0 if the two do not join.
static uint32_t joined(const struct tdsl_vocabulary* table, uint32_t first, uint32_t second) {
  if (first - kLeading < kLeadings && second - kVowel < kVowels)
    return kSyllable + ((first - kLeading) * kVowels + second - kVowel) * kTrailings;
  const bool is_open = first - kSyllable < kLeadings * kVowels * kTrailings && (first - kSyllable) % kTrailings == 0;
  if (is_open && second - kTrailing - 1 < kTrailings - 1) return first + second - kTrailing;
  const struct tdsl_composite* found = find(table, true, key_of(first, second));
  return found != NULL ? found->whole : 0;
}

/// Each letter joins the last one of class 0, unless one between them has as high a class.
static uint32_t* join_all(const struct tdsl_vocabulary* table, uint32_t* letters, const uint32_t* end) {
  uint32_t* kept = letters;
  uint32_t* base = NULL;
  for (const uint32_t* next = letters; next < end; ++next) {
    const bool reaches = base != NULL && (base == kept - 1 || class_of(kept[-1]) < class_of(*next));
    const uint32_t whole = reaches ? joined(table, *base, *next & kCodeMask) : 0;
    if (whole != 0) {
      *base = whole;
      continue;
    }
    if (class_of(*next) == 0) base = kept;
    *kept++ = *next;
  }
  return kept;
}

static uint8_t* encode(uint32_t code, uint8_t* end) {
  const int more = code < 0x80 || code >= kFirstStray ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  *end++ = (uint8_t)(more == 0 ? code : 0xFF80 >> more | code >> 6 * more);
  for (int left = more; left-- > 0;) *end++ = (uint8_t)(0x80 | (code >> 6 * left & 0x3F));
  return end;
}

int32_t tdsl_text_compose(const struct tdsl_vocabulary* table, const uint8_t* bytes, int32_t length, uint32_t* work,
                          uint8_t* composed) {
  uint32_t* end = work;
  for (int32_t at = 0; at < length;) {
    const struct Character next = character_at((struct Text){bytes, length}, at);
    end = decompose(table, next.length == 1 && next.code >= 0x80 ? kFirstStray + bytes[at] : next.code, end);
    at += next.length;
  }
  for (ptrdiff_t first = 0, last = 0; first < end - work; first = ++last) {
    while (work + last < end && class_of(work[last]) != 0) ++last;
    sort_marks(work + first, last - first, end);
  }
  end = join_all(table, work, end);
  uint8_t* written = composed;
  for (const uint32_t* letter = work; letter < end; ++letter) written = encode(*letter & kCodeMask, written);
  return (int32_t)(written - composed);
}
