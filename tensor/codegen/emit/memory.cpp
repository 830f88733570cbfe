// Loads and stores. A lane that is masked off touches no memory, and nothing is read past the last lane's element.
#include <llvm/Analysis/VectorUtils.h>

#include <bit>

#include "tensor/codegen/emit/emitter.h"
#include "tensor/codegen/emit/index.h"
#include "tensor/codegen/emit/pinned.h"
#include "tensor/codegen/emit/tables.h"
#include "tensor/codegen/math/narrow.h"
#include "tensor/ir/fail.h"
#include "tensor/ir/intrinsic.h"

namespace tdsl::codegen {
namespace {

using ir::Expr;
using ir::Op;
using llvm::Value;

/// Up to this stride, whole vectors and shuffles beat single elements.
constexpr int64_t kMaxShuffledStride = 4;

template <class Rule>
std::vector<int> picks(int count, const Rule& rule) {
  std::vector<int> result(count);
  for (int i = 0; i < count; ++i) result[i] = static_cast<int>(rule(i));
  return result;
}

/// Neighbouring lanes.
struct Run {
  int first;
  int count;
};

/// The true lanes of a mask, if it is a constant and they are one run.
std::optional<Run> run_of(const Value* mask, int lanes) {
  const auto* constant = llvm::dyn_cast<llvm::Constant>(mask);
  if (!constant) return std::nullopt;
  Run run{0, 0};
  for (int lane = 0; lane < lanes; ++lane) {
    if (constant->getAggregateElement(lane)->isNullValue()) continue;
    if (run.count == 0) run.first = lane;
    if (lane != run.first + run.count++) return std::nullopt;
  }
  return run;
}

/// One load or store.
class Access {
 public:
  Access(Emitter& emitter, Expr buffer, Expr index, Expr predicate)
      : emitter_(emitter),
        builder_(emitter.builder),
        machine_(emitter.machine),
        lanes_(index.lanes()),
        is_boolean_(buffer.dtype() == boolean),
        bytes_(size_of(buffer.dtype())),
        element_(emitter.type_of(is_boolean_ ? u8 : buffer.dtype())),
        type_(vector_of(lanes_)),
        // Words that are read from narrower elements are only aligned as those are.
        align_(buffer.is(Op::Intrinsic) && &buffer.intrinsic() == &ir::kAddressOf
                   ? std::min(bytes_, size_of(buffer[0].dtype()))
                   : bytes_),
        index_(split_index(index)),
        step_(index_.step()),
        buffer_(emitter.value(buffer)) {
    const Expr condition = predicate.is(Op::Broadcast) ? predicate[0] : predicate;
    Value* flags = emitter.value(condition);
    if (const auto* constant = llvm::dyn_cast<llvm::Constant>(flags); !constant || !constant->isAllOnesValue()) {
      (condition.lanes() == 1 ? condition_ : mask_) = flags;
    }
    // The constant goes last, where it folds into the instruction and leaves the rest for neighbours to share.
    first_ = index_.base ? builder_.CreateGEP(element_, buffer_, emitter.value(index_.base)) : buffer_;
    first_ = advance(first_, index_.offset);
  }

  Value* load() {
    Value* loaded = load_elements();
    return is_boolean_ ? builder_.CreateIsNotNull(loaded) : loaded;
  }

  void store(Value* value) {
    if (is_boolean_) value = builder_.CreateZExt(value, type_);
    if (is_in_registers() && (mask_ || condition_)) {
      Value* old = builder_.CreateAlignedLoad(type_, first_, align_);
      builder_.CreateAlignedStore(builder_.CreateSelect(mask_ ? mask_ : condition_, value, old), first_, align_);
    } else if (condition_) {
      emitter_.branch(condition_, [&] { return store_elements(value); });
    } else {
      store_elements(value);
    }
  }

 private:
  llvm::Type* vector_of(int lanes) const { return lanes == 1 ? element_ : llvm::FixedVectorType::get(element_, lanes); }
  Value* zero() const { return llvm::Constant::getNullValue(type_); }
  bool is_dense() const { return lanes_ == 1 || step_ == 1; }
  bool has_small_step() const {
    return step_ && *step_ >= 2 && *step_ <= std::min<int64_t>(kMaxShuffledStride, lanes_);
  }
  bool masks_loads() const { return machine_.has_masks || (machine_.masks_words && bytes_ >= 4); }
  Value* reversed(Value* vector) { return vector ? builder_.CreateVectorReverse(vector) : nullptr; }

  Value* advance(Value* pointer, int64_t elements) {
    return elements == 0 ? pointer : builder_.CreateGEP(element_, pointer, builder_.getInt64(elements));
  }

  /// Every lane lies at a constant place in a stack buffer. A masked access would keep that buffer in memory.
  bool is_in_registers() const {
    const auto* room = llvm::dyn_cast<llvm::AllocaInst>(buffer_);
    if (!room || index_.base || !is_dense() || index_.offset < 0) return false;
    const auto* array = llvm::dyn_cast<llvm::ArrayType>(room->getAllocatedType());
    return array && array->getElementType() == element_ &&
           index_.offset <= static_cast<int64_t>(array->getNumElements()) - lanes_;
  }

  /// Constant zeros, at least `count` of them.
  llvm::Constant* zeros(int64_t count) {
    const uint64_t bytes = std::bit_ceil(static_cast<uint64_t>(std::max<int64_t>(count * bytes_, 64)));
    const std::string name = fmt::format("zeros.{}", bytes);
    llvm::Module& module = emitter_.unit.module;
    auto* type = llvm::ArrayType::get(builder_.getInt8Ty(), bytes);
    return module.getOrInsertGlobal(name, type, [&] {
      auto* global = new llvm::GlobalVariable(module, type, true, llvm::GlobalValue::PrivateLinkage,
                                              llvm::Constant::getNullValue(type), name);
      global->setAlignment(llvm::Align(64));
      // Unless LLVM is kept from knowing what is there, it turns the choice of address back into a branch.
      global->setExternallyInitialized(true);
      return global;
    });
  }

  /// Where the `count` elements from `first` are read from, given the scalar condition.
  Value* source(Value* first, int64_t count) {
    return condition_ ? builder_.CreateSelect(condition_, first, zeros(count)) : first;
  }

  Value* load_elements() {
    if (is_in_registers()) {
      Value* all = builder_.CreateAlignedLoad(type_, first_, align_);
      return mask_ || condition_ ? builder_.CreateSelect(mask_ ? mask_ : condition_, all, zero()) : all;
    }
    if (is_dense()) return load_dense(source(first_, lanes_), mask_);
    if (step_ == -1) return reversed(load_dense(source(advance(first_, 1 - lanes_), lanes_), reversed(mask_)));
    if (step_ == 0) return load_uniform();
    if (has_small_step() && (!mask_ || masks_loads())) return load_strided();
    return gather();
  }

  Value* load_dense(Value* first, Value* mask) {
    const auto whole = [&] { return builder_.CreateAlignedLoad(type_, first, align_); };
    const auto masked = [&] { return builder_.CreateMaskedLoad(type_, first, align_, mask, zero()); };
    if (!mask) return whole();
    const std::optional<Run> run = run_of(mask, lanes_);
    if (run && run->count == 0) return zero();
    if (run && !masks_loads()) {
      Value* part = builder_.CreateAlignedLoad(llvm::FixedVectorType::get(element_, run->count),
                                               advance(first, run->first), align_);
      return builder_.CreateShuffleVector(
          part, llvm::Constant::getNullValue(part->getType()),
          picks(lanes_, [&](int i) { return i >= run->first ? std::min(i - run->first, run->count) : run->count; }));
    }
    if (masks_loads() || llvm::isa<llvm::Constant>(mask)) return masked();
    return emitter_.branch(emit_any(emitter_, builder_.CreateNot(mask)), masked, whole, /*unlikely=*/true);
  }

  Value* load_uniform() {
    if (mask_) condition_ = emit_any(emitter_, mask_);
    Value* all = builder_.CreateVectorSplat(lanes_, builder_.CreateAlignedLoad(element_, source(first_, 1), align_));
    return mask_ ? builder_.CreateSelect(mask_, all, zero()) : all;
  }

  /// The mask of the `lanes_` elements from `start` on, of which only every `step`th belongs to a lane.
  Value* spread_mask(int64_t start, int64_t step) {
    Value* mask = mask_ ? mask_ : builder_.getAllOnesMask(llvm::ElementCount::getFixed(lanes_));
    return builder_.CreateShuffleVector(mask, llvm::Constant::getNullValue(mask->getType()), picks(lanes_, [&](int i) {
                                          return (start + i) % step == 0 ? (start + i) / step : lanes_;
                                        }));
  }

  Value* load_strided() {
    const int64_t step = step_.value_or(1);
    Value* first = source(first_, lanes_ * step);
    // The last vector is moved back, to end at the last lane's element.
    const int64_t last = (step - 1) * lanes_;
    const int64_t back = mask_ ? 0 : step - 1;
    Values parts;
    for (int64_t start = 0; start <= last; start += lanes_) {
      Value* mask = mask_ ? spread_mask(start, step) : nullptr;
      parts.push_back(load_dense(advance(first, start == last ? start - back : start), mask));
    }
    return builder_.CreateShuffleVector(llvm::concatenateVectors(builder_, parts),
                                        picks(lanes_, [&](int i) { return i * step + (i * step >= last ? back : 0); }));
  }

  /// One pointer for each lane.
  Value* lane_pointers() {
    const Expr offsets = index_.spread ? index_.spread : ir::ramp(0, index_.stride ? index_.stride : 0, lanes_);
    return builder_.CreateGEP(element_, first_, emitter_.value(fits_i32(offsets) ? ir::cast(i32, offsets) : offsets));
  }

  /// For lanes at a regular distance.
  Value* lane_pointer(int lane) {
    if (step_) return advance(first_, lane * *step_);
    return builder_.CreateGEP(element_, first_, emitter_.value(index_.stride * lane));
  }

  Value* gather() {
    const bool has_instruction =
        machine_.family == Target::Family::X86 && bytes_ >= 4 && (machine_.has_masks || machine_.gathers_quickly);
    Value* mask = condition_ ? builder_.CreateVectorSplat(lanes_, condition_) : mask_;
    if (has_instruction && (machine_.gathers_quickly || index_.spread || (mask && !llvm::isa<llvm::Constant>(mask)))) {
      return builder_.CreateMaskedGather(type_, lane_pointers(), align_, mask, zero());
    }
    Value* pointers = index_.spread ? lane_pointers() : nullptr;
    Value* result = zero();
    for (int lane = 0; lane < lanes_; ++lane) {
      Value* wanted = mask_ ? builder_.CreateExtractElement(mask_, lane) : condition_;
      if (wanted == builder_.getFalse()) continue;
      Value* pointer = pointers ? builder_.CreateExtractElement(pointers, lane) : lane_pointer(lane);
      if (wanted) pointer = builder_.CreateSelect(wanted, pointer, zeros(1));
      result = builder_.CreateInsertElement(result, builder_.CreateAlignedLoad(element_, pointer, align_), lane);
    }
    return result;
  }

  /// Gives null, as an arm of a branch must.
  Value* store_elements(Value* value) {
    if (is_dense()) {
      store_dense(value, first_, mask_);
    } else if (step_ == -1) {
      Value* backwards = reversed(value);
      Value* mask = reversed(mask_);
      store_dense(backwards, advance(first_, 1 - lanes_), mask);
    } else if (has_small_step() && machine_.has_masks) {
      store_strided(value);
    } else {
      scatter(value);
    }
    return nullptr;
  }

  void store_dense(Value* value, Value* first, Value* mask) {
    const auto whole = [&]() -> Value* {
      builder_.CreateAlignedStore(value, first, align_);
      return nullptr;
    };
    const auto masked = [&]() -> Value* {
      builder_.CreateMaskedStore(value, first, align_, mask);
      return nullptr;
    };
    const std::optional<Run> run = mask ? run_of(mask, lanes_) : std::nullopt;
    if (!mask) {
      whole();
    } else if (run && (!machine_.has_masks || run->count == 0)) {
      if (run->count == 0) return;
      Value* part = builder_.CreateShuffleVector(value, picks(run->count, [&](int i) { return run->first + i; }));
      builder_.CreateAlignedStore(part, advance(first, run->first), align_);
    } else if (machine_.has_masks || llvm::isa<llvm::Constant>(mask)) {
      masked();
    } else {
      // AVX's masked store is slow enough, on some CPUs, to be worth a branch too.
      emitter_.branch(emit_any(emitter_, builder_.CreateNot(mask)), masked, whole, /*unlikely=*/true);
    }
  }

  void store_strided(Value* value) {
    const int64_t step = step_.value_or(1);
    for (int64_t start = 0; start < step * lanes_; start += lanes_) {
      Value* part = builder_.CreateShuffleVector(value, picks(lanes_, [&](int i) { return (start + i) / step; }));
      Value* mask = spread_mask(start, step);
      store_dense(part, advance(first_, start), mask);
    }
  }

  void scatter(Value* value) {
    const bool is_irregular = index_.spread || (mask_ && !llvm::isa<llvm::Constant>(mask_));
    if (is_irregular) {
      builder_.CreateMaskedScatter(value, lane_pointers(), align_, mask_);
      return;
    }
    for (int lane = 0; lane < lanes_; ++lane) {
      if (mask_ && builder_.CreateExtractElement(mask_, lane) == builder_.getFalse()) continue;
      Value* pointer = lane_pointer(lane);
      builder_.CreateAlignedStore(builder_.CreateExtractElement(value, lane), pointer, align_);
    }
  }

  Emitter& emitter_;
  llvm::IRBuilder<>& builder_;
  const Machine& machine_;
  int lanes_;
  bool is_boolean_;
  int bytes_;
  /// As they are in memory.
  llvm::Type* element_;
  llvm::Type* type_;
  llvm::Align align_;
  Index index_;
  std::optional<int64_t> step_;
  Value* buffer_;
  /// The address of lane 0, less its spread.
  Value* first_ = nullptr;
  /// The predicate is one of these, or neither if it is true.
  Value* condition_ = nullptr;
  Value* mask_ = nullptr;
};

}  // namespace

Value* emit_load(Emitter& emitter, Expr load) {
  Value* shuffled = emit_table_load(emitter, load);
  return shuffled != nullptr ? shuffled : Access(emitter, load[0], load[1], load[2]).load();
}

void emit_store(Emitter& emitter, const ir::Store& store) {
  ensure(store.value.type() == store.index.type().with(store.buffer.dtype()),
         "a store's value fits its buffer and index");
  Value* value = emit_pinned_step(emitter, store);
  if (value == nullptr) value = emitter.value(store.value);
  Access(emitter, store.buffer, store.index, store.predicate).store(value);
}

}  // namespace tdsl::codegen
