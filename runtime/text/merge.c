// Joins the best pair of neighbours again and again, the leftmost on a tie, in O(n log n).
//
// A token that has grown stays at its first place. Its second and its last place hold its length, negated, so that
// both neighbours are one step away. A tournament over the places gives the best pair.
#include <stddef.h>

#include "runtime/text/reading.h"

static const uint32_t kNoRank = UINT32_MAX;

struct Piece {
  const struct tdsl_vocabulary* table;
  int32_t count;
  int32_t* tokens;
  /// Of the pair that starts at each place.
  uint32_t* ranks;
  /// Node i has the children 2i and 2i + 1, and node `count + p` is the place p.
  int32_t* winners;
};

static int32_t next_place(const struct Piece* piece, int32_t place) {
  return place + 1 < piece->count && piece->tokens[place + 1] < 0 ? place - piece->tokens[place + 1] : place + 1;
}

static int32_t previous_place(const struct Piece* piece, int32_t place) {
  return piece->tokens[place - 1] < 0 ? place + piece->tokens[place - 1] : place - 1;
}

static const struct tdsl_merge* merge_at(const struct Piece* piece, int32_t place) {
  const int32_t next = next_place(piece, place);
  if (piece->tokens[place] < 0 || next == piece->count) return NULL;
  const struct tdsl_token* left = record_of(piece->table, piece->tokens[place]);
  const struct tdsl_merge* merges = items_of(piece->table, piece->table->merges);
  const int32_t right = piece->tokens[next];
  for (uint32_t low = left->first_merge, high = left[1].first_merge; low < high;) {
    const uint32_t middle = low + (high - low) / 2;
    if (merges[middle].right == right) return merges + middle;
    if (merges[middle].right < right) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return NULL;
}

static void rank(const struct Piece* piece, int32_t place) {
  const struct tdsl_merge* merge = merge_at(piece, place);
  piece->ranks[place] = merge != NULL ? merge->rank : kNoRank;
}

static int32_t winner(const struct Piece* piece, int32_t node) {
  return node < piece->count ? piece->winners[node] : node - piece->count;
}

static void play(const struct Piece* piece, int32_t node) {
  const int32_t a = winner(piece, 2 * node);
  const int32_t b = winner(piece, 2 * node + 1);
  piece->winners[node] = (piece->ranks[a] == piece->ranks[b] ? a < b : piece->ranks[a] < piece->ranks[b]) ? a : b;
}

static void rank_again(const struct Piece* piece, int32_t place) {
  rank(piece, place);
  for (int32_t node = (piece->count + place) / 2; node > 0; node /= 2) play(piece, node);
}

int32_t tdsl_text_merge(const struct tdsl_vocabulary* table, int32_t* tokens, int32_t count) {
  if (count < 2) return count;
  const struct Piece piece = {table, count, tokens, (uint32_t*)tokens + count, tokens + count + count};
  for (int32_t place = 0; place < count; ++place) rank(&piece, place);
  for (int32_t node = count - 1; node > 0; --node) play(&piece, node);

  for (int32_t place = winner(&piece, 1); piece.ranks[place] != kNoRank; place = winner(&piece, 1)) {
    const int32_t right = next_place(&piece, place);
    const int32_t end = next_place(&piece, right);
    tokens[place] = merge_at(&piece, place)->result;
    tokens[place + 1] = tokens[right] = tokens[end - 1] = place - end;
    rank_again(&piece, right);
    rank_again(&piece, place);
    if (place > 0) rank_again(&piece, previous_place(&piece, place));
  }

  int32_t kept = 0;
  for (int32_t place = 0; place < count; ++place) {
    if (tokens[place] >= 0) tokens[kept++] = tokens[place];
  }
  return kept;
}
