#include "driver/quantize/samples.h"

#include <algorithm>

#include "driver/console.h"
#include "driver/inputs.h"
#include "tensor/array/element.h"
#include "tensor/array/formats.h"

namespace tdsl::driver::quantization {
namespace {

/// An open batch is cut into about this many calls, unless they would then have over `kMostRows`.
constexpr int64_t kCalls = 64;
constexpr int64_t kMostRows = 32;

struct Column {
  std::string name;
  Array array;
  /// How many rows a call takes; 0 if each takes the whole array.
  int64_t rows = 0;
  /// A row is all of a call's argument.
  bool is_stack = false;

  int64_t calls() const { return (array.shape()[0] + rows - 1) / rows; }

  Array argument(int64_t call) const {
    if (rows == 0) return array;
    std::vector<int64_t> shape = array.shape();
    const int64_t row_bytes = array.byte_size() / shape[0];
    shape[0] = std::min(rows, shape[0] - call * rows);
    const std::string_view bytes = formats::bytes_of(array).substr(call * rows * row_bytes, shape[0] * row_bytes);
    if (is_stack) shape.erase(shape.begin());
    return formats::copy_of(array.dtype(), shape, bytes);
  }
};

Column column_for(const std::string& name, const Array& array, Value parameter) {
  const std::vector<int64_t>& shape = array.shape();
  const int rank = parameter.rank();
  const int extra = static_cast<int>(shape.size()) - rank;
  const int64_t batch = extra == 0 && rank > 0 ? parameter.extent(0).as_int().value_or(0) : 0;
  bool fits = (extra == 0 || extra == 1) && (batch == 0 || shape[0] % batch == 0);
  for (int axis = 1 - extra; fits && axis < rank; ++axis)
    fits = parameter.extent(axis).as_int().value_or(shape[axis + extra]) == shape[axis + extra];
  if (!fits) {
    Error error(fmt::format("the samples of '{}' are {}, but the input is {}", name, type_text(array.dtype(), shape),
                            rank == 0 ? "a scalar" : parameter.describe()));
    error.help.emplace_back("join the samples along the first axis, or stack them along a new one");
    throw Error(std::move(error));
  }
  if (!shape.empty() && shape[0] == 0) fail("there are no samples of '{}'", name);
  Column column{name,
                converted(array, parameter.dtype(), fmt::format("the input '{}'", name), [](std::string_view) {})};
  column.is_stack = extra == 1;
  if (column.is_stack) {
    column.rows = 1;
  } else if (batch != 0) {
    column.rows = shape[0] == batch ? 0 : batch;
  } else if (rank > 1) {
    column.rows = std::clamp<int64_t>(shape[0] / kCalls, 1, kMostRows);
  }
  return column;
}

Array array_for(const std::string& name, const std::string& path, const std::vector<NamedArray>& given, bool is_alone) {
  if (!path.empty()) return read_array(path, is_alone && !formats::needs_key(path) ? "" : name);
  const auto found = std::ranges::find(given, name, &NamedArray::name);
  if (found != given.end()) return found->array;
  if (is_alone && given.size() == 1 && given[0].name.empty()) return given[0].array;
  fail("there are no samples of the input '{}'", name);
}

}  // namespace

std::vector<Arguments> sample_calls(const syntax::Def& declared, const Def& def, const std::string& path,
                                    const std::vector<NamedArray>& given) {
  std::vector<Column> columns;
  std::vector<std::string> names;
  for (size_t n = 0; n < declared.parameters.size(); ++n) {
    const std::string& name = names.emplace_back(declared.parameters[n].name.text);
    const Array array = array_for(name, path, given, declared.parameters.size() == 1);
    columns.push_back(column_for(name, array, def.parameters()[n]));
  }
  for (const NamedArray& each : given) {
    if (!each.name.empty() && std::ranges::count(names, each.name) == 0)
      fail_unknown(fmt::format("'{}' has no input '{}'", def.name(), each.name), each.name, names);
  }
  // A vector with an open extent is cut only beside a batch of its length.
  for (Column& vector : columns) {
    const Value parameter = def.parameters()[&vector - columns.data()];
    if (vector.is_stack || parameter.rank() != 1 || parameter.extent(0).as_int()) continue;
    for (size_t n = 0; n < columns.size(); ++n) {
      const Value other = def.parameters()[n];
      if (other.rank() > 1 && !columns[n].is_stack && columns[n].array.shape()[0] == vector.array.shape()[0])
        vector.rows = columns[n].rows;
    }
  }

  const Column* first = nullptr;
  for (const Column& column : columns) {
    if (column.rows == 0) continue;
    if (first == nullptr) first = &column;
    if (column.calls() == first->calls()) continue;
    fail("the samples of '{}' make {} calls, but those of '{}' make {}", first->name, first->calls(), column.name,
         column.calls());
  }
  std::vector<Arguments> calls(first == nullptr ? 1 : first->calls());
  for (int64_t call = 0; call < std::ssize(calls); ++call) {
    for (const Column& column : columns) calls[call].push_back(column.argument(call));
  }
  return calls;
}

}  // namespace tdsl::driver::quantization
