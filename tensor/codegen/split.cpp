#include "tensor/codegen/split.h"

#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/Instruction.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <algorithm>
#include <map>
#include <unordered_map>

namespace tdsl::codegen {
namespace {

using llvm::GlobalValue;

/// Fewer instructions compile sooner than they are handed over.
constexpr size_t kPartInstructions = 8000;
constexpr size_t kMaxParts = 8;

/// Deals the kernels out, the largest first. Data and the interface are in a last part.
class Parts {
 public:
  explicit Parts(const llvm::Module& module) {
    std::multimap<size_t, const GlobalValue*, std::greater<>> kernels;
    size_t total = 0;
    for (const llvm::Function& function : module) {
      if (function.isDeclaration() || !function.hasFnAttribute("tune-cpu") || function.hasOptNone()) continue;
      total += kernels.emplace(function.getInstructionCount(), &function)->first;
    }
    loads_.resize(total < 2 * kPartInstructions ? 0 : std::min(total / kPartInstructions, kMaxParts));
    if (loads_.empty()) return;
    for (const auto& [size, kernel] : kernels) {
      const auto least = std::ranges::min_element(loads_);
      *least += size;
      part_of_[kernel] = least - loads_.begin();
    }
  }

  size_t count() const { return loads_.size() + 1; }
  size_t of(const GlobalValue& value) const { return part_of_.contains(&value) ? part_of_.at(&value) : loads_.size(); }

  bool is_used_outside(const llvm::Value& value, size_t part) const {
    return llvm::any_of(value.users(), [&](const llvm::User* user) {
      const auto* instruction = llvm::dyn_cast<llvm::Instruction>(user);
      const GlobalValue* owner = instruction ? instruction->getFunction() : llvm::dyn_cast<GlobalValue>(user);
      return owner ? of(*owner) != part : is_used_outside(*user, part);
    });
  }

 private:
  std::vector<size_t> loads_;
  std::unordered_map<const GlobalValue*, size_t> part_of_;
};

}  // namespace

std::vector<std::string> split_kernels(llvm::Module& whole, const std::string& stem) {
  const Parts dealt(whole);
  if (dealt.count() == 1) return {};
  for (GlobalValue& value : whole.global_values()) {
    if (!value.hasLocalLinkage() || !dealt.is_used_outside(value, dealt.of(value))) continue;
    value.setName(stem + "." + value.getName().str());
    value.setLinkage(GlobalValue::ExternalLinkage);
    value.setVisibility(GlobalValue::HiddenVisibility);
  }

  std::vector<std::string> parts(dealt.count());
  for (size_t part = 0; part < parts.size(); ++part) {
    llvm::ValueToValueMapTy clones;
    const std::unique_ptr<llvm::Module> own =
        llvm::CloneModule(whole, clones, [&](const GlobalValue* value) { return dealt.of(*value) == part; });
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
