// The handle itself: making values and taking them apart.
#include <algorithm>

#include "tensor/arith/simplify.h"
#include "tensor/ir/arena.h"
#include "tensor/ir/fail.h"
#include "tensor/ir/print.h"
#include "tensor/value/internal.h"
#include "tensor/value/known.h"

namespace tdsl {
namespace {

using Kind = Value::Kind;

constexpr size_t kItemsDescribed = 12;
constexpr uint32_t kHeightDescribed = 8;
constexpr size_t kCharactersDescribed = 400;
constexpr int64_t kMaxItems = int64_t{1} << 20;
constexpr int kMaxNesting = 100;
/// More than this are not taken out of a tensor one by one.
constexpr int64_t kMaxSlices = int64_t{1} << 12;

/// Lists may share their parts, so a few statements could make one that no walk would get through.
void count_items(const std::vector<Value>& items, int depth, int64_t& count) {
  if (depth > kMaxNesting) fail("lists are nested more than {} deep", kMaxNesting);
  count += std::ssize(items);
  if (count > kMaxItems) fail("a list has more than {} items", kMaxItems);
  for (const Value item : items) {
    if (!item.is_none() && !item.node()->items.empty()) count_items(item.node()->items, depth + 1, count);
  }
}

const ValueNode* sequence(Kind kind, std::vector<Value> items) {
  int64_t count = 0;
  count_items(items, 1, count);
  return ir::make<ValueNode>(ValueNode{.kind = kind, .items = std::move(items)});
}

const ValueNode* empty_list() {
  static const ValueNode node{Kind::List};
  return &node;
}

bool is_sequence(Value value) { return value.kind() == Kind::List || value.kind() == Kind::Tuple; }

std::string describe_all(const std::vector<Value>& items) {
  std::string text;
  for (size_t i = 0; i < items.size(); ++i) {
    if (i == kItemsDescribed || text.size() > kCharactersDescribed) return text + ", ...";
    text += (i > 0 ? ", " : "") + items[i].describe();
  }
  return text;
}

std::string describe_scalar(Value value) {
  const ir::Expr e = value.node()->scalar;
  if (value.is_untyped() && e.is(ir::Op::Constant) && is_float(e.dtype())) return fmt::format("{}", e.float_value());
  const bool is_formula = e.dtype() == i64 && !ir::holds(e, ir::kReads | ir::kLoops) && e->height < kHeightDescribed;
  if (is_formula || (value.is_untyped() && e.is(ir::Op::Extent))) return ir::to_string(e);
  return std::string(name_of(value.dtype()));
}

}  // namespace

Value::Value() : node_(empty_list()) {}
Value::Value(double number) : Value(wrap(ir::real(f64, number), Typing::Untyped)) {}
Value::Value(DType type) : node_(ir::make<ValueNode>(ValueNode{.kind = Kind::Type, .type = type})) {}
Value::Value(const char* text) : Value(std::string(text)) {}
Value::Value(const std::string& text)
    : node_(
          ir::make<ValueNode>(ValueNode{.kind = Kind::Text, .text = {ir::Arena::current().copy(text), text.size()}})) {}
Value::Value(std::initializer_list<Value> items) : node_(sequence(Kind::List, items)) {}
Value::Value(const std::vector<Value>& items) : node_(sequence(Kind::List, items)) {}
Value::Value(const std::vector<int64_t>& items) : Value(std::vector<Value>(items.begin(), items.end())) {}
Value Value::truth(bool value) { return wrap(ir::truth(value)); }
Value Value::whole(int64_t value) { return wrap(ir::Expr(value), Typing::Untyped); }

Value wrap(ir::Expr scalar, Typing typing) {
  return Value(ir::Arena::current().make<ValueNode, ir::Expr>(
      ValueNode{.kind = Kind::Scalar, .typing = typing, .scalar = scalar}));
}

Value wrap(ir::Tensor tensor, Typing typing) {
  if (tensor->rank() == 0) return wrap(ir::simplify(ir::read(tensor, {})), typing);
  return Value(ir::make<ValueNode>(ValueNode{.kind = Kind::Tensor, .typing = typing, .tensor = tensor}));
}

Kind Value::kind() const { return node_ == nullptr ? Kind::None : node_->kind; }

DType Value::dtype() const {
  const ValueNode& node = *numeric(*this).node_;
  const DType held = node.kind == Kind::Scalar ? node.scalar.dtype() : node.tensor->dtype;
  return node.typing != Typing::Typed && held == f64 ? f32 : held;
}

bool Value::is_untyped() const {
  if (kind() == Kind::List) return std::ranges::all_of(node_->items, &Value::is_untyped);
  return node_ != nullptr && node_->typing != Typing::Typed;
}

int Value::rank() const { return static_cast<int>(shape().size()); }

std::vector<Value> Value::shape() const {
  std::vector<Value> extents;
  if (const ir::Tensor tensor = numeric(*this).node_->tensor) {
    for (const ir::Expr extent : tensor->shape) extents.push_back(wrap(extent, Typing::Untyped));
  }
  return extents;
}

Value Value::extent(int axis) const {
  const ir::Tensor tensor = numeric(*this).node_->tensor;
  const int count = tensor != nullptr ? tensor->rank() : 0;
  if (tensor == nullptr || axis < -count || axis >= count) fail("{} has no axis {}", describe(), axis);
  return wrap(tensor->shape[axis < 0 ? axis + count : axis], Typing::Untyped);
}

std::vector<Value> Value::items() const {
  if (is_sequence(*this)) return node_->items;
  if (kind() != Kind::Tensor) fail("expected a list, found {}", describe());
  const std::optional<int64_t> count = extent(0).as_int();
  if (!count) fail("the length of {} must be known at build time", describe());
  if (*count > kMaxSlices) fail("{} is too long to use as a list; the limit is {}", describe(), kMaxSlices);
  std::vector<Value> slices;
  for (int64_t i = 0; i < *count; ++i) {
    const Value item = (*this)(i);
    slices.push_back(item.kind() == Kind::Scalar ? wrap(resolve(to_expr(item)), node_->typing) : item);
  }
  return slices;
}

Value Value::member(int position) const {
  if (!is_sequence(*this)) fail("{} is not a tuple, so it has no member {}", describe(), position);
  const int count = static_cast<int>(node_->items.size());
  if (position < -count || position >= count) {
    fail("{} has {} member{}, so there is no member {}", describe(), count, count == 1 ? "" : "s", position);
  }
  return node_->items[position < 0 ? position + count : position];
}

std::string_view Value::text() const {
  if (kind() == Kind::Type) return name_of(node_->type);
  if (kind() != Kind::Text) fail("expected text, found {}", describe());
  return node_->text;
}

DType Value::as_dtype() const {
  if (kind() == Kind::Type) return node_->type;
  const std::optional<DType> named = kind() == Kind::Text ? dtype_named(node_->text) : std::nullopt;
  if (!named) fail("expected an element type, found {}", describe());
  return *named;
}

std::string Value::describe() const {
  switch (kind()) {
    case Kind::None: return "nothing";
    case Kind::Scalar: return describe_scalar(*this);
    case Kind::Tensor: return std::string(name_of(dtype())) + ir::to_string(node_->tensor->shape);
    case Kind::List: return "[" + describe_all(node_->items) + "]";
    case Kind::Tuple: return "(" + describe_all(node_->items) + ")";
    case Kind::Text: return fmt::format("\"{}\"", node_->text);
    case Kind::Type: return "the type " + std::string(text());
    case Kind::Slice: return "a slice";
  }
  return {};
}

const void* Value::id() const {
  if (kind() == Kind::Scalar) return node_->scalar.node();
  if (kind() == Kind::Tensor) return node_->tensor;
  return node_;
}

Value list(std::initializer_list<Value> items) { return Value(sequence(Kind::List, items)); }
Value tuple(std::initializer_list<Value> members) { return Value(sequence(Kind::Tuple, members)); }
Value tuple(const std::vector<Value>& members) { return Value(sequence(Kind::Tuple, members)); }
Value slice(Value start, Value stop, Value step) { return Value(sequence(Kind::Slice, {start, stop, step})); }

Value join(Value a, Value b) {
  for (const Value side : {a, b}) {
    if (side.kind() != Kind::List && (side.kind() != Kind::Tensor || side.rank() != 1)) {
      fail("'++' joins shapes and lists, not {}", side.describe());
    }
  }
  std::vector<Value> items = a.items();
  std::ranges::copy(b.items(), std::back_inserter(items));
  return items;
}

std::vector<Value> unpack(Value value, int count) {
  if (!is_sequence(value)) fail("cannot unpack {} into {} names: it is not a tuple", value.describe(), count);
  if (std::ssize(value.node()->items) != count) {
    fail("cannot unpack {} values into {} names: {}", value.node()->items.size(), count, value.describe());
  }
  return value.node()->items;
}

}  // namespace tdsl
