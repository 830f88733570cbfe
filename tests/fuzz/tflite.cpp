// The TFLite importer.
#include "tdsl/tflite.h"

#include "tests/fuzz/fuzz.h"

void tdsl::testing::read_input(std::string_view bytes) { check_imported(import_tflite_bytes(bytes)); }
