#include "tensor/codegen/microcontroller.h"

#include <llvm/IR/DiagnosticHandler.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/TargetParser/Triple.h>
#include <llvm/Transforms/Utils/Local.h>

#include <map>

#include "tensor/ir/module.h"

namespace tdsl::codegen {
namespace {

using Frames = std::map<const llvm::Function*, int64_t>;

/// LLVM tells the size of a frame only as a warning.
struct FrameListener : llvm::DiagnosticHandler {
  explicit FrameListener(Frames& frames) : frames(frames) {}

  bool handleDiagnostics(const llvm::DiagnosticInfo& info) override {
    const auto* frame = llvm::dyn_cast<llvm::DiagnosticInfoStackSize>(&info);
    if (frame != nullptr) frames[&frame->getFunction()] = static_cast<int64_t>(frame->getStackSize());
    return frame != nullptr;
  }

  Frames& frames;
};

int64_t depth_of(const llvm::Function& function, Frames& frames, Frames& depths) {
  if (const auto [known, is_new] = depths.try_emplace(&function); !is_new) return known->second;
  int64_t deepest = 0;
  // A function may also reach a task through the pool that it hands it to.
  for (const llvm::Instruction& instruction : llvm::instructions(function)) {
    for (const llvm::Value* operand : instruction.operand_values()) {
      if (const auto* callee = llvm::dyn_cast<llvm::Function>(operand))
        deepest = std::max(deepest, depth_of(*callee, frames, depths));
    }
  }
  return depths[&function] = frames[&function] + deepest;
}

}  // namespace

bool is_bare(const Machine& machine) {
  return machine.family != Target::Family::Wasm && llvm::Triple(machine.triple).getOS() == llvm::Triple::UnknownOS;
}

void describe_microcontroller(Machine& machine, FunctionRef<bool(std::string_view)> has) {
  if (!is_bare(machine) || machine.pointer_bytes != 4) return;
  machine.saves_memory = true;
  if (machine.family == Target::Family::RiscV) {
    machine.general_registers = 26;
    machine.vector_bytes = 0;
    machine.has_fma = machine.rounds_floats = machine.has_atomics = false;
    return;
  }
  machine.general_registers = has("thumb2") ? 14 : 8;
  machine.integer_lanes = has("mve") ? 4 : 1;
  // These cores fault on a word that is not aligned, which LLVM leaves to its caller to know.
  if (!has("thumb2")) machine.features += ",+strict-align";
}

void infer_alignments(llvm::Module& module, const ir::Module& lowered) {
  const auto align = [](llvm::Argument& argument, llvm::Align alignment) {
    argument.addAttr(llvm::Attribute::getWithAlignment(argument.getContext(), alignment));
  };
  // Callers come last, and the interface has checked the workspace.
  constexpr int kWorkspaceAlignment = 8;
  for (const ir::Function& source : llvm::reverse(lowered.functions)) {
    llvm::Function* function = module.getFunction(source.name);
    if (function == nullptr || function->hasAddressTaken()) continue;
    for (llvm::Argument& argument : function->args()) {
      if (!argument.getType()->isPointerTy()) continue;
      llvm::Align least(kWorkspaceAlignment);
      const ir::Expr parameter = source.parameters[argument.getArgNo()];
      for (llvm::User* user : function->users()) {
        if (std::ranges::count(lowered.entries, parameter, &ir::Entry::workspace) > 0) break;
        llvm::Value* given = llvm::cast<llvm::CallInst>(user)->getArgOperand(argument.getArgNo());
        least = std::min(least, llvm::getKnownAlignment(given, module.getDataLayout()));
      }
      align(argument, least);
    }
  }
}

int64_t measure_stack(llvm::Module& module, FunctionRef<void()> emit) {
  Frames frames;
  for (llvm::Function& function : module) function.addFnAttr("warn-stack-size", "0");
  module.getContext().setDiagnosticHandler(std::make_unique<FrameListener>(frames));
  emit();
  module.getContext().setDiagnosticHandler(std::make_unique<llvm::DiagnosticHandler>());
  Frames depths;
  int64_t most = 0;
  for (const llvm::Function& function : module) most = std::max(most, depth_of(function, frames, depths));
  return most;
}

}  // namespace tdsl::codegen
