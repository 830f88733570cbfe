// A program, and how it is to be compiled.
#pragma once

#include <optional>
#include <vector>

#include "tdsl/program.h"

namespace tdsl::driver {

class Unit {
 public:
  Unit(Program program, Options options) : program(std::move(program)), options(std::move(options)) {}

  /// The program is elaborated when they are first needed, in the `Context` that is then current.
  const std::vector<Def>& defs() const;
  /// For a unit that outlives that context.
  void forget_defs() { defs_.reset(); }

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

  Program program;
  Options options;

 private:
  mutable std::optional<std::vector<Def>> defs_;
};

/// The completed schedule of each def, as schedule blocks.
std::string schedules_of(const Unit& unit);

/// The program with its paths made absolute, so that its generator runs in any folder.
Program anchored(Program program);

}  // namespace tdsl::driver
