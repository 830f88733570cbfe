#include "frontend/paddle/mapper.h"

#include <algorithm>
#include <set>

#include "frontend/paddle/scope.h"

namespace tdsl::paddle {
namespace {

using Entries = std::map<std::string, Registry::Entry, std::less<>>;

Names names_in(std::string_view text) {
  const std::vector<std::string_view> words = words_of(text, " ,");
  return {words.begin(), words.end()};
}

void name_slots(Slots& slots, const Names& names) {
  for (size_t n = 0; n < names.size(); ++n) {
    if (auto slot = slots.extract(std::to_string(n))) slots[names[n]] = std::move(slot.mapped());
  }
}

void add_entries(const Mapper& mapper, Entries& entries) {
  const std::string_view text = mapper.signature;
  const size_t open = text.find('(');
  const size_t close = text.find(')', open);
  const size_t arrow = text.find("->", close);
  const Names types = names_in(text.substr(0, open));
  if (close == std::string_view::npos || types.empty()) {
    refuse("'{}' is not a signature such as \"my_op(X, Y) -> Out\"", text);
  }
  const Registry::Entry entry{names_in(text.substr(open + 1, close - open - 1)),
                              names_in(arrow == std::string_view::npos ? "Out" : text.substr(arrow + 2)), mapper.map};
  for (const std::string& type : types) entries[type] = entry;
}

/// Made once, and shared by every registry. What a registry adds comes before them.
const Entries& built_in_entries() {
  static const Entries kEntries = [] {
    Entries entries;
    for (const auto family : {activation_mappers, arithmetic_mappers, box_mappers, control_flow_mappers,
                              creation_mappers, image_mappers, indexing_mappers, layer_mappers, reduction_mappers,
                              shape_mappers, slicing_mappers, suppression_mappers, window_mappers}) {
      for (const Mapper& mapper : family()) add_entries(mapper, entries);
    }
    return entries;
  }();
  return kEntries;
}

}  // namespace

Op Registry::Entry::with_named_slots(const Op& original) const {
  Op op = original;
  name_slots(op.inputs, inputs);
  name_slots(op.outputs, outputs);
  return op;
}

Mapper in_f32(Mapper mapper) {
  mapper.map = [map = std::move(mapper.map)](Node& node) {
    node.step().widens = true;
    const Terms results = map(node);
    return narrowed(node.builder(), results, node.step().half.value_or(f32));
  };
  return mapper;
}

Registry::Registry() = default;

void Registry::add(const Mapper& mapper) { add_entries(mapper, entries_); }

const Registry::Entry* Registry::find(std::string_view type) const {
  for (const std::string_view name : {type, type.starts_with(kPirPrefix) ? type.substr(kPirPrefix.size()) : type}) {
    for (const Entries* entries : {&entries_, &built_in_entries()}) {
      if (const auto found = entries->find(name); found != entries->end()) return &found->second;
    }
  }
  return nullptr;
}

Names Registry::types() const {
  std::set<std::string> names;
  for (const Entries* entries : {&entries_, &built_in_entries()}) {
    for (const auto& [type, entry] : *entries) names.insert(type);
  }
  return {names.begin(), names.end()};
}

std::vector<std::string_view> words_of(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> words;
  for (size_t start = text.find_first_not_of(separators); start != std::string_view::npos;) {
    const size_t end = text.find_first_of(separators, start);
    words.push_back(text.substr(start, end - start));
    start = text.find_first_not_of(separators, end);
  }
  return words;
}

bool is_pir(const Node& node) { return node.op().type.starts_with(kPirPrefix); }

int axis_of(Node& node, std::string_view names, int64_t otherwise, int rank) {
  return position_of(node.integer(names, otherwise), std::max(rank, 1));
}

std::string choice(Node& node, std::string_view names, std::initializer_list<std::string_view> words) {
  std::string word = node.text(names, *words.begin());
  if (std::ranges::count(words, word) == 0) refuse("its '{}' is '{}', which is not supported", names, word);
  return word;
}

bool is_channels_last(Node& node) {
  const std::string layout =
      choice(node, "data_format|data_layout",
             {"NCHW", "NCW", "NCL", "NC", "NCDHW", "AnyLayout", "ANYLAYOUT", "NHWC", "NWC", "NLC", "NDHWC"});
  return layout.size() > 2 && layout.ends_with('C');
}

Terms spatial_extents(const Term& x, bool channels_last) {
  if (x.rank() < 3) throw Error(fmt::format("its input is {}, which has no spatial axes", x.value().describe()));
  const Terms shape = x.shape();
  return channels_last ? Terms(shape.begin() + 1, shape.end() - 1) : Terms(shape.begin() + 2, shape.end());
}

Term along_channels(Node& node, const Term& vector, const Term& x, bool channels_last) {
  Terms shape(channels_last || x.rank() < 2 ? 1 : x.rank() - 1, 1);
  shape[0] = -1;
  return node.call("reshape", {vector, shape});
}

Term with_channels_first(Node& node, FunctionRef<Term(const Term&)> layer) {
  if (!is_channels_last(node)) return layer(node["X"]);
  return node.call("moveaxis", {layer(node.call("moveaxis", {node["X"], -1, 1})), 1, -1});
}

Term image_of_each_box(Node& node, const Term& boxes) {
  const Term ends = node.call("cumsum", {node.cast(i64, node["RoisNum"])});
  const Term numbers = node.call("unsqueeze", {node.call("arange", {boxes.extent(0)}), 1});
  return node.call("sum", {numbers >= ends, 1});
}

Term number_in(Node& node, DType type, const Term& number) {
  const bool fits = is_float(type) ? is_float(number.dtype()) : type == i64 && number.dtype() == i64;
  return fits && number.value().is_untyped() ? number : node.cast(type, number);
}

Term reduced(const Term& whole) {
  const std::optional<int64_t> known = whole.value().as_int();
  return known ? Term(*known) : whole;
}

}  // namespace tdsl::paddle
