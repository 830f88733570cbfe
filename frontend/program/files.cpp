#include "frontend/program/files.h"

#include <filesystem>
#include <set>

#include "frontend/program/resolve.h"

namespace tdsl {

std::string syntax::path_in(const Program& program, const std::string& path) {
  return std::filesystem::path(program.directory) / path;
}

std::vector<std::string> loaded_files(const Program& program) {
  std::set<std::string> paths;
  for (const auto& [expr, callee] : syntax::resolve(program).calls) {
    if (callee.kind != syntax::Callee::Kind::Builtin || expr->word.text != "load") continue;
    if (!callee.file.empty()) paths.insert(syntax::path_in(program, callee.file));
  }
  return {paths.begin(), paths.end()};
}

}  // namespace tdsl
