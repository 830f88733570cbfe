#include "tensor/codegen/emit/text.h"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Linker/Linker.h>

#include "runtime/text/bitcode.h"
#include "tensor/codegen/emit/describe.h"
#include "tensor/codegen/interface/text.h"
#include "tensor/ir/fail.h"

namespace tdsl::codegen {
namespace {

/// As if it had been compiled for the unit's machine.
std::unique_ptr<llvm::Module> text_module(const Unit& unit) {
  size_t size = 0;
  const auto* bytes = reinterpret_cast<const char*>(tdsl_text_bitcode(unit.machine.pointer_bytes, &size));
  auto text = llvm::cantFail(llvm::parseBitcodeFile({{bytes, size}, "text"}, unit.module.getContext()));
  text->setTargetTriple(unit.module.getTargetTriple());
  text->setDataLayout(unit.module.getDataLayout());
  if (llvm::NamedMDNode* flags = text->getModuleFlagsMetadata()) flags->eraseFromParent();
  for (llvm::Function& function : *text) {
    if (function.isDeclaration()) continue;
    function.addFnAttr("target-cpu", unit.machine.baseline_cpu);
    function.addFnAttr("target-features", unit.machine.baseline_features);
  }
  return text;
}

}  // namespace

void add_text_functions(Unit& unit, llvm::Constant* table, const std::string& stem) {
  const auto hide = [](llvm::Module& linked, const llvm::StringSet<>& added) {
    for (llvm::Function& function : linked) {
      if (function.isDeclaration() || !added.contains(function.getName())) continue;
      function.setLinkage(llvm::GlobalValue::InternalLinkage);
      // A module that is itself called `text` wants these names for its exports.
      function.setName("text." + function.getName().str());
    }
  };
  ensure(!llvm::Linker::linkModules(unit.module, text_module(unit), llvm::Linker::None, hide), "the text code links");

  for (const std::string_view name : kTextFunctions) {
    llvm::Function* inner = unit.module.getFunction(fmt::format("text.tdsl_text_{}", name));
    auto* type =
        llvm::FunctionType::get(inner->getReturnType(), inner->getFunctionType()->params().drop_front(), false);
    llvm::Function* outer = declare(unit, fmt::format("interface.{}", name), type, Role::Interface);
    llvm::IRBuilder<> builder(llvm::BasicBlock::Create(unit.module.getContext(), "entry", outer));
    Values arguments{table};
    for (llvm::Argument& argument : outer->args()) arguments.push_back(&argument);
    builder.CreateRet(builder.CreateCall(inner, arguments));
    export_as(*outer, fmt::format("{}_{}", stem, name));
  }
}

}  // namespace tdsl::codegen
