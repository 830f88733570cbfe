#include "tensor/rewrite/encoding.h"

#include <algorithm>

#include "tensor/arith/fold.h"
#include "tensor/arith/range.h"
#include "tensor/arith/simplify.h"
#include "tensor/ir/visit.h"
#include "tensor/rewrite/contraction.h"
#include "tensor/value/known.h"

namespace tdsl::rewrite {
namespace {

using ir::Expr;
using ir::Exprs;
using ir::Op;

constexpr int kMaxDepth = 16;
constexpr int64_t kMaxZeroPoints = 1 << 16;

/// Whether a type holds every value that is encoded. An `i32` need not, since all that is made of it wraps alike.
bool holds_all(DType type, const Encoded& encoded) {
  if (is_float(type) || type == i32) return is_float(type) == is_float(encoded.value.dtype());
  const ir::Range range = ir::range_of(ir::cast(i64, encoded.value) - ir::cast(i64, encoded.zero));
  const ir::Range limits = ir::range_of(ir::variable("", type));
  return is_integer(type) && size_of(type) <= 4 && range.exact && range.lo >= limits.lo && range.hi <= limits.hi;
}

class Decoder {
 public:
  /// `summed` are those of the tensor's axes that the sum runs along.
  Decoder(const Definition& definition, Exprs summed, DType type)
      : definition_(definition), summed_(std::move(summed)), type_(type) {}

  /// Fills in the last four members.
  std::optional<Encoded> decode(Expr e, int depth = 0) const {
    if (depth > kMaxDepth || holds(e, ir::kLoops | ir::kChecks)) return {};
    if (e.is(Op::Read)) return decode_read(e, depth);
    if (e.is(Op::Cast)) {
      const bool keeps_value = is_float(type_) ? e[0].dtype() == bf16 && e.dtype() == f32
                                               : is_integer(e[0].dtype()) && size_of(e[0].dtype()) <= 4;
      const std::optional<Encoded> inner = keeps_value ? decode(e[0], depth + 1) : std::nullopt;
      return inner && holds_all(e.dtype(), *inner) ? inner : std::nullopt;
    }
    if (e.is(Op::Select) && e[2] == ir::integer(e.type(), 0) && !holds(e[0], ir::kReads)) {
      std::optional<Encoded> inner = decode(e[1], depth + 1);
      if (inner) inner->is_inside = ir::simplify(both(e[0], inner->is_inside));
      return inner;
    }
    if (!e.is(Op::Sub) || is_float(type_) || !axes_used(e[1], summed_).empty()) return {};
    std::optional<Encoded> inner = decode(e[0], depth + 1);
    if (!inner || !is_true(inner->is_inside)) return {};
    inner->zero = with_uniform_constants(inner->zero + ir::cast(type_, e[1]));
    return holds_all(e.dtype(), *inner) ? inner : std::nullopt;
  }

 private:
  std::optional<Encoded> decode_read(Expr read, int depth) const {
    const Expr inner = size_of(read.dtype()) > 1 ? definition_.look_through(read) : Expr();
    if (auto found = inner ? decode(ir::simplify(inner), depth + 1) : std::nullopt) return found;
    return Encoded{{}, {}, ir::truth(true), read, ir::cast(type_, read), ir::integer(type_, 0)};
  }

  const Definition& definition_;
  Exprs summed_;
  DType type_;
};

}  // namespace

std::optional<Encoded> Encoded::of(Expr factor, const Exprs& summed, const Definition& definition) {
  Exprs reads = ir::collect(factor, Op::Read);
  std::erase_if(reads, [&](Expr read) { return reads.size() > 1 && axes_used(read, summed).empty(); });
  if (reads.size() != 1 || std::ranges::any_of(reads[0].operands(), [](Expr i) { return holds(i, ir::kReads); }))
    return {};
  const Expr read = reads[0];
  const Exprs axes = ir::axes_over(read.tensor()->shape);
  Exprs along;
  ir::ExprMap own = {{read, ir::read(read.tensor(), axes)}};
  for (size_t i = 0; i < axes.size(); ++i) {
    if (!axes_used(read[i], summed).empty()) along.push_back(axes[i]);
    const bool is_axis = read[i].is(Op::Variable) && !read[i].operands().empty();
    if (is_axis && is_box(read[i]) && read[i].extent() == axes[i].extent()) own.emplace(read[i], axes[i]);
  }
  const Expr element = ir::substitute(factor, own);
  if (!axes_used(element, summed).empty() || !axes_used(element, definition.axes).empty()) return {};

  std::optional<Encoded> found = Decoder(definition, along, factor.dtype()).decode(element);
  const bool is_function = ir::collect(element, Op::Read).size() == 1 &&
                           !holds(ir::substitute(element, {own.at(read)}, {ir::integer(read.type(), 0)}), ir::kIndices);
  if (!found && !is_function) return {};
  if (!found) found = Encoded{{}, {}, ir::truth(true), own.at(read), element, ir::integer(factor.type(), 0)};
  found->read = read;
  found->axes = axes;
  return found;
}

Expr Encoded::at_read(Expr e) const { return ir::simplify(ir::substitute(e, axes, indices_of(read))); }

std::optional<Encoded> Encoded::centred() const {
  if (!is_constant(value) || !is_constant(zero)) return {};
  return Encoded{read, axes, is_inside, leaf, ir::simplify(value - zero), ir::integer(zero.type(), 0)};
}

ir::Range Encoded::range() const { return is_true(is_inside) ? range_over(axes, value) : ir::range_of(value); }

Expr with_uniform_constants(Expr e) {
  return ir::simplify(ir::transform(e, [](Expr node) {
    if (!is_constant_read(node) || ir::constant_value(ir::product(node.tensor()->shape)).value_or(0) > kMaxZeroPoints)
      return node;
    const Array& values = contents_of(node.tensor());
    const int bytes = size_of(values.dtype());
    const bool is_uniform =
        values.size() > 0 && std::equal(values.data() + bytes, values.data() + values.byte_size(), values.data());
    return is_uniform ? ir::constant_at(values, 0) : node;
  }));
}

ir::Range range_over(const Exprs& axes, Expr e) {
  const ir::Range bound = ir::range_of(e);
  const bool is_known =
      is_constant(e) && ir::known_shape(ir::extents_of(axes)) && ir::product(ir::extents_of(axes)) != 0;
  if (!is_known || (bound.lo >= INT8_MIN && bound.hi <= INT8_MAX)) return bound;
  const Exprs used = axes_used(e, axes);
  const auto extreme = [&](ir::Reducer reducer) {
    const ir::Tensor result = ir::make_compute("extreme", {}, used.empty() ? e : ir::reduce(reducer, used, e));
    return ir::constant_at(contents_of(result), 0).int_value();
  };
  return {extreme(ir::Reducer::Min), extreme(ir::Reducer::Max), true};
}

}  // namespace tdsl::rewrite
