// Which expressions already have a value at the point where code is being emitted.
#pragma once

#include <array>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "tensor/ir/stmt.h"

namespace llvm {
class Value;
}

namespace tdsl::codegen {

/// A set of buffers, one bit for each. Buffers that may overlap share a bit, and so do some that cannot.
using Buffers = uint64_t;
inline constexpr Buffers kAllBuffers = ~Buffers{0};

/// A value is remembered until its scope closes, or until a buffer that it was read from is written.
class ValueCache {
 public:
  /// Finds which handles in a function may overlap. Of its parameters, only those in `overlapping` may.
  ValueCache(const ir::Exprs& parameters, const ir::Exprs& overlapping, ir::Stmt body);

  /// Null if there is none.
  llvm::Value* find(ir::Expr e) const;
  void remember(ir::Expr e, llvm::Value* value);

  /// Values that are remembered while it lives are forgotten with it.
  class Checkpoint {
   public:
    explicit Checkpoint(ValueCache& cache) : cache_(cache), size_(cache.undo_.size()) {}
    ~Checkpoint();
    Checkpoint(const Checkpoint&) = delete;
    Checkpoint& operator=(const Checkpoint&) = delete;

   private:
    ValueCache& cache_;
    size_t size_;
  };

  /// What a handle may point into; nothing if that never changes.
  Buffers buffers_of(ir::Expr handle) const;
  void note_write(Buffers buffers);
  /// Notes all that a loop writes, before its body is emitted: its later iterations come after those writes.
  void note_writes_in(ir::Stmt loop);
  /// An impure call is made once in each statement that holds it.
  void begin_statement();

 private:
  struct Effects {
    Buffers reads = 0;
    Buffers writes = 0;
  };
  struct Known {
    llvm::Value* value = nullptr;
    Buffers reads = 0;
    uint64_t time = 0;
  };

  Effects effects_of(ir::Expr e);

  std::unordered_map<ir::Expr, Buffers> buffers_;
  std::unordered_map<ir::Expr, Effects> effects_;
  std::unordered_map<ir::Expr, Known> known_;
  std::vector<std::pair<ir::Expr, Known>> undo_;
  uint64_t now_ = 0;
  std::array<uint64_t, 64> written_at_{};
  uint64_t rebound_at_ = 0;
};

}  // namespace tdsl::codegen
