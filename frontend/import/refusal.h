// How the importers turn a model down.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "tdsl/error.h"

namespace tdsl::imports {

using Ints = std::vector<int64_t>;
using Reals = std::vector<double>;
using Names = std::vector<std::string>;

/// Something that an importer does not read, whatever the shapes are.
class Refusal : public Error {
 public:
  using Error::Error;
};

template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
  throw Refusal(fmt::format(format, std::forward<Args>(args)...));
}

[[noreturn]] void refuse_with_help(std::string message, std::string help);

/// Says that the model has no `what` of this name, and suggests the closest candidate.
[[noreturn]] void refuse_name(std::string_view what, const std::string& name, const Names& candidates);

/// The operators that have no mapper, gathered so that one message lists them all.
class Unsupported {
 public:
  void add(const std::string& type, const std::string& node);
  /// Refuses the model if any were added.
  void check() const;

 private:
  struct Use {
    int count = 0;
    std::string example;
  };
  std::map<std::string, Use> uses_;
};

/// Makes an error that leaves an importer say what was being imported.
void blame_import(std::string_view what, Error& error);

}  // namespace tdsl::imports
