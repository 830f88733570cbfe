// The two ways from a program to code, which give the same bytes. Each keeps what it makes in the cache.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "driver/unit.h"
#include "tdsl/module.h"

namespace tdsl::driver {

/// The unit must outlive its route.
class Route {
 public:
  virtual ~Route() = default;
  /// `format` is "ir", "llvm", "asm" or "header".
  virtual std::string source(const std::string& format) = 0;
  /// As `tdsl::write_library`, once the caller has checked what that replaces.
  virtual void write_library(const std::string& folder) = 0;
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
