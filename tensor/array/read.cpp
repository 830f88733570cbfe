// Picks a reader by a file's contents.
#include <algorithm>
#include <deque>
#include <mutex>

#include "tdsl/text.h"
#include "tensor/array/formats.h"
#include "tensor/array/pages.h"

namespace tdsl {
namespace formats {

Array copy_of(DType type, std::vector<int64_t> shape, std::string_view bytes) {
  Array array(type, std::move(shape));
  ensure(static_cast<size_t>(array.byte_size()) == bytes.size(), "the bytes fill the array");
  char* next = array.data<char>();
  for_each_chunk(bytes, [&](std::string_view chunk) {
    const auto truth = [](char byte) { return static_cast<char>(byte != 0); };
    next = type == boolean ? std::ranges::transform(chunk, next, truth).out : std::ranges::copy(chunk, next).out;
  });
  return array;
}

}  // namespace formats

namespace {

using formats::Archive;

/// The indexes last read, so that a model's thousands of loads from one file parse it once.
class RecentArchives {
 public:
  std::shared_ptr<const Archive> find(const std::string& stamp) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find(items_, stamp, &Item::stamp);
    return found == items_.end() ? nullptr : found->archive;
  }

  void add(const std::string& stamp, std::shared_ptr<const Archive> archive) {
    if (stamp.empty()) return;
    const std::scoped_lock lock(mutex_);
    if (items_.size() == kKept) items_.pop_back();
    items_.push_front({stamp, std::move(archive)});
  }

 private:
  static constexpr size_t kKept = 16;
  struct Item {
    std::string stamp;
    std::shared_ptr<const Archive> archive;
  };
  std::mutex mutex_;
  std::deque<Item> items_;
};

Archive index_of(const FileBytes& file) {
  const std::string_view bytes = file.view();
  if (formats::is_safetensors(bytes)) return formats::index_safetensors(file);
  if (formats::is_zip(bytes)) return formats::index_npz(file);
  if (bytes.empty()) fail("the file is empty");
  if (bytes.starts_with("version https://git-lfs")) fail("it is a Git LFS pointer; fetch the file with 'git lfs pull'");
  if (bytes.starts_with('\x80')) fail("it is a pickle, which is never loaded; save it with numpy.save");
  fail("it is not a .npy, .npz or safetensors file");
}

Array entry_of(const Archive& archive, const std::string& key) {
  if (const auto found = archive.find(key); found != archive.end()) return found->second();
  if (key.empty() && archive.size() == 1) return archive.begin()->second();

  constexpr size_t kShown = 8;
  std::vector<std::string> keys;
  std::string shown;
  for (const auto& entry : archive) {
    if (keys.size() < kShown) shown += fmt::format("{}'{}'", keys.empty() ? "" : ", ", entry.first);
    keys.push_back(entry.first);
  }
  if (keys.empty()) fail("it holds no arrays");
  if (keys.size() > kShown) shown += fmt::format(" and {} more", keys.size() - kShown);
  if (key.empty()) fail("it holds several arrays, so one must be named: {}", shown);
  if (const auto close = closest_name(key, keys)) fail("there is no such entry; did you mean '{}'?", *close);
  fail("there is no such entry; it holds {}", shown);
}

/// Runs `read`, and says in its errors which file they are about.
template <class Read>
auto naming(const std::string& path, const std::string& key, const Read& read) {
  try {
    return read();
  } catch (const Error& error) {
    fail("cannot read {}'{}': {}", key.empty() ? "" : fmt::format("'{}' from ", key), path, error.message);
  }
}

}  // namespace

bool formats::needs_key(const std::string& path) {
  if (file_stamp(path).empty()) return false;
  const FileBytes file(path);
  return !is_npy(file.view()) && naming(path, "", [&] { return index_of(file).size() > 1; });
}

Array read_array(const std::string& path, const std::string& key) {
  static RecentArchives recent;
  const std::string stamp = file_stamp(path);
  std::shared_ptr<const Archive> archive = recent.find(stamp);
  if (!archive) {
    const FileBytes file(path);
    if (formats::is_npy(file.view())) {
      if (!key.empty()) fail("cannot read '{}' from '{}': a .npy file holds one array, with no name", key, path);
      return naming(path, "", [&] { return formats::parse_npy(file.view()); });
    }
    archive = naming(path, "", [&] { return std::make_shared<const Archive>(index_of(file)); });
    // File times are coarse, so a small file may be rewritten under one stamp; and it is quick to index again.
    if (file.view().size() >= size_t{1} << 14) recent.add(stamp, archive);
  }
  return naming(path, key, [&] { return entry_of(*archive, key); });
}

}  // namespace tdsl
