#include "tensor/lower/arrangements.h"

#include <algorithm>

#include "tensor/arith/polynomial.h"
#include "tensor/arith/simplify.h"
#include "tensor/array/formats.h"
#include "tensor/array/pages.h"
#include "tensor/ir/visit.h"

namespace tdsl::lowering {
namespace {

using ir::Expr;
using ir::Tensor;

/// A second copy of fewer bytes costs less than a slower loop.
constexpr int64_t kLargeBytes = 1 << 16;
constexpr int kMaxDepth = 16;

bool is_large(Tensor constant) {
  return ir::product(constant->shape).int_value() * size_of(constant->dtype) >= kLargeBytes;
}

/// Null unless the tensor is one plain expression of its axes.
const ir::Compute* plain_compute(Tensor tensor) {
  const auto* compute = ir::as<ir::Compute>(tensor);
  const bool is_plain = compute != nullptr && compute->elements.size() == 1 && tensor->producer->requirements.empty();
  return is_plain && ir::known_shape(tensor->shape) ? compute : nullptr;
}

/// Arrays of one value may be equal only until they are trained.
bool are_tied(const Array& a, const Array& b) {
  if (a.dtype() != b.dtype() || a.shape() != b.shape()) return false;
  if (a.data() == b.data()) return true;
  const bool are_equal = !formats::is_uniform(a) && formats::bytes_of(a) == formats::bytes_of(b);
  for (const Array* array : {&a, &b}) release_pages(formats::bytes_of(*array));
  return are_equal;
}

/// With each axis `a` of its layout as `axes[a]`.
Arrangement renumbered(Arrangement arrangement, const std::vector<int>& axes) {
  if (!arrangement.layout) return arrangement;
  std::vector<schedule::StorageAxis>& stored = arrangement.layout->axes;
  if (stored.empty()) {
    for (int axis = 0; axis < std::ssize(axes); ++axis) stored.push_back({axis});
  }
  for (schedule::StorageAxis& each : stored) each.axis = axes[each.axis];
  return arrangement;
}

/// A product whose vectors cross the layout must transpose what it reads, which hurts most where it has the least
/// reuse; so that product decides the direction. Of those that share it, the busiest gets its own order.
const Arrangement* best_of(const std::vector<Arrangement>& list) {
  std::vector<const Arrangement*> packed;
  for (const Arrangement& each : list) {
    if (each.layout && each.reuse > 0) packed.push_back(&each);
  }
  if (packed.empty()) return nullptr;
  const auto direction = [](const Arrangement* each) { return each->layout.value().axes.back().axis; };
  const int chosen = direction(std::ranges::min(packed, {}, &Arrangement::reuse));
  std::erase_if(packed, [&](const Arrangement* each) { return direction(each) != chosen; });
  return std::ranges::max(packed, {}, &Arrangement::reuse);
}

}  // namespace

Tensor Arrangements::first_equal(Tensor tensor, int depth) {
  if (const auto known = first_equal_.find(tensor); known != first_equal_.end()) return known->second;
  const auto first_in = [&](ir::Tensors& alike, FunctionRef<bool(Tensor)> is_equal) {
    const auto found = std::ranges::find_if(alike, is_equal);
    return first_equal_[tensor] = found != alike.end() ? *found : alike.emplace_back(tensor);
  };
  if (const auto* constant = ir::as<ir::Constant>(tensor)) {
    return first_in(stored_[tensor->producer->hash_of_constants],
                    [&](Tensor other) { return are_tied(constant->array, ir::as<ir::Constant>(other)->array); });
  }
  if (plain_compute(tensor) == nullptr || depth == kMaxDepth) return tensor;
  ir::Exprs axes;
  for (const Expr extent : tensor->shape) {
    Expr& axis = axes_[{axes.size(), extent.int_value()}];
    if (!axis) axis = ir::index_variable("axis", 0, extent);
    axes.push_back(axis);
  }
  const Expr element = ir::transform(ir::element_at(tensor, axes), [&](Expr e) {
    return e.is(ir::Op::Read) ? ir::read(first_equal(e.tensor(), depth + 1), {e.operands().begin(), e.operands().end()})
                              : e;
  });
  return first_in(computed_[ir::simplify(element)], [&](Tensor other) { return other->shape == tensor->shape; });
}

Arrangements::Original Arrangements::original_of(Tensor constant) {
  const ir::Exprs own = ir::axes_over(constant->shape);
  const Expr read = through_views(ir::read(constant, own));
  std::vector<int> axes;
  for (const Expr index : read.operands())
    axes.push_back(static_cast<int>(std::ranges::find(own, index) - own.begin()));
  return {first_equal(read.tensor()), axes};
}

void Arrangements::add(Tensor constant, Arrangement arrangement) {
  if (!is_large(constant)) return;
  const auto [original, axes] = original_of(constant);
  std::vector<int> inverse(axes.size());
  for (int axis = 0; axis < std::ssize(axes); ++axis) inverse[axes[axis]] = axis;
  std::vector<Arrangement>& list = copies_[original].list;
  if (std::ranges::count(list, arrangement.contents, &Arrangement::contents) == 0)
    list.push_back(renumbered(std::move(arrangement), inverse));
}

std::vector<Arrangement> Arrangements::of(Tensor constant) {
  if (!is_large(constant)) return {};
  const auto [original, axes] = original_of(constant);
  std::vector<Arrangement> list;
  for (const Arrangement& each : copies_[original].list) {
    if (each.layout) list.push_back(renumbered(each, axes));
  }
  return list;
}

bool Arrangements::agree() {
  bool found = false;
  for (auto& [original, copies] : copies_) {
    const Arrangement* best = copies.list.size() > 1 ? best_of(copies.list) : nullptr;
    copies = best != nullptr ? Copies{{*best}, true} : Copies();
    found = found || copies.is_agreed;
  }
  return found;
}

std::optional<Arrangement> Arrangements::agreed(Tensor constant) {
  if (!is_large(constant) || !copies_[original_of(constant).tensor].is_agreed) return {};
  return of(constant).front();
}

Expr through_views(Expr read) {
  while (const ir::Compute* compute = plain_compute(read.tensor())) {
    const Expr inner = compute->elements[0];
    if (!inner.is(ir::Op::Read) || !std::ranges::is_permutation(inner.operands(), compute->axes) ||
        ir::extents_of({inner.operands().begin(), inner.operands().end()}) != inner.tensor()->shape)
      break;
    read = ir::element_at(read.tensor(), {read.operands().begin(), read.operands().end()});
  }
  return read;
}

std::optional<schedule::Layout> layout_of_walk(Expr read, const ir::Exprs& loops) {
  const ir::Exprs& shape = read.tensor()->shape;
  std::unordered_map<Expr, schedule::StorageAxis> stored;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    const ir::Polynomial index = ir::Polynomial::of(read[axis]);
    std::vector<ir::Term> terms = index.terms();
    std::ranges::sort(terms, std::greater(), &ir::Term::coefficient);
    if (index.constant() != 0 || (terms.empty() ? shape[axis] != 1 : terms.back().coefficient != 1)) return {};
    schedule::StorageAxis rest{axis};
    for (const auto& [loop, step] : terms) {
      schedule::StorageAxis own = rest;
      own.cuts.push_back({step, /*inner=*/false});
      rest.cuts.push_back({step, /*inner=*/true});
      const bool is_digit = loop.is(ir::Op::Variable) && schedule::Layout{{own}}.size(shape) == loop.extent();
      if (!is_digit || !stored.emplace(loop, own).second) return {};
    }
  }
  schedule::Layout layout;
  for (const Expr loop : loops) {
    if (!stored.contains(loop)) return {};
    layout.axes.push_back(stored.at(loop));
  }
  return layout;
}

}  // namespace tdsl::lowering
