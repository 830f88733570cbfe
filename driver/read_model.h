// From a path of any kind to a checked program.
#pragma once

#include <memory>

#include "driver/request.h"
#include "driver/route.h"
#include "tensor/array/overwrite.h"

namespace tdsl::driver {

/// Reads or imports `request.file`, and applies --fetch and --schedule. An importer fixes sizes as it goes, so that
/// arithmetic on shapes folds away; they are then taken out of the request.
Program read_model(Request& request);

/// Applies the rest of the specialization. What a person wrote is elaborated at once, in the current `Context`.
Unit check_unit(Program program, const Request& request);

/// The program's sources, what it loads or was imported from, and the arrays that the request names.
std::vector<std::string> files_read(const Program& program, const Request& request);
OverwriteRule overwrite_rule(const Program& program, const Request& request);
/// Throws unless the rule allows a library to be written there.
void check_library_paths(OverwriteRule& rule, const Options& options, const std::string& folder);

std::unique_ptr<Route> route_for(const Unit& unit, const Request& request);

/// The def that a command on one def is about: the one `requested`, else the only one, else `main`.
syntax::Def& chosen_def(Program& program, const std::string& requested);

}  // namespace tdsl::driver
