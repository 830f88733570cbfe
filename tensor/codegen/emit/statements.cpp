// Functions, statements and control flow.
#include <llvm/IR/MDBuilder.h>

#include "tensor/arith/range.h"
#include "tensor/arith/simplify.h"
#include "tensor/codegen/emit/emitter.h"
#include "tensor/ir/fail.h"

namespace tdsl::codegen {

using ir::Expr;
using llvm::Attribute;
using llvm::BasicBlock;
using llvm::Value;

namespace {

ir::Exprs writable_buffers(const Unit& unit, const ir::Function& function) {
  ir::Exprs buffers = function.parameters;
  buffers.insert(buffers.end(), unit.writable_globals.begin(), unit.writable_globals.end());
  return buffers;
}

bool always_succeeds(const llvm::Function& function) {
  return !function.empty() && llvm::all_of(function, [](const BasicBlock& block) {
    const auto* exit = llvm::dyn_cast_or_null<llvm::ReturnInst>(block.getTerminator());
    const auto* code = exit ? llvm::dyn_cast<llvm::Constant>(exit->getReturnValue()) : nullptr;
    return !exit || (code && code->isNullValue());
  });
}

}  // namespace

llvm::Function* declare(Unit& unit, const std::string& name, llvm::FunctionType* type, Role role) {
  const Machine& machine = unit.machine;
  auto* function = llvm::Function::Create(type, llvm::Function::InternalLinkage, name, unit.module);
  function->addFnAttr(Attribute::NoUnwind);
  // RISC-V's callers rely on it.
  if (type->getReturnType()->isIntegerTy(32)) function->addRetAttr(Attribute::SExt);
  if (role == Role::Interface) {
    function->addFnAttr(Attribute::OptimizeForSize);
    function->addFnAttr("target-cpu", machine.baseline_cpu);
    function->addFnAttr("target-features", machine.baseline_features);
    return function;
  }
  function->addFnAttr(Attribute::NoInline);
  function->addFnAttr("target-cpu", machine.instruction_cpu);
  function->addFnAttr("tune-cpu", machine.cpu);
  function->addFnAttr("target-features", machine.features);
  if (machine.vector_bytes == 64) function->addFnAttr("prefer-vector-width", "512");
  return function;
}

llvm::Function* define(Unit& unit, const ir::Function& function, Role role, const ir::Exprs& overlapping) {
  llvm::LLVMContext& context = unit.module.getContext();
  std::vector<llvm::Type*> types;
  for (const Expr parameter : function.parameters) types.push_back(register_type(context, parameter.type()));
  auto* type = llvm::FunctionType::get(llvm::Type::getInt32Ty(context), types, false);
  llvm::Function* target = declare(unit, function.name, type, role);
  for (llvm::Argument& argument : target->args()) {
    const Expr parameter = function.parameters[argument.getArgNo()];
    argument.setName(parameter.symbol()->name);
    if (role == Role::Kernel && parameter.type().handle && !llvm::is_contained(overlapping, parameter)) {
      argument.addAttr(Attribute::NoAlias);
    }
  }
  Emitter emitter(unit, target, function, overlapping);
  emitter.statement(function.body);
  emitter.builder.CreateRet(emitter.builder.getInt32(ir::kOk));
  return target;
}

Emitter::Emitter(Unit& unit, llvm::Function* target, const ir::Function& source, const ir::Exprs& overlapping)
    : unit(unit),
      machine(unit.machine),
      builder(BasicBlock::Create(target->getContext(), "entry", target)),
      cache(writable_buffers(unit, source), overlapping, source.body),
      function_(target) {
  for (llvm::Argument& argument : target->args()) cache.remember(source.parameters[argument.getArgNo()], &argument);
}

BasicBlock* Emitter::new_block(const char* name) { return BasicBlock::Create(builder.getContext(), name, function_); }

void Emitter::continue_in(BasicBlock* block) {
  if (block != &function_->back()) block->moveAfter(&function_->back());
  builder.SetInsertPoint(block);
}

llvm::AllocaInst* Emitter::stack(llvm::Type* type) {
  BasicBlock& entry = function_->getEntryBlock();
  llvm::AllocaInst* room = llvm::IRBuilder<>(&entry, entry.begin()).CreateAlloca(type);
  room->setAlignment(std::max(room->getAlign(), llvm::Align(8)));
  return room;
}

Value* Emitter::branch(Value* condition, Arm if_true, Arm if_false, bool unlikely) {
  BasicBlock* then_block = new_block("then");
  BasicBlock* after = new_block("after");
  BasicBlock* else_block = if_false ? new_block("else") : after;
  builder.CreateCondBr(condition, then_block, else_block,
                       unlikely ? llvm::MDBuilder(builder.getContext()).createUnlikelyBranchWeights() : nullptr);

  std::vector<std::pair<Value*, BasicBlock*>> results;
  for (const auto& [block, arm] : {std::pair(then_block, if_true), std::pair(else_block, if_false)}) {
    if (!arm) continue;
    const ValueCache::Checkpoint scope(cache);
    continue_in(block);
    if (Value* result = arm()) results.emplace_back(result, builder.GetInsertBlock());
    builder.CreateBr(after);
  }
  continue_in(after);
  if (results.size() < 2) return nullptr;
  llvm::PHINode* chosen = builder.CreatePHI(results[0].first->getType(), 2);
  for (const auto& [result, block] : results) chosen->addIncoming(result, block);
  return chosen;
}

// The test of the count comes last, behind a guard, which is the form in which LLVM moves loads out of a loop.
Values Emitter::loop(const Loop& loop, llvm::function_ref<Values()> body) {
  const ir::Range extents = ir::range_of(loop.extent);
  Value* first = value(loop.first);
  Value* extent = value(loop.extent);
  const Values initial = values(loop.initial);
  const bool is_short = machine.pointer_bytes == 4 && extents.hi <= INT32_MAX;
  llvm::Type* count_type = is_short ? builder.getInt32Ty() : builder.getInt64Ty();
  Value* limit = builder.CreateTrunc(extent, count_type);

  BasicBlock* header = new_block("loop");
  BasicBlock* done = new_block("done");
  std::vector<llvm::PHINode*> last;
  for (const Value* state : initial) last.push_back(llvm::PHINode::Create(state->getType(), 3, "", done));
  const auto leave_unless = [&](Value* condition, BasicBlock* next, const Values& states) {
    for (size_t i = 0; i < last.size(); ++i) last[i]->addIncoming(states[i], builder.GetInsertBlock());
    builder.CreateCondBr(condition, next, done);
  };
  BasicBlock* before = builder.GetInsertBlock();
  leave_unless(extents.lo > 0 ? builder.getTrue() : builder.CreateICmpSGT(extent, builder.getInt64(0)), header,
               initial);

  {
    const ValueCache::Checkpoint scope(cache);
    continue_in(header);
    llvm::PHINode* count = builder.CreatePHI(count_type, 2, loop.index.symbol()->name);
    count->addIncoming(llvm::ConstantInt::get(count_type, 0), before);
    Values states;
    for (size_t i = 0; i < initial.size(); ++i) {
      llvm::PHINode* state = builder.CreatePHI(initial[i]->getType(), 2);
      state->addIncoming(initial[i], before);
      states.push_back(state);
      cache.remember(loop.states[i], state);
    }
    Value* index = builder.CreateZExt(count, builder.getInt64Ty());
    cache.remember(loop.index, ir::is_false(loop.first) ? index : builder.CreateAdd(first, index));
    if (loop.proceed && !ir::is_true(loop.proceed)) {
      Value* proceed = value(loop.proceed);
      BasicBlock* step = new_block("step");
      leave_unless(proceed, step, states);
      continue_in(step);
    }

    const Values next = body();
    BasicBlock* latch = builder.GetInsertBlock();
    if (extents.hi <= 1) {
      // With no way back this is a mere branch, and nothing is hoisted above it.
      for (size_t i = 0; i < last.size(); ++i) last[i]->addIncoming(next[i], latch);
      builder.CreateBr(done);
    } else {
      Value* next_count = builder.CreateAdd(count, llvm::ConstantInt::get(count_type, 1), "", true, true);
      count->addIncoming(next_count, latch);
      for (size_t i = 0; i < next.size(); ++i) llvm::cast<llvm::PHINode>(states[i])->addIncoming(next[i], latch);
      leave_unless(builder.CreateICmpNE(next_count, limit), header, next);
    }
  }
  continue_in(done);
  return {last.begin(), last.end()};
}

void Emitter::statement(ir::Stmt s) {
  cache.begin_statement();
  if (ir::as<ir::For>(s)) cache.note_writes_in(s);
  std::visit([this](const auto& kind) { emit(kind); }, s->kind);
}

void Emitter::emit(const ir::Block& block) {
  const ValueCache::Checkpoint scope(cache);
  const size_t outer = live_buffers_.size();
  for (const ir::Stmt s : block.body) statement(s);
  for (; live_buffers_.size() > outer; live_buffers_.pop_back()) builder.CreateLifetimeEnd(live_buffers_.back());
}

void Emitter::emit(const ir::Let& let) { cache.remember(let.variable, value(let.value)); }

void Emitter::emit(const ir::Allocate& allocate) {
  const auto count = ir::constant_value(allocate.count);
  ensure(allocate.memory == ir::Memory::Stack && count, "only stack buffers of constant size reach code generation");
  const DType element = allocate.buffer.dtype();
  const int64_t elements = std::max<int64_t>(*count, 1);
  llvm::AllocaInst* room = stack(llvm::ArrayType::get(type_of(element == boolean ? u8 : element), elements));
  // Less than a cache line gains nothing from realigning the frame.
  if (elements * size_of(element) >= 64 && machine.vector_bytes > 0) room->setAlignment(llvm::Align(64));
  room->setName(allocate.buffer.symbol()->name);
  builder.CreateLifetimeStart(room);
  live_buffers_.push_back(room);
  cache.remember(allocate.buffer, room);
}

void Emitter::emit(const ir::For& loop) {
  ensure(loop.kind <= ir::LoopKind::Parallel, "only serial and parallel loops reach code generation");
  if (loop.kind == ir::LoopKind::Parallel && machine.threads > 1) return emit_parallel(*this, loop);
  this->loop({loop.index, 0, loop.extent, loop.proceed}, [&] {
    statement(loop.body);
    return Values();
  });
}

void Emitter::emit(const ir::If& choice) {
  const auto arm = [this](ir::Stmt s) {
    return [this, s]() -> Value* {
      if (s) statement(s);
      return nullptr;
    };
  };
  branch(value(choice.condition), arm(choice.if_true), arm(choice.if_false));
}

void Emitter::emit(const ir::Store& store) {
  const Buffers written = cache.buffers_of(store.buffer);
  ensure(written != 0, "constant data is never written");
  emit_store(*this, store);
  cache.note_write(written);
}

void Emitter::emit(const ir::Evaluate& evaluate) { value(evaluate.value); }

void Emitter::emit(const ir::Assert& check) {
  return_unless(value(check.condition), [&] { return value(check.code); });
}

void Emitter::emit(const ir::Call& call) {
  ensure(unit.module.getFunction(call.callee) != nullptr, "a function comes after those that it calls");
  Value* status = emit_call(*this, call.callee, builder.getInt32Ty(), values(call.arguments));
  cache.note_write(kAllBuffers);
  // A branch after each of a long model's calls would take LLVM more than linear time.
  if (!always_succeeds(*unit.module.getFunction(call.callee)))
    return_unless(builder.CreateIsNull(status), [&] { return status; });
}

void Emitter::return_unless(Value* condition, llvm::function_ref<Value*()> code) {
  BasicBlock* failed = new_block("failed");
  BasicBlock* passed = new_block("passed");
  builder.CreateCondBr(condition, passed, failed, llvm::MDBuilder(builder.getContext()).createLikelyBranchWeights());
  {
    const ValueCache::Checkpoint scope(cache);
    continue_in(failed);
    builder.CreateRet(code());
  }
  continue_in(passed);
}

}  // namespace tdsl::codegen
