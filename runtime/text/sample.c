// Draws the next token. Nothing is sorted: each limit is a cut-off, found a byte at a time in passes over the logits.
// Chances are whole numbers, so that a seed gives the same token from the same logits on every machine.
#include <stddef.h>

#include "runtime/text/reading.h"

/// The bits of 22.0f. A token that is further below the best has a chance of less than 2^-31.
static const uint32_t kFarthest = 0x41B00000;

struct Choice {
  const float* logits;
  int32_t count;
  float best;
  float coldness;
  /// The greatest distance that is still in the draw.
  uint32_t cutoff;
};

union FloatBits {
  float number;
  uint32_t bits;
};

/// How far a token is below the best, as the bits of a float. Those keep their order, and put NaN after all else.
static uint32_t distance_of(const struct Choice* choice, int32_t token) {
  return (union FloatBits){.number = (choice->best - choice->logits[token]) * choice->coldness}.bits & INT32_MAX;
}

/// 2^31 * exp(-distance).
static uint32_t chance_at(uint32_t distance) {
  const float halvings = (union FloatBits){.bits = distance}.number * 1.44269504F;
  const int32_t whole = (int32_t)halvings;
  const float rest = ((float)whole - halvings) * 0.693147181F;
  float power = 1;
  for (int term = 8; term > 0; --term) power = 1 + power * rest * (1.0F / (float)term);
  return (uint32_t)(power * 2147483648.0F) >> whole;
}

static uint64_t total_chance(const struct Choice* choice) {
  uint64_t total = 0;
  for (int32_t token = 0; token < choice->count; ++token) {
    const uint32_t distance = distance_of(choice, token);
    if (distance <= choice->cutoff) total += chance_at(distance);
  }
  return total;
}

/// Keeps the fewest tokens whose number, or whose chances, reach `goal`; and any that tie with the last of them.
static void narrow(struct Choice* choice, uint64_t goal, bool by_chance) {
  uint32_t known = 0;
  for (int shift = 24;; shift -= 8) {
    uint64_t sums[256];
    uint32_t counts[256];
    for (int digit = 0; digit < 256; ++digit) sums[digit] = counts[digit] = 0;
    for (int32_t token = 0; token < choice->count; ++token) {
      const uint32_t distance = distance_of(choice, token);
      if (distance - known > choice->cutoff - known) continue;
      sums[distance >> shift & 255] += by_chance ? chance_at(distance) : 1;
      ++counts[distance >> shift & 255];
    }
    uint32_t digit = 0;
    while (digit < 256 && sums[digit] < goal) goal -= sums[digit++];
    if (digit == 256) return;
    known |= digit << shift;
    const uint32_t last = known | ((1U << shift) - 1);
    if (last < choice->cutoff) choice->cutoff = last;
    if (counts[digit] == 1 || shift == 0) return;
  }
}

/// SplitMix64.
static uint64_t next_random(uint64_t* state) {
  uint64_t bits = *state += 0x9E3779B97F4A7C15U;
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9U;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EBU;
  return bits ^ bits >> 31;
}

static uint64_t random_below(uint64_t end, uint64_t* state) {
  uint64_t mask = 0;
  while (mask < end - 1) mask = mask << 1 | 1;
  for (;;) {
    const uint64_t number = next_random(state) & mask;
    if (number < end) return number;
  }
}

static int32_t best_token(const float* logits, int32_t count) {
  int32_t best = 0;
  while (best + 1 < count && logits[best] != logits[best]) ++best;
  float highest = logits[best];
  for (int32_t token = best + 1; token < count; ++token) {
    if (logits[token] > highest) highest = logits[best = token];
  }
  return best;
}

int32_t tdsl_text_sample(const struct tdsl_vocabulary* table, const float* logits, struct tdsl_sampler* sampler) {
  if (logits == NULL) return -1;
  const int32_t best = best_token(logits, token_count(table));
  if (sampler == NULL || !(sampler->temperature > 0) || sampler->top_k == 1) return best;

  struct Choice choice = {logits, token_count(table), logits[best], 1 / sampler->temperature, kFarthest};
  if (sampler->top_k > 0) narrow(&choice, (uint64_t)sampler->top_k, false);
  if (sampler->top_p > 0 && sampler->top_p < 1) {
    const uint32_t share = (uint32_t)(sampler->top_p * 0x1p24F);
    narrow(&choice, (total_chance(&choice) >> 16) * share / 256 + 1, true);
  }
  const uint64_t total = total_chance(&choice);
  if (total == 0) return best;
  uint64_t rest = random_below(total, &sampler->seed);
  for (int32_t token = 0; token < choice.count; ++token) {
    const uint32_t distance = distance_of(&choice, token);
    const uint32_t chance = distance <= choice.cutoff ? chance_at(distance) : 0;
    if (rest < chance) return token;
    rest -= chance;
  }
  return best;
}
