#include "frontend/elaborate/states.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "frontend/program/resolve.h"
#include "tdsl/text.h"

namespace tdsl::syntax {
namespace {

using Kind = Expr::Kind;

struct Pair {
  std::string past;
  std::string present;
  /// The axis along which it grows.
  std::optional<int> axis = {};
};

const std::string& name_of(const Port& port) { return port.name.text; }

Expr name(std::string_view text) { return {.kind = Kind::Name, .word = {std::string(text)}}; }
Expr number(int64_t value) { return {.kind = Kind::Integer, .whole = value}; }
Statement binding(const std::string& target, Expr value) { return {.names = {{target}}, .value = std::move(value)}; }

Expr call(const std::string& function, std::vector<Expr> arguments) {
  const size_t count = arguments.size();
  return {.kind = Kind::Call, .word = {function}, .operands = std::move(arguments), .labels = std::vector<Name>(count)};
}

/// What the `*` of a pattern stands for in `name`, if that matches; empty for a pattern without one.
std::optional<std::string> match_name(std::string_view pattern, std::string_view name) {
  const size_t star = pattern.find('*');
  if (star == std::string_view::npos) return pattern == name ? std::optional<std::string>("") : std::nullopt;
  if (name.size() + 1 < pattern.size() || !name.starts_with(pattern.substr(0, star)) ||
      !name.ends_with(pattern.substr(star + 1)))
    return std::nullopt;
  return std::string(name.substr(star, name.size() + 1 - pattern.size()));
}

[[noreturn]] void refuse_name(std::string_view what, const std::string& wanted, const std::vector<Port>& ports) {
  std::vector<std::string> names;
  for (const Port& port : ports) names.push_back(port.name.text);
  Error error(fmt::format("there is no {} {} to make a state of", what, backquoted(wanted)));
  const std::optional<std::string> closest = closest_name(wanted, names);
  if (closest) error.help = {fmt::format("did you mean {}?", backquoted(*closest))};
  if (!closest && !names.empty()) error.help = {fmt::format("the {}s are {}", what, listed(names))};
  throw error;
}

void add_pairs(const Def& def, const std::string& past, const std::string& present, std::vector<Pair>& pairs) {
  for (const Port& input : def.parameters) {
    const std::optional<std::string> middle = input.type ? match_name(past, input.name.text) : std::nullopt;
    if (!middle) continue;
    std::string output = present;
    if (const size_t star = output.find('*'); star != std::string::npos) output.replace(star, 1, *middle);
    if (std::ranges::count(def.outputs, output, name_of) == 0) refuse_name("output", output, def.outputs);
    if (input.is_state || std::ranges::count(pairs, input.name.text, &Pair::past) > 0)
      throw Error(fmt::format("{} is a state already", backquoted(input.name.text)));
    pairs.push_back({input.name.text, output});
  }
}

/// Extents that are not proved to differ are compared as the def runs.
std::optional<int> growing_axis(const Pair& pair, Value past, Value present) {
  const Error mismatch(fmt::format("{} is {}, and cannot replace {}, which is {}", backquoted(pair.present),
                                   present.describe(), backquoted(pair.past), past.describe()));
  if (past.dtype() != present.dtype() || past.rank() != present.rank()) throw Error(mismatch);
  std::optional<int> found;
  for (int axis = 0; axis < past.rank(); ++axis) {
    const Value before = past.extent(axis);
    const Value after = present.extent(axis);
    if (provably(after < before)) throw Error(mismatch);
    if (provably(after == before) || !provably(after >= before)) continue;
    if (found) throw Error(mismatch);
    found = axis;
  }
  return found;
}

/// The statement that computes `name`, past those that only give it another name, which `name` then becomes.
std::vector<Statement>::iterator source_of(std::vector<Statement>& body, std::string& name) {
  auto found = body.end();
  for (std::string wanted = name; auto& statement : std::views::reverse(body)) {
    if (std::ranges::count(statement.names, wanted, &Name::text) == 0) continue;
    found = body.begin() + (&statement - body.data());
    name = wanted;
    if (statement.value.kind != Kind::Name || statement.names.size() > 1 || statement.binders) break;
    wanted = statement.value.word.text;
  }
  return found;
}

/// What read `past` and `present` now reads a prefix of the state, before and after it is written:
///
///   `past/room` = past
///   past = read_prefix(`past/room`, P)
///   `past/joined` = concat([past, more])
///   `past/next` = write_prefix(`past/room`, `past/joined`)
///   present = read_prefix(`past/next`, shape(`past/joined`)[axis])
///   past = `past/next`
void make_growing(Def& def, Port& port, const Pair& pair, int axis) {
  const auto rival = std::ranges::find(def.parameters, Specialization::kCapacity, name_of);
  if (rival != def.parameters.end() && rival->type)
    throw Error(fmt::format("{} needs the dimension `capacity`, but an input has that name", backquoted(pair.past)));
  const std::string room = pair.past + "/room";
  const std::string joined = pair.past + "/joined";
  const std::string next = pair.past + "/next";
  std::string present = pair.present;
  const auto source = source_of(def.body, present);
  std::vector<Expr>& shape = port.type.value().shape;
  if (source == def.body.end() || axis >= std::ssize(shape))
    throw Error(fmt::format("cannot tell how {} grows into {}", backquoted(pair.past), backquoted(pair.present)));

  std::ranges::find(source->names, present, &Name::text)->text = joined;
  const Expr new_length = {.kind = Kind::Index, .operands = {call("shape", {name(joined)}), number(axis)}};
  def.body.insert(source + 1, {binding(next, call("write_prefix", {name(room), name(joined), number(axis)})),
                               binding(present, call("read_prefix", {name(next), new_length, number(axis)}))});
  const Expr length = std::exchange(shape[axis], name(Specialization::kCapacity));
  def.body.insert(def.body.begin(), {binding(room, name(pair.past)),
                                     binding(pair.past, call("read_prefix", {name(room), length, number(axis)}))});
  def.body.push_back(binding(pair.past, name(next)));
}

bool shows(const Port& port, const std::string& dimension) {
  return port.type && std::ranges::any_of(port.type->shape, [&](const Expr& extent) {
           return extent.kind == Kind::Name && extent.word.text == dimension;
         });
}

void rewrite(Def& def, const std::vector<Pair>& pairs, const std::vector<std::string>& dimensions) {
  for (const Pair& pair : pairs) {
    Port& port = *std::ranges::find(def.parameters, pair.past, name_of);
    port.is_state = true;
    if (pair.axis) make_growing(def, port, pair, *pair.axis);
    std::erase_if(def.outputs, [&](const Port& output) { return output.name.text == pair.present; });
  }
  // One state may become another's old value, so all are replaced at once.
  Statement replacement{.value = {.kind = Kind::Tuple}};
  for (const Pair& pair : pairs) {
    if (pair.axis) continue;
    replacement.names.push_back({pair.past});
    replacement.value.operands.push_back(name(pair.present));
  }
  if (replacement.names.size() == 1) replacement.value = Expr(replacement.value.operands[0]);
  if (!replacement.names.empty()) def.body.push_back(std::move(replacement));

  for (const std::string& dimension : dimensions) {
    if (std::ranges::none_of(def.parameters, [&](const Port& port) { return shows(port, dimension); }))
      def.parameters.push_back({{dimension}});
  }
}

}  // namespace

void make_states(Program& program, const std::vector<std::pair<std::string, std::string>>& patterns) {
  const Context context;
  const std::vector<tdsl::Def> built = elaborate(program);
  const Resolution resolution = resolve(program);
  std::vector<const ResolvedDef*> defs;
  for (const ResolvedDef& each : resolution.defs) {
    if (each.def->exported && !each.is_called) defs.push_back(&each);
  }

  std::vector<std::vector<Pair>> pairs(defs.size());
  for (const auto& [past, present] : patterns) {
    const auto stars = std::ranges::count(past, '*');
    if (stars > 1 || stars != std::ranges::count(present, '*'))
      throw Error(fmt::format("the state {}={} must have one * in both names, or none", past, present));
    bool has_matched = false;
    for (size_t n = 0; n < defs.size(); ++n) {
      const size_t before = pairs[n].size();
      add_pairs(*defs[n]->def, past, present, pairs[n]);
      has_matched |= pairs[n].size() > before;
    }
    if (!has_matched) refuse_name("input", past, defs.empty() ? std::vector<Port>() : defs[0]->def->parameters);
  }

  for (size_t n = 0; n < defs.size(); ++n) {
    Def& def = program.defs[defs[n]->def - program.defs.data()];
    const tdsl::Def& values = *std::ranges::find(built, def.name.text, &tdsl::Def::name);
    for (Pair& pair : pairs[n]) {
      const auto position = std::ranges::find(def.parameters, pair.past, name_of) - def.parameters.begin();
      pair.axis = growing_axis(pair, values.parameters()[position],
                               std::ranges::find(values.outputs(), pair.present, &Output::name)->value);
    }
    std::vector<std::string> dimensions;
    for (const Name* dimension : defs[n]->dimensions) dimensions.push_back(dimension->text);
    rewrite(def, pairs[n], dimensions);
  }
}

}  // namespace tdsl::syntax

bool tdsl::Specialization::makes_state_of(std::string_view input) const {
  return std::ranges::any_of(states,
                             [&](const auto& pair) { return syntax::match_name(pair.first, input).has_value(); });
}
