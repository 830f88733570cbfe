#include "driver/console.h"
#include "driver/route.h"
#include "tdsl/function_ref.h"

namespace tdsl::driver {
namespace {

class DirectRoute final : public Route {
 public:
  explicit DirectRoute(const Unit& unit) : unit_(unit) {}

  std::string source(const std::string& format) const override {
    return with_lowered<std::string>([&](const Lowered& lowered) {
      if (format == "ir") return lowered.text();
      return format == "header" ? c_header(lowered).source() : build(lowered).source(format);
    });
  }

  std::vector<std::string> write_library(const std::string& folder) const override {
    return with_lowered<std::vector<std::string>>(
        [&](const Lowered& lowered) { return tdsl::write_library(build(lowered), folder); });
  }

  Module load() const override {
    return with_lowered<Module>([](const Lowered& lowered) {
      Module module = build(lowered);
      // Machine code is made on first use, which belongs to the build.
      for (const std::string& name : module.function_names()) module.function(name);
      return module;
    });
  }

 private:
  template <class Result>
  Result with_lowered(FunctionRef<Result(const Lowered&)> use) const {
    const Progress progress("compiling " + unit_.options.module);
    return unit_.locating([&] { return use(lower(unit_.defs, unit_.options)); });
  }

  const Unit& unit_;
};

}  // namespace

std::unique_ptr<Route> direct_route(const Unit& unit) { return std::make_unique<DirectRoute>(unit); }

std::string schedules_of(const Unit& unit) {
  std::string text;
  for (const Def& def : unit.defs) {
    text += (text.empty() ? "" : "\n") + unit.locating([&] { return schedule_text(def, unit.options); });
  }
  return text;
}

}  // namespace tdsl::driver
