#include "frontend/paddle/model.h"

#include <algorithm>
#include <set>

namespace tdsl::paddle {
namespace {

using NameSet = std::set<std::string>;

struct Element {
  int64_t code;
  std::string_view name;
  std::optional<DType> type;
};

constexpr Element kElements[] = {
    {0, "bool", boolean},   {1, "int16", i16},   {2, "int32", i32},      {3, "int64", i64},
    {4, "float16", f16},    {5, "float32", f32}, {6, "float64", f64},    {19, "uint64", u64},
    {20, "uint8", u8},      {21, "int8", i8},    {22, "bfloat16", bf16}, {23, "complex64", {}},
    {24, "complex128", {}}, {36, "uint16", u16}, {37, "uint32", u32},    {38, "uint64", u64},
};

void add_all(const Slots& slots, NameSet& names) {
  for (const auto& [slot, variables] : slots) names.insert(variables.begin(), variables.end());
}

/// What a block reads, whether or not it writes it first.
void add_reads(const Block& block, NameSet& names) {
  names.insert(block.results.begin(), block.results.end());
  for (const Operation& operation : block.operations) {
    add_all(operation.inputs, names);
    for (const Block& body : operation.blocks) add_reads(body, names);
  }
}

void add_writes(const Block& block, NameSet& names) {
  for (const Operation& operation : block.operations) {
    add_all(operation.outputs, names);
    for (const Block& body : operation.blocks) add_writes(body, names);
  }
}

/// The older formats' way to append to an array does not list it as an input.
bool updates_its_output(const Operation& operation) {
  return !operation.blocks.empty() || operation.type == "write_to_array";
}

/// Finds what some variables depend on, inside bodies too, without regard to the order of the operators.
class Relevance {
 public:
  Relevance(const Block& main, Names pending) : pending_(std::move(pending)) {
    survey(main, nullptr);
    while (!pending_.empty()) {
      const std::string name = std::move(pending_.back());
      pending_.pop_back();
      if (!variables_.insert(name).second) continue;
      for (const Operation* writer : writers_[name]) keep(writer);
    }
  }

  void drop_the_rest(Block& block) const {
    std::vector<Operation> kept;
    for (Operation& operation : block.operations) {
      if (!operations_.contains(&operation)) continue;
      for (Block& body : operation.blocks) drop_the_rest(body);
      kept.push_back(std::move(operation));
    }
    block.operations = std::move(kept);
  }

 private:
  void survey(const Block& block, const Operation* owner) {
    for (const Operation& operation : block.operations) {
      owners_[&operation] = owner;
      for (const auto& [slot, names] : operation.outputs) {
        for (const std::string& name : names) writers_[name].push_back(&operation);
      }
      for (const Block& body : operation.blocks) survey(body, &operation);
    }
  }

  void keep(const Operation* operation) {
    for (; operation != nullptr && operations_.insert(operation).second; operation = owners_[operation]) {
      for (const auto& [slot, names] : operation->inputs) {
        // The older formats list all that a body touches.
        const bool is_list = !operation->blocks.empty() && (slot == "X" || slot == "Input");
        if (!is_list) pending_.insert(pending_.end(), names.begin(), names.end());
      }
      for (const Block& body : operation->blocks)
        pending_.insert(pending_.end(), body.results.begin(), body.results.end());
    }
  }

  Names pending_;
  std::map<std::string, std::vector<const Operation*>> writers_;
  std::map<const Operation*, const Operation*> owners_;
  NameSet variables_;
  std::set<const Operation*> operations_;
};

}  // namespace

std::string element_name(int64_t code) {
  const auto* found = std::ranges::find(kElements, code, &Element::code);
  return found != std::end(kElements) ? std::string(found->name) : fmt::format("number {}", code);
}

DType element_type(std::string_view name) {
  const auto* found = std::ranges::find(kElements, name, &Element::name);
  if (found == std::end(kElements) || !found->type) refuse("the element type {} is not supported", name);
  return *found->type;
}

std::string describe(const TensorType& type) {
  std::string dims;
  for (const int64_t extent : type.dims) dims += fmt::format("{}{}", dims.empty() ? "" : ", ", extent);
  return fmt::format("{}[{}]", type.element, dims);
}

std::string Operation::label() const {
  for (const char* slot : {"Out", "Output", "Y"}) {
    if (const auto found = outputs.find(slot); found != outputs.end() && !found->second.empty())
      return found->second[0];
  }
  for (const auto& [slot, variables] : outputs) {
    if (!variables.empty()) return variables[0];
  }
  return type;
}

Names prune(Block& block, const Names& needed) {
  // Exporters fill bodies with placeholders for Python's unset variables, whose types agree with nothing.
  Relevance(block, needed).drop_the_rest(block);
  NameSet live(needed.begin(), needed.end());
  const auto is_live = [&](const std::string& name) { return live.contains(name); };
  std::vector<Operation> kept;
  for (size_t n = block.operations.size(); n-- > 0;) {
    Operation& operation = block.operations[n];
    std::erase_if(operation.outputs, [&](const auto& slot) { return std::ranges::none_of(slot.second, is_live); });
    NameSet writes;
    add_all(operation.outputs, writes);
    for (const Block& body : operation.blocks) add_writes(body, writes);
    if (std::ranges::none_of(writes, is_live)) continue;

    if (!updates_its_output(operation)) {
      for (const std::string& name : writes) live.erase(name);
    }
    add_all(operation.inputs, live);
    for (const Block& body : operation.blocks) add_reads(body, live);
    kept.push_back(std::move(operation));
  }
  std::ranges::reverse(kept);
  block.operations = std::move(kept);
  return {live.begin(), live.end()};
}

Names written_by(const Block& block) {
  NameSet names;
  add_writes(block, names);
  return {names.begin(), names.end()};
}

}  // namespace tdsl::paddle
