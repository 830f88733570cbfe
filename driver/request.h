// What the command line asks for.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tdsl/program.h"

namespace tdsl::driver {

/// An option of the form NAME=PATH.
struct NamedPath {
  std::string name;
  std::string path;
};

/// docs/commands.md says what each option means.
struct Request {
  std::string file;
  /// What `file` holds, where that is only a name for a program or an ONNX model in memory.
  std::optional<std::string> contents;
  Specialization specialization;
  std::vector<std::string> fetches;
  /// Inputs of an ONNX model that stay inputs, though they have initialisers.
  std::vector<std::string> kept_inputs;
  /// The program of a GGUF file's architecture; empty for tdsl's own.
  std::string architecture;
  std::string schedule_file;
  /// An empty `module` stands for the program's own name.
  Options options{.module = ""};
  bool direct = false;
  bool timings = false;

  /// A file or a folder; empty for standard output.
  std::string output;
  bool force = false;

  // build
  std::string depfile;
  /// A library that is only to get a new weights file.
  std::string weights_for;

  // emit
  std::string kind;

  // run and bench
  std::vector<NamedPath> inputs;
  bool keep_open = false;
  std::vector<NamedPath> expected;
  double tolerance = 1e-3;
  bool reference = false;
  bool compare = false;
  bool json = false;
  double seconds = 1;

  // tune
  /// In seconds.
  double budget = 60;

  // quantize
  std::string weights;
  std::string samples;
  bool calibrate = false;
  std::vector<std::string> kept_layers;

  // generate
  std::string prompt;
  bool has_special_tokens = false;
  std::optional<int64_t> max_tokens;
  float temperature = 0;
  int32_t top_k = 0;
  float top_p = 1;
  uint64_t seed = 0;

  // fmt and ops
  std::vector<std::string> words;
  bool check_only = false;
};

}  // namespace tdsl::driver
