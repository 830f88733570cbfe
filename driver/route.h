// The two ways from a program to code, which give the same bytes. Each keeps what it makes in the cache.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "driver/unit.h"
#include "tdsl/function_ref.h"
#include "tdsl/module.h"
#include "tensor/array/overwrite.h"

namespace tdsl::driver {

struct WrittenLibrary {
  std::vector<std::string> paths;
  /// The module's `source("sizes")`.
  std::string sizes;
};

/// The unit must outlive its route.
class Route {
 public:
  virtual ~Route() = default;
  /// `format` is "ir", "llvm", "asm" or "header".
  virtual std::string source(const std::string& format) = 0;
  /// As `tdsl::write_library`, once the caller has checked the paths that the unit's options imply. A weights file that
  /// turns out to be needed is checked against `rule`.
  virtual WrittenLibrary write_library(const std::string& folder, OverwriteRule& rule) = 0;
  /// Hands over the bytes of the weights file, which the options must ask for. It makes no machine code.
  virtual void with_weights(FunctionRef<void(std::string_view)> use) = 0;
  /// A module whose functions can be called.
  virtual Module load() = 0;
};

class DirectRoute : public Route {
 public:
  /// Does now whatever could find a mistake in the program, or needs the files that it loads.
  virtual void prepare() = 0;
};

/// Lowers and builds in this process.
std::unique_ptr<DirectRoute> direct_route(const Unit& unit);
/// Prints the generator, compiles it and runs it.
std::unique_ptr<Route> staged_route(const Unit& unit);

}  // namespace tdsl::driver
