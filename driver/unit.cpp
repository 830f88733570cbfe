#include "driver/unit.h"

#include <filesystem>

#include "driver/console.h"
#include "tensor/ir/phase.h"

namespace tdsl::driver {

const std::vector<Def>& Unit::defs() const {
  if (!defs_) {
    const Progress progress("checking " + options.module);
    const Phase phase("elaborating");
    defs_ = elaborate(program);
  }
  return *defs_;
}

std::string schedules_of(const Unit& unit) {
  std::string text;
  for (const Def& def : unit.defs()) {
    text += (text.empty() ? "" : "\n") + unit.locating([&] { return schedule_text(def, unit.options); });
  }
  return text;
}

Program anchored(Program program) {
  program.directory = std::filesystem::weakly_canonical(std::filesystem::current_path() / program.directory);
  return program;
}

}  // namespace tdsl::driver
