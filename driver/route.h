// The two ways from a program to code, which give the same bytes.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "tdsl/module.h"
#include "tdsl/program.h"

namespace tdsl::driver {

/// A program that elaborates, and how it is to be compiled.
struct Unit {
  Program program;
  std::vector<Def> defs;
  Options options;

  /// Gives `step()`, and places what it throws in the source.
  template <class Step>
  auto locating(const Step& step) const {
    try {
      return step();
    } catch (const ProgramError&) {
      throw;
    } catch (const Error& error) {
      if (error.statement.empty()) throw;
      throw locate(program, error);
    }
  }
};

class Route {
 public:
  virtual ~Route() = default;
  /// `format` is "ir", "llvm", "asm" or "header".
  virtual std::string source(const std::string& format) const = 0;
  /// As `tdsl::write_library`.
  virtual std::vector<std::string> write_library(const std::string& folder) const = 0;
  /// A module whose functions can be called.
  virtual Module load() const = 0;
};

/// Lowers and builds in this process. The unit must outlive the route.
std::unique_ptr<Route> direct_route(const Unit& unit);
/// Prints the generator, compiles it and runs it, unless the cache has the result.
std::unique_ptr<Route> staged_route(const Unit& unit);

/// The completed schedule of each def, as schedule blocks.
std::string schedules_of(const Unit& unit);

/// The program with its paths made absolute, so that its generator runs in any folder.
Program anchored(Program program);

}  // namespace tdsl::driver
