// safetensors: the length of a JSON index, the index, and the elements.
#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "tensor/array/element.h"
#include "tensor/array/formats.h"
#include "tensor/array/overwrite.h"

namespace tdsl {
namespace formats {
namespace {

using nlohmann::json;

constexpr size_t kIndexStart = sizeof(uint64_t);
/// The format's own limit.
constexpr uint64_t kLargestIndex = 100'000'000;
constexpr int kDeepestIndex = 8;
constexpr const char* kMetadata = "__metadata__";
/// In the order of `DType`.
constexpr std::array<std::string_view, 13> kTypeNames = {"F16", "BF16", "F32", "F64", "I8",  "I16", "I32",
                                                         "I64", "U8",   "U16", "U32", "U64", "BOOL"};

struct Entry {
  std::string type;
  std::vector<int64_t> shape;
  std::vector<int64_t> offsets;
};

[[noreturn]] void damaged() { fail("its safetensors index is damaged"); }

std::vector<int64_t> whole_numbers(const json& description, const char* key) {
  const auto list = description.find(key);
  if (list == description.end() || !list->is_array()) damaged();
  std::vector<int64_t> numbers;
  for (const json& item : *list) {
    if (!item.is_number_unsigned() || item.get<uint64_t>() > INT64_MAX) damaged();
    numbers.push_back(item.get<int64_t>());
  }
  return numbers;
}

Entry entry_from(const json& description) {
  const auto type = description.find("dtype");
  if (type == description.end() || !type->is_string()) damaged();
  Entry entry{type->get<std::string>(), whole_numbers(description, "shape"),
              whole_numbers(description, "data_offsets")};
  if (entry.offsets.size() != 2 || entry.offsets[0] > entry.offsets[1]) damaged();
  return entry;
}

/// The parser does not recurse, but would spend tens of bytes on each bracket.
bool nests_too_deep(std::string_view text) {
  int depth = 0;
  bool in_string = false;
  for (size_t i = 0; i < text.size() && depth <= kDeepestIndex; ++i) {
    if (text[i] == '\\') {
      ++i;
    } else if (text[i] == '"') {
      in_string = !in_string;
    } else if (!in_string) {
      depth += static_cast<int>(text[i] == '[' || text[i] == '{') - static_cast<int>(text[i] == ']' || text[i] == '}');
    }
  }
  return depth > kDeepestIndex;
}

Array read_entry(const FileBytes& file, std::string_view data, const Entry& entry) {
  const auto* name = std::ranges::find(kTypeNames, entry.type);
  if (name == kTypeNames.end()) fail("its elements are of type '{:.16}', which is not supported", entry.type);
  const auto type = static_cast<DType>(name - kTypeNames.begin());
  const std::string_view bytes = bytes_at(data, entry.offsets[0], entry.offsets[1] - entry.offsets[0]);
  const size_t needed = checked_size(type, entry.shape) * size_of(type);
  if (bytes.size() != needed) {
    fail("{} takes {} bytes, but the index gives it {}", type_text(type, entry.shape), needed, bytes.size());
  }
  const bool aligned = reinterpret_cast<uintptr_t>(bytes.data()) % size_of(type) == 0;
  return aligned && type != boolean ? Array(type, entry.shape, file.share(bytes.data()))
                                    : copy_of(type, entry.shape, bytes);
}

}  // namespace

bool is_safetensors(std::string_view bytes) {
  return bytes.size() > kIndexStart && bytes[kIndexStart] == '{' && number_at<uint64_t>(bytes, 0) <= kLargestIndex;
}

Archive index_safetensors(const FileBytes& file) {
  const std::string_view text = bytes_at(file.view(), kIndexStart, number_at<uint64_t>(file.view(), 0));
  const std::string_view data = file.view().substr(kIndexStart + text.size());
  if (nests_too_deep(text)) damaged();
  const json index = json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!index.is_object()) damaged();
  Archive archive;
  for (auto item = index.begin(); item != index.end(); ++item) {
    if (item.key() == kMetadata) continue;
    archive[item.key()] = [file, data, entry = entry_from(item.value())] { return read_entry(file, data, entry); };
  }
  return archive;
}

}  // namespace formats

void write_safetensors(const std::string& path, const std::vector<NamedArray>& arrays) {
  // The format allows no gaps, so the widest elements go first and all stay aligned.
  std::vector<NamedArray> ordered = arrays;
  std::ranges::sort(ordered, {}, [](const NamedArray& item) {
    return std::pair(-size_of(item.array.dtype()), std::string_view(item.name));
  });

  nlohmann::json index;
  index[formats::kMetadata]["origin"] = kSafetensorsMark;
  std::vector<std::string_view> pieces(1);
  int64_t offset = 0;
  for (const auto& [name, array] : ordered) {
    if (index.contains(name)) fail("cannot write '{}': the key '{}' is taken", path, name);
    index[name] = {{"dtype", formats::kTypeNames[static_cast<size_t>(array.dtype())]},
                   {"shape", array.shape()},
                   {"data_offsets", {offset, offset + array.byte_size()}}};
    offset += array.byte_size();
    pieces.push_back(formats::bytes_of(array));
  }
  std::string header;
  try {
    header = index.dump();
  } catch (const nlohmann::json::type_error&) {
    fail("cannot write '{}': a key is not valid UTF-8", path);
  }
  header.append(63 - (formats::kIndexStart + header.size() + 63) % 64, ' ');
  header.insert(0, formats::little_endian(uint64_t{header.size()}));
  pieces[0] = header;
  write_file(path, pieces);
}

}  // namespace tdsl
