// Running a language model token by token, for the command and for Python.
#pragma once

#include <mutex>
#include <optional>

#include "driver/text/tokenizer.h"

namespace tdsl::driver {

/// A module with one cache. Several threads, or several generations in turn, may use it.
class LanguageModel {
 public:
  /// Throws unless the module's `main` has the form that the GGUF importer gives it.
  explicit LanguageModel(const Module& module);

  const Tokenizer& tokenizer() const { return tokenizer_; }
  int64_t context() const { return cache_.shape()[cache_.shape().size() - 2]; }
  /// Draws the token that follows these. Those that the cache already starts with are not read again.
  int32_t draw_after(const Tokens& tokens, tdsl_sampler& sampler);

 private:
  Tokenizer tokenizer_;
  Function main_;
  Array cache_;
  Tokens cached_;
  std::mutex mutex_;
};

class Generation {
 public:
  /// With `is_reply`, the text is one of its own, and not the rest of the prompt. The model must outlive this.
  Generation(LanguageModel& model, Tokens prompt, const tdsl_sampler& sampler, std::optional<int64_t> max_tokens,
             bool is_reply);

  /// The whole characters that one more token completes, which may be none. A stray byte becomes U+FFFD. It gives
  /// nothing after an end token, after `max_tokens`, and once the context is full; half a character is then dropped.
  std::optional<std::string> next();

  int64_t drawn() const { return drawn_; }
  bool has_filled_context() const { return std::ssize(tokens_) > model_.context(); }

 private:
  std::string take_characters();

  LanguageModel& model_;
  Tokens tokens_;
  tdsl_sampler sampler_;
  int64_t max_tokens_;
  bool is_reply_;
  int64_t drawn_ = 0;
  bool is_over_ = false;
  std::string pending_;
};

}  // namespace tdsl::driver
