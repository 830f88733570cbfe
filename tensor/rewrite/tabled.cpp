// The algorithm `tabled`: what follows from one byte is looked up.
#include <unordered_map>

#include "tensor/arith/simplify.h"
#include "tensor/ir/look_up.h"
#include "tensor/ir/visit.h"
#include "tensor/rewrite/algorithms.h"
#include "tensor/rewrite/contraction.h"

namespace tdsl::rewrite {
namespace {

using ir::Expr;
using ir::Op;

constexpr int kMaxDepth = 32;

bool is_byte(Expr e) { return is_integer(e.dtype()) && size_of(e.dtype()) == 1; }

/// An expression that depends on nothing but one read.
struct Function {
  Expr argument;
  Expr value;
};

class Tracer {
 public:
  explicit Tracer(const Definition& definition) : definition_(definition) {}

  /// `e` in terms of the furthest read that decides it.
  std::optional<Function> of(Expr e, int depth = 0) {
    if (holds(e, ir::kLoops | ir::kChecks)) return {};
    Expr argument;
    ir::ExprMap values;
    bool is_decided = true;
    ir::visit(e, [&](Expr node) {
      is_decided &= !node.is(Op::Variable);
      if (!node.is(Op::Read) || !is_decided) return is_decided;
      const Function behind = of_read(node, depth);
      is_decided = !argument || argument == behind.argument;
      argument = behind.argument;
      values.emplace(node, behind.value);
      return false;
    });
    if (!is_decided || !argument) return {};
    return Function{argument, ir::replace_values(e, values)};
  }

 private:
  /// In terms of a byte behind it, or else of itself.
  Function of_read(Expr read, int depth) {
    if (const auto known = known_.find(read); known != known_.end()) return known->second;
    const Expr body = depth < kMaxDepth ? definition_at(read, definition_) : Expr();
    const std::optional<Function> behind = body ? of(body, depth + 1) : std::nullopt;
    return known_[read] = behind && is_byte(behind->argument) ? *behind : Function{read, read};
  }

  const Definition& definition_;
  std::unordered_map<Expr, Function> known_;
};

/// A single change of scale costs no more than a table does, and can share a pass with its neighbours.
bool is_costly(Expr e) {
  bool has_function = false;
  ir::visit(e, [&](Expr node) { return !(has_function |= is_transcendental(node.op())); });
  return has_function || ir::collect(e, Op::Round).size() > 1;
}

}  // namespace

/// Works out all 256 results at build time, however many quantised operators lead from the byte to them.
///
///   quantize(sigmoid(dequantize(q[i])))   becomes   table[q[i]]
std::optional<ir::Exprs> look_up_bytes(const Definition& definition) {
  const Expr element = definition.elements[0];
  if (definition.elements.size() != 1 || !is_byte(element)) return {};
  const std::optional<Function> function = Tracer(definition).of(element);
  if (!function || !is_byte(function->argument) || !is_costly(function->value)) return {};
  const Expr bits = ir::index_variable("byte", 0, ir::table_length(element.dtype()));
  const Expr byte = ir::bitcast(function->argument.dtype(), ir::cast(u8, bits));
  const Expr entry = ir::replace_values(function->value, {{function->argument, byte}});
  const ir::Tensor table = ir::make_compute("table", {bits}, ir::simplify(entry));
  return ir::Exprs{ir::read(table, {ir::cast(i64, ir::bitcast(u8, function->argument))})};
}

}  // namespace tdsl::rewrite
