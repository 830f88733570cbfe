// The ONNX importer.
#include "tdsl/onnx.h"

#include "tests/fuzz/fuzz.h"

void tdsl::testing::read_input(std::string_view bytes) { check_and_print(import_onnx_bytes(bytes)); }
