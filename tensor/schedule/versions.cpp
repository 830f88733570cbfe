#include "tensor/schedule/versions.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "tdsl/text.h"
#include "tensor/arith/simplify.h"
#include "tensor/ir/fail.h"

namespace tdsl::schedule {
namespace {

constexpr size_t kMaxTypicalSizes = 8;

/// Null if the def has none of that name.
ir::Expr dimension_named(const DefNode& def, const std::string& name) {
  const auto found = std::ranges::find(def.dimensions, name, [](ir::Expr each) { return each.symbol()->name; });
  return found == def.dimensions.end() ? ir::Expr() : *found;
}

}  // namespace

Versions complete_versions(const DefNode& def, const Options& options, const std::vector<Target>& targets) {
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
  for (auto each = cases.begin(); each != cases.end(); ++each) {
    const Schedule& schedule = complete(def, each->second, targets[0]);
    if (versions.empty() || to_string(*versions.back().schedule) != to_string(schedule)) {
      versions.push_back({&schedule});
      for (size_t i = 1; i < targets.size(); ++i)
        versions.back().followers.push_back(&follow(schedule, each->second, targets[i]));
    }
    const auto next = std::next(each);
    versions.back().suits = next == cases.end()
                                ? ir::truth(true)
                                : ir::simplify(le(volume, ir::real(f32, std::sqrt(each->first * next->first))));
  }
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
