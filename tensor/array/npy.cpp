// NumPy's .npy: a magic word, a version, a Python dictionary and the elements.
#include <algorithm>
#include <array>
#include <charconv>
#include <deque>
#include <optional>

#include "tensor/array/element.h"
#include "tensor/array/formats.h"
#include "tensor/array/overwrite.h"
#include "tensor/array/strided.h"

namespace tdsl {
namespace formats {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kMaxRank = 64;
/// In the order of `DType`. NumPy has no bf16; the ml_dtypes package saves it as two opaque bytes.
constexpr std::array<std::string_view, 13> kTypeCodes = {"f2", "V2", "f4", "f8", "i1", "i2", "i4",
                                                         "i8", "u1", "u2", "u4", "u8", "b1"};

struct Header {
  DType type = f32;
  bool big_endian = false;
  bool fortran_order = false;
  std::vector<int64_t> shape;
};

class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  Header parse() {
    Header header;
    unsigned seen = 0;
    expect("{");
    while (!accept("}")) {
      const std::string_view key = quoted();
      expect(":");
      if (key == "descr") {
        parse_type(header);
        seen |= 1U;
      } else if (key == "fortran_order") {
        header.fortran_order = accept("True");
        if (!header.fortran_order) expect("False");
        seen |= 2U;
      } else if (key == "shape") {
        header.shape = extents();
        seen |= 4U;
      } else {
        damaged();
      }
      accept(",");
    }
    if (seen != 7) damaged();
    return header;
  }

 private:
  [[noreturn]] static void damaged() { fail("its .npy header is damaged"); }

  void skip_spaces() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

  bool accept(std::string_view word) {
    skip_spaces();
    if (!rest_.starts_with(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  void expect(std::string_view word) {
    if (!accept(word)) damaged();
  }

  std::string_view quoted() {
    if (!accept("'")) expect("\"");
    const size_t end = rest_.find_first_of("'\"");
    if (end == std::string_view::npos) damaged();
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  void parse_type(Header& header) {
    if (accept("[")) fail("it holds records; save each field as an array of its own");
    std::string_view code = quoted();
    header.big_endian = code.starts_with('>');
    if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
    if (code.starts_with('O'))
      fail("it holds pickled Python objects, which are never loaded; save an array of numbers");
    const auto* found = std::ranges::find(kTypeCodes, code);
    if (found == kTypeCodes.end()) fail("its elements are of NumPy's type '{:.16}', which is not supported", code);
    header.type = static_cast<DType>(found - kTypeCodes.begin());
  }

  std::vector<int64_t> extents() {
    std::vector<int64_t> shape;
    expect("(");
    while (!accept(")")) {
      if (shape.size() == kMaxRank) fail("it has more than {} axes", kMaxRank);
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), shape.emplace_back());
      if (error != std::errc()) damaged();
      rest_.remove_prefix(end - rest_.data());
      accept("L");  // Python 2 wrote its long integers so.
      accept(",");
    }
    return shape;
  }

  std::string_view rest_;
};

void swap_bytes(const Array& array) {
  const int size = size_of(array.dtype());
  for (int64_t at = 0; at < array.byte_size(); at += size) std::reverse(array.data() + at, array.data() + at + size);
}

Array from_column_major(const Array& array) {
  if (array.size() == 0) return array;
  std::vector<CopyLoop> loops;
  int64_t before = 1;
  for (const int64_t extent : array.shape()) {
    loops.push_back({extent, array.size() / (before * extent), before});
    before *= extent;
  }
  Array result(array.dtype(), array.shape());
  copy_strided(result.data(), array.data(), size_of(array.dtype()), loops);
  return result;
}

Array widened_to_f32(const Array& array) {
  Array result(f32, array.shape());
  for (int64_t i = 0; i < array.size(); ++i) result.data<float>()[i] = static_cast<float>(array.as_double(i));
  return result;
}

std::string header_of(const Array& array) {
  if (array.shape().size() > kMaxRank) fail("a .npy file holds at most {} axes", kMaxRank);
  std::string extents;
  for (const int64_t extent : array.shape()) extents += fmt::format("{}{}", extents.empty() ? "" : ", ", extent);
  std::string text = fmt::format(
      "{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}{}", size_of(array.dtype()) == 1 ? '|' : '<',
      kTypeCodes[static_cast<size_t>(array.dtype())], extents, array.shape().size() == 1 ? "," : "", kNpyMark);
  // The elements start at a multiple of 64 bytes.
  text.append(63 - (kMagic.size() + 4 + text.size()) % 64, ' ') += '\n';
  return std::string(kMagic) + '\1' + '\0' + little_endian(static_cast<uint16_t>(text.size())) + text;
}

}  // namespace

bool is_npy(std::string_view bytes) { return bytes.starts_with(kMagic); }

Array parse_npy(std::string_view bytes) {
  if (!is_npy(bytes)) fail("it is not a .npy array");
  const int version = number_at<uint8_t>(bytes, kMagic.size());
  if (version < 1 || version > 3)
    fail("it is in version {} of the .npy format; versions 1 to 3 are supported", version);
  const size_t start = version == 1 ? 10 : 12;
  const size_t length = version == 1 ? number_at<uint16_t>(bytes, 8) : number_at<uint32_t>(bytes, 8);
  const Header header = HeaderParser(bytes_at(bytes, start, length)).parse();

  const std::string_view elements = bytes.substr(start + length);
  const size_t needed = checked_size(header.type, header.shape) * size_of(header.type);
  if (elements.size() < needed) {
    fail("the file is cut short: {} takes {} bytes, but it has {}", type_text(header.type, header.shape), needed,
         elements.size());
  }
  const Array array = copy_of(header.type, header.shape, elements.substr(0, needed));
  if (header.big_endian) swap_bytes(array);
  return header.fortran_order ? from_column_major(array) : array;
}

void write_npy_files(const std::vector<NamedArray>& files) {
  std::deque<std::pair<std::string, Array>> contents;
  std::vector<FileToWrite> pieces;
  for (const auto& [path, array] : files) {
    const Array stored = array.dtype() == bf16 ? widened_to_f32(array) : array;
    pieces.push_back({path, {contents.emplace_back(header_of(stored), stored).first, bytes_of(stored)}});
  }
  write_files(pieces);
}

}  // namespace formats

void write_npy(const std::string& path, const Array& array) { formats::write_npy_files({{path, array}}); }

}  // namespace tdsl
