// What the mutators share. Changing bytes at random seldom gets past a parser, so they change whole parts of an input.
#pragma once

#include <cstdint>
#include <random>
#include <string>
#include <unordered_map>
#include <vector>

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's own mutator.
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace tdsl::testing {

class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}

  size_t below(size_t count) { return engine_() % count; }
  bool one_in(size_t count) { return below(count) == 0; }

  /// A small number, or one beside a power of two.
  int64_t edge() {
    constexpr int kPowers[] = {5, 8, 12, 16, 20, 24, 31, 32, 40, 48, 62, 63};
    if (!one_in(3)) return static_cast<int64_t>(below(9)) - 3;
    const uint64_t power = uint64_t{1} << kPowers[below(std::size(kPowers))];
    const uint64_t magnitude = power + below(3) - 1;
    return static_cast<int64_t>(one_in(4) ? 0 - magnitude : magnitude);
  }

 private:
  std::mt19937 engine_;
};

/// Parts of the inputs that have been mutated so far, by the kind of place that they stood in.
class Parts {
 public:
  /// Keeps `part`, and gives one of its kind.
  std::string trade(uint64_t kind, const std::string& part, Dice& dice) {
    constexpr size_t kKept = 2048;
    std::vector<std::string>& kept = kinds_[kind];
    (kept.size() < kKept ? kept.emplace_back() : kept[dice.below(kKept)]) = part;
    return kept[dice.below(kept.size())];
  }

 private:
  std::unordered_map<uint64_t, std::vector<std::string>> kinds_;
};

inline std::string mutate_bytes(std::string bytes) {
  const size_t size = bytes.size();
  bytes.resize(size + 16);
  bytes.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(bytes.data()), size, bytes.size()));
  return bytes;
}

/// Each fuzzer that includes this header defines it.
std::string mutate_input(const std::string& bytes, Dice& dice);

}  // namespace tdsl::testing

// NOLINTNEXTLINE(readability-identifier-naming, misc-definitions-in-headers): libFuzzer's hook, once in each program.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  tdsl::testing::Dice dice(seed);
  if (dice.one_in(5)) return LLVMFuzzerMutate(data, size, max_size);
  return tdsl::testing::mutate_input({data, data + size}, dice).copy(reinterpret_cast<char*>(data), max_size);
}
