// Compares compiled random programs, under random schedules, with the reference evaluator.
#include <fmt/core.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>

#include "tests/property/isolate.h"
#include "tests/property/trial.h"

namespace tdsl::property {
namespace {

constexpr const char* kUsage = R"(usage: random_programs [OPTION VALUE]... [TRIAL.tdsl]...
  --count N       how many programs to try (default 60)
  --seed N        the first program's seed (default 1)
  --failures DIR  where shrunk failures are written (default: the working directory)
  --shrink N      how many failures of each kind to shrink (default 2)
  --compile 0     stop after lowering, which finds internal errors in a third of the time
  --write DIR     only write the programs
Given files, it runs those again.
)";

void save(const std::filesystem::path& folder, uint64_t seed, const std::string& text) {
  std::filesystem::create_directories(folder);
  std::ofstream(folder / fmt::format("trial_{}.tdsl", seed)) << text;
}

bool replay(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  const Trial trial = Trial::parse(text.str());
  const Outcome elaborated = isolated([&] { return elaborate(parse_program(trial.source)).back().name(); });
  const std::string failure = elaborated.returned ? check(trial) : elaborated.text;
  fmt::print("{}: {}\n", path, failure.empty() ? "agrees" : failure);
  return failure.empty();
}

bool search(const std::map<std::string, std::string>& options) {
  const uint64_t first = std::stoull(options.at("--seed"));
  const uint64_t count = std::stoull(options.at("--count"));
  std::map<std::string, int> kinds;
  uint64_t failures = 0;
  const bool compiles = options.at("--compile") != "0";
  for (uint64_t seed = first; seed < first + count; ++seed) {
    const Outcome made = isolated([&] { return random_trial(seed).text(); });
    if (made.returned && !options.at("--write").empty()) {
      save(options.at("--write"), seed, made.text);
      continue;
    }
    const std::string failure =
        made.returned ? check(Trial::parse(made.text), compiles) : "while generating, " + made.text;
    if (failure.empty()) continue;
    ++failures;
    fmt::print("seed {}: {}\n", seed, failure);
    if (!made.returned || ++kinds[failure.substr(0, failure.find(':'))] > std::stoi(options.at("--shrink"))) continue;
    const Trial small = shrink(Trial::parse(made.text), failure);
    const std::string found = check(small);
    save(options.at("--failures"), seed, fmt::format("{}# {}\n", small.text(), found.substr(0, found.find('\n'))));
    fmt::print("{}\n", small.text());
  }
  fmt::print("{} of {} programs {}\n", count - failures, count, compiles ? "agree with the evaluator" : "lower");
  return failures == 0;
}

}  // namespace
}  // namespace tdsl::property

int main(int argc, char** argv) try {
  using namespace tdsl::property;
  std::map<std::string, std::string> options = {{"--count", "60"}, {"--seed", "1"},    {"--failures", "."},
                                                {"--shrink", "2"}, {"--compile", "1"}, {"--write", ""}};
  std::vector<std::string> files;
  for (int n = 1; n < argc; ++n) {
    if (argv[n][0] != '-') {
      files.emplace_back(argv[n]);
    } else if (options.contains(argv[n]) && n + 1 < argc) {
      options[argv[n]] = argv[n + 1];
      ++n;
    } else {
      fmt::print(stderr, "{}", kUsage);
      return 2;
    }
  }
  bool holds = !files.empty() || search(options);
  for (const std::string& file : files) holds &= replay(file);
  return holds ? 0 : 1;
} catch (const std::exception& error) {
  fmt::print(stderr, "error: {}\n", error.what());
  return 2;
}
