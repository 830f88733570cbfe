// Programs: what the parser and the importers make, and what can be done with one.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tdsl/array.h"
#include "tdsl/diagnostic.h"
#include "tdsl/lower.h"
#include "tdsl/syntax.h"

namespace tdsl {

struct Source {
  std::string path;
  /// UTF-8 with "\n" line ends, however the file had it.
  std::string text;
};

/// Plain data. The functions below throw `ProgramError` for a mistake in it, and `Error` for any other.
struct Program {
  std::string module;
  std::vector<syntax::Statement> constants;
  std::vector<syntax::Helper> helpers;
  std::vector<syntax::Def> defs;
  std::vector<syntax::Schedule> schedules;

  std::vector<Source> sources;
  /// What the paths in `load` are relative to; empty for the working directory.
  std::string directory;
  /// Arrays held in memory, as an importer's are. `load("", name)` reads one. To be used, a printed program needs
  /// them in a file: `write_safetensors(path, program.weights)`, and the same path given to the printer.
  std::vector<NamedArray> weights;
  /// The files of the model that it was imported from, for build systems.
  std::vector<std::string> imported_files;
  /// What that model says of its inputs and outputs, for `Options::quantization`.
  std::vector<Quantization> quantization;

  std::vector<syntax::Import> imports;
  /// Every file that it imports, directly or not, once and after those which that imports. Their sources and weights
  /// are among this program's, their directories are relative to its own, and each is named as it was first imported.
  std::vector<Program> libraries;
};

/// Checks only the syntax. `path` names the text in messages, and gives the directory and the default module name.
Program parse_program(std::string_view text, const std::string& path = "program.tdsl");
/// The same for a file, with its imports read.
Program read_program(const std::string& path);
/// Reads the files that a parsed program imports.
void read_imports(Program& program);

enum class Format : uint8_t { Source, Onnx, Paddle, Tflite, Gguf };
/// By the extension, in any case; without a known one, by the contents.
Format format_of(const std::string& path);

/// Adds the schedule blocks of another file, each in place of any that its def has.
void parse_schedules(Program& program, std::string_view text, const std::string& path = "schedule.tdsl");
void read_schedules(Program& program, const std::string& path);

struct Specialization {
  /// The one def to export; empty for all.
  std::string def;
  /// Values for symbolic and caller-given dimensions. A fixed `n: dim` is no longer a parameter.
  std::vector<std::pair<std::string, int64_t>> dimensions;
  /// Shapes of parameters, which fix the dimensions in them. -1 leaves an extent as it is.
  std::vector<std::pair<std::string, std::vector<int64_t>>> shapes;
  /// Pairs of an input and an output that become one `inout` parameter; a `*` in both stands for the same text. Where
  /// the output is the longer along an axis, the parameter has the dimension `capacity` there, and the input's extent
  /// says how much of that is in use. This comes before sizes are fixed.
  std::vector<std::pair<std::string, std::string>> states;

  static constexpr std::string_view kCapacity = "capacity";
  bool makes_state_of(std::string_view input) const;
};

/// Throws for a name that nothing has, and for sizes that disagree. Defs that others call keep their dimensions.
void specialize(Program& program, const Specialization& specialization);

/// Checks the program, and builds its exported defs with their schedules in the current `Context`.
std::vector<Def> elaborate(const Program& program);

/// An error that the library threw later, as in lowering or export, placed at the statement that it names.
ProgramError locate(const Program& program, const Error& error);

/// The files that the program loads, each once, as a generator names them.
std::vector<std::string> loaded_files(const Program& program);

/// The program as .tdsl text. `weights_path` stands for the weights held in memory.
std::string print_source(const Program& program, const std::string& weights_path = "weights.safetensors");

/// What a printed C++ program does when it is run.
enum class CppKind : uint8_t {
  /// Builds the module and hands it to `generator_main`: with no arguments, prints its assembly.
  Generator,
  /// Prints the lowered IR.
  Ir,
};

/// C++ that makes the same library calls as `elaborate`, then lowers with `options` exactly as given. If the program
/// elaborates, this compiles. It opens `weights_path` and the files under `program.directory` as they are spelt.
std::string print_cpp(const Program& program, const Options& options, CppKind kind = CppKind::Generator,
                      const std::string& weights_path = "weights.safetensors");

/// The text with uniform spacing and indentation. Comments and line breaks stay. Throws if it does not parse.
std::string format_source(std::string_view text, const std::string& path = "program.tdsl");

}  // namespace tdsl
