#include "frontend/gguf/vocabulary.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>
#include <unordered_map>

#include "frontend/gguf/composition.h"
#include "frontend/gguf/pattern.h"
#include "frontend/import/refusal.h"
#include "frontend/program/unicode.h"

namespace tdsl::gguf {
namespace {

using imports::refuse;

constexpr size_t kMaxTokenBytes = 4096;
constexpr size_t kMaxTableBytes = size_t{1} << 30;
constexpr int32_t kNone = -1;

enum class Type : uint8_t { Normal = 1, Unknown, Control, Added, Unused, Byte };

/// Files name one end token, where a model may have several.
constexpr std::string_view kEndSpellings[] = {"<|eot_id|>",    "<|eom_id|>",    "<|end_of_text|>", "<|im_end|>",
                                              "<|endoftext|>", "<end_of_turn>", "<|end|>"};

struct Token {
  /// As the file writes it, and the bytes that this stands for.
  std::string_view spelling;
  std::string bytes;
  Type type = Type::Normal;
  uint32_t traits = 0;
  std::vector<tdsl_merge> merges = {};
};

/// GPT-2 writes the bytes that print as themselves, and the others as the characters from U+0100 on.
std::string from_printable(std::string_view spelling) {
  std::string bytes;
  while (!spelling.empty()) {
    const auto [code, length] = syntax::first_character(spelling);
    if (code > 0x143) {
      bytes += spelling.substr(0, length);
    } else {
      bytes += static_cast<char>(code < 0x100    ? code
                                 : code <= 0x120 ? code - 0x100
                                 : code < 0x143  ? code - 0x121 + 0x7F
                                                 : 0xAD);
    }
    spelling.remove_prefix(length);
  }
  return bytes;
}

std::string with_spaces(std::string_view spelling) {
  constexpr std::string_view kSpaceMark = "\u2581";
  std::string bytes(spelling);
  for (size_t at = 0; (at = bytes.find(kSpaceMark, at)) != std::string::npos;)
    bytes.replace(at, kSpaceMark.size(), " ");
  return bytes;
}

/// Of "<0x0A>".
std::string named_byte(std::string_view spelling) {
  uint8_t byte = 0;
  if (spelling.size() != 6 || std::from_chars(&spelling[3], &spelling[5], byte, 16).ptr != &spelling[5])
    refuse("its token '{:.80}' is marked as a byte, but names none", spelling);
  return {static_cast<char>(byte)};
}

/// A better score has a lesser rank.
uint32_t rank_of(double score) {
  const auto bits = std::bit_cast<uint32_t>(static_cast<float>(std::clamp(score, -1e38, 1e38)) + 0.0F);
  return bits > INT32_MAX ? bits : INT32_MAX - bits;
}

/// The special tokens of Phi-3 take the white space after them, which its files do not record.
bool is_named_phi3(const File& file) {
  std::string name(file.text("general.name").value_or(""));
  for (char& c : name) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return name.find("phi-3") != std::string::npos || name.find("phi3") != std::string::npos;
}

class TableWriter {
 public:
  TableWriter(const File& file, std::string_view model) : file_(file), by_characters_(model == "llama") {
    if (!by_characters_ && model != "gpt2") refuse("its tokenizer, '{:.80}', is not supported", model);
    if (!by_characters_) pattern_ = pattern_named(file.text(key("pre")).value_or("default"));
    head_.traits = by_characters_ ? kStartsFromCharacters | kAddsStart | kAddsSpace : pattern_.traits;
    follow_file("add_bos_token", kAddsStart);
    if (by_characters_) follow_file("add_space_prefix", kAddsSpace);
    read_tokens();
    head_.unknown_token = token_at("unknown_token_id", by_characters_ ? 0 : kNone);
    head_.start_token = token_at("bos_token_id", by_characters_ ? 1 : kNone);
    head_.end_token = token_at("eos_token_id", by_characters_ ? 2 : kNone);
    for (const int32_t end : {head_.end_token, token_at("eot_token_id", kNone), token_at("eom_token_id", kNone)}) {
      if (end != kNone) tokens_[end].traits |= kIsEnd;
    }
    by_characters_ ? merge_by_scores() : read_merges();
  }

  int64_t count() const { return std::ssize(tokens_); }

  Array write() && {
    std::string bytes;
    std::vector<tdsl_merge> merges;
    std::vector<tdsl_token> records;
    const auto add_record = [&](uint32_t traits) {
      records.push_back({static_cast<uint32_t>(bytes.size()), static_cast<uint32_t>(merges.size()), traits});
    };
    for (Token& token : tokens_) {
      add_record(token.traits);
      bytes += token.bytes;
      std::ranges::sort(token.merges, {}, [](const tdsl_merge& merge) { return std::pair(merge.right, merge.rank); });
      std::ranges::unique_copy(token.merges, std::back_inserter(merges), {}, &tdsl_merge::right);
    }
    add_record(0);
    head_.tokens = append(records);
    head_.bytes = append(bytes);
    head_.merges = append(merges);
    head_.ordinary = append(sorted(Type::Normal));
    head_.added = append(sorted(Type::Added));
    head_.special = append(sorted(Type::Control));
    head_.ranges = append(pattern_.ranges);
    head_.steps = append(pattern_.steps);
    head_.chat_template = append(file_.text("tokenizer.chat_template").value_or(""));
    const Composition composition = (head_.traits & kComposes) != 0 ? unicode_composition() : Composition();
    head_.classes = append(composition.classes);
    head_.decompositions = append(composition.decompositions);
    head_.compositions = append(composition.compositions);
    std::memcpy(head_.mark, TDSL_VOCABULARY_MARK, sizeof head_.mark);
    std::memcpy(table_.data(), &head_, sizeof head_);
    head_.checksum = tdsl_vocabulary_checksum(table_.data(), table_.size());
    std::memcpy(table_.data(), &head_, sizeof head_);
    const Array table(u8, {std::ssize(table_)});
    std::ranges::copy(table_, table.data<char>());
    return table;
  }

 private:
  static std::string key(std::string_view name) { return "tokenizer.ggml." + std::string(name); }

  void follow_file(std::string_view name, uint32_t trait) {
    if (const std::optional<int64_t> stated = file_.whole(key(name)))
      head_.traits = *stated != 0 ? head_.traits | trait : head_.traits & ~trait;
  }

  int32_t token_at(std::string_view name, int32_t otherwise) const {
    const int64_t token = file_.whole(key(name)).value_or(otherwise);
    return token >= 0 && token < count() ? static_cast<int32_t>(token) : kNone;
  }

  /// Empty if the file lacks it.
  Array for_each_token(std::string_view name, size_t count) const {
    Array numbers = file_.numbers(key(name));
    if (numbers.size() != 0 && static_cast<size_t>(numbers.size()) != count)
      refuse("the key '{}' has {} items for {} tokens", key(name), numbers.size(), count);
    return numbers;
  }

  Token make_token(std::string_view spelling, int64_t stated) const {
    if (spelling.size() > kMaxTokenBytes) refuse("it has a token of more than {} bytes", kMaxTokenBytes);
    Token token{spelling, std::string(spelling), stated >= 1 && stated <= 6 ? static_cast<Type>(stated) : Type::Unused};
    if (std::ranges::count(kEndSpellings, spelling) != 0) token.traits |= kIsEnd;
    if (token.traits != 0 || token.type == Type::Unknown) token.type = Type::Control;
    if (token.type == Type::Control) token.traits |= kIsSpecial;
    if (token.type == Type::Normal) token.bytes = by_characters_ ? with_spaces(spelling) : from_printable(spelling);
    if (token.type == Type::Byte) token.bytes = named_byte(spelling);
    if (token.type == Type::Unused) token.bytes.clear();
    const bool keeps_space = spelling == "<unk>" || spelling == "<s>" || spelling == "<|endoftext|>";
    if (is_phi3_ && !keeps_space) token.traits |= kDropsSpaceAfter;
    return token;
  }

  void read_tokens() {
    const std::vector<std::string_view> spellings = file_.texts(key("tokens"));
    if (spellings.empty()) refuse("its tokenizer has no tokens");
    const Array types = for_each_token("token_type", spellings.size());
    std::ranges::fill(head_.byte_tokens, kNone);
    for (int32_t n = 0; n < std::ssize(spellings); ++n) {
      const Token& token = tokens_.emplace_back(make_token(spellings[n], types.size() != 0 ? types.as_int(n) : 1));
      if (token.type == Type::Normal || token.type == Type::Added) by_spelling_.emplace(token.spelling, n);
      const bool is_byte = by_characters_ ? token.type == Type::Byte : token.type == Type::Normal;
      if (is_byte && token.bytes.size() == 1) head_.byte_tokens[static_cast<uint8_t>(token.bytes[0])] = n;
    }
  }

  void add_merge(std::string_view left, std::string_view right, int32_t result, uint32_t rank) {
    const auto first = by_spelling_.find(left);
    const auto second = first == by_spelling_.end() ? first : by_spelling_.find(right);
    if (second != by_spelling_.end()) tokens_[first->second].merges.push_back({second->second, result, rank});
  }

  void read_merges() {
    const std::vector<std::string_view> merges = file_.texts(key("merges"));
    if (file_.find(key("merges")) == nullptr) refuse("it has no key '{}'", key("merges"));
    for (uint32_t rank = 0; rank < merges.size(); ++rank) {
      const std::string_view both = merges[rank];
      const size_t gap = both.find(' ', 1);
      if (gap == std::string_view::npos) refuse("its merge '{:.80}' is not two tokens", both);
      const auto result = by_spelling_.find(std::string(both).erase(gap, 1));
      if (result != by_spelling_.end()) add_merge(both.substr(0, gap), both.substr(gap + 1), result->second, rank);
    }
  }

  /// Any two tokens that spell a third merge, in the order of its score.
  void merge_by_scores() {
    const Array scores = for_each_token("scores", tokens_.size());
    for (int32_t n = 0; n < count(); ++n) {
      const std::string_view both = tokens_[n].spelling;
      const uint32_t rank = rank_of(scores.size() != 0 ? scores.as_double(n) : 0);
      for (size_t cut = 1; tokens_[n].type == Type::Normal && cut < both.size(); ++cut)
        add_merge(both.substr(0, cut), both.substr(cut), n, rank);
    }
  }

  /// Of two with the same bytes, only the first.
  std::vector<int32_t> sorted(Type type) const {
    std::vector<int32_t> list;
    for (int32_t n = 0; n < count(); ++n) {
      if (tokens_[n].type == type && !tokens_[n].bytes.empty()) list.push_back(n);
    }
    const auto bytes = [&](int32_t n) { return std::string_view(tokens_[n].bytes); };
    std::ranges::sort(list, {}, [&](int32_t n) { return std::pair(bytes(n), n); });
    list.erase(std::ranges::unique(list, {}, bytes).begin(), list.end());
    return list;
  }

  template <class Items>
  tdsl_section append(const Items& items) {
    const size_t start = table_.size();
    const size_t bytes = items.size() * sizeof items[0];
    if (start + bytes > kMaxTableBytes) refuse("its tokenizer takes more than {} MiB", kMaxTableBytes >> 20);
    table_.append(std::string_view(reinterpret_cast<const char*>(items.data()), bytes)).append(-bytes % 4, '\0');
    return {static_cast<uint32_t>(start), static_cast<uint32_t>(items.size())};
  }

  const File& file_;
  bool by_characters_;
  bool is_phi3_ = is_named_phi3(file_);
  Pattern pattern_;
  std::vector<Token> tokens_;
  std::unordered_map<std::string_view, int32_t> by_spelling_;
  tdsl_vocabulary head_{};
  std::string table_ = std::string(sizeof head_, '\0');
};

}  // namespace

std::optional<Array> vocabulary_of(const File& file, int64_t logits) try {
  const std::string_view model = file.text("tokenizer.ggml.model").value_or("none");
  if (model == "none" || model == "no_vocab") return std::nullopt;
  TableWriter writer(file, model);
  if (writer.count() > logits) refuse("its tokenizer has {} tokens, but the model only {}", writer.count(), logits);
  return std::move(writer).write();
} catch (Error& error) {
  error.help.emplace_back("--def main leaves the tokenizer out");
  throw;
}

}  // namespace tdsl::gguf
