// Lays a graph of terms out as statements: orders the nodes, places each in a scope, names those that need it.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <unordered_set>
#include <utility>

#include "frontend/builder/node.h"
#include "frontend/program/vocabulary.h"

namespace tdsl {
namespace {

using syntax::Expr;
using Kind = Expr::Kind;
using Role = TermNode::Role;

/// A deeper expression is cut into statements.
constexpr int kMaxHeight = 10;

struct Layout {
  /// The innermost scope around all its uses, and then the scope that it is written in.
  const TermScope* home = nullptr;
  int uses = 0;
  const TermNode* user = nullptr;
  bool is_statement = false;
  int height = 0;
};

/// A scope as it is written, which may be further out than where it was opened.
struct Place {
  const TermScope* parent = nullptr;
  int depth = 0;
  /// How many indices are bound here and around it.
  size_t indices = 0;
  std::vector<const TermNode*> statements;
};

bool encloses(const TermScope* outer, const TermScope* inner) {
  while (inner != nullptr && inner != outer) inner = inner->parent;
  return inner == outer;
}

Expr leaf(Kind kind, const std::string& word) { return {.kind = kind, .word = {word}}; }

class Writer {
 public:
  explicit Writer(const Builder::State& state) : state_(state), root_(&state.scopes.front()) {}

  WrittenProgram write() && {
    sort();
    for (auto node = order_.rbegin(); node != order_.rend(); ++node) place(**node);
    name_ports();
    for (const TermNode* node : order_) lay_out(*node);

    syntax::Def def{.name = {"main"}, .parameters = parameters(), .body = statements(root_)};
    for (const NamedTerm& output : state_.outputs) def.outputs.push_back({{output.name}});
    program_.module = state_.module;
    program_.defs.push_back(std::move(def));
    return {std::move(program_), std::move(names_)};
  }

 private:
  /// Lists what the outputs need, each node after its operands and otherwise in the order of naming.
  void sort() {
    for (const NamedTerm& output : state_.outputs) list(output.term);
    const auto needed = std::exchange(layouts_, {});
    order_.clear();
    for (const Term& term : state_.bound) {
      if (needed.contains(term.node().get())) list(term);
    }
    for (const NamedTerm& output : state_.outputs) {
      list(output.term);
      layouts_[output.term.node().get()].home = root_;
    }
  }

  void list(const Term& root) {
    std::vector<std::pair<const TermNode*, size_t>> path;
    const auto enter = [&](const Term& term) {
      if (!term.is_none() && layouts_.try_emplace(term.node().get()).second) path.emplace_back(term.node().get(), 0);
    };
    for (enter(root); !path.empty();) {
      auto& [node, next] = path.back();
      if (next < node->operands.size() && node->role != Role::Parameter) {
        enter(node->operands[next++].term);
      } else {
        order_.push_back(node);
        path.pop_back();
      }
    }
  }

  const TermScope* around_both(const TermScope* a, const TermScope* b) {
    while (a != b) {
      const TermScope*& deeper = places_[a].depth > places_[b].depth ? a : b;
      deeper = places_[deeper].parent;
    }
    return a;
  }

  /// All the node's users have been placed.
  void place(const TermNode& node) {
    Layout& layout = layouts_[&node];
    const TermScope* used_in = layout.home;
    while (layout.home != root_ && !encloses(layout.home, node.scope)) layout.home = places_[layout.home].parent;
    if ((node.role == Role::Axis || node.role == Role::Carried) && layout.home != node.scope) {
      throw Error("an index or a state is used outside the construct that binds it");
    }
    if (node.role == Role::Parameter) return;
    layout.is_statement = needs_statement(node, layout, used_in);

    const size_t bound = std::ranges::count_if(node.operands, is_extent);
    for (const TermNode::Operand& operand : node.operands) {
      if (operand.term.is_none()) continue;
      if (operand.scope != nullptr) open(operand.scope, node, bound);
      const TermScope* scope = operand.scope != nullptr ? operand.scope : layout.home;
      Layout& used = layouts_[operand.term.node().get()];
      used.home = used.home == nullptr ? scope : around_both(used.home, scope);
      used.user = &node;
      ++used.uses;
    }
  }

  /// A fold's condition has a scope inside that of its body.
  void open(const TermScope* scope, const TermNode& construct, size_t bound) {
    const bool is_condition = construct.kind == Kind::Loop && scope != construct.operands.back().scope;
    if (is_condition) open(scope->parent, construct, bound);
    const TermScope* parent = is_condition ? scope->parent : layouts_[&construct].home;
    places_[scope] = {parent, places_[parent].depth + 1, places_[parent].indices + (is_condition ? 0 : bound)};
  }

  static bool is_extent(const TermNode::Operand& operand) {
    return !operand.binds.is_none() && operand.binds.node()->role == Role::Axis;
  }

  static bool needs_statement(const TermNode& node, const Layout& layout, const TermScope* used_in) {
    if (node.role != Role::Expression) {
      return node.role == Role::Alias || node.role == Role::Compute || node.role == Role::Unpacking;
    }
    if (!node.name.empty()) return true;
    if (node.repeatable_size > 0) return false;
    if (layout.uses > 1 || layout.home != used_in) return true;
    const TermNode& user = *layout.user;
    if (user.role == Role::Unpacking || user.role == Role::Alias) return false;
    return user.repeatable_size > 0 || node.kind == Kind::If || node.kind == Kind::Loop;
  }

  std::string unique(const std::string& wanted) {
    const std::string stem = wanted.empty() ? "t" : wanted;
    std::string name = stem;
    while (!syntax::named_constant(name).is_none() || name == syntax::kIgnored || name == "__metadata__" ||
           !taken_.insert(name).second) {
      name = fmt::format("{}_{}", stem, ++suffixes_[stem] + 1);
    }
    return name;
  }

  void name_ports() {
    const auto keep = [&](const Term& term, const std::string& name) {
      names_[term.node().get()] = name;
      taken_.insert(name);
    };
    for (const Term& input : state_.inputs) keep(input, input.node()->name);
    for (const NamedTerm& output : state_.outputs) keep(output.term, output.name);
    for (const Term& dimension : state_.dimensions) names_[dimension.node().get()] = unique(dimension.node()->name);
  }

  void give_name(const TermNode& node) {
    if (!names_.contains(&node)) names_[&node] = unique(node.name);
  }

  /// All the node's operands have been laid out.
  void lay_out(const TermNode& node) {
    Layout& layout = layouts_[&node];
    if (node.role == Role::Weight) return add_weight(node);
    if (node.role == Role::Carried) return give_name(node);
    if (node.role == Role::Member) {
      give_name(node);
      members_[node.operands[0].term.node().get()].push_back(&node);
      return;
    }
    if (node.role == Role::Parameter || node.role == Role::Axis) return;
    for (const TermNode::Operand& operand : node.operands) {
      if (!operand.term.is_none())
        layout.height = std::max(layout.height, layouts_[operand.term.node().get()].height + 1);
    }
    layout.is_statement |= layout.height >= kMaxHeight && node.repeatable_size == 0;
    if (!layout.is_statement) return;
    layout.height = 0;
    if (node.role != Role::Unpacking) give_name(node);
    places_[layout.home].statements.push_back(&node);
  }

  void add_weight(const TermNode& node) {
    give_name(node);
    const std::string& name = names_[&node];
    syntax::Type type{node.array.dtype()};
    for (const int64_t extent : node.array.shape()) type.shape.push_back({.kind = Kind::Integer, .whole = extent});
    Expr load = leaf(Kind::Call, "load");
    load.operands = {leaf(Kind::Text, ""), leaf(Kind::Text, name)};
    load.labels.resize(2);
    program_.constants.push_back({.names = {{name}}, .type = std::move(type), .value = std::move(load)});
    program_.weights.push_back({name, node.array});
  }

  std::vector<syntax::Port> parameters() {
    std::vector<syntax::Port> ports;
    std::unordered_set<const TermNode*> extents;
    for (const Term& input : state_.inputs) {
      syntax::Type type{input.dtype()};
      for (const TermNode::Operand& extent : input.node()->operands) {
        extents.insert(extent.term.node().get());
        type.shape.push_back(expression(extent.term));
      }
      ports.push_back({{input.node()->name}, std::move(type)});
    }
    for (const Term& dimension : state_.dimensions) {
      const TermNode* node = dimension.node().get();
      if (!extents.contains(node) && (layouts_.contains(node) || mentioned_.contains(node)))
        ports.push_back({{names_[node]}});
    }
    return ports;
  }

  /// The `position`th of i, j, k and so on that no statement has taken. Constructs side by side share them.
  const std::string& index_name(size_t position) {
    constexpr std::string_view kLetters = "ijklmn";
    while (index_names_.size() <= position) {
      index_names_.push_back(unique(std::string(1, kLetters[index_names_.size() % kLetters.size()])));
    }
    return index_names_[position];
  }

  std::vector<syntax::Binder> binders(const TermNode& construct) {
    std::vector<syntax::Binder> result;
    const size_t outer = places_[layouts_[&construct].home].indices;
    for (const TermNode::Operand& operand : construct.operands) {
      if (!is_extent(operand)) continue;
      const std::string name = names_[operand.binds.node().get()] = index_name(outer + result.size());
      result.push_back({{name}, {expression(operand.term)}});
    }
    return result;
  }

  std::vector<syntax::Statement> statements(const TermScope* scope) {
    std::vector<syntax::Statement> result;
    for (const TermNode* node : places_[scope].statements) {
      syntax::Statement& statement = result.emplace_back();
      if (node->role == Role::Unpacking) {
        statement.names.resize(node->whole, {std::string(syntax::kIgnored)});
        for (const TermNode* member : members_[node]) statement.names[member->whole].text = names_[member];
      } else {
        statement.names = {{names_[node]}};
      }
      if (node->role == Role::Compute) statement.binders = binders(*node);
      statement.value = node->role == Role::Expression ? spell_out(*node) : operand_of(node->operands.back());
    }
    return result;
  }

  Expr expression(const Term& term) {
    if (term.is_none()) return {};
    mentioned_.insert(term.node().get());
    const auto named = names_.find(term.node().get());
    return named != names_.end() ? leaf(Kind::Name, named->second) : spell_out(*term.node());
  }

  /// With the statements of its scope, if it has one.
  Expr operand_of(const TermNode::Operand& operand, bool is_block = false) {
    std::vector<syntax::Statement> inner;
    if (operand.scope != nullptr) inner = statements(operand.scope);
    Expr result = expression(operand.term);
    if (inner.empty() && !is_block) return result;
    Expr block{.kind = Kind::Block, .statements = std::move(inner)};
    block.operands.push_back(std::move(result));
    return block;
  }

  Expr spell_out(const TermNode& node) {
    Expr result{.kind = node.kind, .word = {node.word}, .whole = node.whole, .real = node.real};
    if (node.kind == Kind::Float && !std::isfinite(node.real) &&
        taken_.contains(std::isnan(node.real) ? "nan" : "inf")) {
      // An input or an output hides the constant's name.
      const double sign = std::isnan(node.real) ? 0 : std::copysign(1.0, node.real);
      return {.kind = Kind::Binary, .word = {"/"}, .operands = {{.kind = Kind::Float, .real = sign}, {Kind::Float}}};
    }
    result.binders = binders(node);
    for (const TermNode::Operand& operand : node.operands) {
      if (is_extent(operand)) continue;
      std::string label = operand.label;
      if (!operand.binds.is_none()) {
        give_name(*operand.binds.node());
        label = names_[operand.binds.node().get()];
      }
      if (node.kind == Kind::Call || node.kind == Kind::Over || node.kind == Kind::Loop)
        result.labels.push_back({label});
      const bool is_block =
          (node.kind == Kind::If || node.kind == Kind::Loop) && operand.scope != nullptr && label.empty();
      result.operands.push_back(operand_of(operand, is_block));
    }
    return result;
  }

  const Builder::State& state_;
  const TermScope* root_;
  std::vector<const TermNode*> order_;
  std::unordered_map<const TermNode*, Layout> layouts_;
  std::unordered_map<const TermScope*, Place> places_;
  std::unordered_map<const TermNode*, std::vector<const TermNode*>> members_;
  std::unordered_set<const TermNode*> mentioned_;

  std::unordered_map<const TermNode*, std::string> names_;
  std::unordered_set<std::string> taken_;
  std::unordered_map<std::string, int> suffixes_;
  std::deque<std::string> index_names_;
  Program program_;
};

}  // namespace

WrittenProgram write_program(const Builder::State& state) { return Writer(state).write(); }

}  // namespace tdsl
