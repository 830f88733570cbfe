// What the C programs of this folder share.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) check(condition, #condition, __LINE__)

static inline void check(int holds, const char* condition, int line) {
  if (holds) return;
  fprintf(stderr, "line %d: %s\n", line, condition);
  exit(1);
}

/// The arguments of layers.tdsl, and its result.
struct Layers {
  float x[64][96];
  float w[96][96];
  float y[64][96];
};

static inline void fill(struct Layers* layers) {
  static float h[64][96];
  memset(layers, 0, sizeof *layers);
  memset(h, 0, sizeof h);
  for (int i = 0; i < 96 * 96; ++i) {
    layers->x[i / 96 % 64][i % 96] = (float)(i % 7 - 3);
    layers->w[i / 96][i % 96] = (float)(i % 5 - 2);
  }
  for (int i = 0; i < 64 * 96 * 96; ++i)
    h[i / 9216][i % 96] += layers->x[i / 9216][i / 96 % 96] * layers->w[i / 96 % 96][i % 96];
  for (int i = 0; i < 64 * 96 * 96; ++i)
    layers->y[i / 9216][i % 96] += h[i / 9216][i / 96 % 96] * layers->w[i / 96 % 96][i % 96];
}
