#include "tensor/codegen/emit/value_cache.h"

#include <bit>

#include "tensor/codegen/intrinsics.h"
#include "tensor/ir/look_up.h"

namespace tdsl::codegen {
namespace {

using ir::Expr;
using ir::Op;

/// A pretended buffer that impure calls read, and that is written before each statement.
constexpr int kStatementBit = 63;
constexpr Buffers kStatement = Buffers{1} << kStatementBit;

}  // namespace

ValueCache::ValueCache(const ir::Exprs& parameters, const ir::Exprs& overlapping, ir::Stmt body) {
  for (const Expr handle : overlapping) buffers_[handle] = 1;
  int count = 1;
  const auto add = [&](Expr handle) { buffers_[handle] |= Buffers{1} << (count++ % kStatementBit); };
  for (const Expr parameter : parameters) {
    if (parameter.type().handle) add(parameter);
  }
  ir::visit(body, [&](ir::Stmt s) {
    if (const auto* allocate = ir::as<ir::Allocate>(s)) add(allocate->buffer);
    if (const auto* let = ir::as<ir::Let>(s); let && let->variable.type().handle) {
      buffers_[let->variable] |= buffers_of(let->value);
    }
  });
}

llvm::Value* ValueCache::find(Expr e) const {
  const auto found = known_.find(e);
  if (found == known_.end()) return nullptr;
  const Known& known = found->second;
  if (known.time < rebound_at_ && !e.is(Op::Variable)) return nullptr;
  for (Buffers rest = known.reads; rest != 0; rest &= rest - 1) {
    if (known.time < written_at_[std::countr_zero(rest)]) return nullptr;
  }
  return known.value;
}

void ValueCache::remember(Expr e, llvm::Value* value) {
  const Buffers reads = effects_of(e).reads;
  Known& known = known_[e];
  // A variable that hides itself changes the meaning of everything that holds it.
  if (e.is(Op::Variable) && known.value && known.value != value) rebound_at_ = ++now_;
  undo_.emplace_back(e, known);
  known = {value, reads, now_};
}

ValueCache::Checkpoint::~Checkpoint() {
  for (auto& undo = cache_.undo_; undo.size() > size_; undo.pop_back()) {
    cache_.known_[undo.back().first] = undo.back().second;
  }
}

Buffers ValueCache::buffers_of(Expr handle) const {
  if (handle.is(Op::Variable)) {
    // The module's own variables are its constant data.
    const auto found = buffers_.find(handle);
    return found == buffers_.end() ? 0 : found->second;
  }
  if (handle.is(Op::Select)) return buffers_of(handle[1]) | buffers_of(handle[2]);
  if (handle.is(Op::Intrinsic) && (&handle.intrinsic() == &ir::kAddressOf || &handle.intrinsic() == &ir::kTable))
    return buffers_of(handle[0]);
  if (handle.is(Op::Intrinsic) && &handle.intrinsic() == &kBufferConstData) return 0;
  return kAllBuffers & ~kStatement;
}

void ValueCache::note_write(Buffers buffers) {
  ++now_;
  for (Buffers rest = buffers & ~kStatement; rest != 0; rest &= rest - 1) written_at_[std::countr_zero(rest)] = now_;
}

void ValueCache::note_writes_in(ir::Stmt loop) {
  Buffers written = 0;
  ir::visit(loop, [&](ir::Stmt s) {
    if (const auto* store = ir::as<ir::Store>(s)) written |= buffers_of(store->buffer);
    if (ir::as<ir::Call>(s)) written = kAllBuffers;
    for (const Expr e : ir::expressions_of(s)) written |= effects_of(e).writes;
  });
  note_write(written);
  begin_statement();
}

void ValueCache::begin_statement() { written_at_[kStatementBit] = ++now_; }

ValueCache::Effects ValueCache::effects_of(Expr e) {
  if (e.is(Op::Variable) || e.is(Op::Constant)) return {};
  if (const auto found = effects_.find(e); found != effects_.end()) return found->second;
  Effects effects;
  const auto add = [&](Expr part) {
    const Effects inner = effects_of(part);
    effects.reads |= inner.reads;
    effects.writes |= inner.writes;
  };
  for (const Expr operand : e.operands()) add(operand);
  if (e.is(Op::Fold)) {
    for (const Expr bound : ir::FoldView(e).step.operands()) add(bound);
  }
  if (e.is(Op::Load)) effects.reads |= buffers_of(e[0]);
  if (e.is(Op::Report)) effects.writes |= buffers_of(e[3]);
  if (e.is(Op::Intrinsic) && !e.intrinsic().pure) {
    effects.reads |= kStatement;
    if (&e.intrinsic() != &ir::kPrefetch) effects.writes = kAllBuffers;
  }
  return effects_[e] = effects;
}

}  // namespace tdsl::codegen
