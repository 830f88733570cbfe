#include "driver/text/generation.h"

#include <algorithm>
#include <cmath>

#include "tensor/ir/fail.h"

namespace tdsl::driver {
namespace {

/// A longer prompt is read in parts, which bounds the workspace.
constexpr int64_t kMostAtOnce = 512;
constexpr size_t kLongestCharacter = 4;

Array first_cache(const Function& main, int64_t tokens) {
  const std::vector<Argument>& in = main.parameters();
  const std::vector<Argument>& out = main.outputs();
  const bool has_form = in.size() == 3 && in[0].shape == std::vector<int64_t>{-1} && in[2].is_state &&
                        in[2].shape.size() >= 2 && std::ranges::count(in[2].shape, -1) == 0 && out.size() == 1 &&
                        out[0].dtype == f32 && out[0].shape.size() == 1 && out[0].shape[0] >= tokens;
  if (!has_form)
    fail("text needs the def main(tokens: i32[T], position: i32, inout cache) -> logits, with only T open");
  return {in[2].dtype, in[2].shape};
}

bool is_continuation(char byte) { return (byte & 0xC0) == 0x80; }

}  // namespace

LanguageModel::LanguageModel(const Module& module)
    : tokenizer_(module), main_(module.function("main")), cache_(first_cache(main_, tokenizer_.size())) {}

int32_t LanguageModel::draw_after(const Tokens& tokens, tdsl_sampler& sampler) {
  const std::scoped_lock lock(mutex_);
  // The last token is read in any case, for its logits.
  cached_.erase(std::mismatch(cached_.begin(), cached_.end(), tokens.begin(), tokens.end() - 1).first, cached_.end());
  Array logits;
  while (cached_.size() < tokens.size()) {
    const auto first = tokens.begin() + std::ssize(cached_);
    const Array part(i32, {std::min<int64_t>(tokens.end() - first, kMostAtOnce)});
    std::copy_n(first, part.size(), part.data<int32_t>());
    const Array position(i32, {});
    *position.data<int32_t>() = static_cast<int32_t>(cached_.size());
    logits = main_({part, position, cache_})[0];
    cached_.insert(cached_.end(), first, first + part.size());
  }
  return tdsl_text_sample(&tokenizer_.table(), logits.data<float>(), &sampler);
}

Generation::Generation(LanguageModel& model, Tokens prompt, const tdsl_sampler& sampler,
                       std::optional<int64_t> max_tokens, bool is_reply)
    : model_(model),
      tokens_(std::move(prompt)),
      sampler_(sampler),
      max_tokens_(max_tokens.value_or(INT64_MAX)),
      is_reply_(is_reply) {
  if (!std::isfinite(sampler.temperature) || sampler.temperature < 0)
    fail("the temperature must be 0 or more, not {}", sampler.temperature);
  if (sampler.top_k < 0) fail("top-k must be 0 or more, not {}", sampler.top_k);
  if (!(sampler.top_p > 0 && sampler.top_p <= 1)) fail("top-p must be over 0 and at most 1, not {}", sampler.top_p);
  if (max_tokens_ < 0) fail("the number of tokens must be 0 or more, not {}", max_tokens_);
  if (tokens_.empty()) fail("the prompt is empty");
  if (has_filled_context())
    fail("the prompt has {} tokens, but the dimension 'context' is only {}", tokens_.size(), model.context());
}

std::optional<std::string> Generation::next() {
  is_over_ = is_over_ || drawn_ == max_tokens_ || has_filled_context();
  if (is_over_) return std::nullopt;
  const int32_t token = model_.draw_after(tokens_, sampler_);
  const Tokenizer& tokenizer = model_.tokenizer();
  is_over_ = tdsl_text_is_end(&tokenizer.table(), token) != 0;
  if (!is_over_) {
    tokens_.push_back(token);
    pending_ += tokenizer.detokenize({token}, is_reply_ && drawn_ == 0 ? kTextStart : 0);
  }
  ++drawn_;
  return take_characters();
}

std::string Generation::take_characters() {
  std::string text;
  while (!pending_.empty()) {
    const int32_t length = tdsl_text_character_length(pending_.data(), static_cast<int32_t>(pending_.size()));
    const bool may_go_on = pending_.size() < kLongestCharacter && !is_continuation(pending_[0]) &&
                           std::all_of(pending_.begin() + 1, pending_.end(), is_continuation);
    if (length == 0 && may_go_on) break;
    text += length == 0 ? "\uFFFD" : pending_.substr(0, length);
    pending_.erase(0, std::max(length, 1));
  }
  return text;
}

}  // namespace tdsl::driver
