#include "frontend/import/refusal.h"

#include "tdsl/text.h"

namespace tdsl::imports {

void refuse_with_help(std::string message, std::string help) {
  Refusal refusal(std::move(message));
  refusal.help.push_back(std::move(help));
  throw std::move(refusal);
}

void refuse_name(std::string_view what, const std::string& name, const Names& candidates) {
  const std::string message = fmt::format("it has no {} '{}'", what, name);
  if (const auto closest = closest_name(name, candidates)) {
    refuse_with_help(message, fmt::format("did you mean '{}'?", *closest));
  }
  throw Refusal(message);
}

void Unsupported::add(const std::string& type, const std::string& node) {
  ++uses_.try_emplace(type, Use{0, node}).first->second.count;
}

void Unsupported::check() const {
  if (uses_.empty()) return;
  std::string list;
  for (const auto& [type, use] : uses_) {
    list += fmt::format("{}{} ({} node{} '{}')", list.empty() ? "" : ", ", type, use.count,
                        use.count == 1 ? "," : "s, such as", use.example);
  }
  refuse_with_help(fmt::format("it uses {} not supported: {}",
                               uses_.size() == 1 ? "an operator that is" : "operators that are", list),
                   "--fetch NAME compiles only what an inner tensor needs");
}

void blame_import(std::string_view what, Error& error) {
  error.message = fmt::format("cannot import {}: {}", what, error.message);
  error.culprit = nullptr;
}

}  // namespace tdsl::imports
