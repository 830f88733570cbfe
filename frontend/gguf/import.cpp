#include "frontend/gguf/architecture.h"
#include "frontend/import/refusal.h"

namespace tdsl {

Program import_gguf(const std::string& path, const GgufOptions& options) try {
  const gguf::File file(path);
  Program program = gguf::program_for(file, options);
  program.module = file.name();
  program.imported_files = file.paths();
  const Context context;
  elaborate(program);
  return program;
} catch (const ProgramError& error) {
  // The file's tensors do not fit its settings, or the user's architecture has a mistake. Every layer would say so.
  Diagnostic first = error.diagnostics[0];
  first.error.message = fmt::format("cannot import '{}': {}", path, first.error.message);
  throw ProgramError({first});
} catch (Error& error) {
  imports::blame_import("'" + path + "'", error);
  throw;
}

}  // namespace tdsl
