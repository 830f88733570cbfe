#include "frontend/onnx/stored.h"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <numeric>

#include "frontend/import/files.h"

namespace tdsl::onnx {
namespace {

using Proto = ::onnx::TensorProto;

/// An array of this many bytes shares them with its message. Smaller ones do not keep the whole model alive.
constexpr size_t kLeastShared = 1 << 16;

int64_t count_of(const Ints& shape) {
  constexpr int64_t kMost = int64_t{1} << 48;
  int64_t count = 1;
  for (const int64_t extent : shape) {
    if (extent < 0 || __builtin_mul_overflow(count, extent, &count) || count > kMost) {
      refuse("its shape is negative or too large");
    }
  }
  return count;
}

uint64_t external_number(const std::string& text) {
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) refuse("'{}' is not an offset or a length", text);
  return number;
}

void expect_size(uint64_t found, uint64_t wanted, std::string_view unit) {
  if (found != wanted) refuse("it holds {} {}, and its shape needs {}", found, unit, wanted);
}

Array read_external(const Proto& proto, DType type, int64_t count, const std::string& model_path) {
  const uint64_t size = count * size_of(type);
  std::string location;
  uint64_t offset = 0;
  for (const auto& entry : proto.external_data()) {
    if (entry.key() == "location") location = entry.value();
    if (entry.key() == "offset") offset = external_number(entry.value());
    if (entry.key() == "length") expect_size(external_number(entry.value()), size, "bytes");
  }
  return read_external_data(model_path, location, offset, type, count);
}

/// A field of numbers, each of which holds one element in its low bytes.
template <class Field>
Array read_field(const Field& field, DType type, int64_t count) {
  expect_size(field.size(), count, "values");
  Array array(type, {count});
  for (int i = 0; i < field.size(); ++i)
    std::memcpy(array.data() + int64_t{i} * size_of(type), &field[i], size_of(type));
  return array;
}

/// Where a tensor came from.
struct Origin {
  std::string model_path;
  /// Keeps its message alive.
  std::shared_ptr<const void> owner;
};

Array read_stored(const Proto& proto, DType type, int64_t count, const Origin& origin) {
  if (proto.data_location() == Proto::EXTERNAL) return read_external(proto, type, count, origin.model_path);
  if (const std::string& raw = proto.raw_data(); !raw.empty()) {
    expect_size(raw.size(), count * size_of(type), "bytes");
    if (raw.size() >= kLeastShared && type != boolean) {
      // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): the message was parsed only to be taken apart.
      return {type, {count}, {origin.owner, reinterpret_cast<std::byte*>(const_cast<char*>(raw.data()))}};
    }
    Array array(type, {count});
    std::memcpy(array.data(), raw.data(), raw.size());
    return array;
  }
  switch (type) {
    case f32: return read_field(proto.float_data(), type, count);
    case f64: return read_field(proto.double_data(), type, count);
    case i64: return read_field(proto.int64_data(), type, count);
    case u32:
    case u64: return read_field(proto.uint64_data(), type, count);
    default: return read_field(proto.int32_data(), type, count);
  }
}

Array unpacked(const Array& bytes, DType type, int bits, int64_t count) {
  Array array(type, {count});
  for (int64_t i = 0; i < count; ++i) {
    const int field = (bytes.data<uint8_t>()[i * bits / 8] >> (i * bits % 8)) & ((1 << bits) - 1);
    const bool is_negative = type == i8 && field >= 1 << (bits - 1);
    array.data<uint8_t>()[i] = static_cast<uint8_t>(is_negative ? field - (1 << bits) : field);
  }
  return array;
}

Array decode(const Proto& proto, const Origin& origin) {
  const ElementType& type = described_type(proto.data_type());
  const Ints shape(proto.dims().begin(), proto.dims().end());
  const int64_t count = count_of(shape);
  if (type.is_text()) {
    expect_size(proto.string_data_size(), count, "values");
    const Array indices(i64, shape);
    std::iota(indices.data<int64_t>(), indices.data<int64_t>() + count, 0);
    return indices;
  }
  if (type.holder && type.bits != 0) {
    const Array bytes = read_stored(proto, u8, (count * type.bits + 7) / 8, origin);
    return unpacked(bytes, *type.holder, type.bits, count).reshaped(shape);
  }
  const Array array = read_stored(proto, element_type(proto.data_type()), count, origin);
  for (int64_t i = 0; array.dtype() == boolean && i < count; ++i) {
    array.data<uint8_t>()[i] = std::min<uint8_t>(array.data<uint8_t>()[i], 1);
  }
  return array.reshaped(shape);
}

Array decode(const ::onnx::SparseTensorProto& proto, const Origin& origin) {
  const Array values = decode(proto.values(), origin);
  const Array indices = decode(proto.indices(), origin);
  if (proto.values().data_type() == kTextType) refuse("sparse text is not supported");
  const Ints shape(proto.dims().begin(), proto.dims().end());
  // An index is one position in the flattened tensor, or has one member for each axis.
  const Ints extents = indices.shape().size() == 1 ? Ints{count_of(shape)} : shape;
  expect_size(indices.size(), values.size() * extents.size(), "indices");
  Array dense(values.dtype(), shape);
  const int64_t width = size_of(values.dtype());
  for (int64_t i = 0, next = 0; i < values.size(); ++i) {
    int64_t position = 0;
    for (const int64_t extent : extents) {
      const int64_t index = indices.as_int(next++);
      if (index < 0 || index >= extent) refuse("its index {} is out of range", index);
      position = position * extent + index;
    }
    std::memcpy(dense.data() + position * width, values.data() + i * width, width);
  }
  return dense;
}

template <class Message>
StoredTensor deferred(const Proto& values, std::shared_ptr<const Message> proto, const std::string& model_path) {
  const auto load = [proto = std::move(proto), model_path, name = values.name()] {
    try {
      return decode(*proto, {model_path, proto});
    } catch (Error& error) {
      error.message = fmt::format("the tensor '{}': {}", name, error.message);
      throw;
    }
  };
  Meaning meaning = {carried_type(values.data_type())};
  if (values.data_type() == kTextType)
    meaning.names = std::make_shared<Names>(values.string_data().begin(), values.string_data().end());
  return {values.name(), meaning, load};
}

}  // namespace

StoredTensor stored_tensor(std::shared_ptr<const Proto> proto, const std::string& model_path) {
  const Proto& values = *proto;
  return deferred(values, std::move(proto), model_path);
}

StoredTensor stored_tensor(std::shared_ptr<const ::onnx::SparseTensorProto> proto, const std::string& model_path) {
  const Proto& values = proto->values();
  return deferred(values, std::move(proto), model_path);
}

}  // namespace tdsl::onnx
