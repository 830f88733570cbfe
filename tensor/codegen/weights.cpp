#include "tensor/codegen/weights.h"

#include <elf.h>

#include <cstring>

#include "tensor/ir/fail.h"

namespace tdsl::codegen {
namespace {

constexpr int64_t kAlignment = 64;
/// Code reaches its data by signed 32-bit offsets, and needs some of that reach for itself.
constexpr int64_t kMaxBytes = int64_t{1984} << 20;

int64_t padded(int64_t bytes) { return (bytes + kAlignment - 1) / kAlignment * kAlignment; }

template <class Record>
Record read(const std::string& file, size_t offset) {
  Record record;
  std::memcpy(&record, &file.at(offset), sizeof record);
  return record;
}

template <class Header, class Section>
void move_section(std::string& elf, int64_t size) {
  const auto header = read<Header>(elf, 0);
  const auto place_of = [&](size_t index) { return header.e_shoff + index * sizeof(Section); };
  // Numbers too large for the header are in the first section's.
  const auto first = read<Section>(elf, place_of(0));
  const size_t count = header.e_shnum != 0 ? header.e_shnum : first.sh_size;
  const auto names = read<Section>(elf, place_of(header.e_shstrndx != SHN_XINDEX ? header.e_shstrndx : first.sh_link));
  for (size_t index = 0; index < count; ++index) {
    auto section = read<Section>(elf, place_of(index));
    if (&elf.at(names.sh_offset + section.sh_name) != kWeightsSection) continue;
    section.sh_offset = elf.size();
    section.sh_size = size;
    std::memcpy(&elf.at(place_of(index)), &section, sizeof section);
    return;
  }
  ensure(false, "an object with weights has a section for them");
}

}  // namespace

int64_t Weights::add(const Array& array) {
  const int64_t offset = size_;
  // One that is too large is refused without being read.
  if (array.byte_size() <= kMaxBytes) {
    const std::string_view contents(array.data<char>(), array.byte_size());
    if (const auto [known, is_new] = offsets_.try_emplace(contents, offset); !is_new) return known->second;
  }
  size_ += padded(array.byte_size());
  if (size_ > kMaxBytes) fail("the module's constants take more than {} MiB, which is the limit", kMaxBytes >> 20);
  arrays_.push_back(array);
  return offset;
}

std::vector<std::string_view> Weights::pieces() const {
  static constexpr char kZeros[kAlignment] = {};
  std::vector<std::string_view> pieces;
  for (const Array& array : arrays_) {
    pieces.emplace_back(array.data<char>(), array.byte_size());
    if (const int64_t gap = padded(array.byte_size()) - array.byte_size(); gap != 0) pieces.emplace_back(kZeros, gap);
  }
  return pieces;
}

void point_weights_past_end(std::string& elf, int64_t size) {
  elf.resize(padded(std::ssize(elf)));
  if (elf.at(EI_CLASS) == ELFCLASS64) return move_section<Elf64_Ehdr, Elf64_Shdr>(elf, size);
  move_section<Elf32_Ehdr, Elf32_Shdr>(elf, size);
}

size_t total_size(const std::vector<std::string_view>& pieces) {
  size_t size = 0;
  for (const std::string_view piece : pieces) size += piece.size();
  return size;
}

std::string concatenate(const std::vector<std::string_view>& pieces) {
  std::string whole;
  whole.reserve(total_size(pieces));
  for (const std::string_view piece : pieces) whole += piece;
  return whole;
}

}  // namespace tdsl::codegen
