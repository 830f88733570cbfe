#include "frontend/gguf/pattern.h"

#include <algorithm>
#include <map>

#include "frontend/import/refusal.h"
#include "frontend/program/unicode.h"

namespace tdsl::gguf {
namespace {

struct Step {
  tdsl_step_kind kind;
  /// As ICU writes sets of characters.
  std::string_view set = {};
  uint32_t least = 0;
  uint32_t most = UINT32_MAX;
};
using Alternatives = std::vector<std::vector<Step>>;

Step maybe(std::string_view set) { return {kRun, set, 0, 1}; }
Step any(std::string_view set) { return {kRun, set}; }
Step some(std::string_view set, uint32_t most = UINT32_MAX) { return {kRun, set, 1, most}; }
Step not_before(std::string_view set) { return {kNotBefore, set}; }

constexpr std::string_view kBlank = R"([\u0020])";
constexpr std::string_view kSpace = "[:White_Space:]";
constexpr std::string_view kVisible = "[:^White_Space:]";
constexpr std::string_view kLineEnd = R"([\r\n])";
constexpr std::string_view kLetter = "[:L:]";
constexpr std::string_view kDigit = "[:N:]";
constexpr std::string_view kSymbol = "[^[:White_Space:][:L:][:N:]]";
constexpr std::string_view kBeforeWord = R"([^\r\n[:L:][:N:]])";

/// With `cuts_digits`, each digit was cut out first, so white space before one is at the end of a text.
Alternatives like_gpt2(bool cuts_digits) {
  return {{{kContraction, {}, 1}},
          {maybe(kBlank), some(kLetter)},
          cuts_digits ? std::vector{some(kDigit, 1)} : std::vector{maybe(kBlank), some(kDigit)},
          {maybe(kBlank), some(kSymbol)},
          {some(kSpace), not_before(cuts_digits ? "[^[:White_Space:][:N:]]" : kVisible)},
          {some(kSpace)}};
}

Alternatives words_and_then(Alternatives words, uint32_t digits, std::string_view after_symbols) {
  words.insert(words.end(), {{some(kDigit, digits)},
                             {maybe(kBlank), some(kSymbol), any(after_symbols)},
                             {any(kSpace), some(kLineEnd)},
                             {some(kSpace), not_before(kVisible)},
                             {some(kSpace)}});
  return words;
}

Alternatives like_llama3(uint32_t digits) {
  return words_and_then({{{kContractionInAnyCase, {}, 1}}, {maybe(kBeforeWord), some(kLetter)}}, digits, kLineEnd);
}

/// A capital starts a new word.
Alternatives like_gpt4o(uint32_t digits, bool has_contractions) {
  constexpr std::string_view kUpper = "[[:Lu:][:Lt:][:Lm:][:Lo:][:M:]]";
  constexpr std::string_view kLower = "[[:Ll:][:Lm:][:Lo:][:M:]]";
  Alternatives words = {{maybe(kBeforeWord), any(kUpper), some(kLower)},
                        {maybe(kBeforeWord), some(kUpper), any(kLower)}};
  for (std::vector<Step>& word : words) {
    if (has_contractions) word.push_back({kContractionInAnyCase});
  }
  return words_and_then(std::move(words), digits, R"([\r\n/])");
}

struct Family {
  std::vector<std::string_view> names;
  Alternatives alternatives;
  uint32_t traits = 0;
};

std::vector<Family> families() {
  return {
      {{"gpt-2", "phi-2"}, like_gpt2(false)},
      {{"mpt", "olmo"}, like_gpt2(false), kComposes},
      {{"smollm", "starcoder", "refact"}, like_gpt2(true)},
      {{"command-r"}, like_gpt2(true), kComposes},
      {{"llama-bpe", "llama3", "llama-v3"}, like_llama3(3), kAddsStart | kTakesWholePieces},
      {{"dbrx", "smaug-bpe"}, like_llama3(3)},
      {{"qwen2", "deepseek-r1-qwen"}, like_llama3(1), kComposes},
      {{"stablelm2"}, like_llama3(1)},
      {{"gpt-4o"}, like_gpt4o(3, true)},
      {{"tekken"}, like_gpt4o(1, false), kAddsStart | kTakesWholePieces},
  };
}

Pattern compiled(const Family& family) {
  Pattern pattern{.traits = family.traits};
  std::map<std::string_view, uint32_t> bits = {{"", 0}};
  // The sets that start or end at each character.
  std::map<uint32_t, uint32_t> changes = {{0, 0}};
  for (const std::vector<Step>& alternative : family.alternatives) {
    for (const Step& step : alternative) {
      const auto [bit, is_new] = bits.emplace(step.set, 1U << bits.size());
      for (const char32_t edge : is_new ? syntax::edges_of_set(step.set) : std::u32string())
        changes[edge] ^= bit->second;
      pattern.steps.push_back({step.kind, bit->second, step.least, step.most});
    }
    pattern.steps.push_back({kDone});
  }
  uint32_t sets = 0;
  for (const auto& [first, change] : changes) pattern.ranges.push_back({first, sets ^= change});
  return pattern;
}

}  // namespace

Pattern pattern_named(std::string_view name) {
  for (const Family& family : families()) {
    if (std::ranges::count(family.names, name) != 0) return compiled(family);
  }
  imports::refuse("its pre-tokenizer, '{:.80}', is not supported", name);
}

}  // namespace tdsl::gguf
