#include "tensor/codegen/pointers.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

#include <algorithm>

namespace tdsl::codegen {
namespace {

/// Sums in a vector unit leave more general registers free.
constexpr size_t kMaxPointers = 3;
constexpr size_t kMaxPointersToVectors = 6;
/// How far on either side of a pointer one instruction reaches a pair of words, a vector, and a narrow one.
constexpr int64_t kPairReach = 1020;
constexpr int64_t kVectorReach = 508;
constexpr int64_t kNarrowReach = 124;

/// Accesses that stay a constant distance apart.
struct Walk {
  const llvm::SCEVAddRecExpr* first;
  int64_t step;
  std::vector<std::pair<llvm::Instruction*, int64_t>> accesses = {};
};

/// None unless every access of the loop that moves takes constant steps.
std::vector<Walk> walks_in(const llvm::Loop& loop, llvm::ScalarEvolution& evolution) {
  std::vector<Walk> walks;
  for (llvm::Instruction& access : *loop.getHeader()) {
    llvm::Value* pointer = llvm::getLoadStorePointerOperand(&access);
    if (pointer == nullptr || evolution.isLoopInvariant(evolution.getSCEV(pointer), &loop)) continue;
    const auto* address = llvm::dyn_cast<llvm::SCEVAddRecExpr>(evolution.getSCEV(pointer));
    const auto* step = address ? llvm::dyn_cast<llvm::SCEVConstant>(address->getStepRecurrence(evolution)) : nullptr;
    if (step == nullptr) return {};
    const auto distance = [&](const Walk& walk) {
      return llvm::dyn_cast<llvm::SCEVConstant>(evolution.getMinusSCEV(address, walk.first));
    };
    auto walk = std::ranges::find_if(walks, distance);
    if (walk == walks.end()) walk = walks.insert(walk, {address, step->getAPInt().getSExtValue()});
    walk->accesses.emplace_back(&access, distance(*walk)->getAPInt().getSExtValue());
  }
  return walks;
}

/// LLVM moves the address of each vector that a loop reads over and over out of it, and then has no register for them.
void keep_offsets_inside(const llvm::Loop& loop) {
  for (llvm::Instruction& access : *loop.getHeader()) {
    auto* load = llvm::dyn_cast<llvm::LoadInst>(&access);
    auto* address = load != nullptr ? llvm::dyn_cast<llvm::GetElementPtrInst>(load->getPointerOperand()) : nullptr;
    if (address == nullptr || loop.contains(address) || !address->hasAllConstantIndices()) continue;
    llvm::Instruction* copy = address->clone();
    copy->insertBefore(load);
    load->setOperand(0, copy);
  }
}

/// The offset that the pointer is best kept at.
int64_t centre_of(const Walk& walk) {
  const auto [least, most] = std::ranges::minmax(walk.accesses, {}, &std::pair<llvm::Instruction*, int64_t>::second);
  const llvm::Type* type = llvm::getLoadStoreType(least.first);
  const int64_t span = most.second - least.second;
  const int64_t vector_reach = type->getPrimitiveSizeInBits() == 128 ? kVectorReach : kNarrowReach;
  const int64_t reach = type->isVectorTy() ? vector_reach : type->isIntegerTy(64) ? kPairReach : span;
  return least.second + std::clamp<int64_t>(span - reach, 0, reach) / 4 * 4;
}

void rewrite(const Walk& walk, const llvm::Loop& loop, llvm::Value* start, int64_t centre) {
  llvm::BasicBlock* body = loop.getHeader();
  llvm::IRBuilder<> builder(loop.getLoopPreheader()->getTerminator());
  const auto moved = [&](llvm::Value* pointer, int64_t bytes) {
    return builder.CreatePtrAdd(pointer, llvm::ConstantInt::getSigned(builder.getInt32Ty(), bytes));
  };
  llvm::PHINode* pointer = llvm::PHINode::Create(start->getType(), 2, "walk", body->begin());
  pointer->addIncoming(moved(start, centre), loop.getLoopPreheader());
  for (const auto& [access, offset] : walk.accesses) {
    builder.SetInsertPoint(access);
    access->setOperand(llvm::isa<llvm::LoadInst>(access) ? 0 : 1, moved(pointer, offset - centre));
  }
  builder.SetInsertPoint(body->getTerminator());
  pointer->addIncoming(moved(opaque(builder, pointer), walk.step), body);
}

}  // namespace

llvm::Value* opaque(llvm::IRBuilder<>& builder, llvm::Value* value) {
  auto* type = llvm::FunctionType::get(value->getType(), {value->getType()}, false);
  const char* registers = value->getType()->isVectorTy() ? "=w,0" : "=r,0";
  llvm::CallInst* call =
      builder.CreateCall(llvm::InlineAsm::get(type, "", registers, /*hasSideEffects=*/true), {value});
  call->setOnlyAccessesInaccessibleMemory();
  call->setDoesNotThrow();
  return call;
}

void walk_with_pointers(llvm::Function& function, llvm::FunctionAnalysisManager& analyses) {
  auto& evolution = analyses.getResult<llvm::ScalarEvolutionAnalysis>(function);
  for (const llvm::Loop* loop : analyses.getResult<llvm::LoopAnalysis>(function).getLoopsInPreorder()) {
    if (loop->getNumBlocks() != 1 || loop->getLoopPreheader() == nullptr) continue;
    keep_offsets_inside(*loop);
    const std::vector<Walk> walks = walks_in(*loop, evolution);
    llvm::SCEVExpander expander(evolution, function.getParent()->getDataLayout(), "start");
    const auto can_start = [&](const Walk& walk) { return expander.isSafeToExpand(walk.first->getStart()); };
    const auto has_vectors = [](const Walk& walk) {
      return llvm::getLoadStoreType(walk.accesses[0].first)->isVectorTy();
    };
    const bool is_vector = std::ranges::count_if(walks, has_vectors) > std::ssize(walks) / 2;
    if (walks.size() > (is_vector ? kMaxPointersToVectors : kMaxPointers) || !std::ranges::all_of(walks, can_start))
      continue;
    for (const Walk& walk : walks) {
      llvm::Instruction* before = loop->getLoopPreheader()->getTerminator();
      rewrite(walk, *loop, expander.expandCodeFor(walk.first->getStart(), nullptr, before), centre_of(walk));
    }
  }
  analyses.invalidate(function, llvm::PreservedAnalyses::none());
}

}  // namespace tdsl::codegen
