#include "tensor/codegen/emit/describe.h"

#include "runtime/module/support.h"
#include "tensor/codegen/dlpack.h"
#include "tensor/codegen/interface/fields.h"
#include "tensor/codegen/interface/names.h"
#include "tensor/codegen/interface/statuses.h"
#include "tensor/codegen/interface/variants.h"

namespace tdsl::codegen {
namespace {

using llvm::Constant;
using Constants = std::vector<Constant*>;

class Describer {
 public:
  Describer(Unit& unit, const Interface& interface)
      : unit_(unit), interface_(interface), builder_(unit.module.getContext()), message_(define_message()) {}

  llvm::Function* message() const { return message_; }

  llvm::GlobalVariable* module_info(const Lowered& lowered) {
    const std::vector<ir::Entry>& entries = lowered.ir().entries;
    Constants functions;
    for (size_t i = 0; i < entries.size(); ++i) functions.push_back(function_info(entries[i], interface_.packed[i]));
    return global(record({word(TDSL_ABI_VERSION), word(std::ssize(entries)), text(lowered.options().module),
                          array(functions), unit_.module.getFunction(interface_.release)}));
  }

  llvm::GlobalVariable* weights_file(const Options& options, const WeightsAccess& access) {
    const llvm::Module& module = unit_.module;
    return global(record({text(weights_file_name(options.module)), module.getFunction(access.load),
                          module.getFunction(access.set), message_}));
  }

  /// The name is the first field of a `tdsl_cpu_variant`.
  llvm::Function* define_variant() {
    llvm::Type* pointer = builder_.getPtrTy();
    llvm::Function* function =
        declare(unit_, "interface.variant", llvm::FunctionType::get(pointer, false), Role::Interface);
    builder_.SetInsertPoint(llvm::BasicBlock::Create(builder_.getContext(), "entry", function));
    if (!interface_.variants) {
      builder_.CreateRet(text(unit_.machine.cpu));
      return function;
    }
    Constant* table = unit_.globals.at(interface_.variants);
    llvm::Type* number = builder_.getInt32Ty();
    llvm::Value* chosen = builder_.CreateCall(unit_.module.getOrInsertFunction(kChooseVariant, number, pointer, number),
                                              {table, word(interface_.variant_count)});
    llvm::Value* name = builder_.CreatePtrAdd(table, builder_.CreateMul(chosen, word(sizeof(tdsl_cpu_variant))));
    builder_.CreateRet(builder_.CreateSelect(builder_.CreateIsNeg(chosen), null(), name));
    return function;
  }

 private:
  Constant* word(int64_t value) { return builder_.getInt32(static_cast<uint32_t>(value)); }
  Constant* null() { return llvm::ConstantPointerNull::get(builder_.getPtrTy()); }
  static Constant* record(const Constants& fields) { return llvm::ConstantStruct::getAnon(fields); }

  llvm::GlobalVariable* global(Constant* contents) {
    auto* variable = new llvm::GlobalVariable(unit_.module, contents->getType(), true,
                                              llvm::GlobalValue::PrivateLinkage, contents, "info");
    variable->setAlignment(unit_.module.getDataLayout().getABITypeAlign(contents->getType()));
    return variable;
  }

  Constant* text(std::string_view characters) {
    llvm::GlobalVariable* variable = global(llvm::ConstantDataArray::getString(builder_.getContext(), characters));
    variable->setUnnamedAddr(llvm::GlobalValue::UnnamedAddr::Global);
    return variable;
  }

  Constant* array(const Constants& items) {
    if (items.empty()) return null();
    return global(llvm::ConstantArray::get(llvm::ArrayType::get(items[0]->getType(), items.size()), items));
  }

  /// Looks a status up in a table of the common messages, the module's own, and one for any other number.
  llvm::Function* define_message() {
    Constants texts;
    for (const CommonStatus& status : kCommonStatuses) texts.push_back(text(status.message));
    const int64_t common = std::ssize(texts);
    for (const std::string& message : interface_.messages) texts.push_back(text(message));
    const int64_t unknown = std::ssize(texts);
    texts.push_back(text("unknown status"));

    auto* type = llvm::FunctionType::get(builder_.getPtrTy(), {builder_.getInt32Ty()}, false);
    llvm::Function* function = declare(unit_, "interface.message", type, Role::Interface);
    builder_.SetInsertPoint(llvm::BasicBlock::Create(builder_.getContext(), "entry", function));
    llvm::Value* status = function->getArg(0);
    llvm::Value* own = builder_.CreateSub(status, word(ir::kFirstMessage));
    own = builder_.CreateBinaryIntrinsic(llvm::Intrinsic::umin, own, word(unknown - common));
    own = builder_.CreateAdd(own, word(common));
    llvm::Value* row = builder_.CreateSelect(builder_.CreateICmpULT(status, word(common)), status, own);
    llvm::Type* pointer = builder_.getPtrTy();
    builder_.CreateRet(builder_.CreateLoad(pointer, builder_.CreateGEP(pointer, array(texts), row)));
    return function;
  }

  Constant* argument_info(const PackedArgument& argument) {
    const DType type = argument.variable.dtype();
    Constants shape;
    for (const ir::Expr extent : argument.port ? argument.port->shape : ir::Exprs()) {
      shape.push_back(builder_.getInt64(extent ? ir::constant_value(extent).value_or(-1) : -1));
    }
    return record({text(argument.name()), text(argument.mode() + argument.type()), array(shape),
                   word(std::ssize(shape)), word(argument.port ? TDSL_TAG_TENSOR : TDSL_TAG_INTEGER),
                   word(dlpack_code(type)), word(int64_t{8} * size_of(type))});
  }

  Constant* function_info(const ir::Entry& entry, const PackedEntry& packed) {
    Constants arguments;
    for (const PackedArgument& argument : packed_arguments(entry)) arguments.push_back(argument_info(argument));
    Constants kernels;
    if (entry.timings) {
      for (const ir::KernelNote& note : entry.notes) kernels.push_back(text(note.name));
    }
    return record({text(entry.name), text(signature_of(entry)), unit_.module.getFunction(packed.call),
                   unit_.module.getFunction(packed.measure), message_, array(arguments), array(kernels),
                   entry.timings ? unit_.globals.at(entry.timings) : null(), word(std::ssize(entry.parameters)),
                   word(std::ssize(entry.outputs)), word(std::ssize(kernels))});
  }

  Unit& unit_;
  const Interface& interface_;
  llvm::IRBuilder<> builder_;
  llvm::Function* message_;
};

}  // namespace

void export_as(llvm::GlobalValue& value, const std::string& symbol) {
  value.setName(symbol);
  value.setLinkage(llvm::GlobalValue::ExternalLinkage);
}

void describe_module(Unit& unit, const Lowered& lowered, const Interface& interface, const WeightsAccess& access) {
  const std::string stem = module_stem(lowered.options());
  Describer describer(unit, interface);
  llvm::GlobalVariable* info = describer.module_info(lowered);
  export_as(*describer.message(), stem + "_message");
  export_as(*describer.define_variant(), stem + "_variant");
  export_as(*info, stem + "_info");
  if (!unit.machine.is_linux()) return;
  // How a loader finds a module whose name it does not know. It is weak, so that several link into one program.
  llvm::GlobalAlias::create(llvm::GlobalValue::WeakAnyLinkage, "tdsl_module", info);
  if (access.load.empty()) return;
  llvm::GlobalVariable* file = describer.weights_file(lowered.options(), access);
  file->setName("tdsl_module_weights");
  file->setLinkage(llvm::GlobalValue::WeakAnyLinkage);
}

}  // namespace tdsl::codegen
