#include "tensor/codegen/pair_sums.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Support/KnownBits.h>

namespace tdsl::codegen {
namespace {

using llvm::Instruction;
using llvm::IntrinsicInst;
using llvm::Value;

IntrinsicInst* as_call(Value* value, llvm::StringRef part_of_name) {
  auto* call = llvm::dyn_cast<IntrinsicInst>(value);
  return call != nullptr && call->getCalledFunction()->getName().contains(part_of_name) ? call : nullptr;
}

/// The call that adds neighbouring pairs, if that is all that `value` does and it has one use.
IntrinsicInst* as_widening(Value* value) {
  IntrinsicInst* call = as_call(value, ".pmadd");
  const bool adds = call != nullptr && call->getType()->getScalarSizeInBits() == 32 &&
                    match(call->getArgOperand(1), llvm::PatternMatch::m_One());
  return adds && call->hasOneUse() ? call : nullptr;
}

class Narrower {
 public:
  void visit(Instruction& sum) {
    for (const unsigned side : {0U, 1U}) {
      IntrinsicInst* last = as_widening(sum.getOperand(side));
      Value* rest = sum.getOperand(1 - side);
      if (last == nullptr || !rest->hasOneUse()) continue;
      if (IntrinsicInst* first = as_widening(rest); first != nullptr && joins(*first, *last, sum)) {
        sum.replaceAllUsesWith(last);
        return erase({&sum, first});
      }
      auto* inner = llvm::dyn_cast<Instruction>(rest);
      if (inner == nullptr || inner->getOpcode() != Instruction::Add) continue;
      for (const unsigned part : {0U, 1U}) {
        IntrinsicInst* first = as_widening(inner->getOperand(part));
        if (first == nullptr || !joins(*first, *last, sum)) continue;
        sum.setOperand(1 - side, inner->getOperand(1 - part));
        return erase({inner, first});
      }
    }
  }

 private:
  /// Of the magnitude of each pair.
  uint64_t bound_of(Value* pairs) const {
    if (const auto known = bounds_.find(pairs); known != bounds_.end()) return known->second;
    const IntrinsicInst* call = as_call(pairs, ".pmadd");
    if (call == nullptr || call->getArgOperand(0)->getType()->getScalarSizeInBits() != 8) return INT32_MAX;
    const llvm::KnownBits bits = llvm::computeKnownBits(call->getArgOperand(0), call->getModule()->getDataLayout());
    return 2 * bits.getMaxValue().getZExtValue() * -INT8_MIN;
  }

  /// Makes `last`, just before `place`, widen the sum of what both did.
  bool joins(IntrinsicInst& first, IntrinsicInst& last, Instruction& place) {
    const uint64_t bound = bound_of(first.getArgOperand(0)) + bound_of(last.getArgOperand(0));
    if (bound > INT16_MAX || first.getParent() != place.getParent()) return false;
    Value* pairs = llvm::BinaryOperator::CreateAdd(first.getArgOperand(0), last.getArgOperand(0), "", &place);
    bounds_[pairs] = bound;
    last.moveBefore(&place);
    last.setArgOperand(0, pairs);
    return true;
  }

  static void erase(std::initializer_list<Instruction*> dead) {
    for (Instruction* instruction : dead) instruction->eraseFromParent();
  }

  llvm::DenseMap<Value*, uint64_t> bounds_;
};

}  // namespace

void add_pairs_narrow(llvm::Function& function) {
  Narrower narrower;
  for (Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    if (instruction.getOpcode() == Instruction::Add && instruction.getType()->isVectorTy()) narrower.visit(instruction);
  }
}

}  // namespace tdsl::codegen
