#include "driver/staged/toolchain.h"

#include <cstdlib>
#include <set>
#include <sstream>

#include "driver/cache/recipe.h"
#include "tensor/array/file.h"
#include "tensor/ir/fail.h"
#include "tensor/ir/phase.h"

namespace tdsl::driver {
namespace {

namespace fs = std::filesystem;

constexpr const char* kSource = "generator.cpp";
/// Given `-include` of this, both g++ and clang++ use the ".gch" file beside it.
constexpr const char* kPrelude = "prelude.h";

[[noreturn]] void fail_to_stage(const std::string& message, const std::string& help) {
  Error error(message);
  error.help = {help, "or pass --direct, which gives the same code without a C++ compiler"};
  throw Error(std::move(error));
}

std::vector<std::string> find_compiler() {
  if (const char* given = std::getenv("CXX"); given != nullptr && *given != '\0') {
    if (const auto path = find_program(given)) return {*path};
    // As for make, it may hold several words: "ccache g++".
    std::vector<std::string> words;
    std::istringstream stream(given);
    for (std::string word; stream >> word;) words.push_back(word);
    const auto path = words.empty() ? std::nullopt : find_program(words[0]);
    if (!path) fail_to_stage(fmt::format("cannot find '{}', the C++ compiler in CXX", given), "correct or unset CXX");
    words[0] = *path;
    return words;
  }
  // clang compiles generators two to four times as fast as g++.
  for (const char* name :
       {"clang++-19", "clang++-20", "clang++-18", "clang++-17", "clang++-16", "c++", "g++", "clang++"}) {
    if (const auto path = find_program(name)) return {*path};
  }
  fail_to_stage("there is no C++ compiler to compile the generator with", "install clang++ or g++, or set CXX");
}

/// The `#include` lines of a source.
std::string includes_of(const std::string& source) {
  std::string includes;
  std::istringstream lines(source);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("#include <")) includes += line + '\n';
  }
  return includes;
}

std::vector<std::string> link_arguments(const std::vector<fs::path>& libraries) {
  // The default linker spends most of its time in checking what libtdsl itself needs.
  std::vector<std::string> arguments{"-Wl,--unresolved-symbols=ignore-in-shared-libs"};
  for (const fs::path& library : libraries)
    arguments.insert(arguments.end(), {library, "-Xlinker", "-rpath", "-Xlinker", library.parent_path()});
  if (find_program("ld.lld")) {
    arguments.emplace_back("-fuse-ld=lld");
  } else if (find_program("ld.gold")) {
    arguments.emplace_back("-fuse-ld=gold");
  }
  return arguments;
}

}  // namespace

Toolchain::Toolchain() : compiler_(find_compiler()) {
  const fs::path self = fs::read_symlink("/proc/self/exe");
  headers_ = self.parent_path().parent_path() / "include";
  if (!fs::is_directory(headers_ / "tdsl")) {
    fail_to_stage(fmt::format("tdsl's headers are not in '{}'", headers_.string()), "install them there");
  }
  identity_.add(file_stamp(self)).add(file_stamp(compiler_[0]));
  for (const std::string& word : compiler_) identity_.add(word);
  for (const fs::path& header : std::set<fs::path>(fs::recursive_directory_iterator(headers_ / "tdsl"), {})) {
    identity_.add(header.string()).add(file_stamp(header));
  }
  for (const fs::path& library : loaded_libraries()) {
    identity_.add(file_stamp(library));
    // Where tdsl is built under the sanitizers, their runtime comes first.
    const std::string name = library.filename();
    if (!name.starts_with("libtdsl.so") && !name.starts_with("libclang_rt.asan")) continue;
    libraries_.push_back(fs::absolute(library).lexically_normal());
    identity_.add(libraries_.back().string());
  }
  ensure(!libraries_.empty(), "the command links libtdsl as a shared library");
}

std::vector<std::string> Toolchain::command(const std::vector<std::string>& arguments) const {
  std::vector<std::string> words = compiler_;
  words.insert(words.end(), {"-std=c++20", "-O0", "-w", "-I", headers_});
  if (fs::path(compiler_[0]).filename().string().starts_with("clang")) {
    words.insert(words.end(), {"-fpch-instantiate-templates", "-fbracket-depth=4096"});
  }
  words.insert(words.end(), arguments.begin(), arguments.end());
  return words;
}

/// If this fails the folder has only the header, which then is compiled each time.
void Toolchain::precompile(std::string_view includes, const fs::path& folder) const {
  const Phase phase("precompiling the headers");
  write_file(folder / kPrelude, {includes});
  // Read from standard input, it does not record its own path, which is about to change.
  const std::string output = std::string(kPrelude) + ".gch";
  if (execute({command({"-x", "c++-header", "-", "-o", output}), folder, kPrelude}).status != 0) {
    fs::remove(folder / output);
  }
}

Outcome Toolchain::compile_in(const fs::path& folder, std::vector<std::string> arguments) const {
  const Phase phase("compiling the generator");
  arguments.insert(arguments.end(), {kSource, "-o", kExecutable});
  for (std::string& argument : link_arguments(libraries_)) arguments.push_back(std::move(argument));
  return execute({command(arguments), folder});
}

Cache::Entry Toolchain::compile(const std::string& source, const Cache& cache) const {
  return cache.get(Digest(identity_).add("executable").add(source), [&](const fs::path& folder) {
    write_file(folder / kSource, {source});
    const std::string includes = includes_of(source);
    const Digest prelude_key = Digest(identity_).add("prelude").add(includes);
    Cache::Entry prelude = cache.get(prelude_key, [&](const fs::path& draft) { precompile(includes, draft); });
    if (compile_in(folder, {"-include", *prelude / kPrelude}).status == 0) return;

    // The system's own headers may have changed since.
    prelude.reset();
    cache.discard(prelude_key);
    const Outcome outcome = compile_in(folder, {});
    if (outcome.status == 0) return;
    fail_to_stage(fmt::format("'{}' could not compile the generator: {}{}{}", compiler_[0], outcome.ending(),
                              outcome.errors.empty() ? "" : "\n", outcome.errors),
                  "set CXX to a compiler for C++20, such as g++ 12 or clang++ 16");
  });
}

}  // namespace tdsl::driver
