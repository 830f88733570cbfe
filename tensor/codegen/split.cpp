#include "tensor/codegen/split.h"

#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/Instruction.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <algorithm>

namespace tdsl::codegen {
namespace {

using llvm::GlobalValue;

/// A kernel goes with the CPU that it is tuned for. Data and the interface are in the last part.
size_t part_of(const GlobalValue& value, const Machine& machine) {
  const auto* function = llvm::dyn_cast<llvm::Function>(&value);
  const llvm::StringRef cpu = function ? function->getFnAttribute("tune-cpu").getValueAsString() : "";
  return std::ranges::find(machine.variants, cpu.str(), &Machine::cpu) - machine.variants.begin();
}

bool is_used_outside(const llvm::Value& value, size_t part, const Machine& machine) {
  return llvm::any_of(value.users(), [&](const llvm::User* user) {
    const auto* instruction = llvm::dyn_cast<llvm::Instruction>(user);
    const GlobalValue* owner = instruction ? instruction->getFunction() : llvm::dyn_cast<GlobalValue>(user);
    return owner ? part_of(*owner, machine) != part : is_used_outside(*user, part, machine);
  });
}

}  // namespace

std::vector<std::string> split_by_variant(llvm::Module& whole, const Machine& machine, const std::string& stem) {
  for (GlobalValue& value : whole.global_values()) {
    if (!value.hasLocalLinkage() || !is_used_outside(value, part_of(value, machine), machine)) continue;
    value.setName(stem + "." + value.getName().str());
    value.setLinkage(GlobalValue::ExternalLinkage);
    value.setVisibility(GlobalValue::HiddenVisibility);
  }

  std::vector<std::string> parts(machine.variants.size() + 1);
  for (size_t part = 0; part < parts.size(); ++part) {
    llvm::ValueToValueMapTy clones;
    const std::unique_ptr<llvm::Module> own =
        llvm::CloneModule(whole, clones, [&](const GlobalValue* value) { return part_of(*value, machine) == part; });
    std::vector<GlobalValue*> unused;
    for (GlobalValue& value : own->global_values()) {
      if (value.isDeclaration() && value.use_empty()) unused.push_back(&value);
    }
    for (GlobalValue* value : unused) value->eraseFromParent();
    llvm::raw_string_ostream stream(parts[part]);
    llvm::WriteBitcodeToFile(*own, stream);
  }
  return parts;
}

}  // namespace tdsl::codegen
