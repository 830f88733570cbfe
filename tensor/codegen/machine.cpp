#include "tensor/codegen/machine.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/Triple.h>

#include <algorithm>
#include <memory>
#include <mutex>
#include <span>

#include "runtime/module/support.h"
#include "tdsl/text.h"
#include "tensor/codegen/microcontroller.h"
#include "tensor/ir/fail.h"

namespace tdsl::codegen {
namespace {

using llvm::Triple;
using enum Target::Family;
using System = Machine::System;

/// What to schedule for when the count is open. More would cost a small machine in work that the parts repeat.
constexpr int kUsualThreads = 8;

/// Where a CPU reports a feature that LLVM may use in our code.
struct FeatureBit {
  const char* name;
  int word;
  int bit;
};

constexpr FeatureBit kX86Features[] = {
    {"sse3", kCpuid1Ecx, 0},
    {"ssse3", kCpuid1Ecx, 9},
    {"fma", kCpuid1Ecx, 12},
    {"sse4.1", kCpuid1Ecx, 19},
    {"sse4.2", kCpuid1Ecx, 20},
    {"movbe", kCpuid1Ecx, 22},
    {"popcnt", kCpuid1Ecx, 23},
    {"avx", kCpuid1Ecx, 28},
    {"f16c", kCpuid1Ecx, 29},
    {"bmi", kCpuid7Ebx, 3},
    {"avx2", kCpuid7Ebx, 5},
    {"bmi2", kCpuid7Ebx, 8},
    {"avx512f", kCpuid7Ebx, 16},
    {"avx512dq", kCpuid7Ebx, 17},
    {"avx512ifma", kCpuid7Ebx, 21},
    {"avx512cd", kCpuid7Ebx, 28},
    {"avx512bw", kCpuid7Ebx, 30},
    {"avx512vl", kCpuid7Ebx, 31},
    {"avx512vbmi", kCpuid7Ecx, 1},
    {"avx512vbmi2", kCpuid7Ecx, 6},
    {"gfni", kCpuid7Ecx, 8},
    {"avx512vnni", kCpuid7Ecx, 11},
    {"avx512bitalg", kCpuid7Ecx, 12},
    {"avx512vpopcntdq", kCpuid7Ecx, 14},
    {"avx512fp16", kCpuid7Edx, 23},
    {"avxvnni", kCpuid71Eax, 4},
    {"avx512bf16", kCpuid71Eax, 5},
    {"avxvnniint8", kCpuid71Edx, 4},
    {"lzcnt", kCpuidExtendedEcx, 5},
    {"sse4a", kCpuidExtendedEcx, 6},
    {"xop", kCpuidExtendedEcx, 11},
    {"fma4", kCpuidExtendedEcx, 16},
    {"tbm", kCpuidExtendedEcx, 21},
    // The system must also save the wider registers.
    {"avx", kXcr0, 2},
    {"avx512f", kXcr0, 7},
};
constexpr FeatureBit kAArch64Features[] = {
    {"lse", kHwcap, 8},   {"fullfp16", kHwcap, 10}, {"rdm", kHwcap, 12},
    {"sha3", kHwcap, 17}, {"dotprod", kHwcap, 20},  {"sve", kHwcap, 22},
    {"sve2", kHwcap2, 1}, {"i8mm", kHwcap2, 13},    {"bf16", kHwcap2, 14},
};
// The instructions for CRCs stand for all that came with Armv8.
constexpr FeatureBit kArmFeatures[] = {
    {"vfp4", kHwcap, 16},    {"hwdiv-arm", kHwcap, 17}, {"fullfp16", kHwcap, 22},
    {"dotprod", kHwcap, 24}, {"v8", kHwcap2, 4},
};
constexpr FeatureBit kRiscVFeatures[] = {{"v", kHwcap, 'v' - 'a'}};

[[noreturn]] void refuse_triple(const std::string& triple) {
  Error error(fmt::format("unsupported target '{}'", triple));
  error.help = {
      "the targets are x86_64-linux-gnu, aarch64-linux-gnu, riscv64-linux-gnu, wasm32 and Cortex-M "
      "(thumbv7em-none-eabihf and the like)",
      "other systems are armv7-linux-gnueabihf, aarch64-linux-android, armv7a-linux-androideabi, x86_64-windows-msvc, "
      "x86_64-windows-gnu, arm64-apple-macos, x86_64-apple-macos and arm64-apple-ios",
      "for a 64-bit machine with no operating system, use a triple such as aarch64-none-elf"};
  throw error;
}

System system_of(const Triple& triple) {
  const bool is_x86 = triple.getArch() == Triple::x86_64;
  if (triple.isOSLinux() && !triple.isWasm()) return triple.isAndroid() ? System::Android : System::Linux;
  if (is_x86 && (triple.isWindowsMSVCEnvironment() || triple.isWindowsGNUEnvironment())) return System::Windows;
  const bool is_arm = triple.getArch() == Triple::aarch64 && !triple.isArm64e();
  const bool is_ios = triple.getOS() == Triple::IOS && !triple.isMacCatalystEnvironment();
  const bool is_apple =
      triple.isMacOSX() ? is_arm || is_x86 : is_ios && (is_arm || (is_x86 && triple.isSimulatorEnvironment()));
  return is_apple ? System::Apple : System::None;
}

/// Gives the triple the version of the system, or of the architecture, that goes without saying.
void complete_triple(Triple& triple) {
  const bool has_version = triple.getOS() != Triple::Darwin && !triple.getOSVersion().empty();
  if (system_of(triple) == System::Apple) triple.setVendor(Triple::Apple);
  if (system_of(triple) == System::Apple && !has_version)
    triple.setOSName(triple.isMacOSX() ? "macosx11.0" : triple.isSimulatorEnvironment() ? "ios14.0" : "ios13.0");
  const bool is_armv7 = llvm::is_contained({Triple::NoSubArch, Triple::ARMSubArch_v7}, triple.getSubArch());
  if (triple.isOSLinux() && is_armv7 && (triple.getArch() == Triple::arm || triple.getArch() == Triple::thumb))
    triple.setArchName("armv7");
}

Triple parse_triple(const std::string& text) {
  if (text.empty()) return Triple(llvm::sys::getProcessTriple());
  Triple triple(Triple::normalize(text));
  if (text.find('-') == std::string::npos && triple.isArch64Bit()) triple = Triple(text + "-unknown-linux-gnu");
  // A misspelt system would otherwise pass for none.
  if (triple.getOS() == Triple::UnknownOS) {
    for (const llvm::StringRef part : llvm::split(llvm::StringRef(text).split('-').second, '-')) {
      const bool known = part.empty() || llvm::is_contained({"none", "unknown", "pc", "elf", "eabi", "eabihf"}, part);
      if (!known) refuse_triple(text);
    }
  }
  complete_triple(triple);
  const bool has_system = system_of(triple) != System::None || triple.getOS() == Triple::UnknownOS || triple.isWasm();
  if (!has_system || triple.isX32() || triple.getEnvironment() == Triple::GNUILP32) refuse_triple(text);
  return triple;
}

/// Null unless the triple is for Cortex-M.
const char* first_cortex_m(const Triple& triple) {
  switch (triple.getSubArch()) {
    case Triple::ARMSubArch_v6m: return "cortex-m0";
    case Triple::ARMSubArch_v7m: return "cortex-m3";
    case Triple::ARMSubArch_v7em: return "cortex-m4";
    case Triple::ARMSubArch_v8m_baseline: return "cortex-m23";
    case Triple::ARMSubArch_v8m_mainline: return "cortex-m33";
    case Triple::ARMSubArch_v8_1m_mainline: return "cortex-m55";
    default: return nullptr;
  }
}

Machine baseline_of(const Triple& triple) {
  Machine machine;
  const auto set = [&](Target::Family family, const char* cpu, const char* features) {
    machine.family = family;
    machine.cpu = machine.baseline_cpu = cpu;
    machine.features = machine.baseline_features = features;
  };
  if (triple.getArch() == Triple::x86_64) {
    set(X86, "x86-64", "");
  } else if (triple.getArch() == Triple::aarch64 && triple.isOSDarwin()) {
    set(AArch64, triple.isTargetMachineMac() ? "apple-m1" : "apple-a7", "+neon");
  } else if (triple.getArchName() == "armv7" && triple.isOSLinux()) {
    set(Arm, "generic", "+neon");
  } else if (triple.getArch() == Triple::aarch64) {
    set(AArch64, "generic", "+neon");
  } else if (triple.getArch() == Triple::riscv64) {
    set(RiscV, "generic-rv64", "+m,+a,+f,+d,+c");
  } else if (triple.getArch() == Triple::riscv32 && triple.getOS() == Triple::UnknownOS) {
    set(RiscV, "generic-rv32", "+m,+c");
  } else if (triple.getArch() == Triple::wasm32) {
    set(Wasm, "generic", "+simd128,+nontrapping-fptoint");
  } else if (triple.getArch() == Triple::thumb && first_cortex_m(triple) && !triple.isOSLinux()) {
    set(Arm, first_cortex_m(triple), "");
  } else {
    refuse_triple(triple.str());
  }
  machine.triple = triple.str();
  machine.pointer_bytes = triple.isArch64Bit() ? 8 : 4;
  machine.system = system_of(triple);
  machine.hosted = machine.system != System::None;
  machine.native =
      machine.system == System::Linux && triple.getArch() == Triple(llvm::sys::getProcessTriple()).getArch();
  return machine;
}

const llvm::Target& back_end(const std::string& triple) {
  static std::once_flag once;
  std::call_once(once, [] {
    llvm::InitializeAllTargetInfos();
    llvm::InitializeAllTargets();
    llvm::InitializeAllTargetMCs();
    llvm::InitializeAllAsmPrinters();
    llvm::InitializeAllAsmParsers();
  });
  std::string reason;
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget(triple, reason);
  if (!target) fail("this build of LLVM has no back end for '{}'", triple);
  return *target;
}

/// The features of one CPU.
class Features {
 public:
  Features(const Machine& machine, const std::string& cpu, const std::string& features)
      : info_(back_end(machine.triple).createMCSubtargetInfo(machine.triple, cpu, features)) {}

  bool has(llvm::StringRef name) const {
    const auto all = info_->getAllProcessorFeatures();
    const auto* found = llvm::lower_bound(all, name);
    return found != all.end() && name == found->Key && info_->hasFeature(found->Value);
  }

  std::vector<std::string> known_cpus() const {
    std::vector<std::string> names;
    for (const auto& cpu : info_->getAllProcessorDescriptions()) names.emplace_back(cpu.Key);
    return names;
  }

 private:
  std::unique_ptr<llvm::MCSubtargetInfo> info_;
};

std::span<const FeatureBit> checked_features(Target::Family family) {
  if (family == X86) return kX86Features;
  if (family == AArch64) return kAArch64Features;
  if (family == Arm) return kArmFeatures;
  if (family == RiscV) return kRiscVFeatures;
  return {};
}

void choose_host_cpu(Machine& machine) {
  if (!machine.native) fail("the CPU 'native' is this machine's, which is not a {}", machine.triple);
  const std::string name = llvm::sys::getHostCPUName().str();
  if (name != "generic") machine.cpu = name;
  if (machine.family == RiscV) return;
  // A virtual machine may hide features that the CPU's name implies, and a new CPU has features but no name.
  const auto present = llvm::sys::getHostCPUFeatures();
  for (const FeatureBit& feature : checked_features(machine.family)) {
    if (feature.word == kXcr0 || !present.contains(feature.name)) continue;
    machine.features += fmt::format("{}{}{}", machine.features.empty() ? "" : ",",
                                    present.lookup(feature.name) ? '+' : '-', feature.name);
  }
  if (present.lookup("avx512f")) machine.features += ",+evex512";
  // Only a module that uses the matrix unit checks for it.
  if (machine.family == X86 && !present.lookup("amx-tile")) machine.features += ",-amx-tile";
  // A virtual machine may give another model's number, and no core before this one has AMX.
  if (present.lookup("amx-tile") && core_of(machine.cpu).matrix_dot_rate == 0) machine.cpu = "sapphirerapids";
}

void choose_named_cpu(Machine& machine, const std::string& name) {
  const std::vector<std::string> known = Features(machine, machine.cpu, "").known_cpus();
  if (!llvm::is_contained(known, name)) {
    Error error(fmt::format("unknown CPU '{}' for the target {}", name, machine.triple));
    if (const auto close = closest_name(name, known)) error.help.push_back(fmt::format("did you mean '{}'?", *close));
    error.help.emplace_back(machine.family == X86 ? "x86-64 has SSE2, x86-64-v3 has AVX2 and x86-64-v4 has AVX-512; "
                                                    "a CPU of another architecture needs --target too"
                                                  : "CPUs have LLVM's names");
    throw error;
  }
  const Features features(machine, name, "");
  const bool needs_64_bits = machine.family == X86 || machine.family == RiscV;
  if ((needs_64_bits && features.has("64bit") != (machine.pointer_bytes == 8)) ||
      (machine.family == Arm && !features.has(machine.hosted ? "aclass" : "mclass"))) {
    fail("the CPU '{}' cannot run code for {}", name, machine.triple);
  }
  machine.cpu = name;
}

void describe(Machine& machine) {
  machine.instruction_cpu = machine.cpu;
  if (machine.family == RiscV) {
    if (Features(machine, machine.cpu, "").has("v")) machine.features += ",+v";
    machine.instruction_cpu = machine.baseline_cpu;
  }
  // A program with soft floats may leave the unit off, or run on a chip that has none.
  if (machine.family == Arm && is_bare(machine) && !machine.triple.ends_with("hf")) machine.features = "-fpregs";
  const Features features(machine, machine.instruction_cpu, machine.features);
  switch (machine.family) {
    case X86:
      machine.has_masks = features.has("avx512bw") && features.has("avx512vl") && features.has("avx512dq");
      machine.vector_bytes = machine.has_masks ? 64 : (features.has("avx") ? 32 : 16);
      machine.vector_registers = machine.has_masks ? 32 : 16;
      machine.has_fma = features.has("fma");
      machine.converts_f16 = features.has("f16c");
      machine.rounds_floats = features.has("sse4.1");
      machine.masks_words = features.has("avx");
      machine.gathers_quickly = features.has("fast-gather");
      machine.permutes_bytes = features.has("avx512vbmi");
      break;
    case AArch64:
      machine.vector_registers = 32;
      machine.has_fma = machine.converts_f16 = true;
      break;
    case RiscV:
      machine.vector_bytes = features.has("v") ? 16 : 0;
      machine.vector_registers = 32;
      machine.has_fma = true;
      break;
    case Arm:
      if (machine.hosted) {
        machine.has_fma = features.has("vfp4");
        machine.rounds_floats = false;
        break;
      }
      if (machine.triple.ends_with("hf") && !features.has("fpregs")) {
        fail("the CPU '{}' has no floating-point unit, which the target {} needs", machine.cpu, machine.triple);
      }
      machine.vector_bytes = 0;
      machine.vector_registers = 32;
      machine.rounds_floats = false;
      machine.has_atomics = features.has("v8m");
      break;
    case Wasm: break;
  }

  machine.core = &core_of(machine.cpu);
  describe_microcontroller(machine, [&](std::string_view name) { return features.has(name); });
  for (const Instruction& instruction : instructions()) {
    for (const Instruction::Encoding& encoding : instruction.encodings) {
      if (encoding.lanes == 0 || encoding.lanes > machine.lanes(4) ||
          !(encoding.feature.empty() ? machine.is_small() : features.has(encoding.feature)))
        continue;
      if (instruction.is_scalar() && !machine.is_small()) continue;
      if (!instruction.is_matrix()) {
        machine.dots.push_back({&instruction, encoding});
      } else if (machine.system == System::Linux && machine.core->matrix_dot_rate > 0) {
        machine.matrices.push_back(&instruction);
      }
    }
  }
  if (!machine.hosted) {
    machine.baseline_cpu = machine.instruction_cpu;
    machine.baseline_features = machine.features;
    return;
  }
  const Features baseline(machine, machine.baseline_cpu, machine.baseline_features);
  for (const FeatureBit& feature : checked_features(machine.family)) {
    if (!features.has(feature.name) || baseline.has(feature.name)) continue;
    machine.required_features.resize(kFeatureWords);
    machine.required_features[feature.word] |= 1U << feature.bit;
  }
}

void choose_threads(Machine& machine, const Options& options) {
  if (options.threads < 0 || options.threads > kMaxThreads) {
    fail("the number of threads must be from 1 to {}, not {}", int{kMaxThreads}, options.threads);
  }
  if (options.threads > 1 && !machine.has_pool() && !options.devices) {
    Error error(fmt::format("the target {} has no built-in threads", machine.triple));
    error.help = {"use --threads 1, or --devices cpu to run loops on a pool of your own"};
    throw error;
  }
  const bool is_open = options.threads == 0 && machine.hosted;
  machine.threads = is_open ? kUsualThreads : std::max(options.threads, 1);
  machine.thread_limit = is_open ? kMaxThreads : machine.threads;
}

}  // namespace

Machine resolve_one_cpu(const Options& options) {
  Machine machine = baseline_of(parse_triple(options.target));
  const bool is_host = options.cpu == "native" || (options.cpu.empty() && options.target.empty());
  if (is_host) {
    choose_host_cpu(machine);
  } else if (!options.cpu.empty()) {
    choose_named_cpu(machine, options.cpu);
  }
  if (machine.family == Wasm && options.threads > 1 && !options.devices) {
    machine.system = System::Browser;
    machine.features += ",+atomics,+bulk-memory";
  }
  describe(machine);
  machine.converts_bf16 = options.precision == bf16 && !options.strict && machine.family == X86 &&
                          machine.find_dot({bf16, bf16, 2}, 16) != nullptr;
  choose_threads(machine, options);
  machine.optimize_size = options.optimize_size.value_or(is_bare(machine));
  if (options.profile && !machine.hosted) fail("the target {} has no clock to profile with", machine.triple);
  return machine;
}

}  // namespace tdsl::codegen
