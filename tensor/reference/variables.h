// The values that variables have now, and a way to tell whether a remembered result still holds.
#pragma once

#include <algorithm>
#include <span>
#include <unordered_map>
#include <utility>

#include "tensor/reference/box.h"

namespace tdsl::reference {

class Variables {
  struct Slot {
    Column value;
    /// Later bindings have greater stamps; 0 is unbound.
    uint64_t stamp = 0;
  };

 public:
  /// Gives a variable a value until it is destroyed. Bindings nest, and may hide one another.
  class Binding {
   public:
    Binding(Variables& variables, ir::Expr variable, Column value)
        : slot_(&variables.slots_[variable]), hidden_(std::exchange(*slot_, {std::move(value), ++variables.clock_})) {}
    Binding(Binding&& other) noexcept : slot_(std::exchange(other.slot_, nullptr)), hidden_(std::move(other.hidden_)) {}
    ~Binding() {
      if (slot_ != nullptr) *slot_ = std::move(hidden_);
    }

   private:
    Slot* slot_;
    Slot hidden_;
  };

  /// Null if it is not bound.
  const Column* find(ir::Expr variable) const {
    const auto found = slots_.find(variable);
    return found == slots_.end() || found->second.stamp == 0 ? nullptr : &found->second.value;
  }

  /// A number that is the same for as long as none of `variables` is bound anew.
  uint64_t stamp(std::span<const ir::Expr> variables) const {
    uint64_t latest = 0;
    for (const ir::Expr variable : variables) {
      if (const auto found = slots_.find(variable); found != slots_.end())
        latest = std::max(latest, found->second.stamp);
    }
    return latest;
  }

 private:
  std::unordered_map<ir::Expr, Slot> slots_;
  uint64_t clock_ = 0;
};

}  // namespace tdsl::reference
