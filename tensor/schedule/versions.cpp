#include "tensor/schedule/versions.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "tdsl/text.h"
#include "tensor/arith/simplify.h"
#include "tensor/ir/fail.h"
#include "tensor/schedule/auto/default_sizes.h"

namespace tdsl::schedule {
namespace {

constexpr size_t kMaxTypicalSizes = 8;
constexpr int64_t kLargeModelBytes = 16 << 20;
constexpr int64_t kPromptTokens = 256;

/// Null if the def has none of that name.
ir::Expr dimension_named(const DefNode& def, const std::string& name) {
  const auto found = std::ranges::find(def.dimensions, name, [](ir::Expr each) { return each.symbol()->name; });
  return found == def.dimensions.end() ? ir::Expr() : *found;
}

void add_exact(Version version, const Options& one, Versions& versions) {
  version.suits = ir::truth(true);
  for (const auto& [name, sizes] : one.typical) {
    const ir::Expr dimension = dimension_named(version.schedule->def(), name);
    if (!dimension) continue;
    version.sizes.emplace(dimension, sizes[0]);
    version.suits = ir::simplify(both(version.suits, eq(dimension, sizes[0])));
  }
  if (!version.sizes.empty()) versions.push_back(std::move(version));
}

/// A language model writes one token at a time and reads many, and only a large one repays a version for each.
Options with_typical_tokens(const DefNode& def, Options options) {
  const ir::Exprs counts = token_counts(def);
  if (counts.size() != 1 || !options.typical.empty() || options.plain) return options;
  int64_t bytes = 0;
  for (const ir::Operation* operation : ir::operations_of(def.results)) {
    if (const auto* constant = ir::as<ir::Constant>(operation)) bytes += constant->array.byte_size();
  }
  if (bytes >= kLargeModelBytes) options.typical.push_back({counts[0].symbol()->name, {1, kPromptTokens}});
  return options;
}

}  // namespace

Versions complete_versions(const DefNode& def, const Options& given, const std::vector<Target>& targets) {
  const Options options = targets[0].optimize_size ? given : with_typical_tokens(def, given);
  size_t count = 1;
  ir::Expr volume = ir::real(f32, 1);
  for (const auto& [name, sizes] : options.typical) {
    const ir::Expr dimension = dimension_named(def, name);
    if (!dimension || sizes.size() == 1) continue;
    count = std::max(count, sizes.size());
    volume = volume * ir::cast(f32, dimension);
  }
  std::map<double, Options> cases;
  for (size_t i = 0; i < count; ++i) {
    Options one = options;
    double product = 1;
    for (auto& [name, sizes] : one.typical) {
      const int64_t size = sizes[std::min(i, sizes.size() - 1)];
      if (sizes.size() > 1 && dimension_named(def, name)) product *= static_cast<double>(size);
      sizes = {size};
    }
    cases.emplace(product, std::move(one));
  }

  Versions versions;
  Versions exact;
  for (auto each = cases.begin(); each != cases.end(); ++each) {
    const Schedule& schedule = complete(def, each->second, targets[0]);
    if (versions.empty() || to_string(*versions.back().schedule) != to_string(schedule)) {
      versions.push_back({&schedule});
      for (size_t i = 1; i < targets.size(); ++i)
        versions.back().followers.push_back(&follow(schedule, each->second, targets[i]));
    }
    if (!given.typical.empty() && !targets[0].optimize_size) add_exact(versions.back(), each->second, exact);
    const auto next = std::next(each);
    versions.back().suits = next == cases.end()
                                ? ir::truth(true)
                                : ir::simplify(le(volume, ir::real(f32, std::sqrt(each->first * next->first))));
  }
  versions.insert(versions.begin(), exact.begin(), exact.end());
  return versions;
}

void check_typical(const std::vector<Def>& defs, const Options& options) {
  for (const auto& [name, sizes] : options.typical) {
    const auto has_it = [&wanted = name](const Def& def) {
      return static_cast<bool>(dimension_named(*def.node(), wanted));
    };
    if (std::ranges::none_of(defs, has_it)) fail("{} has typical sizes, but is no open dimension", source_name(name));
    const auto is_size = [](int64_t size) { return size >= 1 && size <= ir::kMaxExtent; };
    if (sizes.empty() || sizes.size() > kMaxTypicalSizes || !std::ranges::all_of(sizes, is_size))
      fail("{} may have 1 to {} typical sizes, each from 1 to 2^48", source_name(name), kMaxTypicalSizes);
  }
}

}  // namespace tdsl::schedule
