#include "frontend/syntax/parse.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <system_error>
#include <utility>

#include "frontend/program/unicode.h"
#include "frontend/syntax/grammar.h"

namespace tdsl {
namespace {

constexpr size_t kMaxSourceBytes = size_t{16} << 20;

/// Stops soon after the limit, which the parser then reports.
std::string read_text(const std::string& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rb"), std::fclose);
  std::string text;
  while (file && std::feof(file.get()) == 0 && std::ferror(file.get()) == 0 && text.size() <= kMaxSourceBytes) {
    char chunk[1 << 16];
    text.append(chunk, std::fread(chunk, 1, sizeof chunk, file.get()));
  }
  if (!file || std::ferror(file.get()) != 0) {
    throw Error(fmt::format("cannot read {}: {}", path, std::generic_category().message(errno)));
  }
  return text;
}

/// The declarations in `bytes`, which become the last of `sources`.
Program parse_source(std::vector<Source> sources, std::string_view bytes, const std::string& path) {
  if (bytes.size() > kMaxSourceBytes) {
    Error error(fmt::format("{} is larger than the limit of {} MB for a program", path, kMaxSourceBytes >> 20));
    error.help = {"keep large constants in a .npy or safetensors file, and `load` them"};
    throw error;
  }
  Program program{.sources = std::move(sources)};
  const std::string& text = program.sources.emplace_back(Source{path, syntax::normalize_text(bytes)}).text;
  if (text.find('\0') != std::string::npos) throw Error(fmt::format("{} is not a .tdsl program: it is not text", path));
  syntax::Reporter reporter(program.sources);
  syntax::parse_declarations(syntax::tokenize(text, program.sources.size() - 1, reporter), program, reporter);
  reporter.throw_errors();
  return program;
}

}  // namespace

Program parse_program(std::string_view text, const std::string& path) {
  Program program = parse_source({}, text, path);
  program.directory = std::filesystem::path(path).parent_path();
  if (program.module.empty()) program.module = std::filesystem::path(path).stem();
  return program;
}

Program read_program(const std::string& path) {
  Program program = parse_program(read_text(path), path);
  read_imports(program);
  return program;
}

Program syntax::read_declarations(std::vector<Source>& sources, const std::string& path) {
  return parse_declarations(sources, read_text(path), path);
}

Program syntax::parse_declarations(std::vector<Source>& sources, std::string_view text, const std::string& path) {
  Program program = parse_source(sources, text, path);
  sources = std::exchange(program.sources, {});
  return program;
}

void parse_schedules(Program& program, std::string_view text, const std::string& path) {
  Program added = parse_source(program.sources, text, path);
  if (!added.defs.empty() || !added.helpers.empty() || !added.constants.empty() || !added.imports.empty()) {
    throw Error(fmt::format("{} must hold only schedule blocks", path));
  }
  program.sources = std::move(added.sources);
  for (const syntax::Schedule& schedule : added.schedules) {
    std::erase_if(program.schedules, [&](const syntax::Schedule& old) { return old.def.text == schedule.def.text; });
  }
  std::ranges::move(added.schedules, std::back_inserter(program.schedules));
}

void read_schedules(Program& program, const std::string& path) { parse_schedules(program, read_text(path), path); }

}  // namespace tdsl
