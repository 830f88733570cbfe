// Turns a printed C++ program into an executable, as quickly as this machine allows.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "driver/cache/cache.h"
#include "driver/staged/process.h"

namespace tdsl::driver {

class Toolchain {
 public:
  /// Takes $CXX or finds a compiler, and finds the headers and the library that belong to this executable. Throws
  /// `Error`, saying what to do, if one is missing.
  Toolchain();

  /// Changes with the compiler, the headers, and any library that this process has loaded.
  const Digest& identity() const { return identity_; }

  /// The executable for `source` is `kExecutable` in the entry.
  Cache::Entry compile(const std::string& source, const Cache& cache) const;
  static constexpr const char* kExecutable = "generator";

 private:
  std::vector<std::string> command(const std::vector<std::string>& arguments) const;
  void precompile(std::string_view includes, const std::filesystem::path& folder) const;
  Outcome compile_in(const std::filesystem::path& folder, std::vector<std::string> arguments) const;

  std::vector<std::string> compiler_;
  std::filesystem::path headers_;
  std::vector<std::filesystem::path> libraries_;
  Digest identity_;
};

}  // namespace tdsl::driver
