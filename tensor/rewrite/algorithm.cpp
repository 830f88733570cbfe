#include "tensor/rewrite/algorithm.h"

#include "tdsl/text.h"
#include "tensor/ir/fail.h"

namespace tdsl::rewrite {
namespace {

constexpr Algorithm kAlgorithms[] = {
    {"direct", "", false, [](const Definition& d) { return std::optional(d.elements); }},
};

}  // namespace

const Algorithm& algorithm_named(std::string_view name) {
  std::string names;
  for (const Algorithm& algorithm : kAlgorithms) {
    if (algorithm.name == name) return algorithm;
    names += fmt::format("{}{}", names.empty() ? "" : ", ", algorithm.name);
  }
  Error error(fmt::format("there is no algorithm called {}", source_name(name)));
  error.help.push_back("the algorithms are " + names);
  throw error;
}

}  // namespace tdsl::rewrite
