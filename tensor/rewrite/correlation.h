// Sums of `x[.., p + k, ..] * w[.., k, ..]`, which is what Winograd's algorithm applies to.
#pragma once

#include "tensor/ir/visit.h"
#include "tensor/rewrite/contraction.h"

namespace tdsl::rewrite {

struct Window {
  /// Of the input's indices, the one that is `position + tap + offset`.
  size_t place;
  ir::Expr position;
  ir::Expr tap;
  ir::Expr offset;

  int taps() const { return static_cast<int>(tap.extent().int_value()); }
  /// How much of the input all its positions cover.
  ir::Expr span() const { return position.extent() + (taps() - 1); }
};

struct Correlation {
  Contraction product;
  /// One or two, of 2 to 5 taps.
  std::vector<Window> windows;
  /// The other reduction axes.
  ir::Exprs channels;

  /// The one that a definition has, in `f32` or `f64`.
  static std::optional<Correlation> in(const Definition& definition);

  ir::Exprs positions() const;
  ir::Exprs taps() const;
  /// The input, `steps` into what each window covers.
  ir::Expr sample(const ir::Exprs& steps) const;
};

/// A dilated correlation as plain ones, one for each phase of the positions.
///
///   y[p] = sum[k](x[p + 2 * k] * w[k])   becomes   y[phase, q] = sum[k](phases[phase, q + k] * w[k])
struct Undilated {
  Definition definition;
  /// Its new axes, in terms of the old.
  ir::ExprMap axes;

  /// The definition as it is, unless it has windows and all are dilated.
  static Undilated of(const Definition& definition);
};

}  // namespace tdsl::rewrite
