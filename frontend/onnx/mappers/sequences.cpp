// Sequences and optional values inside a graph. Where lengths and positions are known at build time, they
// leave no trace in the program; any other sequence is one tensor.
#include "frontend/onnx/mapper.h"

namespace tdsl::onnx {
namespace {

constexpr int64_t kMaxLength = 1 << 12;

/// Such a sequence is a tuple of this word and its tensor.
constexpr const char* kStacked = "stacked";

bool is_stacked(const Term& sequence) {
  if (sequence.value().kind() != Value::Kind::Tuple) refuse("its first input is not a sequence");
  const std::vector<Value> items = sequence.value().items();
  return !items.empty() && items[0].kind() == Value::Kind::Text;
}

/// Whether only the call knows the node's sequence, or the position at `input`.
bool needs_stack(Node& node, size_t input) {
  return is_stacked(node[0]) || (node.has(input) && !sole(node[input]).value().as_int());
}

/// The sequence, cut before the position at `input`, without the `dropped` members there and with `added` instead.
Term spliced(Node& node, size_t input, int dropped, const Terms& added) {
  Builder& builder = node.builder();
  const Term all = stack_of(builder, node[0]);
  const Term count = all.extent(0);
  if (!node.has(input) && dropped == 0)
    return stacked_sequence(builder, node.call("concat", {{all, node.call("stack", {Term(added)})}}));
  const Term given = node.has(input) ? node.cast(i64, sole(node[input])) : node.cast(i64, -1);
  const Term place = builder.select(given < 0, given + count, given);
  const Term checked =
      builder.require(all, place >= 0 && place + dropped <= count, "a position is outside its sequence");
  Terms parts = {checked(builder.slice(0, place)), checked(builder.slice(place + dropped))};
  if (!added.empty()) parts.insert(parts.begin() + 1, node.call("stack", {Term(added)}));
  return stacked_sequence(builder, node.call("concat", {Term(parts)}));
}

int64_t known(const Term& number, std::string_view what) {
  const std::optional<int64_t> value = sole(number).value().as_int();
  if (!value) throw Error(fmt::format("a sequence is supported only if {} is known at build time", what));
  return *value;
}

/// A place among `count` members, or the one after them if `past_end`. By default it is the last.
int64_t position(Node& node, size_t input, int64_t count, bool past_end) {
  const int64_t last = past_end ? count : count - 1;
  const int64_t given = node.has(input) ? known(node[input], "a position in a sequence") : last;
  if (given < -count || given > last) throw Error(fmt::format("a sequence of {} has no position {}", count, given));
  return given < 0 ? given + count : given;
}

Term at(Node& node) {
  if (needs_stack(node, 1)) return node.call("take", {stack_of(node.builder(), node[0]), sole(node[1]), 0});
  const Terms items = node[0].items();
  return items[position(node, 1, std::ssize(items), false)];
}

Term insert(Node& node) {
  if (needs_stack(node, 2)) return spliced(node, 2, 0, Terms(1, node[1]));
  Terms items = node[0].items();
  items.insert(items.begin() + position(node, 2, std::ssize(items), true), node[1]);
  return node.builder().tuple(items);
}

Term erase(Node& node) {
  if (needs_stack(node, 1)) return spliced(node, 1, 1, {});
  Terms items = node[0].items();
  items.erase(items.begin() + position(node, 1, std::ssize(items), false));
  return node.builder().tuple(items);
}

Term split(Node& node) {
  const Term x = node[0];
  const int a = node.axis(0, x.rank());
  const bool squeezes = !node.flag("keepdims", true) && !node.has(1);
  Term sizes = node.plain(1);
  if (sizes.is_none() && !x.extent(a).value().as_int()) {
    const Term slices = node.call("moveaxis", {x, a, 0});
    return stacked_sequence(node.builder(), squeezes ? slices : node.call("unsqueeze", {slices, a + 1}));
  }
  if (sizes.is_none() || sizes.rank() == 0) {
    const int64_t extent = known(x.extent(a), "the extent that is split");
    const int64_t most = sizes.is_none() ? 1 : known(sizes, "the size of the parts");
    if (most < 1 || extent / most > kMaxLength) refuse("a sequence must have 0 to {} members", kMaxLength);
    Ints lengths(extent / most, most);
    if (extent % most != 0) lengths.push_back(extent % most);
    sizes = lengths;
  }
  Terms items = node.call("split", {x}, {{"axis", a}, {"sizes", sizes}}).items();
  for (Term& item : items) item = squeezes ? node.call("squeeze", {item, a}) : item;
  return node.builder().tuple(items);
}

Term length(Node& node) {
  return node.cast(i64,
                   is_stacked(node[0]) ? stack_of(node.builder(), node[0]).extent(0) : Term(node[0].items().size()));
}

Term join(Node& node) {
  if (is_stacked(node[0])) {
    const Term all = stack_of(node.builder(), node[0]);
    const int a = position_of(node.get<int64_t>("axis"), all.rank() - (node.flag("new_axis") ? 0 : 1));
    const Term moved = node.call("moveaxis", {all, 0, a});
    return node.flag("new_axis") ? moved : node.call("flatten", {moved, a, a + 1});
  }
  return node.call(node.flag("new_axis") ? "stack" : "concat", {Term(node[0].items()), node.get<int64_t>("axis")});
}

Term empty(Node& node) {
  node.ignore({"dtype"});
  return node.builder().tuple({});
}

Term optional(Node& node) {
  node.ignore({"type"});
  return node.optional(0);
}

}  // namespace

Term stacked_sequence(Builder& builder, const Term& members) { return builder.tuple({kStacked, members}); }

Term stack_of(Builder& builder, const Term& sequence) {
  return is_stacked(sequence) ? sequence.items()[1] : builder.call("stack", {Term(sequence.items())});
}

Mappers sequence_mappers() {
  return {
      {"SequenceEmpty", empty},
      {"SequenceConstruct", [](Node& node) { return node.builder().tuple(node.inputs()); }},
      {"SequenceLength", length},
      {"SequenceAt", at},
      {"SequenceInsert", insert},
      {"SequenceErase", erase},
      {"SplitToSequence", split},
      {"ConcatFromSequence", join},
      {"Optional", optional},
      {"OptionalHasElement", [](Node& node) { return Term(!node.optional(0).is_none()); }},
      {"OptionalGetElement", [](Node& node) { return node[0]; }},
  };
}

}  // namespace tdsl::onnx
