#include "tensor/codegen/emit/translate.h"

#include <llvm/Transforms/Utils/ModuleUtils.h>

#include "tensor/codegen/emit/describe.h"

namespace tdsl::codegen {
namespace {

using llvm::GlobalValue;
using llvm::GlobalVariable;

/// LLVM sees constants up to this size, and may fold loads from them.
constexpr int64_t kMaxVisibleBytes = 256;
const llvm::Align kDataAlignment(64);

llvm::Constant* place_data(Unit& unit, const Array& array, Weights& weights) {
  llvm::LLVMContext& context = unit.module.getContext();
  llvm::Type* byte = llvm::Type::getInt8Ty(context);
  if (array.byte_size() <= kMaxVisibleBytes) {
    const llvm::StringRef bytes(array.data<char>(), array.byte_size());
    llvm::Constant* contents = llvm::ConstantDataArray::getRaw(bytes, bytes.size(), byte);
    auto* global =
        new GlobalVariable(unit.module, contents->getType(), true, GlobalValue::PrivateLinkage, contents, "data");
    global->setAlignment(kDataAlignment);
    return global;
  }
  GlobalVariable* all = unit.module.getGlobalVariable(kWeightsSymbol);
  if (!all) {
    all = new GlobalVariable(unit.module, llvm::ArrayType::get(byte, 0), true, GlobalValue::ExternalLinkage, nullptr,
                             kWeightsSymbol);
    all->setAlignment(kDataAlignment);
  }
  llvm::Constant* offset = llvm::ConstantInt::get(llvm::Type::getInt64Ty(context), weights.add(array));
  return llvm::ConstantExpr::getGetElementPtr(byte, all, offset);
}

llvm::Constant* place_storage(Unit& unit, const Storage& storage) {
  auto* type = llvm::ArrayType::get(llvm::Type::getInt8Ty(unit.module.getContext()), storage.bytes);
  auto* global = new GlobalVariable(unit.module, type, false, GlobalValue::InternalLinkage,
                                    llvm::Constant::getNullValue(type), "storage");
  global->setAlignment(storage.bytes >= 64 ? kDataAlignment : llvm::Align(8));
  return global;
}

}  // namespace

Weights translate(const Lowered& lowered, const Machine& machine, llvm::Module& module) {
  const Interface interface = build_interface(lowered, machine);
  Unit unit{module, machine, lowered.options().devices};
  Weights weights;
  for (const auto* list : {&lowered.ir().data, &interface.data}) {
    for (const ir::Data& data : *list) unit.globals[data.buffer] = place_data(unit, data.array, weights);
  }
  for (const ir::Function& function : lowered.ir().functions) define(unit, function, Role::Kernel);

  for (const Storage& storage : interface.storage) {
    unit.globals[storage.buffer] = place_storage(unit, storage);
    unit.writable_globals.push_back(storage.buffer);
  }
  // Unoptimised, the loops of that check would be a quarter of an empty call.
  for (const ir::Function& function : interface.functions)
    define(unit, function, function.name == interface.overlap_check ? Role::Kernel : Role::Interface);
  describe_module(unit, lowered, interface);
  constexpr int kUsualPriority = 65535;
  if (interface.holds_resources)
    llvm::appendToGlobalDtors(module, module.getFunction(interface.release), kUsualPriority);

  for (const auto& [function, symbol] : interface.exports) {
    // Lowered code may have called it by its symbol.
    llvm::Function* defined = module.getFunction(function);
    if (llvm::Function* declared = module.getFunction(symbol); declared && declared->isDeclaration()) {
      declared->replaceAllUsesWith(defined);
      declared->eraseFromParent();
    }
    export_as(*defined, symbol);
  }
  return weights;
}

}  // namespace tdsl::codegen
