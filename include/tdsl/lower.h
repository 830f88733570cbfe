// From defs to loops.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tdsl/def.h"

namespace tdsl {

namespace ir {
struct Module;
}

/// An input or an output whose integers stand for `(integer - zero_point) * scale`.
struct Quantization {
  std::string name;
  double scale;
  int64_t zero_point;
};

struct Options {
  /// C names are `<prefix>_<module>_...`.
  std::string module = "module";
  std::string prefix = "tdsl";
  /// An LLVM triple and CPU name. With neither, the code is for this machine.
  std::string target;
  std::string cpu;
  /// The most threads that a call uses. 0 leaves that to the machine that runs the code.
  int threads = 0;
  /// Simple loops for whatever no directive names, in place of an automatic schedule.
  bool plain = false;
  /// Forbids algorithms that round differently, such as Winograd's.
  bool strict = false;
  /// `bf16` lets products of `f32` factors round them to that, where the target gains by it.
  DType precision = f32;
  /// The usual sizes of open dimensions, by name. All sizes stay right.
  std::vector<std::pair<std::string, std::vector<int64_t>>> typical;
  /// Adds each automatic choice to the printed schedule, with its estimate and its runner-up.
  bool explain = false;
  /// Adds the `devices` struct to the C interface.
  bool devices = false;
  /// Times each kernel.
  bool profile = false;
  /// Runs the IR verifier after each pass.
  bool verify = false;
  /// C identifiers for inputs and outputs, by name.
  std::vector<std::pair<std::string, std::string>> renames;
  /// Keeps the constants in `<module>.weights`. Lowering sets it where they are too many for a library to hold.
  bool weights_file = false;
  /// Gives up speed for a smaller library: no enlarged weights, and less unrolling. Left unset, it holds for
  /// targets with no operating system.
  std::optional<bool> optimize_size;
  /// The most bytes that a def's workspace may have. Lowering throws if it finds no schedule that fits.
  std::optional<int64_t> ram;
  /// Gives each input of a fixed size a place in the workspace, where the caller may put it. A call then overwrites it.
  bool reuse_inputs = false;
  /// For the header to state.
  std::vector<Quantization> quantization;
};

/// Defs as loops over flat buffers, ready for code generation.
class Lowered {
 public:
  Lowered(ir::Module* module, Options options) : module_(module), options_(std::move(options)) {}

  /// The IR as text.
  std::string text() const;
  const Options& options() const { return options_; }
  const ir::Module& ir() const { return *module_; }

 private:
  ir::Module* module_;
  Options options_;
  std::shared_ptr<ir::Arena> arena_ = Lease::share();
};

/// Completes each def's schedule, and lowers it.
Lowered lower(const std::vector<Def>& defs, const Options& options = {});

/// The completed schedule, as a `schedule` block that gives the same code when pasted into the source.
std::string schedule_text(const Def& def, const Options& options = {});

}  // namespace tdsl
