#include "tensor/array/strided.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace tdsl {
namespace {

/// A row shorter than this costs more to start than to copy.
constexpr int64_t kShortRow = 8;

/// Drops loops that run once, and joins neighbours that run as one.
std::span<CopyLoop> merged(std::span<CopyLoop> loops) {
  size_t kept = 0;
  for (const CopyLoop loop : loops) {
    if (loop.count == 1) continue;
    CopyLoop& inner = loops[kept == 0 ? 0 : kept - 1];
    if (kept > 0 && loop.to == inner.to * inner.count && loop.from == inner.from * inner.count) {
      inner.count *= loop.count;
    } else {
      loops[kept++] = loop;
    }
  }
  return loops.first(kept);
}

template <class Element>
void copy_row(Element* to, const Element* from, CopyLoop row) {
  if (row.to == 1 && row.from == 1) {
    std::memcpy(to, from, row.count * sizeof(Element));
  } else if (row.to == 1 && row.from == 0) {
    // Each copy doubles what is filled.
    const int64_t seed = std::min<int64_t>(row.count, 32);
    std::fill_n(to, seed, Element(*from));
    for (int64_t done = seed; done < row.count; done *= 2) {
      std::memcpy(to + done, to, std::min(done, row.count - done) * sizeof(Element));
    }
  } else {
    for (int64_t i = 0; i < row.count; ++i) to[i * row.to] = from[i * row.from];
  }
}

template <class Element>
void copy_nest(Element* to, const Element* from, std::span<const CopyLoop> loops) {
  if (loops.size() <= 1) return copy_row(to, from, loops.empty() ? CopyLoop{1, 1, 1} : loops[0]);
  const CopyLoop outer = loops.back();
  for (int64_t i = 0; i < outer.count; ++i, to += outer.to, from += outer.from) {
    if (loops.size() == 2) {
      copy_row(to, from, loops[0]);
    } else {
      copy_nest(to, from, loops.first(loops.size() - 1));
    }
  }
}

template <size_t Size>
void copy_as(std::byte* to, const std::byte* from, std::span<const CopyLoop> loops) {
  using Element = std::array<std::byte, Size>;
  copy_nest(reinterpret_cast<Element*>(to), reinterpret_cast<const Element*>(from), loops);
}

}  // namespace

void copy_strided(std::byte* to, const std::byte* from, int element_size, std::span<CopyLoop> loops) {
  if (std::ranges::any_of(loops, [](const CopyLoop& loop) { return loop.count == 0; })) return;
  loops = merged(loops);
  if (!loops.empty() && loops[0].count < kShortRow) {
    std::swap(loops[0], *std::ranges::max_element(loops, {}, &CopyLoop::count));
  }
  switch (element_size) {
    case 1: return copy_as<1>(to, from, loops);
    case 2: return copy_as<2>(to, from, loops);
    case 4: return copy_as<4>(to, from, loops);
    default: return copy_as<8>(to, from, loops);
  }
}

}  // namespace tdsl
