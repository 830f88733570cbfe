// The tensor library from hand-written C++: finds each point's nearest centre, as a step of k-means does.
//
//   c++ distances.cpp $(pkg-config --cflags --libs tdsl) && ./a.out
#include <tdsl/tdsl.h>

#include <algorithm>
#include <cinttypes>
#include <cstdio>

using namespace tdsl;

namespace {

/// Values only describe a computation, so ordinary C++ can put one together: here, for points of any dimension.
Def nearest_centre(int features) {
  const Value point_count = dim("N");
  const Value centre_count = dim("C");
  const Value points = input("points", f32, {point_count, features});
  const Value centres = input("centres", f32, {centre_count, features});

  const Value n = axis("n", point_count);
  const Value c = axis("c", centre_count);
  const Value f = axis("f", features);
  const Value distance = let("distance", compute({n, c}, sum_over(f, square(points(n, f) - centres(c, f)))));
  const Value nearest = let("nearest", argmin(distance, {.axis = 1}));
  const Def def("main", {points, centres}, {{"nearest", nearest}});

  // A tensor that gets no directive is scheduled by the compiler.
  const auto [outer, lanes] = def[distance].split(c, 8);
  def[distance].reorder({n, outer, f, lanes});
  def[distance].vectorize(lanes);
  def[distance].parallel(n);
  return def;
}

Array matrix(int64_t columns, std::initializer_list<float> elements) {
  const Array array(f32, {std::ssize(elements) / columns, columns});
  std::ranges::copy(elements, array.data<float>());
  return array;
}

}  // namespace

int main() try {
  const Module module = build(lower({nearest_centre(2)}, {.module = "distances"}));

  // The module can be saved, with `write_library(module, "out")`, or called at once.
  const Array points = matrix(2, {0, 1, 9, 9, 4, -3, 6, 7});
  const Array centres = matrix(2, {0, 0, 5, -5, 10, 10});
  const Array nearest = module.function("main")({points, centres})[0];
  for (int64_t n = 0; n < nearest.size(); ++n)
    std::printf("point %" PRId64 ": centre %" PRId64 "\n", n, nearest.as_int(n));
} catch (const Error& error) {
  return report(error);
}
