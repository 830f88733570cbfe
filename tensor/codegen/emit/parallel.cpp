// A parallel loop's body becomes a function of the variables that it uses. A pool calls that through a second
// function, which takes them from a closure on the caller's stack.
#include "tensor/codegen/emit/emitter.h"

namespace tdsl::codegen {
namespace {

using ir::Expr;
using llvm::Value;

ir::Exprs captured_variables(const Emitter& emitter, const ir::For& loop) {
  ir::Exprs captured = ir::unbound_variables(loop.body);
  std::erase_if(captured, [&](Expr variable) { return variable == loop.index || !emitter.cache.find(variable); });
  return captured;
}

/// The captured handles that may point into the same buffer as another.
ir::Exprs overlapping_handles(const Emitter& emitter, const ir::Exprs& captured) {
  Buffers seen = 0;
  Buffers shared = 0;
  const auto buffers_of = [&](Expr e) { return e.type().handle ? emitter.cache.buffers_of(e) : 0; };
  for (const Expr variable : captured) {
    shared |= seen & buffers_of(variable);
    seen |= buffers_of(variable);
  }
  ir::Exprs handles = captured;
  std::erase_if(handles, [&](Expr variable) { return (buffers_of(variable) & shared) == 0; });
  return handles;
}

/// A `tdsl_task_fn`.
llvm::Function* define_task(Emitter& emitter, llvm::Function* body, llvm::StructType* closure_type) {
  llvm::IRBuilder<> builder(emitter.builder.getContext());
  auto* type = llvm::FunctionType::get(builder.getVoidTy(), {builder.getPtrTy(), builder.getInt64Ty()}, false);
  llvm::Function* task = declare(emitter.unit, body->getName().str() + ".task", type, Role::Kernel);
  builder.SetInsertPoint(llvm::BasicBlock::Create(builder.getContext(), "entry", task));
  Values arguments;
  for (unsigned i = 0; i < closure_type->getNumElements(); ++i) {
    Value* field = builder.CreateStructGEP(closure_type, task->getArg(0), i);
    arguments.push_back(builder.CreateLoad(closure_type->getElementType(i), field));
  }
  arguments.push_back(task->getArg(1));
  builder.CreateCall(body, arguments);
  builder.CreateRetVoid();
  return task;
}

/// `pool` points to a function and its context; see the C header.
void run_on_callers_pool(Emitter& emitter, Value* pool, Value* task, Value* closure, Value* count) {
  llvm::IRBuilder<>& builder = emitter.builder;
  if (emitter.machine.hosted) {
    emit_call(emitter, "tdsl_foreign_for", builder.getVoidTy(), {pool, task, closure, count});
    return;
  }
  llvm::Type* pointer = builder.getPtrTy();
  auto* type = llvm::FunctionType::get(builder.getVoidTy(), {pointer, pointer, pointer, builder.getInt64Ty()}, false);
  Value* run = builder.CreateLoad(pointer, pool);
  Value* context = builder.CreateLoad(pointer, builder.CreateConstGEP1_32(pointer, pool, 1));
  builder.CreateCall(type, run, {context, task, closure, count});
}

}  // namespace

void emit_parallel(Emitter& emitter, const ir::For& loop) {
  llvm::IRBuilder<>& builder = emitter.builder;
  const ir::Exprs captured = captured_variables(emitter, loop);
  ir::Function source{builder.GetInsertBlock()->getParent()->getName().str() + ".body", captured, loop.body};
  source.parameters.push_back(loop.index);
  llvm::Function* body = define(emitter.unit, source, Role::Kernel, overlapping_handles(emitter, captured));

  auto* closure_type = llvm::StructType::get(builder.getContext(), body->getFunctionType()->params().drop_back());
  Value* closure = emitter.stack(closure_type);
  for (unsigned i = 0; i < captured.size(); ++i) {
    Value* field = builder.CreateStructGEP(closure_type, closure, i);
    builder.CreateStore(emitter.value(captured[i]), field);
  }
  llvm::Function* task = define_task(emitter, body, closure_type);
  Value* count = emitter.value(loop.extent);

  const auto run_built_in = [&]() -> Value* {
    if (emitter.machine.has_pool()) {
      Value* limit = builder.getInt64(emitter.machine.thread_limit);
      emit_call(emitter, "tdsl_pool_for", builder.getVoidTy(), {task, closure, count, limit});
      return nullptr;
    }
    emitter.loop({loop.index, 0, loop.extent}, [&] {
      builder.CreateCall(task, {closure, emitter.value(loop.index)});
      return Values();
    });
    return nullptr;
  };
  if (emitter.unit.devices && loop.pool) {
    Value* pool = emitter.value(loop.pool);
    Value* has_pool = builder.CreateIsNotNull(pool);
    Value* has_work = builder.CreateICmpSGT(count, builder.getInt64(0));
    const auto run_given = [&]() -> Value* {
      run_on_callers_pool(emitter, pool, task, closure, count);
      return nullptr;
    };
    emitter.branch(builder.CreateAnd(has_pool, has_work), run_given, run_built_in);
  } else {
    run_built_in();
  }
  emitter.cache.note_write(kAllBuffers);
}

}  // namespace tdsl::codegen
