#include "tensor/codegen/compilation.h"

#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Linker/Linker.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Object/ObjectFile.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <map>

#include "runtime/bitcode.h"
#include "tensor/array/formats.h"
#include "tensor/array/pages.h"
#include "tensor/codegen/elf.h"
#include "tensor/codegen/emit/translate.h"
#include "tensor/codegen/pair_sums.h"
#include "tensor/ir/fail.h"
#include "tensor/ir/phase.h"

namespace tdsl::codegen {
namespace {

using enum Target::Family;
using llvm::GlobalValue;

/// Lowering has unrolled and vectorised, so all that is left is to put tiles in registers, tidy up and hoist.
constexpr const char* kPasses =
    "function(sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,loop-mssa(licm),simplifycfg),globaldce";

enum class Use : uint8_t { Anywhere, ThisProcess };

void ensure_success(llvm::Error error) {
  if (error) throw std::logic_error("internal error: " + llvm::toString(std::move(error)));
}

std::unique_ptr<llvm::TargetMachine> make_target_machine(const Machine& machine) {
  // To shorten a chain of additions, it regroups a tile's sums of integers until they no longer fit the registers.
  [[maybe_unused]] static const bool kKeepsSums = [] {
    llvm::cl::Option* combiner = llvm::cl::getRegisteredOptions().lookup("x86-machine-combiner");
    return combiner != nullptr && !combiner->addOccurrence(0, combiner->ArgStr, "false");
  }();
  llvm::TargetOptions options;
  // A linker can then drop the entry points that a program does not call.
  options.FunctionSections = options.DataSections = true;
  options.UseInitArray = true;
  options.MCOptions.AsmVerbose = true;
  if (machine.family == X86) options.LoopAlignment = 32;
  if (machine.family == RiscV) options.MCOptions.ABIName = "lp64d";
  std::string reason;
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget(machine.triple, reason);
  return std::unique_ptr<llvm::TargetMachine>(target->createTargetMachine(
      machine.triple, machine.instruction_cpu, machine.features, options,
      machine.hosted ? llvm::Reloc::PIC_ : llvm::Reloc::Static,
      !machine.hosted && machine.family == RiscV ? llvm::CodeModel::Medium : llvm::CodeModel::Small));
}

/// Keeps LLVM from calling into a C library of its own accord.
llvm::TargetLibraryInfoImpl no_library(const Machine& machine) {
  llvm::TargetLibraryInfoImpl library{llvm::Triple(machine.triple)};
  library.disableAllFunctions();
  return library;
}

void optimize(llvm::Module& module, llvm::TargetMachine& target_machine, const Machine& machine) {
  const Phase phase("optimising LLVM IR");
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager components;
  llvm::ModuleAnalysisManager modules;
  functions.registerPass([&] { return llvm::TargetLibraryAnalysis(no_library(machine)); });
  llvm::PassBuilder builder(&target_machine);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(components);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, components, modules);
  llvm::ModulePassManager passes;
  ensure_success(builder.parsePassPipeline(passes, kPasses));
  passes.run(module, modules);
  for (llvm::Function& function : module) add_pairs_narrow(function);

  // The interface is most of a small module, and not worth the back end's effort.
  for (llvm::Function& function : module) {
    if (!function.hasOptSize()) continue;
    function.removeFnAttr(llvm::Attribute::OptimizeForSize);
    function.addFnAttr(llvm::Attribute::OptimizeNone);
    function.addFnAttr(llvm::Attribute::NoInline);
  }
}

const tdsl_bitcode& runtime_bitcode(Target::Family family) {
  if (family == X86) return tdsl_bitcode_x86_64;
  return family == AArch64 ? tdsl_bitcode_aarch64 : tdsl_bitcode_riscv64;
}

/// Adds the parts of the runtime that the module calls, and makes them private to it.
void link_runtime(llvm::Module& module, const Machine& machine, Use use) {
  const tdsl_bitcode& bitcode = runtime_bitcode(machine.family);
  const llvm::StringRef bytes(reinterpret_cast<const char*>(bitcode.bytes), bitcode.size);
  auto runtime = llvm::getLazyBitcodeModule({bytes, "runtime"}, module.getContext());
  ensure_success(runtime.takeError());
  (*runtime)->setTargetTriple(module.getTargetTriple());
  for (llvm::Function& function : **runtime) {
    if (use == Use::ThisProcess && function.getName().starts_with("tdsl_pool_")) function.deleteBody();
    if (function.isDeclaration()) continue;
    function.addFnAttr("target-cpu", machine.baseline_cpu);
    function.addFnAttr("target-features", machine.baseline_features);
    function.removeFnAttr("tune-cpu");
  }
  const auto hide = [](llvm::Module& linked, const llvm::StringSet<>& added) {
    for (GlobalValue& value : linked.global_values()) {
      const bool is_private = !value.isDeclaration() && value.hasExternalLinkage() && added.contains(value.getName());
      if (is_private) value.setLinkage(GlobalValue::InternalLinkage);
    }
  };
  ensure(!llvm::Linker::linkModules(module, std::move(*runtime), llvm::Linker::LinkOnlyNeeded, hide),
         "the runtime links");
}

/// Returns the definition, or null if no code reads the weights.
llvm::GlobalVariable* define_weights(llvm::Module& module, llvm::StringRef bytes) {
  llvm::GlobalVariable* declared = module.getGlobalVariable(kWeightsSymbol);
  if (!declared) return nullptr;
  llvm::Constant* contents = llvm::ConstantDataArray::getString(module.getContext(), bytes, /*AddNull=*/false);
  auto* defined = new llvm::GlobalVariable(module, contents->getType(), true, GlobalValue::PrivateLinkage, contents);
  defined->setAlignment(declared->getAlign());
  defined->setSection(kWeightsSection);
  // The code must not depend on whether these are the real bytes.
  defined->setExternallyInitialized(true);
  defined->takeName(declared);
  declared->replaceAllUsesWith(defined);
  declared->eraseFromParent();
  return defined;
}

int64_t loaded_bytes(std::string_view object) {
  auto file = llvm::object::ObjectFile::createObjectFile({object, "module"});
  ensure_success(file.takeError());
  uint64_t bytes = 0;
  for (const llvm::object::SectionRef section : (*file)->sections())
    bytes += section.isBerkeleyText() || section.isBerkeleyData() ? section.getSize() : 0;
  return static_cast<int64_t>(bytes);
}

}  // namespace

struct Compilation::State {
  /// A copy of the finished module, whose weights are still only declared. Emitting code uses a module up.
  std::unique_ptr<llvm::Module> finished(Use use) {
    const Phase phase("making LLVM IR");
    if (!std::exchange(is_optimized, true)) optimize(*module, *target_machine, machine);
    std::unique_ptr<llvm::Module> copy = llvm::CloneModule(*module);
    if (use == Use::ThisProcess) {
      for (llvm::Function& function : llvm::make_early_inc_range(llvm::reverse(*copy))) {
        if (function.use_empty()) function.eraseFromParent();
      }
    }
    if (machine.hosted) link_runtime(*copy, machine, use);
    return copy;
  }

  std::unique_ptr<llvm::Module> with_weights() {
    std::unique_ptr<llvm::Module> whole = finished(Use::Anywhere);
    define_weights(*whole, formats::bytes_of(store));
    return whole;
  }

  std::string emit(llvm::Module& whole, llvm::CodeGenFileType type) const {
    const Phase phase("making machine code");
    llvm::SmallString<0> bytes;
    llvm::raw_svector_ostream stream(bytes);
    {
      llvm::legacy::PassManager passes;
      passes.add(new llvm::TargetLibraryInfoWrapperPass(no_library(machine)));
      ensure(!target_machine->addPassesToEmitFile(passes, stream, nullptr, type), "the target can emit code");
      passes.run(whole);
    }
    return std::string(bytes);
  }

  const ObjectFile& object(Use use) {
    if (const auto made = objects.find(use); made != objects.end()) return made->second;
    const bool is_elf = machine.family != Wasm;
    const std::unique_ptr<llvm::Module> whole = is_elf ? finished(use) : with_weights();
    const bool appends_weights = is_elf && use == Use::Anywhere && define_weights(*whole, "placeholder");

    ObjectFile file;
    for (const GlobalValue& value : whole->global_values()) {
      if (!value.isDeclaration() && value.hasExternalLinkage()) file.symbols.push_back(value.getName().str());
    }
    file.code = emit(*whole, llvm::CodeGenFileType::ObjectFile);
    if (use == Use::Anywhere) code_bytes = loaded_bytes(file.code) - (is_elf || !embeds ? 0 : store.size());
    if (appends_weights) {
      point_weights_past_end(file.code, store.size(), machine.hosted && store.size() >= kLargeStore ? kHugePage : 64);
      file.weights = formats::bytes_of(store);
    }
    return objects[use] = std::move(file);
  }

  Machine machine;
  std::unique_ptr<llvm::TargetMachine> target_machine;
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> module;
  Array store;
  bool embeds = false;
  bool is_optimized = false;
  int64_t code_bytes = 0;
  std::map<Use, ObjectFile> objects;
};

Compilation::Compilation(const Lowered& lowered, const Machine& machine) : state_(std::make_unique<State>()) {
  const Phase phase("making LLVM IR");
  state_->machine = machine;
  state_->target_machine = make_target_machine(machine);
  state_->module = std::make_unique<llvm::Module>("tdsl", state_->context);
  llvm::Module& module = *state_->module;
  module.setTargetTriple(machine.triple);
  module.setDataLayout(state_->target_machine->createDataLayout());
  if (machine.hosted) module.setPICLevel(llvm::PICLevel::BigPIC);
  const Weights weights = store_weights(lowered, machine);
  translate(lowered, machine, weights, module);
  state_->store = weights.store;
  state_->embeds = !lowered.options().weights_file;

  std::string faults;
  llvm::raw_string_ostream stream(faults);
  if (llvm::verifyModule(module, &stream)) throw std::logic_error("internal error: invalid LLVM IR: " + faults);
}

Compilation::~Compilation() = default;

std::string Compilation::llvm_text() {
  std::string text;
  llvm::raw_string_ostream stream(text);
  state_->with_weights()->print(stream, nullptr);
  return text;
}

std::string Compilation::assembly() {
  return state_->emit(*state_->with_weights(), llvm::CodeGenFileType::AssemblyFile);
}

const ObjectFile& Compilation::object() { return state_->object(Use::Anywhere); }
const ObjectFile& Compilation::object_for_this_process() { return state_->object(Use::ThisProcess); }
const Array& Compilation::store() const { return state_->store; }

int64_t Compilation::code_bytes() {
  object();
  return state_->code_bytes;
}

}  // namespace tdsl::codegen
