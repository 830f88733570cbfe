// NumPy's .npz: a zip file of .npy files, stored or deflated.
#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>

#include "tensor/array/element.h"
#include "tensor/array/formats.h"

namespace tdsl::formats {
namespace {

constexpr std::string_view kLocalHeader = "PK\3\4";
constexpr std::string_view kDirectoryEntry = "PK\1\2";
constexpr std::string_view kDirectoryEnd = "PK\5\6";
constexpr std::string_view kLargeDirectoryLocator = "PK\6\7";
constexpr size_t kLocatorSize = 20;
/// Stands in a 32-bit field whose value is in the Zip64 extension.
constexpr uint32_t kExtended = 0xffffffff;
/// Deflate cannot pack tighter, so a greater stated size is false.
constexpr uint64_t kBestRatio = 1032;

struct Member {
  bool encrypted;
  uint16_t method;
  uint32_t checksum;
  uint64_t packed_size;
  uint64_t size;
  uint64_t header_offset;
};

[[noreturn]] void damaged() { fail("the archive is damaged or cut short"); }

void read_large_fields(std::string_view extras, Member& member) {
  while (extras.size() >= 4) {
    const std::string_view fields = bytes_at(extras, 4, number_at<uint16_t>(extras, 2));
    if (number_at<uint16_t>(extras, 0) == 1) {
      size_t at = 0;
      for (uint64_t* field : {&member.size, &member.packed_size, &member.header_offset}) {
        if (*field != kExtended) continue;
        *field = number_at<uint64_t>(fields, at);
        at += sizeof(uint64_t);
      }
    }
    extras.remove_prefix(4 + fields.size());
  }
}

std::string_view directory_of(std::string_view bytes) {
  const size_t end = bytes.rfind(kDirectoryEnd);
  if (end == std::string_view::npos) damaged();
  if (end >= kLocatorSize && bytes.substr(end - kLocatorSize).starts_with(kLargeDirectoryLocator)) {
    const std::string_view record = bytes_at(bytes, number_at<uint64_t>(bytes, end - kLocatorSize + 8), 56);
    return bytes_at(bytes, number_at<uint64_t>(record, 48), number_at<uint64_t>(record, 40));
  }
  return bytes_at(bytes, number_at<uint32_t>(bytes, end + 16), number_at<uint32_t>(bytes, end + 12));
}

Array inflated(std::string_view packed, uint64_t size) {
  if (size / kBestRatio > packed.size()) damaged();
  Array bytes(u8, {static_cast<int64_t>(size)});
  z_stream stream{};
  stream.next_in = reinterpret_cast<const Bytef*>(packed.data());
  stream.next_out = bytes.data<Bytef>();
  int status = inflateInit2(&stream, -MAX_WBITS);
  while (status == Z_OK) {
    stream.avail_in = static_cast<uInt>(std::min<uint64_t>(packed.size() - stream.total_in, UINT32_MAX));
    stream.avail_out = static_cast<uInt>(std::min<uint64_t>(size - stream.total_out, UINT32_MAX));
    status = inflate(&stream, Z_NO_FLUSH);
  }
  const bool whole = status == Z_STREAM_END && stream.total_out == size;
  inflateEnd(&stream);
  if (!whole) damaged();
  return bytes;
}

Array parse_checked(std::string_view npy, uint32_t checksum) {
  if (crc32_z(0, reinterpret_cast<const Bytef*>(npy.data()), npy.size()) != checksum) damaged();
  return parse_npy(npy);
}

Array read_member(std::string_view bytes, const Member& member) {
  if (member.encrypted) fail("the archive is encrypted");
  const std::string_view header = bytes_at(bytes, member.header_offset, 30);
  if (!header.starts_with(kLocalHeader)) damaged();
  const uint64_t start =
      member.header_offset + header.size() + number_at<uint16_t>(header, 26) + number_at<uint16_t>(header, 28);
  const std::string_view packed = bytes_at(bytes, start, member.packed_size);
  if (member.method == 0) return parse_checked(packed, member.checksum);
  if (member.method != Z_DEFLATED) fail("it is compressed by zip method {}; only deflate is supported", member.method);
  return parse_checked(bytes_of(inflated(packed, member.size)), member.checksum);
}

}  // namespace

bool is_zip(std::string_view bytes) { return bytes.starts_with(kLocalHeader) || bytes.starts_with(kDirectoryEnd); }

Archive index_npz(const FileBytes& file) {
  Archive archive;
  for (std::string_view rest = directory_of(file.view()); !rest.empty();) {
    if (!rest.starts_with(kDirectoryEntry)) damaged();
    Member member{.encrypted = (number_at<uint16_t>(rest, 8) & 1) != 0,
                  .method = number_at<uint16_t>(rest, 10),
                  .checksum = number_at<uint32_t>(rest, 16),
                  .packed_size = number_at<uint32_t>(rest, 20),
                  .size = number_at<uint32_t>(rest, 24),
                  .header_offset = number_at<uint32_t>(rest, 42)};
    std::string_view name = bytes_at(rest, 46, number_at<uint16_t>(rest, 28));
    const std::string_view extras = bytes_at(rest, 46 + name.size(), number_at<uint16_t>(rest, 30));
    const std::string_view comment = bytes_at(rest, 46 + name.size() + extras.size(), number_at<uint16_t>(rest, 32));
    rest.remove_prefix(46 + name.size() + extras.size() + comment.size());
    read_large_fields(extras, member);

    if (name.ends_with(".pkl")) fail("it is a pickled checkpoint, which is never loaded; save it as safetensors");
    if (!name.ends_with(".npy")) continue;
    name.remove_suffix(4);
    archive[std::string(name)] = [file, member] { return read_member(file.view(), member); };
  }
  return archive;
}

}  // namespace tdsl::formats
