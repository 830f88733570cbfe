// The ONNX importer.
#include "tdsl/onnx.h"

#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/messages.h"

void tdsl::testing::read_input(std::string_view bytes) { check_imported(import_onnx_bytes(bytes)); }

std::string tdsl::testing::mutate_input(const std::string& bytes, Dice& dice) { return mutate_message(bytes, dice); }
