#include "driver/text/tokenizer.h"

#include <algorithm>

#include "tensor/ir/fail.h"

namespace tdsl::driver {
namespace {

constexpr size_t kMaxTextBytes = size_t{1} << 26;

Array table_of(const Module& module) {
  if (std::ranges::count(module.function_names(), TDSL_VOCABULARY_DEF) == 0) {
    Error error(fmt::format("'{}' has no tokenizer", module.name()));
    error.help = {"text needs a GGUF file that has one, or a program that was imported from such a file"};
    throw Error(std::move(error));
  }
  const std::vector<Array> results = module.function(TDSL_VOCABULARY_DEF)({});
  if (results.size() != 1 || !tdsl_is_vocabulary(results[0].data<char>(), results[0].byte_size()))
    fail("the vocabulary of '{}' is damaged, or is from another version of tdsl", module.name());
  return results[0];
}

}  // namespace

Tokenizer::Tokenizer(const Module& module) : table_(table_of(module)) {}

Tokens Tokenizer::tokenize(std::string_view text, std::string_view trusted, bool is_start) const {
  if (text.size() > kMaxTextBytes) fail("a text may have at most {} MiB", kMaxTextBytes >> 20);
  ensure(trusted.empty() || trusted.size() == text.size(), "the trusted text lies over the text");
  Tokens tokens(tdsl_room_per_byte(table().traits) * text.size() + 8);
  const int32_t count = tdsl_text_tokenize_trusting(&table(), text.data(), trusted.empty() ? nullptr : trusted.data(),
                                                    static_cast<int32_t>(text.size()), is_start ? kTextStart : 0,
                                                    tokens.data(), static_cast<int32_t>(tokens.size()));
  ensure(count >= 0, "the tokens have room");
  return {tokens.begin(), tokens.begin() + count};
}

std::string Tokenizer::detokenize(const Tokens& tokens, int32_t flags) const {
  for (const int32_t token : tokens) {
    if (token < 0 || token >= size()) fail("there is no token {}; the vocabulary has {}", token, size());
  }
  const auto count = static_cast<int32_t>(tokens.size());
  const int32_t length = tdsl_text_detokenize(&table(), tokens.data(), count, flags, nullptr, 0);
  if (length < 0) fail("the text of these tokens is too long");
  std::string text(length, '\0');
  tdsl_text_detokenize(&table(), tokens.data(), count, flags, text.data(), length);
  return text;
}

Tokens Tokenizer::special_tokens() const {
  const int32_t* first = table_.data<int32_t>() + table().special.offset / sizeof(int32_t);
  return {first, first + table().special.count};
}

std::string_view Tokenizer::chat_template() const {
  return {table_.data<char>() + table().chat_template.offset, table().chat_template.count};
}

}  // namespace tdsl::driver
