#include "tensor/codegen/mask_moves.h"

#include <llvm/CodeGen/MachineFunctionPass.h>
#include <llvm/CodeGen/MachineInstrBuilder.h>
#include <llvm/CodeGen/Passes.h>
#include <llvm/CodeGen/TargetInstrInfo.h>
#include <llvm/CodeGen/TargetSubtargetInfo.h>

#include "tensor/ir/fail.h"

namespace tdsl::codegen {
namespace {

/// LLVM installs no header with their numbers.
unsigned opcode_named(llvm::StringRef name, const llvm::TargetInstrInfo& table) {
  unsigned opcode = 0;
  while (opcode < table.getNumOpcodes() && table.getName(opcode) != name) ++opcode;
  ensure(opcode < table.getNumOpcodes(), "LLVM knows the instruction");
  return opcode;
}

class MaskMover : public llvm::MachineFunctionPass {
 public:
  MaskMover() : MachineFunctionPass(id_) {}

  bool runOnMachineFunction(llvm::MachineFunction& function) override {
    const llvm::TargetInstrInfo& table = *function.getSubtarget().getInstrInfo();
    bool changed = false;
    for (llvm::MachineBasicBlock& block : function) {
      for (llvm::MachineInstr& move : llvm::make_early_inc_range(block)) {
        const llvm::StringRef name = move.isMoveReg() ? table.getName(move.getOpcode()) : "";
        if (name != "KMOVBkk" && name != "KMOVWkk" && name != "KMOVDkk") continue;
        const unsigned conjunction = opcode_named(fmt::format("KAND{}rr", name[4]), table);
        const llvm::Register source = move.getOperand(1).getReg();
        BuildMI(block, move, move.getDebugLoc(), table.get(conjunction), move.getOperand(0).getReg())
            .addReg(source)
            .addReg(source);
        move.eraseFromParent();
        changed = true;
      }
    }
    return changed;
  }

 private:
  /// LLVM knows a pass by this address.
  static inline char id_ = 0;
};

}  // namespace

void BackEndPasses::add(llvm::Pass* pass) {
  if (pass->getPassID() == &llvm::ProcessImplicitDefsID) PassManager::add(new MaskMover);
  PassManager::add(pass);
}

}  // namespace tdsl::codegen
