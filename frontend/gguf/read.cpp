#include "frontend/gguf/read.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "frontend/import/files.h"
#include "frontend/import/refusal.h"
#include "tdsl/mapping.h"

namespace tdsl::gguf {
namespace {

namespace fs = std::filesystem;
using imports::refuse;

constexpr uint64_t kMaxRecords = 1 << 16;
constexpr uint64_t kMaxItems = 1 << 22;
constexpr uint64_t kMaxElements = uint64_t{1} << 48;
constexpr uint32_t kMaxRank = 4;
constexpr uint32_t kText = 8;
constexpr uint32_t kList = 9;
/// By the number of a key's type. The places of texts and lists are not used.
constexpr DType kNumberTypes[] = {u8, i8, u16, i16, u32, i32, f32, boolean, u8, u8, u64, i64, f64};

struct TensorType {
  uint32_t number;
  std::string_view format;
  DType element;
  /// Of one block.
  int weights;
  int bytes;
};

constexpr TensorType kTensorTypes[] = {
    {0, "", f32, 1, 4},         {1, "", f16, 1, 2},         {30, "", bf16, 1, 2},         {2, "q4_0", u8, 32, 18},
    {3, "q4_1", u8, 32, 20},    {6, "q5_0", u8, 32, 22},    {7, "q5_1", u8, 32, 24},      {8, "q8_0", u8, 32, 34},
    {10, "q2_k", u8, 256, 84},  {11, "q3_k", u8, 256, 110}, {12, "q4_k", u8, 256, 144},   {13, "q5_k", u8, 256, 176},
    {14, "q6_k", u8, 256, 210}, {20, "iq4_nl", u8, 32, 18}, {23, "iq4_xs", u8, 256, 136}, {39, "mxfp4", u8, 32, 17},
};

constexpr std::pair<uint32_t, std::string_view> kOtherTypes[] = {
    {9, "Q8_1"},   {15, "Q8_K"},  {16, "IQ2_XXS"}, {17, "IQ2_XS"},   {18, "IQ3_XXS"},  {19, "IQ1_S"},
    {21, "IQ3_S"}, {22, "IQ2_S"}, {24, "I8"},      {25, "I16"},      {26, "I32"},      {27, "I64"},
    {28, "F64"},   {29, "IQ1_M"}, {34, "TQ1_0"},   {31, "Q4_0_4_4"}, {32, "Q4_0_4_8"}, {33, "Q4_0_8_8"},
    {35, "TQ2_0"}, {40, "NVFP4"}, {41, "Q1_0"},    {42, "Q2_0"},
};

class Cursor {
 public:
  explicit Cursor(std::string_view bytes) : rest_(bytes) {}

  std::string_view take(uint64_t count) {
    if (count > rest_.size()) refuse("the file is cut short or damaged: it ends inside its header");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  template <class T>
  T number() {
    T value;
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }

  uint64_t count(uint64_t most, std::string_view what) {
    const auto value = number<uint64_t>();
    if (value > most) refuse("the file is damaged: it claims {} {}, and the limit is {}", value, what, most);
    return value;
  }

  std::string_view text() { return take(number<uint64_t>()); }
  size_t left() const { return rest_.size(); }

 private:
  std::string_view rest_;
};

Array copy_of(DType type, std::vector<int64_t> shape, std::string_view bytes) {
  Array array(type, std::move(shape));
  std::ranges::transform(bytes, array.data<char>(), [&](char byte) { return type == boolean ? byte != 0 : byte; });
  return array;
}

Entry read_entry(Cursor& cursor, std::string_view key) {
  auto type = cursor.number<uint32_t>();
  Entry entry{.is_list = type == kList};
  if (entry.is_list) type = cursor.number<uint32_t>();
  if (type == kList || type >= std::size(kNumberTypes))
    refuse("the file is damaged: the key '{:.80}' has the unknown type {}", key, type);
  const uint64_t count = entry.is_list ? cursor.count(kMaxItems, "items in one list") : 1;
  entry.is_text = type == kText;
  if (entry.is_text) {
    while (entry.texts.size() < count) entry.texts.push_back(cursor.text());
  } else {
    const DType element = kNumberTypes[type];
    entry.numbers = copy_of(element, {static_cast<int64_t>(count)}, cursor.take(count * size_of(element)));
  }
  return entry;
}

const TensorType& tensor_type(uint32_t number, std::string_view tensor) {
  const auto* type = std::ranges::find(kTensorTypes, number, &TensorType::number);
  if (type != std::end(kTensorTypes)) return *type;
  const auto* other = std::ranges::find(kOtherTypes, number, [](const auto& each) { return each.first; });
  imports::refuse_with_help(
      fmt::format("the tensor '{:.80}' has the type {}, which is not supported", tensor,
                  other != std::end(kOtherTypes) ? std::string(other->second) : std::to_string(number)),
      "choose another file of the model, such as its Q4_K_M or Q8_0");
}

struct Record {
  std::string_view name;
  std::vector<int64_t> shape;
  const TensorType* type = nullptr;
  uint64_t offset = 0;
  uint64_t bytes = 0;
};

Record read_record(Cursor& cursor) {
  Record record{cursor.text()};
  const auto rank = cursor.number<uint32_t>();
  if (rank < 1 || rank > kMaxRank) refuse("the file is damaged: the tensor '{:.80}' has {} axes", record.name, rank);
  uint64_t size = 1;
  for (uint32_t axis = 0; axis < rank; ++axis) {
    const auto extent = cursor.number<int64_t>();
    if (extent < 1 || static_cast<uint64_t>(extent) > kMaxElements / size)
      refuse("the file is damaged: the tensor '{:.80}' has an extent of {}", record.name, extent);
    size *= extent;
    record.shape.insert(record.shape.begin(), extent);
  }
  record.type = &tensor_type(cursor.number<uint32_t>(), record.name);
  if (record.shape.back() % record.type->weights != 0) {
    refuse("the tensor '{:.80}' has rows of {}, which are not whole blocks of {}", record.name, record.shape.back(),
           record.type->format);
  }
  record.bytes = size / record.type->weights * record.type->bytes;
  record.offset = cursor.number<uint64_t>();
  return record;
}

Tensor tensor_at(const Array& part, uint64_t start, const Record& record) {
  const auto size = static_cast<uint64_t>(part.size());
  if (start > size || record.bytes > size - start) {
    refuse("the file is cut short: it has {} bytes, and the tensor '{:.80}' ends at {}", size, record.name,
           start + record.bytes);
  }
  const DType element = record.type->element;
  const std::vector<int64_t> shape = element == u8 ? std::vector{static_cast<int64_t>(record.bytes)} : record.shape;
  return {record.shape, record.type->format,
          start % size_of(element) != 0 ? copy_of(element, shape, imports::text_of(part).substr(start, record.bytes))
                                        : Array(element, shape, {std::make_shared<Array>(part), part.data() + start})};
}

Array read_bytes(const std::string& path) {
  imports::open_file(path);
  std::error_code error;
  const uintmax_t size = fs::file_size(path, error);
  if (error) refuse("'{}' is not a regular file", path);
  return read_elements(path, 0, u8, static_cast<int64_t>(size));
}

void check_version(uint32_t version) {
  if (version != 0 && (version & 0xFFFF) == 0) refuse("it is big-endian, which is not supported");
  if (version != 2 && version != 3) refuse("it has version {} of GGUF; versions 2 and 3 are supported", version);
}

std::optional<int64_t> whole_in(const std::map<std::string_view, Entry>& keys, std::string_view key) {
  const auto found = keys.find(key);
  if (found == keys.end()) return std::nullopt;
  const Entry& entry = found->second;
  if (entry.is_list || entry.is_text || is_float(entry.numbers.dtype()))
    refuse("the key '{}' must be a whole number", key);
  return entry.numbers.as_int(0);
}

std::string part_ending(int64_t number, int64_t count) { return fmt::format("-{:05}-of-{:05}.gguf", number, count); }

}  // namespace

File::File(const std::string& path) {
  keys_ = add_part(path);
  if (const int64_t count = whole("split.count").value_or(1); count > 1) add_later_parts(count);
}

File::Keys File::add_part(const std::string& path) {
  paths_.push_back(path);
  const Array& part = parts_.emplace_back(read_bytes(path));
  const std::string_view bytes = imports::text_of(part);
  imports::refuse_lfs_pointer(bytes, "it");
  if (!bytes.starts_with("GGUF")) refuse("it is not a GGUF file");
  Cursor cursor(bytes.substr(4));
  check_version(cursor.number<uint32_t>());
  const uint64_t tensor_count = cursor.count(kMaxRecords, "tensors");
  const uint64_t key_count = cursor.count(kMaxRecords, "keys");

  Keys keys;
  while (keys.size() < key_count) {
    const std::string_view key = cursor.text();
    if (!keys.emplace(key, read_entry(cursor, key)).second) refuse("the key '{:.80}' is there twice", key);
  }
  std::vector<Record> records;
  while (records.size() < tensor_count) records.push_back(read_record(cursor));

  const auto alignment = static_cast<uint64_t>(whole_in(keys, "general.alignment").value_or(32));
  if (!std::has_single_bit(alignment) || alignment > UINT32_MAX) refuse("its alignment, {}, is not valid", alignment);
  const auto padded = [&](uint64_t size) { return (size + alignment - 1) / alignment * alignment; };
  const uint64_t start = padded(bytes.size() - cursor.left());
  uint64_t offset = 0;
  for (const Record& record : records) {
    if (record.offset != offset)
      refuse("the file is damaged: the tensor '{:.80}' does not start where the one before it ends", record.name);
    if (!tensors_.emplace(record.name, tensor_at(part, start + offset, record)).second)
      refuse("the tensor '{:.80}' is there twice", record.name);
    offset += padded(record.bytes);
  }
  return keys;
}

void File::add_later_parts(int64_t count) {
  const std::string first = paths_[0];
  if (whole("split.no").value_or(0) != 0 || !first.ends_with(part_ending(1, count))) {
    imports::refuse_with_help(fmt::format("it is one of {} parts, and not named as the first", count),
                              fmt::format("give the file whose name ends in '{}'", part_ending(1, count)));
  }
  for (int64_t n = 1; n < count; ++n) {
    const std::string file = name() + part_ending(n + 1, count);
    const std::string path = imports::companion_file(first, file, "its part");
    try {
      const Keys keys = add_part(path);
      if (whole_in(keys, "split.no") != n || whole_in(keys, "split.count") != count)
        refuse("it is not part {} of {}", n + 1, count);
    } catch (Error& error) {
      error.message = fmt::format("in '{}': {}", file, error.message);
      throw;
    }
  }
  const int64_t stated = whole("split.tensors.count").value_or(std::ssize(tensors_));
  if (stated != std::ssize(tensors_)) refuse("its parts hold {} tensors, but should hold {}", tensors_.size(), stated);
}

std::string File::name() const {
  const std::string file = fs::path(paths_[0]).filename();
  const std::string ending = part_ending(1, whole("split.count").value_or(1));
  return file.ends_with(ending) ? file.substr(0, file.size() - ending.size()) : fs::path(file).stem().string();
}

const Entry* File::find(std::string_view key) const {
  const auto found = keys_.find(key);
  return found == keys_.end() ? nullptr : &found->second;
}

std::optional<int64_t> File::whole(std::string_view key) const { return whole_in(keys_, key); }

std::optional<std::string_view> File::text(std::string_view key) const {
  const Entry* entry = find(key);
  if (entry == nullptr) return std::nullopt;
  if (entry->is_list || !entry->is_text) refuse("the key '{}' must be text", key);
  return entry->texts[0];
}

std::vector<std::string_view> File::texts(std::string_view key) const {
  const Entry* entry = find(key);
  if (entry == nullptr) return {};
  if (!entry->is_list || !entry->is_text) refuse("the key '{}' must be a list of texts", key);
  return entry->texts;
}

Array File::numbers(std::string_view key) const {
  const Entry* entry = find(key);
  if (entry == nullptr) return {};
  if (!entry->is_list || entry->is_text) refuse("the key '{}' must be a list of numbers", key);
  return entry->numbers;
}

}  // namespace tdsl::gguf
