#include "tensor/array/overwrite.h"

#include <algorithm>
#include <charconv>
#include <filesystem>

#include "tensor/array/formats.h"
#include "tensor/ir/fail.h"

namespace tdsl {
namespace {

namespace fs = std::filesystem;

bool has(std::string_view bytes, std::string_view part) { return bytes.find(part) != std::string_view::npos; }

/// Whether an archive has an index of a module's symbols, the module's objects, and nothing else.
bool is_archive_of_module(std::string_view bytes) {
  constexpr std::string_view kMagic = "!<arch>\n";
  constexpr size_t kHeaderSize = 60;
  constexpr size_t kSizeField = 48;
  if (!bytes.starts_with(kMagic)) return false;
  bool has_index = false;
  for (bytes.remove_prefix(kMagic.size()); bytes.size() >= kHeaderSize;) {
    size_t size = 0;
    std::from_chars(bytes.data() + kSizeField, bytes.data() + kHeaderSize - 2, size);
    if (size + size % 2 > bytes.size() - kHeaderSize) return false;
    const std::string_view contents = bytes.substr(kHeaderSize, size);
    // Apple's archives have the name after the header.
    const std::string_view name = bytes.starts_with("#1/") ? contents : bytes;
    bytes.remove_prefix(kHeaderSize + size + size % 2);
    if (name.starts_with(kArchiveMember)) return has_index && bytes.empty();
    const bool is_index = name.starts_with("/ ") || name.starts_with("// ") || name.starts_with("__.SYMDEF");
    if (!is_index && !name.starts_with(kVariantMember)) return false;
    has_index |= is_index && has(contents, "_set_threads");
  }
  return false;
}

bool is_made_by_tdsl(const std::string& extension, std::string_view bytes) {
  constexpr size_t kStart = 1 << 20;
  const std::string_view start = bytes.substr(0, kStart);
  if (extension == ".h" || extension == ".mjs" || extension == ".mts")
    return start.substr(0, start.find('\n')).ends_with(kHeaderMark);
  if (extension == ".weights") return start.starts_with(kWeightsMark);
  if (extension == ".npy") return has(start.substr(0, start.find('}') + 1), kNpyMark);
  if (extension == ".safetensors") {
    return formats::is_safetensors(bytes) && has(bytes.substr(sizeof(uint64_t), formats::number_at<uint64_t>(bytes, 0)),
                                                 fmt::format(R"("__metadata__":{{"origin":"{}"}})", kSafetensorsMark));
  }
  if (extension == ".a" || extension == ".lib") return is_archive_of_module(bytes) || has(start, kLinkedMark);
  if (extension == ".dll" || extension == ".dylib" || extension == ".wasm") return has(bytes, kLinkedMark);
  // A library of the user's may hold a module too, but a C compiler links its start-up code into that.
  return extension == ".so" && has(start, "tdsl_module") && !has(start, "__cxa_finalize");
}

/// Where a write would land. Writing makes the folders that are missing, so "absent/../a" is "a".
fs::path place_of(const std::string& path) {
  std::error_code problem;
  const fs::path whole = fs::absolute(path, problem);
  fs::path place;
  for (const fs::path& part : whole) {
    const fs::path next = fs::weakly_canonical(place / part, problem);
    place = problem ? place / part : next;
  }
  return place;
}

}  // namespace

void OverwriteRule::check_named(const std::string& path) {
  const fs::path place = place_of(path);
  std::error_code ignored;
  // A device or a pipe holds nothing to lose.
  if (fs::exists(path, ignored) && !fs::is_regular_file(path, ignored)) return;
  if (std::ranges::any_of(read_, [&](const std::string& file) { return fs::equivalent(file, place, ignored); }))
    fail("'{}' is being read, and would be replaced; choose another place for the output", path);
  if (!written_.insert(place).second) fail("two of the outputs would both be '{}'", path);
}

void OverwriteRule::check_implied(const std::string& path) {
  check_named(path);
  if (force_ || file_stamp(place_of(path)).empty()) return;
  const FileBytes old(place_of(path));
  if (old.view().empty() || is_made_by_tdsl(lower_case_extension(path), old.view())) return;
  Error error(fmt::format("'{}' would be replaced, but does not seem to be a file that tdsl wrote", path));
  error.help = {"move it, choose another place for the output, or force it (--force; in Python, force=True)"};
  throw error;
}

}  // namespace tdsl
