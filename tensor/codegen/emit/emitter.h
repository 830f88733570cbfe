// IR to LLVM IR, one function at a time.
#pragma once

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include <string>
#include <unordered_map>
#include <vector>

#include "tensor/codegen/emit/value_cache.h"
#include "tensor/codegen/machine.h"
#include "tensor/ir/module.h"

namespace tdsl::codegen {

/// What the functions of one module share.
struct Unit {
  llvm::Module& module;
  const Machine& machine;
  /// A call may bring its own thread pool.
  bool devices;
  /// The address of each buffer that belongs to the module.
  std::unordered_map<ir::Expr, llvm::Constant*> globals;
  /// Those of the globals that functions may write.
  ir::Exprs writable_globals;
};

enum class Role : uint8_t {
  Kernel,     ///< Fast, for the chosen CPU, and with parameters that do not overlap.
  Interface,  ///< Small, and for any CPU of the architecture.
};

/// Adds a function with the attributes of its role, private to the module and with no body.
llvm::Function* declare(Unit& unit, const std::string& name, llvm::FunctionType* type, Role role);
/// Adds a function that is private to the module. What it calls must be there already, or belong to the runtime.
/// The parameters in `overlapping` may point into one buffer.
llvm::Function* define(Unit& unit, const ir::Function& function, Role role, const ir::Exprs& overlapping = {});

/// The type in registers: a `boolean` is an `i1`, and a half float the `i16` of its bits.
llvm::Type* register_type(llvm::LLVMContext& context, ir::Type type);

using Values = std::vector<llvm::Value*>;

/// The state of one function while its body is emitted.
class Emitter {
 public:
  Emitter(Unit& unit, llvm::Function* target, const ir::Function& source, const ir::Exprs& overlapping);

  llvm::Value* value(ir::Expr e);
  /// From first to last.
  Values values(std::span<const ir::Expr> list);
  void statement(ir::Stmt s);

  llvm::Type* type_of(ir::Type type) { return register_type(builder.getContext(), type); }
  /// Room in the function's frame.
  llvm::AllocaInst* stack(llvm::Type* type);

  /// Emits `if_true`, and `if_false` if it is given, each in its own scope. If they give values, returns the chosen.
  using Arm = llvm::function_ref<llvm::Value*()>;
  llvm::Value* branch(llvm::Value* condition, Arm if_true, Arm if_false = nullptr, bool unlikely = false);

  /// Runs `index` over `extent` values from `first`, while `proceed` holds if it is given.
  struct Loop {
    ir::Expr index;
    ir::Expr first;
    ir::Expr extent;
    ir::Expr proceed;
    std::span<const ir::Expr> states;
    std::span<const ir::Expr> initial;
  };
  /// `body` gives the states' next values. Returns their last.
  Values loop(const Loop& loop, llvm::function_ref<Values()> body);

  Unit& unit;
  const Machine& machine;
  llvm::IRBuilder<> builder;
  ValueCache cache;

 private:
  llvm::Value* compute(ir::Expr e);
  llvm::Value* constant(ir::Expr e);
  llvm::Value* ramp(ir::Expr e);
  llvm::Value* shuffle(ir::Expr e);
  llvm::Value* member(ir::Expr e);
  llvm::Value* report(ir::Expr e);

  void emit(const ir::Block& block);
  void emit(const ir::Let& let);
  void emit(const ir::Allocate& allocate);
  void emit(const ir::For& loop);
  void emit(const ir::If& choice);
  void emit(const ir::Store& store);
  void emit(const ir::Evaluate& evaluate);
  void emit(const ir::Assert& check);
  void emit(const ir::Call& call);
  void return_unless(llvm::Value* condition, llvm::function_ref<llvm::Value*()> code);

  llvm::BasicBlock* new_block(const char* name);
  /// Places `block` last and goes on there.
  void continue_in(llvm::BasicBlock* block);

  llvm::Function* function_;
  /// The stack buffers of the open blocks.
  Values live_buffers_;
};

/// A unary or binary operation or an `Fma` that needs no expanding, on the values of its operands.
llvm::Value* emit_arithmetic(Emitter& emitter, ir::Expr e, const Values& operands);
/// Whether any lane of a mask, which may be a scalar, is true.
llvm::Value* emit_any(Emitter& emitter, llvm::Value* mask);
llvm::Value* emit_load(Emitter& emitter, ir::Expr load);
void emit_store(Emitter& emitter, const ir::Store& store);
llvm::Value* emit_intrinsic(Emitter& emitter, ir::Expr call);
/// A `WordDot`, or an addition of one, that is a single instruction; null for anything else.
llvm::Value* emit_dot(Emitter& emitter, ir::Expr e);
/// One of LLVM's intrinsics. If its types are fixed, it takes any vectors of the right size.
llvm::Value* call_llvm(Emitter& emitter, llvm::StringRef name, llvm::Type* result, Values arguments);
/// Calls a function by name, which is declared if the module does not have it yet.
llvm::CallInst* emit_call(Emitter& emitter, llvm::StringRef function, llvm::Type* result, const Values& arguments);
/// Moves the body into a function of its own, and has a thread pool run that.
void emit_parallel(Emitter& emitter, const ir::For& loop);

}  // namespace tdsl::codegen
