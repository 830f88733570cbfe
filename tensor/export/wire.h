// The protobuf encoding, as far as writing ONNX needs it. Every generator loads this library, so it links no schema.
#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include <string_view>

namespace tdsl::onnx_export {

class Message {
 public:
  Message& integer(int field, int64_t value) {
    key(field, 0);
    varint(value);
    return *this;
  }

  Message& real(int field, float value) {
    key(field, 5);
    for (int shift = 0; shift < 32; shift += 8) bytes_ += static_cast<char>(std::bit_cast<uint32_t>(value) >> shift);
    return *this;
  }

  Message& text(int field, std::string_view value) {
    key(field, 2);
    varint(value.size());
    bytes_ += value;
    return *this;
  }

  Message& message(int field, const Message& value) { return text(field, value.bytes_); }

  const std::string& bytes() const { return bytes_; }

 private:
  void key(int field, int wire_type) { varint(field << 3 | wire_type); }

  void varint(uint64_t value) {
    for (; value >= 0x80; value >>= 7) bytes_ += static_cast<char>(value | 0x80);
    bytes_ += static_cast<char>(value);
  }

  std::string bytes_;
};

}  // namespace tdsl::onnx_export
