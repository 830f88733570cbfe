// How fast each kind of core is. It follows from the CPU's name alone, so that a build is the same on every machine.
#pragma once

#include <span>
#include <string_view>

namespace tdsl {

struct Core {
  std::string_view name;
  /// What LLVM's names for it start with, between spaces.
  std::string_view cpus;

  /// The width of a vector unit. A wider vector passes through in turns.
  int unit_bytes;
  /// What it starts in a cycle: multiply-adds, loads, and instructions of any kind.
  double arithmetic_rate;
  double load_rate;
  double issue_rate;
  /// Of a multiply-add, in cycles.
  double latency;
  /// Dot products in a cycle, each with its addition: of 16-bit integers, of bytes and of `bf16`.
  double word_dot_rate;
  double byte_dot_rate;
  double bf16_dot_rate;
  /// The same for its matrix unit, counted in vectors.
  double matrix_dot_rate;

  /// In KiB. The last cache is shared with other cores.
  double l1_kib;
  double l2_kib;
  double l3_kib;
  /// The bytes that a cycle brings from the second cache, the last, and memory.
  double l2_rate;
  double l3_rate;
  double memory_rate;
  /// How many bytes ahead a stream from memory is asked for. With 0 the hardware does better unaided.
  double stream_lead;
  /// In cycles: handing a loop to other cores, and waiting for them.
  double barrier;

  double l1_bytes() const { return l1_kib * 1024; }
  double l2_bytes() const { return l2_kib * 1024; }
  double l3_bytes() const { return l3_kib * 1024; }
};

std::span<const Core> cores();
/// The first row that names the CPU. The last row, a modest core of today, serves any other.
const Core& core_of(std::string_view cpu);

}  // namespace tdsl
