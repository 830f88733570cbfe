#include "tensor/codegen/compilation.h"

#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/ValueHandle.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Linker/Linker.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Object/ObjectFile.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/ThreadPool.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <map>

#include "runtime/bitcode.h"
#include "tensor/array/formats.h"
#include "tensor/array/pages.h"
#include "tensor/codegen/broadcasts.h"
#include "tensor/codegen/elf.h"
#include "tensor/codegen/emit/translate.h"
#include "tensor/codegen/interface/names.h"
#include "tensor/codegen/mask_moves.h"
#include "tensor/codegen/microcontroller.h"
#include "tensor/codegen/pair_sums.h"
#include "tensor/codegen/pointers.h"
#include "tensor/codegen/split.h"
#include "tensor/ir/fail.h"
#include "tensor/ir/phase.h"

namespace tdsl::codegen {
namespace {

using enum Target::Family;
using llvm::GlobalValue;

/// Lowering has unrolled and vectorised, so all that is left is to put tiles in registers, tidy up and hoist. The
/// sums that a tile has past an edge feed only themselves, which it takes `adce` to see.
constexpr const char* kTidying =
    "function(sroa,early-cse,instcombine<no-verify-fixpoint>,adce,simplifycfg,loop-simplify)";
constexpr const char* kHoisting = "function(loop-mssa(licm),simplifycfg),globaldce";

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
  if (machine.family == RiscV) options.MCOptions.ABIName = machine.pointer_bytes == 8 ? "lp64d" : "ilp32";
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
  const auto run = [&](const char* pipeline) {
    llvm::ModulePassManager passes;
    ensure_success(builder.parsePassPipeline(passes, pipeline));
    passes.run(module, modules);
  };
  run(kTidying);
  // What is volatile is not hoisted.
  std::vector<llvm::WeakVH> held;
  for (llvm::Function& function : module) {
    if (function.isDeclaration() || machine.is_small()) continue;
    for (llvm::LoadInst* load : crowded_broadcasts(function, functions, machine.vector_registers)) {
      load->setVolatile(true);
      held.emplace_back(load);
    }
  }
  run(kHoisting);
  for (llvm::Value* load : held) {
    if (load != nullptr) llvm::cast<llvm::LoadInst>(load)->setVolatile(false);
  }
  if (machine.is_small()) {
    run("function(infer-alignment,loop-simplify)");
    for (llvm::Function& function : module) {
      if (!function.isDeclaration() && !function.hasOptSize()) walk_with_pointers(function, functions);
    }
    return;
  }
  for (llvm::Function& function : module) add_pairs_narrow(function);

  // The interface is most of a small module, and not worth the back end's effort.
  for (llvm::Function& function : module) {
    if (!function.hasOptSize()) continue;
    function.removeFnAttr(llvm::Attribute::OptimizeForSize);
    function.addFnAttr(llvm::Attribute::OptimizeNone);
    function.addFnAttr(llvm::Attribute::NoInline);
  }
}

const tdsl_embedded& runtime_bitcode(const Machine& machine) {
  using enum Machine::System;
  const llvm::StringRef architecture = llvm::Triple::getArchTypeName(llvm::Triple(machine.triple).getArch());
  const char* system = machine.is_linux()          ? "linux"
                       : machine.system == Windows ? "windows"
                       : machine.system == Apple   ? "apple"
                                                   : "browser";
  const tdsl_embedded* found = tdsl_embedded_named((architecture + "_" + system).str().c_str());
  ensure(found != nullptr, "each system has a runtime");
  return *found;
}

/// Adds the parts of the runtime that the module calls, and makes them private to it.
void link_runtime(llvm::Module& module, const Machine& machine, Use use) {
  const tdsl_embedded& bitcode = runtime_bitcode(machine);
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

/// What a system's debuggers, exceptions and linkers expect of any code.
void follow_conventions(llvm::Module& module, const Machine& machine) {
  const bool is_windows = machine.system == Machine::System::Windows;
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    if (is_windows) function.setUWTableKind(llvm::UWTableKind::Default);
    if (machine.system == Machine::System::Apple) function.addFnAttr("frame-pointer", "non-leaf");
  }
  for (llvm::GlobalVariable& variable : module.globals()) {
    if (!is_windows || !variable.hasWeakLinkage()) continue;
    variable.setLinkage(GlobalValue::WeakODRLinkage);
    variable.setComdat(module.getOrInsertComdat(variable.getName()));
  }
}

/// Returns the definition, or null if no code reads the weights.
llvm::GlobalVariable* define_weights(llvm::Module& module, llvm::StringRef bytes) {
  llvm::GlobalVariable* declared = module.getGlobalVariable(kWeightsSymbol);
  if (!declared) return nullptr;
  llvm::Constant* contents = llvm::ConstantDataArray::getString(module.getContext(), bytes, /*AddNull=*/false);
  auto* defined = new llvm::GlobalVariable(module, contents->getType(), true, GlobalValue::PrivateLinkage, contents);
  defined->setAlignment(declared->getAlign());
  const llvm::Triple triple(module.getTargetTriple());
  if (triple.isOSBinFormatELF() || triple.isOSBinFormatWasm()) defined->setSection(kWeightsSection);
  // The code must not depend on whether these are the real bytes.
  defined->setExternallyInitialized(true);
  defined->takeName(declared);
  declared->replaceAllUsesWith(defined);
  declared->eraseFromParent();
  return defined;
}

std::string emit(llvm::Module& module, const Machine& machine, llvm::CodeGenFileType type) {
  const Phase phase("making machine code");
  const std::unique_ptr<llvm::TargetMachine> target_machine = make_target_machine(machine);
  llvm::SmallString<0> bytes;
  llvm::raw_svector_ostream stream(bytes);
  {
    BackEndPasses passes;
    passes.add(new llvm::TargetLibraryInfoWrapperPass(no_library(machine)));
    ensure(!target_machine->addPassesToEmitFile(passes, stream, nullptr, type), "the target can emit code");
    passes.run(module);
  }
  return std::string(bytes);
}

std::vector<ObjectFile> emit_in_parallel(const std::vector<std::string>& bitcodes, const Machine& machine) {
  const Phase phase("making machine code");
  llvm::DefaultThreadPool pool;
  std::vector<std::shared_future<std::string>> codes;
  for (const std::string& bitcode : bitcodes) {
    codes.push_back(pool.async([&] {
      llvm::LLVMContext context;
      auto part = llvm::parseBitcodeFile({bitcode, "tdsl"}, context);
      ensure_success(part.takeError());
      return emit(**part, machine, llvm::CodeGenFileType::ObjectFile);
    }));
  }
  std::vector<ObjectFile> files;
  for (const auto& code : codes) files.push_back({code.get()});
  return files;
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
    if (machine.has_pool()) link_runtime(*copy, machine, use);
    follow_conventions(*copy, machine);
    return copy;
  }

  std::unique_ptr<llvm::Module> with_weights() {
    std::unique_ptr<llvm::Module> whole = finished(Use::Anywhere);
    define_weights(*whole, formats::bytes_of(store));
    return whole;
  }

  bool is_elf() const { return llvm::Triple(machine.triple).isOSBinFormatELF(); }

  const std::vector<ObjectFile>& objects_for(Use use, bool is_split = false) {
    if (const auto made = objects.find({use, is_split}); made != objects.end()) return made->second;
    const std::unique_ptr<llvm::Module> whole = is_elf() ? finished(use) : with_weights();
    const bool appends_weights = is_elf() && use == Use::Anywhere && define_weights(*whole, "placeholder");

    const std::vector<std::string> parts = is_split ? split_kernels(*whole, stem) : std::vector<std::string>();
    std::vector<ObjectFile> files;
    const auto make_code = [&] {
      files = !parts.empty() ? emit_in_parallel(parts, machine)
                             : std::vector<ObjectFile>{{emit(*whole, machine, llvm::CodeGenFileType::ObjectFile)}};
    };
    const int64_t stack_bytes = is_bare(machine) ? measure_stack(*whole, make_code) : 0;
    if (files.empty()) make_code();
    ObjectFile& last = files.back();
    last.stack_bytes = stack_bytes;
    for (const GlobalValue& value : whole->global_values()) {
      if (!value.isDeclaration() && value.hasExternalLinkage() && !value.hasHiddenVisibility())
        last.symbols.push_back(value.getName().str());
    }
    if (appends_weights) {
      const bool is_huge = machine.hosted && machine.pointer_bytes == 8 && store.size() >= kLargeStore;
      point_weights_past_end(last.code, store.size(), is_huge ? kHugePage : 64);
      last.weights = formats::bytes_of(store);
    }
    return objects[{use, is_split}] = std::move(files);
  }

  std::string stem;
  Machine machine;
  std::unique_ptr<llvm::TargetMachine> target_machine;
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> module;
  Array store;
  bool embeds = false;
  bool is_optimized = false;
  std::map<std::pair<Use, bool>, std::vector<ObjectFile>> objects;
};

Compilation::Compilation(const Lowered& lowered, const Machine& machine) : state_(std::make_unique<State>()) {
  const Phase phase("making LLVM IR");
  state_->stem = module_stem(lowered.options());
  state_->machine = machine;
  state_->target_machine = make_target_machine(machine);
  state_->module = std::make_unique<llvm::Module>("tdsl", state_->context);
  llvm::Module& module = *state_->module;
  module.setTargetTriple(machine.triple);
  module.setDataLayout(state_->target_machine->createDataLayout());
  if (machine.hosted) module.setPICLevel(llvm::PICLevel::BigPIC);
  const Weights weights = store_weights(lowered, machine);
  translate(lowered, machine, weights, module);
  if (machine.is_small()) infer_alignments(module, lowered.ir());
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
  return emit(*state_->with_weights(), state_->machine, llvm::CodeGenFileType::AssemblyFile);
}

const ObjectFile& Compilation::object() { return state_->objects_for(Use::Anywhere)[0]; }
std::span<const ObjectFile> Compilation::objects() {
  return state_->objects_for(Use::Anywhere, state_->machine.hosted);
}
const ObjectFile& Compilation::object_for_this_process() { return state_->objects_for(Use::ThisProcess)[0]; }
const Array& Compilation::store() const { return state_->store; }

int64_t Compilation::code_bytes() {
  int64_t bytes = state_->is_elf() || !state_->embeds ? 0 : -state_->store.size();
  for (const ObjectFile& file : objects()) bytes += loaded_bytes(file.code) - std::ssize(file.weights);
  return bytes;
}

}  // namespace tdsl::codegen
