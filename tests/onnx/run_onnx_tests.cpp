// Runs folders that are laid out as ONNX's own tests are, all in one process, and prints one line for each:
// its name, "pass", "refused" or "wrong", and the reason.
//
//   run_onnx_tests [--reference] [--reprint] [--tolerance RELATIVE ABSOLUTE] FOLDER...
//
// --reference uses the evaluator in place of compiled code. --reprint goes through .tdsl text, as `tdsl import` does.
#include <cmath>
#include <cstdio>
#include <cstring>
#include <filesystem>

#include "frontend/import/files.h"
#include "frontend/onnx/stored.h"
#include "tdsl/module.h"
#include "tdsl/onnx.h"

namespace {

namespace fs = std::filesystem;
using namespace tdsl;

struct Settings {
  bool reference = false;
  bool reprint = false;
  double relative = 1e-3;
  double absolute = 1e-7;
};

std::vector<Array> read_tensors(const fs::path& folder, std::string_view stem) {
  std::vector<Array> arrays;
  while (true) {
    const fs::path path = folder / fmt::format("{}_{}.pb", stem, arrays.size());
    if (!fs::exists(path)) return arrays;
    const auto proto = std::make_shared<::onnx::TensorProto>();
    const tdsl::Array bytes = tdsl::imports::read_model_file(path);
    if (!proto->ParseFromArray(bytes.data(), static_cast<int>(bytes.size())))
      throw std::runtime_error("unreadable test data");
    arrays.push_back(tdsl::onnx::stored_tensor(proto, "").load());
  }
}

/// Empty if they agree.
std::string difference(const Array& got, const Array& want, const Settings& settings) {
  if (got.dtype() != want.dtype() || got.shape() != want.shape()) {
    return fmt::format("is {}{}, expected {}{}", name_of(got.dtype()), Value(got.shape()).describe(),
                       name_of(want.dtype()), Value(want.shape()).describe());
  }
  for (int64_t i = 0; i < want.size(); ++i) {
    const double a = got.as_double(i);
    const double b = want.as_double(i);
    const bool is_close = std::isfinite(b) && std::abs(a - b) <= settings.absolute + settings.relative * std::abs(b);
    const bool agrees = is_float(want.dtype()) ? a == b || is_close || (std::isnan(a) && std::isnan(b))
                                               : got.as_int(i) == want.as_int(i);
    if (!agrees) return fmt::format("has {} at {}, expected {}", a, i, b);
  }
  return "";
}

Program reprinted(const Program& program) {
  Program parsed = parse_program(print_source(program, ""));
  parsed.weights = program.weights;
  return parsed;
}

std::string run(const fs::path& folder, const Settings& settings) try {
  const Context context;
  const Program program = import_onnx(folder / "model.onnx");
  const Def def = elaborate(settings.reprint ? reprinted(program) : program).at(0);
  std::optional<Module> module;
  if (!settings.reference) module = build(lower({def}, {.verify = true}));
  int sets = 0;
  for (fs::path data; fs::exists(data = folder / fmt::format("test_data_set_{}", sets)); ++sets) {
    const std::vector<Array> inputs = read_tensors(data, "input");
    const std::vector<Array> got = module ? module->function("main")(inputs) : def.evaluate(inputs);
    const std::vector<Array> want = read_tensors(data, "output");
    if (got.size() != want.size()) return fmt::format("wrong\t{} outputs, expected {}", got.size(), want.size());
    for (size_t i = 0; i < want.size(); ++i) {
      const std::string fault = difference(got[i], want[i], settings);
      if (!fault.empty()) return fmt::format("wrong\toutput {} {}", i, fault);
    }
  }
  return sets > 0 ? "pass\t" : "wrong\tit has no data";
} catch (const Error& error) {
  return "refused\t" + error.message;
} catch (const std::exception& error) {
  return std::string("wrong\t") + error.what();
}

}  // namespace

int main(int argc, char** argv) {
  Settings settings;
  for (int i = 1; i < argc; ++i) {
    const std::string_view word = argv[i];
    if (word == "--reference") {
      settings.reference = true;
    } else if (word == "--reprint") {
      settings.reprint = true;
    } else if (word == "--tolerance" && i + 2 < argc) {
      settings.relative = std::strtod(argv[++i], nullptr);
      settings.absolute = std::strtod(argv[++i], nullptr);
    } else {
      fmt::print("{}\t{}\n", fs::path(word).filename().string(), run(word, settings));
      std::fflush(stdout);
    }
  }
  return 0;
}
