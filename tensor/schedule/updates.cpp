#include "tensor/schedule/updates.h"

#include <algorithm>
#include <unordered_map>

#include "tensor/arith/simplify.h"
#include "tensor/ir/visit.h"

namespace tdsl::schedule {
namespace {

using ir::Expr;
using ir::Operation;
using ir::Tensor;
using Operations = std::vector<const Operation*>;

/// What `tensor` shows whole and unchanged, as a checked view does; else itself.
Tensor behind_views(Tensor tensor) {
  while (const auto* compute = ir::as<ir::Compute>(tensor)) {
    const Expr element = compute->elements[tensor->position];
    if (!element.is(ir::Op::Read) || element.tensor()->shape != tensor->shape ||
        element != ir::simplify(ir::read(element.tensor(), compute->axes)))
      break;
    tensor = element.tensor();
  }
  return tensor;
}

/// An open extent may be anything, so only the known ones count.
double known_size(Tensor tensor) {
  double size = 1;
  for (const Expr extent : tensor->shape) size *= static_cast<double>(ir::constant_value(extent).value_or(1));
  return size;
}

bool is_small_part(Tensor part, Tensor whole) {
  const auto open = [](Tensor tensor) {
    return std::ranges::count_if(tensor->shape, [](Expr extent) { return !extent.is(ir::Op::Constant); });
  };
  const bool keeps_rank = part->rank() == whole->rank();
  // A slice of open length may well be most of it.
  if (open(part) > open(whole) && keeps_rank && ir::as<ir::Compute>(part)->elements[0].is(ir::Op::Read)) return false;
  return known_size(part) * (open(part) < open(whole) ? 1 : 4) <= known_size(whole);
}

bool uses_any(const Operation* operation, const std::unordered_set<const Operation*>& others) {
  return std::ranges::any_of(operation->operands, [&](Tensor operand) { return others.contains(operand->producer); });
}

using Users = std::unordered_map<const Operation*, Operations>;

/// A long slice, such as a layer's part of a cache, need not be copied if all that uses it runs `earlier` than the
/// update. Those are held in its place.
void hold(const Operation* reader, std::span<const Operation* const> earlier, Users& users,
          std::unordered_set<const Operation*>& held) {
  constexpr double kLongSlice = 1024;
  const Expr element = ir::as<ir::Compute>(reader)->elements[0];
  const bool is_slice = (element.is(ir::Op::Cast) ? element[0] : element).is(ir::Op::Read);
  const auto is_earlier = [&](const Operation* user) {
    return ir::as<ir::Compute>(user) != nullptr && std::ranges::count(earlier, user) > 0;
  };
  const Operations own = users[reader];
  if (!is_slice || known_size(reader->results[0]) < kLongSlice || own.empty() ||
      !std::ranges::all_of(own, is_earlier)) {
    held.insert(reader);
    return;
  }
  for (const Operation* user : own) hold(user, earlier, users, held);
}

}  // namespace

bool updates_state(const Operation* operation, const DefNode& def) {
  if (ir::as<ir::Scatter>(operation) == nullptr) return false;
  Tensor tensor = operation->results[0];
  while (true) {
    if (const auto* scatter = ir::as<ir::Scatter>(tensor)) {
      tensor = behind_views(scatter->base);
    } else if (const auto* loop = ir::as<ir::Loop>(tensor); loop != nullptr && !loop->stacked) {
      tensor = behind_views(loop->initial[tensor->position]);
    } else if (const auto* branch = ir::as<ir::Branch>(tensor)) {
      tensor = behind_views(branch->if_true[tensor->position]);
    } else {
      return ir::as<ir::State>(tensor) != nullptr || std::ranges::count(def.states, tensor) > 0;
    }
  }
}

std::unordered_set<const Operation*> read_before_updates(Operations& order, const DefNode& def) {
  std::unordered_set<const Operation*> held;
  Users users;
  for (const Operation* operation : def.states.empty() ? Operations() : order) {
    for (const Tensor operand : operation->operands) users[operand->producer].push_back(operation);
  }
  for (const Operation* update : Operations(order)) {
    if (!updates_state(update, def)) continue;
    const Tensor old = behind_views(ir::as<ir::Scatter>(update)->base);
    const auto reads_old = [&](const Operation* operation) {
      return std::ranges::any_of(operation->operands, [&](Tensor operand) { return behind_views(operand) == old; });
    };

    const auto place = std::ranges::find(order, update);
    std::unordered_set<const Operation*> later = {update};
    for (auto each = place + 1; each != order.end(); ++each) {
      if (uses_any(*each, later)) later.insert(*each);
    }
    std::unordered_set<const Operation*> early;
    for (auto each = order.rbegin(); each != order.rend(); ++each) {
      const bool is_reader = !later.contains(*each) && reads_old(*each);
      if (is_reader && ir::as<ir::Compute>(*each) != nullptr && is_small_part((*each)->results[0], old))
        hold(*each, {order.begin(), place}, users, held);
      if (is_reader) early.insert(*each);
      if (!early.contains(*each)) continue;
      for (const Tensor operand : (*each)->operands) early.insert(operand->producer);
    }
    const auto is_early = [&](const Operation* each) { return early.contains(each); };
    const Operations tail(place, order.end());
    std::ranges::remove_copy_if(tail, std::ranges::copy_if(tail, place, is_early).out, is_early);
  }
  return held;
}

bool is_repeatable(Expr e) {
  bool is_exact = !holds(e, ir::kLoops);
  ir::visit(e, [&](Expr node) {
    is_exact &= !is_float(node.dtype()) || (!node.is(ir::Op::Add) && !node.is(ir::Op::Sub));
    return is_exact;
  });
  return is_exact;
}

}  // namespace tdsl::schedule
