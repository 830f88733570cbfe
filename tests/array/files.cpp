// Files as NumPy itself writes them are in tests/command/test_files.py.
#include <doctest/doctest.h>

#include <filesystem>

#include "tdsl/mapping.h"
#include "tdsl/tdsl.h"
#include "tensor/array/formats.h"
#include "tensor/array/spool.h"
#include "tests/support/scratch.h"

using namespace tdsl;
using doctest::Contains;
using testing::Scratch;

namespace {

Array patterned(DType type, std::vector<int64_t> shape) {
  Array array(type, std::move(shape));
  for (int64_t i = 0; i < array.byte_size(); ++i) array.data<uint8_t>()[i] = i % (type == boolean ? 2 : 61);
  return array;
}

bool same(const Array& a, const Array& b) {
  return a.dtype() == b.dtype() && a.shape() == b.shape() && formats::bytes_of(a) == formats::bytes_of(b);
}

}  // namespace

TEST_CASE("every type and shape survives both formats") {
  const Scratch scratch;
  std::vector<NamedArray> arrays;
  for (int type = 0; type <= static_cast<int>(boolean); ++type) {
    for (const std::vector<int64_t>& shape : {std::vector<int64_t>{}, {3}, {2, 0}, {2, 1, 3}}) {
      arrays.push_back({"a\"/\n" + std::to_string(arrays.size()), patterned(static_cast<DType>(type), shape)});
    }
  }
  write_safetensors(scratch / "all", arrays);
  for (const auto& [name, array] : arrays) {
    CHECK(same(read_array(scratch / "all", name), array));
    write_npy(scratch / "one", array);
    if (array.dtype() != bf16) CHECK(same(read_array(scratch / "one"), array));
  }
}

TEST_CASE("a replaced file is read anew, and what was read from it stays") {
  const Scratch scratch;
  const Array first = patterned(f32, {1 << 19});
  write_safetensors(scratch / "w", {{"w", first}});
  const Array loaded = read_array(scratch / "w", "w");
  CHECK(read_array(scratch / "w", "w").data() == loaded.data());
  write_safetensors(scratch / "w", {{"w", Array(f32, {1 << 19})}});
  CHECK(read_array(scratch / "w", "w").as_double(7) == 0);
  CHECK(same(loaded, first));
}

TEST_CASE("an entry that is missing or unnamed is explained") {
  const Scratch scratch;
  write_safetensors(scratch / "w", {{"fc.weight", Array(f32, {1})}, {"fc.bias", Array(f32, {1})}});
  CHECK_THROWS_WITH(read_array(scratch / "w", "fc.wieght"), Contains("did you mean 'fc.weight'?"));
  CHECK_THROWS_WITH(read_array(scratch / "w"), Contains("one must be named: 'fc.bias', 'fc.weight'"));
  CHECK_THROWS_WITH(read_array(scratch / "absent"), Contains("No such file"));
  CHECK_THROWS_WITH(read_array(scratch.path()), Contains("Is a directory"));
}

TEST_CASE("a file cut short anywhere is refused, and a damaged one never does worse") {
  const Scratch scratch;
  write_npy(scratch / "a", patterned(i16, {2, 3}));
  write_safetensors(scratch / "b", {{"w", patterned(i16, {2, 3})}});
  for (const char* name : {"a", "b"}) {
    const std::string whole(FileBytes(scratch / name).view());
    for (size_t at = 0; at < whole.size(); ++at) {
      write_file(scratch / "bad", {whole.substr(0, at)});
      CHECK_THROWS_AS(read_array(scratch / "bad"), Error);
      write_file(scratch / "bad", {whole.substr(0, at), "9", whole.substr(at + 1)});
      try {
        const Array array = read_array(scratch / "bad");
        CHECK(array.size() <= 6);
      } catch (const Error& error) {
        CHECK(error.message.starts_with("cannot read"));
      }
    }
  }
}

TEST_CASE("files that belong together are replaced together or not at all") {
  const Scratch scratch;
  write_file(scratch / "new/folder/a", {"o", "ld"});
  CHECK_THROWS_WITH(write_files({{scratch / "new/folder/a", {"new"}}, {scratch / "new/folder/a/b", {"new"}}}),
                    Contains("cannot write"));
  CHECK(FileBytes(scratch / "new/folder/a").view() == "old");
  CHECK(std::distance(std::filesystem::directory_iterator(scratch / "new/folder"), {}) == 1);
}

TEST_CASE("releasing pages keeps what was written to them") {
  const Scratch scratch;
  const std::string path = scratch / "large.safetensors";
  const Array original = patterned(u8, {3 << 20});
  write_safetensors(path, {{"a", original}});
  const Array mapped = read_array(path);
  CHECK(same(mapped, original));
  for (const Array& array : {mapped, original}) release_pages(formats::bytes_of(array));
  CHECK(same(mapped, patterned(u8, {3 << 20})));
  for (const Array& array : {mapped, original}) {
    array.data<uint8_t>()[1 << 20] = 255;
    release_pages(formats::bytes_of(array));
  }
  CHECK(mapped.as_int(1 << 20) == 255);
  CHECK(same(mapped, original));
}

TEST_CASE("a mapped file that is rewritten in place is refused, and one that is replaced is not") {
  const Scratch scratch;
  const std::string path = scratch / "large.safetensors";
  const Array original = patterned(u8, {3 << 20});
  write_safetensors(path, {{"a", original}});
  const Array replaced = read_array(path);
  write_safetensors(path, {{"a", original}});
  const Array rewritten = read_array(path);
  std::filesystem::resize_file(path, 100);
  write_safetensors(scratch / "copy.safetensors", {{"a", replaced}});
  CHECK(same(read_array(scratch / "copy.safetensors"), original));
  CHECK_THROWS_WITH(write_safetensors(scratch / "copy.safetensors", {{"a", rewritten}}), Contains("was rewritten"));
  CHECK_THROWS_WITH(sum(constant(rewritten)).as_int(), Contains("was rewritten"));
}

TEST_CASE("a spool gives back what it kept, from memory or from its file") {
  for (const int64_t size : {int64_t{100}, Spool::kMostHeld + 100}) {
    Spool spool(size);
    spool.append(std::string(size, 'a'));
    spool.resize(size - 10);
    spool.append(std::string(5 << 20, 'b'));
    spool.resize(size);
    spool.resize(size + 1);
    const bool is_right =
        formats::bytes_of(spool.finish("cc")) == "cc" + std::string(size - 12, 'a') + std::string(10, 'b') + '\0';
    CHECK(is_right);
  }
}
