// From a path of any kind to a checked program.
#pragma once

#include <memory>

#include "driver/request.h"
#include "driver/route.h"

namespace tdsl::driver {

enum class Format : uint8_t { Source, Onnx, Paddle };

/// By the extension, in any case; without a known one, by the contents.
Format format_of(const std::string& path);

/// Reads or imports `request.file`, and applies --fetch and --schedule. An importer fixes sizes as it goes, so that
/// arithmetic on shapes folds away; they are then taken out of the request.
Program read_model(Request& request);

/// Applies the rest of the specialization and elaborates, in the current `Context`.
Unit check_unit(Program program, const Request& request);

std::unique_ptr<Route> route_for(const Unit& unit, const Request& request);

/// The def that a command on one def is about: the one `requested`, else the only one, else `main`.
syntax::Def& chosen_def(Program& program, const std::string& requested);

}  // namespace tdsl::driver
