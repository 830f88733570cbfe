// NumPy's .npz: a zip file of .npy files.
#include <zip.h>

#include <memory>
#include <mutex>

#include "tensor/array/element.h"
#include "tensor/array/formats.h"
#include "tensor/array/pages.h"

namespace tdsl::formats {
namespace {

/// Deflate cannot pack tighter, so a greater stated size is false.
constexpr uint64_t kBestRatio = 1032;

[[noreturn]] void damaged() { fail("the archive is damaged or cut short"); }

class ZipFile {
 public:
  explicit ZipFile(FileBytes file) : file_(std::move(file)) {
    zip_source_t* source = zip_source_buffer_create(file_.view().data(), file_.view().size(), 0, nullptr);
    zip_.reset(zip_open_from_source(source, ZIP_RDONLY, nullptr));
    if (zip_) return;
    zip_source_free(source);
    damaged();
  }

  int64_t size() const { return zip_get_num_entries(zip_.get(), 0); }

  zip_stat_t member(int64_t index) const {
    zip_stat_t found;
    if (zip_stat_index(zip_.get(), index, 0, &found) != 0) damaged();
    return found;
  }

  Array read(const zip_stat_t& member) const {
    if (member.encryption_method != ZIP_EM_NONE) fail("the archive is encrypted");
    if (member.comp_method != ZIP_CM_STORE && member.comp_method != ZIP_CM_DEFLATE)
      fail("it is compressed by zip method {}; only deflate is supported", member.comp_method);
    if (member.size / kBestRatio > file_.view().size()) damaged();
    // One byte more, since the checksum is only compared when a read meets the end.
    const auto size = static_cast<int64_t>(member.size);
    const Array bytes(u8, {size + 1});
    const std::scoped_lock lock(mutex_);
    const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(zip_fopen_index(zip_.get(), member.index, 0),
                                                                 zip_fclose);
    if (!file || zip_fread(file.get(), bytes.data(), size) != size ||
        zip_fread(file.get(), bytes.data() + size, 1) != 0)
      damaged();
    release_pages(file_.view());
    return parse_npy(bytes_of(bytes).substr(0, size));
  }

 private:
  FileBytes file_;
  std::unique_ptr<zip_t, void (*)(zip_t*)> zip_{nullptr, zip_discard};
  mutable std::mutex mutex_;
};

}  // namespace

bool is_zip(std::string_view bytes) { return bytes.starts_with("PK\3\4") || bytes.starts_with("PK\5\6"); }

Archive index_npz(const FileBytes& file) {
  const auto zip = std::make_shared<const ZipFile>(file);
  Archive archive;
  for (int64_t index = 0; index < zip->size(); ++index) {
    const zip_stat_t member = zip->member(index);
    std::string_view name = member.name;
    if (name.ends_with(".pkl")) fail("it is a pickled checkpoint, which is never loaded; save it as safetensors");
    if (!name.ends_with(".npy")) continue;
    name.remove_suffix(4);
    archive[std::string(name)] = [zip, member] { return zip->read(member); };
  }
  return archive;
}

}  // namespace tdsl::formats
