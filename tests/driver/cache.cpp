#include "driver/cache/cache.h"

#include <doctest/doctest.h>

#include "tdsl/error.h"
#include "tensor/array/file.h"
#include "tests/support/scratch.h"

using namespace tdsl;
using namespace tdsl::driver;
namespace fs = std::filesystem;

namespace {

/// A cache with room for two entries.
struct SmallCache {
  Cache::Entry get(const std::string& key) {
    return cache.get(Digest().add(key), [&](const fs::path& folder) {
      ++builds;
      write_file(folder / "result", {key, std::string(1000, '.')});
    });
  }
  int64_t folders() const { return std::distance(fs::directory_iterator(scratch.path()), {}); }

  testing::Scratch scratch;
  Cache cache{scratch.path(), 2500};
  int builds = 0;
};

}  // namespace

TEST_CASE("the boundaries between a digest's parts count") {
  CHECK(Digest().add("ab").add("c").text() != Digest().add("a").add("bc").text());
}

TEST_CASE_FIXTURE(SmallCache, "an entry is made once, and again if it is damaged") {
  const fs::path result = *get("a") / "result";
  get("a");
  CHECK(builds == 1);
  SUBCASE("changed") { write_file(result, {"b", std::string(1000, '.')}); }
  SUBCASE("missing") { fs::remove(result); }
  SUBCASE("not a folder") {
    fs::remove_all(result.parent_path());
    write_file(result.parent_path(), {"junk"});
  }
  CHECK(FileBytes(*get("a") / "result").view()[0] == 'a');
  get("a");
  CHECK(builds == 2);
}

TEST_CASE_FIXTURE(SmallCache, "the entry used longest ago goes first, unless it is in use") {
  get("a");
  get("b");
  fs::last_write_time(*get("b"), fs::file_time_type::clock::now() - std::chrono::hours(1));
  SUBCASE("idle") {
    get("c");
    CHECK(folders() == 2);
    get("a");
    CHECK(builds == 3);
  }
  SUBCASE("in use") {
    const Cache::Entry held = get("b");
    for (const char* key : {"c", "d", "e"}) get(key);
    CHECK(fs::exists(*held / "result"));
  }
}

TEST_CASE_FIXTURE(SmallCache, "a failed or abandoned build leaves nothing behind") {
  CHECK_THROWS_AS(cache.get(Digest(), [](const fs::path&) { throw Error("no"); }), Error);
  CHECK(folders() == 0);
  write_file(scratch / "draft-killed/half", {"..."});
  get("a");
  CHECK(folders() == 1);
}

TEST_CASE_FIXTURE(SmallCache, "two builds of one entry at once both get a whole result") {
  const Cache::Entry slower = cache.get(Digest().add("a"), [&](const fs::path& folder) {
    CHECK(fs::exists(*get("a") / "result"));
    write_file(folder / "result", {"a"});
  });
  CHECK(FileBytes(*slower / "result").view() == "a");
}
