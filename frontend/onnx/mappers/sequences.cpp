// Sequences and optional values inside a graph. Their lengths and positions must be known at build time, so they
// leave no trace in the program.
#include "frontend/onnx/mapper.h"

namespace tdsl::onnx {
namespace {

constexpr int64_t kMaxLength = 1 << 12;

Terms members(Node& node) {
  if (node[0].value().kind() != Value::Kind::Tuple) refuse("its first input is not a sequence");
  return node[0].items();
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
  const Terms items = members(node);
  return items[position(node, 1, std::ssize(items), false)];
}

Term insert(Node& node) {
  Terms items = members(node);
  items.insert(items.begin() + position(node, 2, std::ssize(items), true), node[1]);
  return node.builder().tuple(items);
}

Term erase(Node& node) {
  Terms items = members(node);
  items.erase(items.begin() + position(node, 1, std::ssize(items), false));
  return node.builder().tuple(items);
}

Term split(Node& node) {
  const Term x = node[0];
  const int a = node.axis(0, x.rank());
  const bool squeezes = !node.flag("keepdims", true) && !node.has(1);
  Term sizes = node.plain(1);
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

Term join(Node& node) {
  return node.call(node.flag("new_axis") ? "stack" : "concat", {Term(members(node)), node.get<int64_t>("axis")});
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

Mappers sequence_mappers() {
  return {
      {"SequenceEmpty", empty},
      {"SequenceConstruct", [](Node& node) { return node.builder().tuple(node.inputs()); }},
      {"SequenceLength", [](Node& node) { return node.cast(i64, members(node).size()); }},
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
