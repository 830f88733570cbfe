#include "tensor/ir/visit.h"

#include <algorithm>
#include <array>

#include "tensor/ir/arena.h"
#include "tensor/ir/graph.h"

namespace tdsl::ir {
namespace {

/// The nodes that a walk has met. Walks are many and most are short, so it starts with no allocation.
class Seen {
 public:
  bool insert(Expr e) {
    if (count_ * 2 == slots_.size()) grow();
    const size_t mask = slots_.size() - 1;
    size_t slot = e->serial * size_t{0x9E3779B1} >> 8 & mask;
    while (slots_[slot] && slots_[slot] != e) slot = (slot + 1) & mask;
    if (slots_[slot]) return false;
    slots_[slot] = e;
    ++count_;
    return true;
  }

 private:
  void grow() {
    const Exprs old(slots_.begin(), slots_.end());
    many_.assign(4 * old.size(), Expr());
    slots_ = many_;
    count_ = 0;
    for (const Expr e : old) {
      if (e) insert(e);
    }
  }

  std::array<Expr, 64> few_;
  Exprs many_;
  std::span<Expr> slots_ = few_;
  size_t count_ = 0;
};

void visit_once(Expr e, FunctionRef<bool(Expr)> enter, Seen& seen) {
  if (!seen.insert(e) || !enter(e) || e.is(Op::Variable)) return;
  for (size_t i = 0; i < e.operands().size(); ++i) {
    if (binds(e, i)) {
      for (const Expr bound : e[i].operands()) visit_once(bound, enter, seen);
    }
    visit_once(e[i], enter, seen);
  }
}

/// `e` with a new variable in place of the one that it binds at `position`.
Expr rebound(Expr e, size_t position) {
  const Expr old = e[position];
  const Symbol& symbol = *old.symbol();
  const Expr fresh = old.operands().empty() ? variable(symbol.name, old.type(), symbol.depth)
                                            : index_variable(symbol.name, old.first(), old.extent(), symbol.depth);
  Exprs operands;
  for (const Expr operand : e.operands()) operands.push_back(substitute(operand, {old}, {fresh}));
  return rebuild(e, operands);
}

/// Renames the variables bound in `root` that a substitution would replace, or confuse with free ones.
Expr without_clashes(Expr root, const ExprMap& replacements) {
  const auto clashes = [&](Expr bound) {
    return std::ranges::any_of(
        replacements, [&](const auto& entry) { return entry.first == bound || depends_on(entry.second, bound); });
  };
  return transform(root, [&](Expr e) {
    for (size_t i = 0; i < e.operands().size(); ++i) {
      if (binds(e, i) && clashes(e[i])) e = rebound(e, i);
    }
    return e;
  });
}

}  // namespace

bool binds(Expr e, size_t position) {
  if (e.is(Op::Dot)) return position == 0;
  if (e.is(Op::Reduce)) return position + 1 < e.operands().size();
  return e.is(Op::Fold) && position != 1 && position < 2 + FoldView(e).states.size();
}

void visit(Expr root, FunctionRef<bool(Expr)> enter) {
  Seen seen;
  visit_once(root, enter, seen);
}

Exprs collect(Expr root, Op op) {
  Exprs found;
  visit(root, [&](Expr e) {
    if (e.is(op)) found.push_back(e);
    return true;
  });
  return found;
}

Expr map_operands(Expr e, FunctionRef<Expr(Expr)> map) {
  // Most nodes stay as they are, and then need no list.
  Exprs operands;
  for (size_t i = 0; i < e.operands().size(); ++i) {
    const Expr mapped = binds(e, i) ? map_operands(e[i], map) : map(e[i]);
    if (mapped == e[i]) continue;
    if (operands.empty()) operands.assign(e.operands().begin(), e.operands().end());
    operands[i] = mapped;
  }
  return operands.empty() ? e : rebuild(e, operands);
}

Expr transform(Expr root, FunctionRef<Expr(Expr)> rule, ExprMap& memo) {
  if (const auto known = memo.find(root); known != memo.end()) return known->second;
  const Expr result = rule(map_operands(root, [&](Expr operand) { return transform(operand, rule, memo); }));
  memo.emplace(root, result);
  return result;
}

Expr transform(Expr root, FunctionRef<Expr(Expr)> rule) {
  ExprMap memo;
  return transform(root, rule, memo);
}

Expr substitute(Expr root, ExprMap replacements) {
  if (holds(root, kLoops)) root = without_clashes(root, replacements);
  return transform(root, [](Expr e) { return e; }, replacements);
}

Expr substitute(Expr root, const Exprs& from, const Exprs& to) {
  ExprMap replacements;
  for (size_t i = 0; i < from.size(); ++i) replacements.emplace(from[i], to[i]);
  return substitute(root, std::move(replacements));
}

Expr replace_values(Expr root, ExprMap replacements) {
  visit(root, [&](Expr e) {
    if (e.is(Op::Variable) || e.is(Op::Extent)) replacements.emplace(e, e);
    for (size_t i = 0; i < e.operands().size(); ++i) {
      for (const Expr bound : binds(e, i) ? e[i].operands() : std::span<const Expr>())
        replacements.emplace(bound, bound);
    }
    return !e.is(Op::Extent);
  });
  return transform(root, [](Expr e) { return e; }, replacements);
}

std::span<const Expr> free_variables(Expr e) {
  if (e->free_count >= 0) return {e->free_variables, static_cast<size_t>(e->free_count)};
  Exprs found;
  const auto add = [&](std::span<const Expr> more) {
    for (const Expr variable : more) {
      if (std::ranges::find(found, variable) == found.end()) found.push_back(variable);
    }
  };
  for (const Expr operand : e.operands()) add(free_variables(operand));
  if (e.is(Op::Variable) && e.symbol()->role != Symbol::Role::Dimension) found.push_back(e);
  if (e.is(Op::Read)) add(e.tensor()->producer->free_variables);
  for (size_t i = 0; i < e.operands().size(); ++i) {
    if (binds(e, i)) std::erase(found, e[i]);
  }
  // Most nodes have the same as an operand, whose list then serves.
  const auto same =
      std::ranges::find_if(e.operands(), [&](Expr each) { return std::ranges::equal(free_variables(each), found); });
  e->free_variables =
      same != e.operands().end() ? (*same)->free_variables : Arena::current().copy(std::span<const Expr>(found)).data();
  e->free_count = static_cast<int>(found.size());
  return free_variables(e);
}

bool depends_on(Expr e, Expr variable) {
  const std::span<const Expr> variables = free_variables(e);
  return std::ranges::find(variables, variable) != variables.end();
}

}  // namespace tdsl::ir
