#include "tensor/rewrite/horizon.h"

#include <cmath>

#include "tensor/arith/polynomial.h"
#include "tensor/arith/range.h"
#include "tensor/arith/simplify.h"
#include "tensor/ir/visit.h"
#include "tensor/rewrite/guard_reads.h"
#include "tensor/rewrite/softmax.h"

namespace tdsl::rewrite {
namespace {

using ir::Expr;
using ir::Op;

/// How many tensors back from the scores a mask is looked for.
constexpr int kMaskDepth = 6;

bool is_hidden_score(Expr e) { return e.is(Op::Constant) && is_float(e.dtype()) && e.float_value() == -INFINITY; }

/// The terms of a sum that read data.
ir::Polynomial data_in(Expr sum) {
  const ir::Polynomial all = ir::Polynomial::of(sum);
  ir::Polynomial data;
  for (const auto& [monomial, coefficient] : all.terms()) {
    if (holds(monomial, ir::kReads)) data = data + ir::Polynomial::term(monomial, coefficient);
  }
  return data;
}

class Finder {
 public:
  Finder(Expr key, const Definition& definition) : key_(key), definition_(definition) {}

  const Horizon& found() const { return found_; }

  void add_score(Expr e, int depth) {
    if (!depends_on(e, key_) || !seen_.emplace(e, e).second) return;
    if (const Expr element = depth > 0 ? behind(e) : Expr()) return add_score(element, depth - 1);
    if (e.is(Op::Select)) {
      const bool hides_true = is_hidden_score(behind_reads(e[1], definition_));
      if (!hides_true && !is_hidden_score(behind_reads(e[2], definition_))) return;
      add_condition(e[0], !hides_true, depth);
      add_score(e[hides_true ? 2 : 1], depth);
    } else if (e.is(Op::Add) || (e.is(Op::Cast) && is_float(e[0].dtype()))) {
      for (const Expr operand : e.operands()) add_score(operand, depth);
    }
  }

  /// A key is visible only where `e` is `wanted`.
  void add_condition(Expr e, bool wanted, int depth) {
    if (const Expr element = depth > 0 ? behind(e) : Expr()) return add_condition(element, wanted, depth - 1);
    if (e.is(Op::Not)) return add_condition(e[0], !wanted, depth);
    if (e.is(wanted ? Op::And : Op::Or)) {
      for (const Expr operand : e.operands()) add_condition(operand, wanted, depth);
    } else if ((e.is(Op::Lt) || e.is(Op::Le)) && e[0].type() == i64 && !holds(e, ir::kChecks | ir::kLoops)) {
      const Expr less = position(e[wanted ? 0 : 1]);
      const Expr more = position(e[wanted ? 1 : 0]);
      add_end(less, more, e.is(Op::Le) == wanted);
      add_start(less, more, e.is(Op::Le) == wanted);
    }
  }

 private:
  Expr behind(Expr e) const {
    const Expr element = e.is(Op::Read) ? definition_.look_through(e) : Expr();
    return element ? ir::simplify(element) : Expr();
  }

  /// A model makes positions as tensors: ranges, and views of them.
  Expr position(Expr e) const {
    return ir::simplify(ir::transform(e, [&](Expr node) {
      const Expr source = behind_reads(node, definition_);
      return holds(source, ir::kReads | ir::kLoops) ? node : source;
    }));
  }

  void add_end(Expr less, Expr more, bool may_be_equal) {
    // Data enters a range only as an `Extent`. That is no less than the data, so the end only moves out.
    const ir::Polynomial data = data_in(more);
    const ir::Polynomial plain = ir::Polynomial::of(more) - data;
    const ir::Range range = ir::range_of(plain.expr());
    const bool never_wraps_up = range.exact && (range.lo >= 0 || ir::range_of(more).exact);
    if (!never_wraps_up || !ir::range_of(less).exact || holds(less, ir::kReads) || depends_on(data.expr(), key_))
      return;
    // The condition may read only where another has held, and a range is read regardless.
    if (holds(guard_reads(data.expr(), {}, 0), ir::kChecks)) return;
    const Expr rest = data.terms().empty() ? Expr(0) : ir::extent_from(data.expr());
    const Expr end = ir::simplify(plain.expr() + rest - less + key_ + (may_be_equal ? 1 : 0));
    if (!depends_on(end, key_) && ir::range_of(end).exact) found_.ends.push_back(end);
  }

  void add_start(Expr less, Expr more, bool may_be_equal) {
    const Expr start = ir::simplify(less - more + key_ + (may_be_equal ? 0 : 1));
    const Expr data = data_in(start).expr();
    const ir::Range range = ir::range_of(data);
    if (depends_on(start, key_) || !ir::range_of(less).exact || !ir::range_of(more).exact || !range.exact ||
        range.lo < -ir::kMaxExtent || range.hi > ir::kMaxExtent || holds(guard_reads(data, {}, 0), ir::kChecks))
      return;
    found_.starts.push_back(ir::simplify(start - data + ir::extent_from(data) - ir::extent_from(-data)));
  }

  Expr key_;
  const Definition& definition_;
  ir::ExprMap seen_;
  Horizon found_;
};

}  // namespace

Horizon Horizon::of_scores(Expr score, Expr key, const Definition& definition) {
  Finder finder(key, definition);
  finder.add_score(score, kMaskDepth);
  return finder.found();
}

Horizon Horizon::of_values(Expr value, Expr key, const Definition& definition) {
  Finder finder(key, definition);
  if (value.is(Op::Select) && value[2] == ir::real(value.type(), 0)) finder.add_condition(value[0], true, kMaskDepth);
  return finder.found();
}

}  // namespace tdsl::rewrite
