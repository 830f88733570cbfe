// Which files a run may replace.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace tdsl {

// What tdsl's writers put near the start of a file, to know it again.
inline constexpr std::string_view kHeaderMark = "Made by tdsl; do not edit.";
inline constexpr std::string_view kArchiveMember = "module.o";
/// The other members are this, a number and ".o".
inline constexpr std::string_view kVariantMember = "variant";
/// An export of a DLL or a .dylib, or a section of a .wasm.
inline constexpr std::string_view kLinkedMark = "made_by_tdsl";
inline constexpr std::string_view kSafetensorsMark = "made by tdsl";
inline constexpr std::string_view kWeightsMark = "tdsl wts";
/// The format allows no further key, so this is only a way to space the end of the header.
inline constexpr std::string_view kNpyMark = "),    }";

/// The one rule: a run never replaces a file that it reads, by whatever path, and replaces a file that the user did
/// not name only if tdsl wrote it. Each check throws `Error`, and is made before the work whose result it is about.
class OverwriteRule {
 public:
  /// `force` lifts the second half.
  explicit OverwriteRule(std::vector<std::string> read = {}, bool force = false)
      : read_(std::move(read)), force_(force) {}

  /// For a path that the user gave. No two checks may be for the same file.
  void check_named(const std::string& path);
  /// For a path that tdsl chose.
  void check_implied(const std::string& path);

 private:
  std::vector<std::string> read_;
  std::set<std::string> written_;
  bool force_;
};

}  // namespace tdsl
