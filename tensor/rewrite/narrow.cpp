#include <algorithm>
#include <cmath>

#include "tensor/arith/graph_map.h"
#include "tensor/arith/simplify.h"
#include "tensor/ir/visit.h"
#include "tensor/rewrite/algorithms.h"
#include "tensor/rewrite/codes.h"
#include "tensor/rewrite/contraction.h"
#include "tensor/rewrite/guard_reads.h"
#include "tensor/value/known.h"

namespace tdsl::rewrite {
namespace {

using ir::Expr;
using ir::Exprs;
using ir::Op;

/// A smaller constant stays in the caches however wide it is.
constexpr int64_t kLargeBytes = 1 << 16;
/// What widening adds must be worth the instructions: the sources may have at most this share of the bytes.
constexpr double kMostShare = 0.7;

int64_t bytes_of(ir::Tensor tensor) {
  return ir::constant_value(ir::product(tensor->shape)).value_or(0) * size_of(tensor->dtype);
}

bool is_large_constant(Expr e) {
  return e.is(Op::Read) && e.tensor()->producer->is_constant && bytes_of(e.tensor()) >= kLargeBytes;
}

constexpr auto kIsWide = [](Expr e) { return is_large_constant(e) && is_float(e.dtype()); };

/// Whether a constant's element passes its checks at every point, as codes into a table do.
bool passes_checks(Expr element, const Exprs& axes) {
  Exprs conditions;
  bool is_known = !holds(element, ir::kLoops);
  ir::visit(element, [&](Expr e) {
    if (e.is(Op::Require)) conditions.push_back(e[0]);
    // What is only needed at some points may not be safe to evaluate at the others.
    if (e.is(Op::Require) || is_conditional(e.op()))
      is_known &= std::ranges::none_of(e.operands().subspan(e.is(Op::Require) ? 0 : 1),
                                       [](Expr part) { return holds(part, ir::kChecks); });
    return holds(e, ir::kChecks);
  });
  if (!is_known) return false;
  const ir::Tensor passes = ir::make_compute("passes", {}, reduce(ir::Reducer::All, axes, ir::all_of(conditions)));
  return contents_of(passes).as_double(0) != 0;
}

/// `read` in terms of what its wide constants are made from.
Expr widening_of(Expr read, const Definition& definition) {
  const auto look_through = [&](Expr wide) {
    const Expr inner = definition.look_through(wide);
    // Other integers are worth storing, since they may take many steps to unpack.
    if (inner && !is_float(wide.dtype())) return inner.is(Op::Cast) && inner[0].is(Op::Read) ? inner : Expr();
    if (!inner || !holds(inner, ir::kChecks)) return inner;
    const Exprs axes = ir::axes_over(wide.tensor()->shape);
    return passes_checks(definition.look_through(ir::read(wide.tensor(), axes)), axes) ? without_checks(inner) : inner;
  };
  Definition checked = definition;
  checked.look_through = look_through;
  return written_out(read, checked, [](Expr e) { return is_large_constant(e) && size_of(e.dtype()) > 1; });
}

/// Rows that data picks, as from an embedding, are read from the codes that a product with the same table stores.
Expr recoded_rows(Expr read, const Definition& definition) {
  const Exprs axes = ir::axes_over(read.tensor()->shape);
  const Expr e = widening_of(ir::read(read.tensor(), axes), definition);
  if (holds(e, ir::kLoops) || e.is(Op::Read)) return {};
  return ir::simplify(ir::substitute(recoded(e, axes.back(), axes), axes, indices_of(read)));
}

/// `read` in terms of constants that are stored in far fewer bytes; null if there are none.
Expr from_narrow(Expr read, const Definition& definition) {
  const bool picks_rows = read.operands().size() == 2 && holds(read[0], ir::kReads) && !holds(read[1], ir::kReads);
  Expr e = picks_rows ? recoded_rows(read, definition) : widening_of(read, definition);
  if (!e || holds(e, ir::kLoops)) return {};
  if (const std::optional<Contraction> product = Contraction::in(definition); product && product->right == read) {
    const Exprs axes = axes_used(read, joined(definition.axes, product->axes));
    const Exprs terms = axes_used(read, product->axes);
    if (!terms.empty() && ir::known_shape(ir::extents_of(axes)) && std::ranges::all_of(axes, is_box))
      e = recoded(e, std::ranges::max(terms, {}, [](Expr axis) { return axis.extent().int_value(); }), axes);
  }
  // What the indices hold was there before.
  bool is_cheap = true;
  ir::visit(e, [&](Expr node) {
    if (std::ranges::count(read.operands(), node) > 0) return false;
    return is_cheap &= !is_transcendental(node.op()) && !is_conditional(node.op()) && !node.is(Op::Require);
  });
  int64_t bytes = 0;
  for (const ir::Tensor source : ir::tensors_read(e)) bytes += source->producer->is_constant ? bytes_of(source) : 0;
  return is_cheap && static_cast<double>(bytes) <= kMostShare * static_cast<double>(bytes_of(read.tensor())) ? e
                                                                                                             : Expr();
}

/// Where no instruction takes them as they are, bytes are still widened as they are loaded, which costs nothing.
void keep_bytes(const Definition& definition, ir::ExprMap& replacements) {
  const std::optional<Contraction> product = Contraction::in(definition);
  if (!product || !is_integer(product->node.dtype())) return;
  const auto is_no_byte = [](Expr node) { return is_constant_read(node) && size_of(node.dtype()) > 1; };
  const Expr e = written_out(product->right, definition, is_no_byte);
  const ir::Tensors sources = ir::tensors_read(e);
  const bool is_bytes = sources.size() == 1 && size_of(sources[0]->dtype) == 1 && is_constant(e);
  if (is_bytes && e != product->right && !holds(e, ir::kLoops | ir::kChecks | ir::kChoices))
    replacements.emplace(product->right, e);
}

/// The half floats that meet narrow weights go the other way: each is used for every column, so it is widened once.
void widen_early(const Definition& definition, ir::ExprMap& replacements) {
  const std::optional<Contraction> product = Contraction::in(definition);
  if (!product || !is_constant(product->right) || !is_reused(product->left, definition.axes)) return;
  const Expr left = product->left;
  if (!left.is(Op::Cast) || !left[0].is(Op::Read) || !is_half(left[0].dtype()) || is_constant(left)) return;
  const Exprs axes = ir::axes_over(left[0].tensor()->shape);
  const ir::Tensor wide = ir::make_compute("widened", axes, ir::cast(left.dtype(), ir::read(left[0].tensor(), axes)),
                                           definition.requirements);
  replacements.emplace(left, ir::read(wide, indices_of(left[0])));
}

/// A sum of products without the constant factor that all its terms have, and that factor after it.
Expr with_scale_outside(Expr sum) {
  const std::optional<Contraction> product = Contraction::of(sum);
  if (!product || !product->right.is(Op::Mul)) return sum;
  const Expr scale = product->right[1];
  const auto is_moderate = [](double value) { return value != 0 && std::abs(std::log2(std::abs(value))) < 24; };
  if ((!scale.is(Op::Constant) && !is_constant_read(scale)) || !axes_used(scale, product->axes).empty() ||
      !all_elements(scale, is_moderate))
    return sum;
  return sum_over(product->axes, product->left * product->right[0]) * scale;
}

}  // namespace

/// Widens a constant where it is used, in place of storing it widened.
///
///   sum[k](x[k] * w[k, j]),   where w[k, j] = f32(q[k, j]) * s[j],   becomes   sum[k](x[k] * f32(q[k, j])) * s[j]
std::optional<Exprs> widen_late(const Definition& definition) {
  ir::ExprMap narrow;
  for (const Expr element : definition.elements) {
    for (const Expr read : ir::collect(element, Op::Read)) {
      const Expr source = kIsWide(read) ? from_narrow(read, definition) : Expr();
      if (source) narrow.emplace(read, source);
    }
  }
  keep_bytes(definition, narrow);
  widen_early(definition, narrow);
  if (narrow.empty()) return {};
  Exprs elements;
  for (const Expr element : definition.elements)
    elements.push_back(
        ir::simplify(ir::transform(ir::replace_values(element, narrow), [](Expr e) { return with_scale_outside(e); })));
  return elements;
}

}  // namespace tdsl::rewrite
