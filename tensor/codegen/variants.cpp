// From --cpu to the CPUs that a module has code for.
#include <llvm/ADT/StringExtras.h>

#include <algorithm>
#include <bit>

#include "tensor/codegen/machine.h"
#include "tensor/ir/fail.h"
#include "tensor/target/resolve.h"

namespace tdsl::codegen {
namespace {

using enum Target::Family;
using enum Machine::System;

constexpr size_t kMaxVariants = 16;

/// The first CPU to have each set of instructions that matters, and then the baseline.
std::vector<std::string> portable_cpus(const Machine& baseline, const Options& options) {
  std::vector<std::string> cpus;
  const auto add = [&](Target::Family family, const char* cpu, bool is_wanted = true) {
    if (baseline.hosted && baseline.family == family && is_wanted) cpus.emplace_back(cpu);
  };
  add(X86, "sapphirerapids", baseline.system == Linux);
  add(X86, "cooperlake", options.precision == bf16);
  add(X86, "cascadelake");
  add(X86, "alderlake", baseline.system != Apple);
  add(X86, "x86-64-v3");
  add(AArch64, "neoverse-n2", baseline.system == Linux && options.precision == bf16);
  add(AArch64, "cortex-a76", baseline.system != Apple);
  add(AArch64, "apple-a13", baseline.cpu == "apple-a7");
  add(Arm, "cortex-a7");
  add(RiscV, "sifive-p670");
  cpus.push_back(baseline.cpu);
  return cpus;
}

std::vector<std::string> listed_cpus(const std::string& list) {
  std::vector<std::string> cpus;
  for (const llvm::StringRef part : llvm::split(list, ',')) {
    const std::string name = part.trim().str();
    if (name.empty()) fail("the list of CPUs '{}' has an empty name", list);
    if (name == "native" || name == "portable") fail("'{}' cannot be one of a list of CPUs", name);
    if (llvm::is_contained(cpus, name)) fail("the CPU '{}' is named twice", name);
    cpus.push_back(name);
  }
  if (cpus.size() > kMaxVariants) fail("a module may have code for at most {} CPUs", kMaxVariants);
  return cpus;
}

auto capability_of(const Machine& machine) {
  int features = 0;
  for (const uint32_t word : machine.required_features) features += std::popcount(word);
  return std::tuple(machine.vector_bytes, machine.matrices.size(), machine.dots.size(), features);
}

}  // namespace

std::string Machine::cpu_list() const {
  std::string list = variants.empty() ? cpu : "";
  for (const Machine& variant : variants) list += (list.empty() ? "" : ",") + variant.cpu;
  return list;
}

Machine resolve_machine(const Options& options) {
  const bool is_portable = options.cpu == "portable" || (options.cpu.empty() && !options.target.empty());
  if (!is_portable && options.cpu.find(',') == std::string::npos) return resolve_one_cpu(options);

  Options one = options;
  one.cpu.clear();
  if (one.target.empty()) one.target = resolve_one_cpu(one).triple;
  Machine machine = resolve_one_cpu(one);
  const std::vector<std::string> cpus = is_portable ? portable_cpus(machine, options) : listed_cpus(options.cpu);
  if (cpus.size() == 1) return machine;
  if (!machine.hosted) fail("the target {} has no system to ask which CPU it runs on; name one CPU", machine.triple);
  for (const std::string& cpu : cpus) {
    one.cpu = cpu;
    const Machine variant = resolve_one_cpu(one);
    machine.variants.insert(
        std::ranges::upper_bound(machine.variants, capability_of(variant), std::greater(), capability_of), variant);
  }
  return machine;
}

}  // namespace tdsl::codegen

std::vector<tdsl::Target> tdsl::resolve_targets(const Options& options) {
  const codegen::Machine machine = codegen::resolve_machine(options);
  // NOLINTNEXTLINE(cppcoreguidelines-slicing): the rest of a machine is for code generation alone.
  if (machine.variants.empty()) return {machine};
  return {machine.variants.begin(), machine.variants.end()};
}

tdsl::Target tdsl::resolve_target(const Options& options) { return resolve_targets(options)[0]; }
