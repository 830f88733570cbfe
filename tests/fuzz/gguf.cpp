// The GGUF importer.
#include "tdsl/gguf.h"

#include "tests/fuzz/fuzz.h"

void tdsl::testing::read_input(std::string_view bytes) { check_imported(import_gguf(file_with("model.gguf", bytes))); }
