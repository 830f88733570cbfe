#include "tensor/codegen/elf.h"

#include <elf.h>

#include <cstring>

#include "tensor/array/formats.h"
#include "tensor/array/pages.h"

namespace tdsl::codegen {
namespace {

using formats::number_at;

constexpr size_t kObjectPadding = 64;

void pad(std::string& file, size_t unit) { file.resize((file.size() + unit - 1) / unit * unit); }

template <class Record>
void put(std::string& file, size_t offset, const Record& record) {
  std::memcpy(&file.at(offset), &record, sizeof record);
}

/// Gives the section as it now is.
template <class Header, class Section>
Section move_section(std::string& elf, int64_t size, int64_t alignment) {
  const auto header = number_at<Header>(elf, 0);
  const auto place_of = [&](size_t index) { return header.e_shoff + index * sizeof(Section); };
  // Numbers too large for the header are in the first section's.
  const auto first = number_at<Section>(elf, place_of(0));
  const size_t count = header.e_shnum != 0 ? header.e_shnum : first.sh_size;
  const auto names =
      number_at<Section>(elf, place_of(header.e_shstrndx != SHN_XINDEX ? header.e_shstrndx : first.sh_link));
  for (size_t index = 0; index < count; ++index) {
    auto section = number_at<Section>(elf, place_of(index));
    if (&elf.at(names.sh_offset + section.sh_name) != kWeightsSection) continue;
    section.sh_offset = elf.size();
    section.sh_size = size;
    section.sh_addralign = alignment;
    put(elf, place_of(index), section);
    return section;
  }
  ensure(false, "a file with weights has a section for them");
  return {};
}

}  // namespace

void point_weights_past_end(std::string& object, int64_t size, int64_t alignment) {
  pad(object, kObjectPadding);
  if (object.at(EI_CLASS) == ELFCLASS64) {
    move_section<Elf64_Ehdr, Elf64_Shdr>(object, size, alignment);
  } else {
    move_section<Elf32_Ehdr, Elf32_Shdr>(object, size, alignment);
  }
}

std::string point_segment_past_end(std::string& library, int64_t size) {
  pad(library, kHugePage);
  const auto section = move_section<Elf64_Ehdr, Elf64_Shdr>(library, size, kHugePage);
  auto header = number_at<Elf64_Ehdr>(library, 0);
  size_t last = 0;
  for (size_t index = 0; index < header.e_phnum; ++index) {
    const size_t place = header.e_phoff + index * sizeof(Elf64_Phdr);
    if (number_at<Elf64_Phdr>(library, place).p_type == PT_LOAD) last = place;
  }
  auto segment = number_at<Elf64_Phdr>(library, last);
  ensure(segment.p_vaddr == section.sh_addr && segment.p_vaddr % kHugePage == 0, "the weights are the last segment");
  segment.p_offset = section.sh_offset;
  segment.p_filesz = segment.p_memsz = size;
  segment.p_flags = PF_R;
  segment.p_align = kHugePage;
  put(library, last, segment);

  // The table of sections stays last, which is how a loader knows that the file is whole.
  std::string table(formats::bytes_at(library, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr)));
  header.e_shoff = library.size() + size;
  put(library, 0, header);
  return table;
}

}  // namespace tdsl::codegen
