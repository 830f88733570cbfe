#include "tensor/ir/print.h"

#include <array>
#include <unordered_map>
#include <unordered_set>

#include "tdsl/text.h"
#include "tensor/ir/fail.h"
#include "tensor/ir/graph.h"
#include "tensor/ir/intrinsic.h"
#include "tensor/ir/reducer.h"
#include "tensor/ir/visit.h"

namespace tdsl::ir {
namespace {

struct Spelling {
  std::string_view name;
  /// Of an infix operator, how tightly it binds.
  int precedence = 0;
};

constexpr int kSelectPrecedence = 1;
constexpr int kUnaryPrecedence = 11;

constexpr auto kSpellings = std::to_array<Spelling>(
    {{"constant"}, {"variable"}, {"cast"},   {"bitcast"},   {"-"},     {"!"},    {"abs"},   {"sqrt"},      {"floor"},
     {"ceil"},     {"round"},    {"trunc"},  {"exp"},       {"expm1"}, {"log"},  {"log1p"}, {"tanh"},      {"sigmoid"},
     {"erf"},      {"sin"},      {"cos"},    {"atan"},      {"+", 9},  {"-", 9}, {"*", 10}, {"/", 10},     {"%", 10},
     {"min"},      {"max"},      {"pow"},    {"&", 7},      {"|", 5},  {"^", 6}, {"<<", 8}, {">>", 8},     {"&&", 3},
     {"||", 2},    {"==", 4},    {"!=", 4},  {"<", 4},      {"<=", 4}, {"?:"},   {"fma"},   {"extent"},    {"fold"},
     {"member"},   {"read"},     {"reduce"}, {"require"},   {"dot"},   {"load"}, {"ramp"},  {"broadcast"}, {"across"},
     {"shuffle"},  {"report"},   {"dot"},    {"intrinsic"}, {"tuple"}});
static_assert(kSpellings.size() == static_cast<size_t>(Op::Tuple) + 1);

constexpr std::array<std::string_view, 4> kLoopWords = {"for", "parallel for", "unrolled for", "vectorized for"};

/// A shared subexpression at least this tall is printed once, under a name, so that text stays linear in the IR.
constexpr uint32_t kSharedHeight = 5;

/// An expression on its own has no place for such names, so it is cut short.
constexpr int64_t kMaxNodesShown = 400;

class Printer {
 public:
  explicit Printer(bool canonical = false) : canonical_(canonical) {}

  std::string take() { return std::move(text_); }

  std::string abridged(Expr e) {
    nodes_left_ = kMaxNodesShown;
    return expr(e);
  }

  std::string expr(Expr e, int context = 0) {
    if (--nodes_left_ < 0) return "...";
    if (const auto named = shared_.find(e); named != shared_.end()) return named->second;
    const auto [name, precedence] = kSpellings[static_cast<size_t>(e.op())];
    const auto group = [&](int own, std::string text) { return own < context ? "(" + text + ")" : text; };
    if (precedence > 0) {
      const std::string left = expr(e[0], precedence + (is_comparison(e.op()) ? 1 : 0));
      return group(precedence, fmt::format("{} {} {}", left, name, expr(e[1], precedence + 1)));
    }
    switch (e.op()) {
      case Op::Constant: return constant(e);
      case Op::Variable: return variable(e);
      case Op::Cast: return applied(name_of(e.dtype()), e);
      case Op::Bitcast: return applied(fmt::format("bitcast<{}>", name_of(e.dtype())), e);
      case Op::Neg:
      case Op::Not: return group(kUnaryPrecedence, std::string(name) + expr(e[0], kUnaryPrecedence + 1));
      case Op::Select: {
        const std::string condition = expr(e[0], kSelectPrecedence + 1);
        const std::string if_true = expr(e[1], kSelectPrecedence + 1);
        return group(kSelectPrecedence, fmt::format("{} ? {} : {}", condition, if_true, expr(e[2])));
      }
      case Op::Read: {
        const std::string& label = e.tensor()->name.empty() ? e.tensor()->label : e.tensor()->name;
        return e.operands().empty() ? source_name(label) : source_name(label) + "[" + list(e.operands()) + "]";
      }
      case Op::Reduce: {
        const std::string axes = binders(e.operands().first(e.operands().size() - 1));
        return fmt::format("{}[{}]({})", name_of(e.reducer()), axes, list(parts_of(e.operands().back())));
      }
      case Op::Dot: {
        const std::string axis = binders(e.operands().first(1));
        return fmt::format("dot[{}]({})", axis, list(e.operands().subspan(1)));
      }
      case Op::WordDot: {
        const DotForm form = e.dot_form();
        return applied(fmt::format("dot{}<{}, {}>", form.depth, name_of(form.left), name_of(form.right)), e);
      }
      case Op::Fold: return fold(FoldView(e));
      case Op::Member: return fmt::format("{}.{}", expr(e[0]), e.member());
      case Op::Load: return access(e[0], e[1], e[2]);
      case Op::Ramp:
      case Op::Broadcast: return applied(fmt::format("{}{}", e.is(Op::Ramp) ? "ramp" : "x", e.lanes()), e);
      case Op::Across: return applied(fmt::format("across_{}", name_of(e.reducer())), e);
      case Op::Shuffle: {
        std::string picks;
        for (const int pick : e.picks()) picks += fmt::format("{}{}", picks.empty() ? "" : " ", pick);
        return applied("shuffle<" + picks + ">", e);
      }
      case Op::Intrinsic: return applied(fmt::format("{}<{}>", e.intrinsic().name, to_string(e.type())), e);
      default: return applied(name, e);
    }
  }

  std::string list(std::span<const Expr> items) {
    std::string text;
    for (const Expr item : items) text += (text.empty() ? "" : ", ") + expr(item);
    return text;
  }

  void statement(Stmt s) {
    if (const auto* block = as<Block>(s)) {
      for (const Stmt child : block->body) as<Block>(child) != nullptr ? braced("", child) : statement(child);
      return;
    }
    shared_.clear();
    name_shared(expressions_of(s));
    if (const auto* let = as<Let>(s)) {
      const std::string name = variable(let->variable);
      line(fmt::format("let {} = {}", name, expr(let->value)));
    } else if (const auto* allocate = as<Allocate>(s)) {
      const std::string name = variable(allocate->buffer);
      line(fmt::format("{} {}: {}[{}]", allocate->memory == Memory::Stack ? "stack" : "workspace", name,
                       name_of(allocate->buffer.dtype()), expr(allocate->count)));
    } else if (const auto* loop = as<For>(s)) {
      const std::string index = variable(loop->index);
      std::string head = fmt::format("{} {} in 0..{} ", kLoopWords[static_cast<size_t>(loop->kind)], index,
                                     expr(loop->extent, kUnaryPrecedence));
      if (loop->proceed) head += "while " + expr(loop->proceed) + " ";
      braced(head, loop->body);
    } else if (const auto* branch = as<If>(s)) {
      braced("if " + expr(branch->condition) + " ", branch->if_true);
      if (!is_empty(branch->if_false)) braced("else ", branch->if_false);
    } else if (const auto* store = as<Store>(s)) {
      const std::string place = access(store->buffer, store->index, store->predicate);
      line(place + " = " + expr(store->value));
    } else if (const auto* evaluate = as<Evaluate>(s)) {
      line(expr(evaluate->value));
    } else if (const auto* check = as<Assert>(s)) {
      const std::string condition = expr(check->condition);
      line(fmt::format("assert {} else {}", condition, expr(check->code)));
    } else if (const auto* call = as<Call>(s)) {
      line(fmt::format("{}({})", call->callee, list(call->arguments)));
    }
  }

  void function(const Function& function) {
    std::string parameters;
    for (const Expr parameter : function.parameters) {
      parameters += (parameters.empty() ? "" : ", ") + variable(parameter) + ": " + to_string(parameter.type());
    }
    braced(fmt::format("fn {}({}) ", canonical_ ? "" : function.name, parameters), function.body);
  }

  void data(const Data& data) {
    const DType type = data.buffer.dtype();
    line(fmt::format("data {}: {}[{}]", variable(data.buffer), name_of(type), data.bytes() / size_of(type)));
  }

 private:
  std::string constant(Expr e) const {
    if (e.dtype() == boolean) return e.int_value() != 0 ? "true" : "false";
    std::string digits = e.dtype() == f64      ? fmt::format("{}", e.float_value())
                         : is_float(e.dtype()) ? fmt::format("{}", static_cast<float>(e.float_value()))
                         : e.dtype() == u64    ? fmt::format("{}", static_cast<uint64_t>(e.int_value()))
                                               : fmt::format("{}", e.int_value());
    if (is_float(e.dtype()) && digits.find_first_of(".en") == std::string::npos) digits += ".0";
    return e.dtype() == i64 || e.dtype() == f32 ? digits : fmt::format("{}({})", name_of(e.dtype()), digits);
  }

  std::string variable(Expr e) {
    const auto [entry, is_new] = names_.try_emplace(e.symbol());
    if (is_new && canonical_) {
      entry->second = fmt::format("v{}", names_.size());
    } else if (is_new) {
      const int uses = ++label_uses_[e.symbol()->name];
      entry->second = source_name(e.symbol()->name) + (uses > 1 ? fmt::format("'{}", uses) : "");
    }
    // Code generation relies on ranges, so functions that differ in them are not the same.
    if (is_new && canonical_ && !e.operands().empty()) return fmt::format("{}:{}", entry->second, list(e.operands()));
    return entry->second;
  }

  std::string applied(std::string_view name, Expr e) { return fmt::format("{}({})", name, list(e.operands())); }

  std::string access(Expr buffer, Expr index, Expr predicate) {
    std::string text = expr(buffer) + "[";
    text += expr(index);
    if (!is_true(predicate)) text += " if " + expr(predicate);
    return text + "]";
  }

  std::string binders(std::span<const Expr> axes) {
    std::string text;
    for (const Expr axis : axes) {
      text += (text.empty() ? "" : ", ") + variable(axis) + ": ";
      if (constant_value(axis.first()) != 0) text += expr(axis.first()) + " ..+ ";
      text += expr(axis.extent());
    }
    return text;
  }

  std::string fold(const FoldView& view) {
    std::string text = "fold[" + binders({&view.step, 1}) + "](";
    for (size_t i = 0; i < view.states.size(); ++i) {
      text += (i > 0 ? ", " : "") + variable(view.states[i]) + " = ";
      text += expr(view.initial[i]);
    }
    if (!is_true(view.proceed)) text += ", while = " + expr(view.proceed);
    return text + ") { " + list(view.next) + " }";
  }

  void name_shared(const Exprs& roots) {
    std::unordered_map<Expr, int> uses;
    Exprs order;
    for (const Expr root : roots) count_uses(root, uses, order);
    for (const Expr e : order) {
      if (uses[e] < 2 || e->height < kSharedHeight) continue;
      const std::string name = fmt::format("${}", shared_.size());
      line(fmt::format("{} := {}", name, expr(e)));
      shared_.emplace(e, name);
    }
  }

  static void count_uses(Expr e, std::unordered_map<Expr, int>& uses, Exprs& order) {
    if (e.is(Op::Variable) || ++uses[e] > 1) return;
    for (const Expr operand : e.operands()) count_uses(operand, uses, order);
    order.push_back(e);
  }

  void braced(const std::string& head, Stmt body) {
    line(head + "{");
    ++indent_;
    statement(body);
    --indent_;
    line("}");
  }

  void line(const std::string& text) { text_.append(2 * indent_, ' ').append(text).push_back('\n'); }

  bool canonical_;
  int64_t nodes_left_ = INT64_MAX;
  std::string text_;
  size_t indent_ = 0;
  std::unordered_map<const Symbol*, std::string> names_;
  std::unordered_map<std::string, int> label_uses_;
  std::unordered_map<Expr, std::string> shared_;
};

}  // namespace

std::string_view name_of(Op op) { return kSpellings[static_cast<size_t>(op)].name; }

std::string_view name_of(Reducer reducer) { return reducer->name; }

std::string to_string(Type type) {
  const std::string element(name_of(type.element));
  return type.handle ? "*" + element : type.lanes > 1 ? fmt::format("{}x{}", element, type.lanes) : element;
}

std::string to_string(Expr e) { return Printer().abridged(e); }

std::string to_string(const Exprs& list) {
  Printer printer;
  std::string text;
  for (const Expr item : list) text += (text.empty() ? "" : ", ") + printer.abridged(item);
  return "[" + text + "]";
}

std::string type_string(Tensor tensor) {
  return std::string(name_of(tensor->dtype)) + (tensor->shape.empty() ? "" : to_string(tensor->shape));
}

std::string to_string(Stmt s) {
  Printer printer;
  printer.statement(s);
  return printer.take();
}

std::string to_string(const Module& module) {
  Printer header;
  for (const Data& data : module.data) header.data(data);
  std::string text = header.take();
  for (const Function& function : module.functions) {
    Printer printer;
    printer.function(function);
    text += (text.empty() ? "" : "\n") + printer.take();
  }
  return text;
}

std::string canonical_text(const Function& function) {
  Printer printer(true);
  printer.function(function);
  return printer.take();
}

}  // namespace tdsl::ir
