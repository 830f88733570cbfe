#include "driver/profile.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "driver/console.h"
#include "driver/machine.h"

namespace tdsl::driver {
namespace {

constexpr uint64_t kFirstCacheBytes = 16 << 10;
/// Reading is from a cache if it is this much faster than from memory.
constexpr double kCacheGain = 1.5;
/// The table ends where the nodes left take less than this share of the time.
constexpr double kNegligible = 0.01;

double per_second(int64_t count, double seconds) { return seconds > 0 ? static_cast<double>(count) / seconds : 0; }

class Rater {
 public:
  Rater(const Profile& peaks, int threads) : peaks_(peaks), threads_(threads) {}

  Profile::Kernel rate(const KernelProfile& kernel) {
    const double of_compute = per_second(kernel.operations, kernel.seconds) /
                              (kernel.is_integer ? peaks_.integer_operations : peaks_.float_operations);
    const double bytes = per_second(kernel.bytes, kernel.seconds);
    const double bandwidth = bandwidth_for(kernel.bytes, bytes);
    const double share = std::max(of_compute, bytes / bandwidth);
    // Nothing beats a limit, so such a kernel did less than was counted: a branch skipped some of it, say.
    if (share == 0 || share > 1) return {{kernel.name, kernel.seconds, 0, 0, kernel.is_integer}};
    if (share == of_compute) return {kernel, kernel.is_integer ? "integer" : "f32", share};
    return {kernel, bandwidth > kCacheGain * peaks_.memory_bytes ? "cache" : "memory", share};
  }

 private:
  /// That of the cache which holds so many bytes. A kernel that is faster met its data in a nearer one.
  double bandwidth_for(int64_t bytes, double achieved) {
    for (uint64_t size = std::max(std::bit_floor(static_cast<uint64_t>(bytes)), kFirstCacheBytes);; size /= 2) {
      const auto [found, is_new] = bandwidths_.try_emplace(size);
      if (is_new) found->second = measure_bandwidth(threads_, static_cast<int64_t>(size));
      if (found->second >= achieved || size == kFirstCacheBytes) return found->second;
    }
  }

  const Profile& peaks_;
  int threads_;
  std::map<uint64_t, double> bandwidths_;
};

/// A tensor that was made inside a statement has the statement's name at the start of its path.
std::string statement_of(const std::string& kernel, const std::set<std::string>& statements) {
  for (size_t end = kernel.size(); end != std::string::npos && end > 0; end = kernel.rfind('/', end - 1)) {
    if (statements.contains(kernel.substr(0, end))) return kernel.substr(0, end);
  }
  return kernel;
}

std::string rates_of(const Profile::Kernel& kernel) {
  if (kernel.limit.empty()) return "";
  const KernelProfile& counts = kernel.counts;
  return fmt::format("  {:7.1f}  {:7.1f}  {:3.0f}% {}", per_second(counts.operations, counts.seconds) / 1e9,
                     per_second(counts.bytes, counts.seconds) / 1e9, 100 * kernel.share, kernel.limit);
}

}  // namespace

Profile profile_of(const std::vector<KernelProfile>& kernels, const syntax::Def& def, int threads) {
  const Progress progress("measuring the machine");
  const double flops = measure_peak_flops(threads);
  Profile profile{flops, flops * integer_products_per_lane(), measure_bandwidth(threads, INT64_MAX)};
  std::set<std::string> statements;
  for (const syntax::Statement& statement : def.body) {
    for (const syntax::Name& name : statement.names) statements.insert(name.text);
  }

  Rater rater(profile, threads);
  std::map<std::string, Profile::Node> nodes;
  for (const KernelProfile& kernel : kernels) {
    // It is in a branch, a version or a variant that did not run.
    if (kernel.seconds == 0) continue;
    Profile::Node& node = nodes[statement_of(kernel.name, statements)];
    node.seconds += kernel.seconds;
    node.kernels.push_back(rater.rate(kernel));
  }
  for (auto& [name, node] : nodes) {
    node.name = name;
    std::ranges::sort(node.kernels, std::greater(), [](const Profile::Kernel& k) { return k.counts.seconds; });
    profile.nodes.push_back(std::move(node));
  }
  std::ranges::sort(profile.nodes, std::greater(), &Profile::Node::seconds);
  return profile;
}

std::string table_of(const Profile& profile) {
  double total = 0;
  for (const Profile::Node& node : profile.nodes) total += node.seconds;
  constexpr size_t kRatesWidth = 32;
  std::string table =
      fmt::format("{:>9}  {:>6}  {:>7}  {:>7}  {:12}  node\n", "ms", "time", "Gop/s", "GB/s", "of limit");
  const auto add_row = [&](double seconds, const std::string& rates, const std::string& name) {
    table += fmt::format("{:9.4f}  {:5.1f}%{:{}}  {}\n", seconds * 1e3, total > 0 ? 100 * seconds / total : 0, rates,
                         kRatesWidth, printable(name));
  };

  double rest = total;
  size_t left = profile.nodes.size();
  for (const Profile::Node& node : profile.nodes) {
    if (left > 1 && rest < kNegligible * total) {
      add_row(std::max(rest, 0.0), "", fmt::format("{} others", left));
      break;
    }
    const bool is_single = node.kernels.size() == 1;
    add_row(node.seconds, is_single ? rates_of(node.kernels[0]) : "", node.name);
    for (size_t i = 0; !is_single && i < node.kernels.size(); ++i)
      add_row(node.kernels[i].counts.seconds, rates_of(node.kernels[i]), "  " + node.kernels[i].counts.name);
    rest -= node.seconds;
    --left;
  }
  return table + fmt::format("\nthis machine: {:.0f} Gop/s in f32, {:.0f} on integers, {:.0f} GB/s from memory\n",
                             profile.float_operations / 1e9, profile.integer_operations / 1e9,
                             profile.memory_bytes / 1e9);
}

void add_profile(nlohmann::ordered_json& json, const Profile& profile) {
  json["peak_gflops"] = profile.float_operations / 1e9;
  json["peak_integer_gops"] = profile.integer_operations / 1e9;
  json["memory_gbps"] = profile.memory_bytes / 1e9;
  json["kernels"] = nlohmann::ordered_json::array();
  for (const Profile::Node& node : profile.nodes) {
    for (const auto& [counts, limit, share] : node.kernels) {
      json["kernels"].push_back({{"name", counts.name},
                                 {"node", node.name},
                                 {"ms", counts.seconds * 1e3},
                                 {"gflops", per_second(counts.operations, counts.seconds) / 1e9},
                                 {"gbps", per_second(counts.bytes, counts.seconds) / 1e9},
                                 {"share_of_limit", share},
                                 {"limit", limit}});
    }
  }
}

}  // namespace tdsl::driver
