#include "frontend/gguf/architecture.h"
#include "frontend/gguf/vocabulary.h"
#include "frontend/import/refusal.h"
#include "runtime/text/vocabulary.h"

namespace tdsl {
namespace {

/// A library gets its text functions from this def.
void add_vocabulary(Program& program, const Array& table) {
  using Kind = syntax::Expr::Kind;
  const syntax::Name name{TDSL_VOCABULARY_DEF};
  const syntax::Expr load{.kind = Kind::Call,
                          .word = {"load"},
                          .operands = {{.kind = Kind::Text}, {.kind = Kind::Text, .word = name}},
                          .labels = {{}, {}}};
  program.weights.push_back({name.text, table});
  program.constants.push_back({.names = {name}, .value = load});
  program.defs.push_back({.name = name,
                          .outputs = {{{"table"}}},
                          .body = {{.names = {{"table"}}, .value = {.kind = Kind::Name, .word = name}}}});
}

/// Checks the program on the way.
int64_t count_logits(const Program& program) {
  const Context context;
  const std::vector<Output> outputs = elaborate(program)[0].outputs();
  return outputs.empty() || outputs[0].value.rank() == 0 ? 0 : outputs[0].value.extent(-1).as_int().value_or(0);
}

}  // namespace

Program import_gguf(const std::string& path, const GgufOptions& options) try {
  const gguf::File file(path);
  Program program = gguf::program_for(file, options);
  program.module = file.name();
  program.imported_files = file.paths();
  const int64_t logits = count_logits(program);
  if (const auto table = options.only_main ? std::nullopt : gguf::vocabulary_of(file, logits))
    add_vocabulary(program, *table);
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
