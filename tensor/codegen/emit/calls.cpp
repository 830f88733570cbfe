// Intrinsics and calls.
#include "tensor/codegen/dlpack.h"
#include "tensor/codegen/emit/emitter.h"
#include "tensor/codegen/intrinsics.h"
#include "tensor/ir/fail.h"
#include "tensor/ir/look_up.h"

namespace tdsl::codegen {
namespace {

using ir::Expr;
using llvm::Value;

constexpr int64_t kPackedValueBytes = 8;

Value* field(Emitter& emitter, Value* record, int64_t offset) {
  return emitter.builder.CreatePtrAdd(record, emitter.builder.getInt64(offset));
}

/// Stores the values, 8 bytes apart, on the stack.
Value* stack_array(Emitter& emitter, llvm::ArrayRef<Value*> values) {
  Value* array = emitter.stack(llvm::ArrayType::get(emitter.builder.getInt64Ty(), values.size()));
  for (size_t i = 0; i < values.size(); ++i) {
    emitter.builder.CreateStore(values[i], field(emitter, array, kPackedValueBytes * static_cast<int64_t>(i)));
  }
  return array;
}

Value* tensor_data(Emitter& emitter, Value* tensor) {
  llvm::IRBuilder<>& builder = emitter.builder;
  const TensorLayout layout(emitter.machine.pointer_bytes);
  Value* data = builder.CreateLoad(builder.getPtrTy(), field(emitter, tensor, layout.data));
  return builder.CreatePtrAdd(data,
                              builder.CreateLoad(builder.getInt64Ty(), field(emitter, tensor, layout.byte_offset)));
}

Value* create_tensor(Emitter& emitter, DType element, const Values& arguments) {
  llvm::IRBuilder<>& builder = emitter.builder;
  const TensorLayout layout(emitter.machine.pointer_bytes);
  Value* shape = stack_array(emitter, llvm::ArrayRef(arguments).drop_front());
  Value* tensor = stack_array(emitter, Values(layout.size / kPackedValueBytes, builder.getInt64(0)));
  builder.CreateStore(arguments[0], field(emitter, tensor, layout.data));
  builder.CreateStore(builder.getInt32(kDeviceCpu), field(emitter, tensor, layout.device_type));
  builder.CreateStore(builder.getInt32(arguments.size() - 1), field(emitter, tensor, layout.rank));
  builder.CreateStore(builder.getInt32(dlpack_type(element)), field(emitter, tensor, layout.type));
  builder.CreateStore(shape, field(emitter, tensor, layout.shape));
  return tensor;
}

Value* swap_word(Emitter& emitter, Value* word, Value* value) {
  llvm::IRBuilder<>& builder = emitter.builder;
  if (emitter.machine.has_atomics) {
    return builder.CreateAtomicRMW(llvm::AtomicRMWInst::Xchg, word, value, llvm::Align(4),
                                   llvm::AtomicOrdering::AcquireRelease);
  }
  Value* old = builder.CreateLoad(value->getType(), word, /*isVolatile=*/true);
  builder.CreateStore(value, word, /*isVolatile=*/true);
  return old;
}

Value* call_function(Emitter& emitter, Expr e, std::string_view name, const Values& arguments) {
  llvm::CallInst* call = emit_call(emitter, name, emitter.type_of(e.type()), arguments);
  if (e.intrinsic().pure) {
    call->setDoesNotAccessMemory();
    call->addFnAttr(llvm::Attribute::WillReturn);
  } else {
    emitter.cache.note_write(kAllBuffers);
  }
  return call;
}

}  // namespace

llvm::CallInst* emit_call(Emitter& emitter, llvm::StringRef function, llvm::Type* result, const Values& arguments) {
  std::vector<llvm::Type*> types;
  for (const Value* argument : arguments) types.push_back(argument->getType());
  auto* type = llvm::FunctionType::get(result, types, false);
  llvm::FunctionCallee callee = emitter.unit.module.getOrInsertFunction(function, type);
  ensure(llvm::cast<llvm::Function>(callee.getCallee())->getFunctionType() == type, "a call fits its function");
  llvm::CallInst* call = emitter.builder.CreateCall(callee, arguments);
  call->setDoesNotThrow();
  return call;
}

Value* call_llvm(Emitter& emitter, llvm::StringRef name, llvm::Type* result, Values arguments) {
  llvm::IRBuilder<>& builder = emitter.builder;
  const llvm::Intrinsic::ID id = llvm::Function::lookupIntrinsicID(name);
  ensure(id != llvm::Intrinsic::not_intrinsic, "LLVM knows the intrinsic");
  if (llvm::Intrinsic::isOverloaded(id)) return emit_call(emitter, name, result, arguments);
  llvm::Function* function = llvm::Intrinsic::getDeclaration(&emitter.unit.module, id);
  ensure(function->arg_size() == arguments.size(), "an LLVM intrinsic has all its arguments");
  for (const llvm::Argument& parameter : function->args()) {
    Value*& argument = arguments[parameter.getArgNo()];
    argument = builder.CreateBitCast(argument, parameter.getType());
  }
  Value* value = builder.CreateCall(function, arguments);
  return value->getType()->isVoidTy() ? llvm::Constant::getNullValue(result) : builder.CreateBitCast(value, result);
}

Value* emit_intrinsic(Emitter& emitter, Expr call) {
  llvm::IRBuilder<>& builder = emitter.builder;
  const ir::Intrinsic* intrinsic = &call.intrinsic();
  const Values arguments = emitter.values(call.operands());
  llvm::Type* result = emitter.type_of(call.type());

  if (intrinsic == &ir::kAddressOf || intrinsic == &ir::kTable) {
    return builder.CreateGEP(builder.getIntNTy(8 * size_of(call[0].dtype())), arguments[0], arguments[1]);
  }
  if (intrinsic == &ir::kPrefetch) {
    constexpr int kRead = 0;
    constexpr int kIntoSecondCache = 2;
    constexpr int kData = 1;
    builder.CreateIntrinsic(
        llvm::Intrinsic::prefetch, {builder.getPtrTy()},
        {arguments[0], builder.getInt32(kRead), builder.getInt32(kIntoSecondCache), builder.getInt32(kData)});
    return llvm::Constant::getNullValue(result);
  }
  if (intrinsic == &ir::kClock) return emit_call(emitter, "tdsl_clock_nanoseconds", result, {});
  if (intrinsic == &ir::kPoolWidth) return emit_call(emitter, "tdsl_pool_width", result, {});
  if (intrinsic == &kBufferData || intrinsic == &kBufferConstData) return tensor_data(emitter, arguments[0]);
  if (intrinsic == &kCreateBuffer) return create_tensor(emitter, call[0].dtype(), arguments);
  if (intrinsic == &kUnpack) {
    return builder.CreateLoad(result, builder.CreateGEP(builder.getInt64Ty(), arguments[0], arguments[1]));
  }
  if (intrinsic == &kConstructArguments) return stack_array(emitter, arguments);
  if (intrinsic == &kLoadHandle) return builder.CreateLoad(result, builder.CreatePtrAdd(arguments[0], arguments[1]));
  if (intrinsic == &kNullHandle) return llvm::Constant::getNullValue(result);
  if (intrinsic == &kAddress) return builder.CreatePtrToInt(arguments[0], result);
  if (intrinsic == &kExchange) return swap_word(emitter, arguments[0], arguments[1]);
  if (const std::string_view name = invoked_function(*intrinsic); !name.empty()) {
    return call_function(emitter, call, name, arguments);
  }
  if (!intrinsic->pure) emitter.cache.note_write(kAllBuffers);
  return call_llvm(emitter, intrinsic->name, result, arguments);
}

}  // namespace tdsl::codegen
