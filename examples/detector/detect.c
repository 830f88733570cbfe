// Prints the faces in a binary PPM image, which it reads from standard input.
//
//   tdsl build detector.tdsl -o out
//   cc detect.c -Iout out/libdetector.a -lm -lpthread -o detect
#include <stdio.h>
#include <stdlib.h>

#include "detector.h"

enum { kMostFaces = 100, kLongestSide = 1 << 14 };

int main(void) {
  int width = 0;
  int height = 0;
  const int is_image = scanf("P6 %5d %5d 255%*c", &width, &height) == 2 && width > 0 && height > 0;
  const size_t size = is_image && width <= kLongestSide && height <= kLongestSide ? (size_t)width * height * 3 : 0;
  uint8_t* pixels = size == 0 ? NULL : malloc(size);
  if (pixels == NULL || fread(pixels, 1, size, stdin) != size) {
    fputs("cannot read a PPM image\n", stderr);
    free(pixels);
    return 1;
  }

  float boxes[kMostFaces][4];
  float scores[kMostFaces];
  struct tdsl_detector_inputs inputs = {.pixels = pixels, .H = height, .W = width};
  struct tdsl_detector_outputs outputs = {.boxes = boxes[0],
                                          .scores = scores,
                                          .boxes_capacity = sizeof boxes / sizeof(float),
                                          .scores_capacity = kMostFaces};
  const int32_t status = tdsl_detector_run(&inputs, &outputs);
  free(pixels);
  if (status != 0) {
    fprintf(stderr, "%s\n", tdsl_detector_message(status));
    return 1;
  }
  for (int64_t i = 0; i < outputs.scores_shape[0]; ++i)
    printf("%.2f %.2f %.2f %.2f %.4f\n", boxes[i][0], boxes[i][1], boxes[i][2], boxes[i][3], scores[i]);
  return 0;
}
