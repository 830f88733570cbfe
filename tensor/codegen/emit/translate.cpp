#include "tensor/codegen/emit/translate.h"

#include <llvm/Transforms/Utils/ModuleUtils.h>

#include "tensor/array/formats.h"
#include "tensor/codegen/emit/describe.h"
#include "tensor/codegen/emit/text.h"
#include "tensor/codegen/interface/names.h"
#include "tensor/codegen/interface/text.h"
#include "tensor/value/known.h"

namespace tdsl::codegen {
namespace {

using llvm::GlobalValue;
using llvm::GlobalVariable;

GlobalVariable* place_bytes(Unit& unit, std::string_view bytes) {
  llvm::Constant* contents =
      llvm::ConstantDataArray::getRaw(bytes, bytes.size(), llvm::Type::getInt8Ty(unit.module.getContext()));
  auto* global =
      new GlobalVariable(unit.module, contents->getType(), true, GlobalValue::PrivateLinkage, contents, "data");
  global->setAlignment(llvm::Align(unit.machine.alignment()));
  return global;
}

llvm::Constant* place_in_store(Unit& unit, int64_t offset) {
  llvm::LLVMContext& context = unit.module.getContext();
  llvm::Type* byte = llvm::Type::getInt8Ty(context);
  GlobalVariable* all = unit.module.getGlobalVariable(kWeightsSymbol);
  if (!all) {
    all = new GlobalVariable(unit.module, llvm::ArrayType::get(byte, 0), true, GlobalValue::ExternalLinkage, nullptr,
                             kWeightsSymbol);
    all->setAlignment(llvm::Align(unit.machine.alignment()));
  }
  return llvm::ConstantExpr::getGetElementPtr(byte, all,
                                              llvm::ConstantInt::get(llvm::Type::getInt64Ty(context), offset));
}

void place_constants(Unit& unit, const ir::Module& module, const Weights& weights) {
  for (const ir::Data& data : module.data) {
    const auto visible = weights.visible.find(data.buffer);
    unit.globals[data.buffer] = visible != weights.visible.end()
                                    ? place_bytes(unit, formats::bytes_of(visible->second))
                                    : place_in_store(unit, weights.offsets.at(data.buffer));
  }
}

/// It is in the store, unless that is a file, which text does not wait for.
llvm::Constant* place_vocabulary(Unit& unit, const Vocabulary& vocabulary) {
  const std::string_view table = formats::bytes_of(vocabulary.table);
  const auto stored = unit.globals.find(vocabulary.data.buffer);
  const bool is_stored =
      stored != unit.globals.end() && formats::bytes_of(contents_of(vocabulary.data.contents)).starts_with(table);
  return is_stored ? stored->second : place_bytes(unit, table);
}

llvm::Constant* place_storage(Unit& unit, const Storage& storage) {
  auto* type = llvm::ArrayType::get(llvm::Type::getInt8Ty(unit.module.getContext()), storage.bytes);
  auto* global = new GlobalVariable(unit.module, type, false, GlobalValue::InternalLinkage,
                                    llvm::Constant::getNullValue(type), "storage");
  global->setAlignment(llvm::Align(storage.bytes >= 64 ? unit.machine.alignment() : 8));
  return global;
}

void add_start_and_end(Unit& unit, const Interface& interface, const WeightsAccess& access) {
  constexpr int kUsualPriority = 65535;
  // Neither a DLL that is being unloaded nor a page may wait for its threads.
  if (!unit.machine.hosted || unit.machine.system == Machine::System::Windows) return;
  llvm::Module& module = unit.module;
  if (interface.holds_resources)
    llvm::appendToGlobalDtors(module, module.getFunction(interface.release), kUsualPriority);
  if (!access.at_start.empty()) llvm::appendToGlobalCtors(module, module.getFunction(access.at_start), kUsualPriority);
  if (!access.at_end.empty()) llvm::appendToGlobalDtors(module, module.getFunction(access.at_end), kUsualPriority);
}

}  // namespace

void translate(const Lowered& lowered, const Machine& machine, const Weights& weights, llvm::Module& module) {
  Interface interface = build_interface(lowered, machine);
  const WeightsAccess access = add_weights_access(lowered, machine, weights, interface);
  Unit unit{module, machine, lowered.options().devices};
  if (lowered.options().weights_file) {
    llvm::appendToCompilerUsed(module, {place_bytes(unit, weights.layout + '\0')});
  } else {
    place_constants(unit, lowered.ir(), weights);
  }
  if (const std::optional<Vocabulary> vocabulary = vocabulary_of(lowered.ir()))
    add_text_functions(unit, place_vocabulary(unit, *vocabulary), module_stem(lowered.options()));
  if (access.store) unit.globals[access.store] = place_in_store(unit, 0);
  for (const ir::Data& data : interface.data)
    unit.globals[data.buffer] = place_bytes(unit, formats::bytes_of(contents_of(data.contents)));
  for (const Storage& storage : interface.storage) unit.globals[storage.buffer] = place_storage(unit, storage);
  std::vector<Unit> variants;
  for (const Machine& variant : machine.variants) variants.push_back({module, variant, unit.devices, unit.globals});
  for (const ir::Function& function : access.functions)
    define(function.variant < 0 ? unit : variants.at(function.variant), function, Role::Kernel, function.overlapping);

  for (const Storage& storage : interface.storage) unit.writable_globals.push_back(storage.buffer);
  // Unoptimised, the loops of that check would be a quarter of an empty call.
  for (const ir::Function& function : interface.functions)
    define(unit, function, function.name == interface.overlap_check ? Role::Kernel : Role::Interface);
  describe_module(unit, lowered, interface, access);
  add_start_and_end(unit, interface, access);

  for (const auto& [function, symbol] : interface.exports) {
    // Lowered code may have called it by its symbol.
    llvm::Function* defined = module.getFunction(function);
    if (llvm::Function* declared = module.getFunction(symbol); declared && declared->isDeclaration()) {
      declared->replaceAllUsesWith(defined);
      declared->eraseFromParent();
    }
    export_as(*defined, symbol);
  }
}

}  // namespace tdsl::codegen
