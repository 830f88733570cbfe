// Reading the files that a program imports, of any format.
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>
#include <utility>

#include "frontend/program/reporter.h"
#include "frontend/syntax/parse.h"
#include "tdsl/gguf.h"
#include "tdsl/onnx.h"
#include "tdsl/paddle.h"
#include "tdsl/tflite.h"

namespace tdsl {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxDepth = 100;

fs::path identity_of(const fs::path& path) {
  std::error_code ignored;
  return fs::weakly_canonical(fs::absolute(path, ignored), ignored);
}

void rename_loads(syntax::Expr& expr, const std::map<std::string, std::string>& keys) {
  for (syntax::Expr& operand : expr.operands) rename_loads(operand, keys);
  if (expr.word.text != "load" || expr.operands.size() != 2) return;
  if (const auto key = keys.find(expr.operands[1].word.text); key != keys.end())
    expr.operands[1].word.text = key->second;
}

class Linker {
 public:
  explicit Linker(Program& root) : root_(root) {
    for (const NamedArray& weight : root.weights) keys_.insert(weight.name);
    if (!root.sources.empty()) open_.push_back(root.sources[0].path);
  }

  /// `directory` is that of the importing file, from the root's.
  void link(std::vector<syntax::Import>& imports, const fs::path& directory) {
    for (syntax::Import& each : imports) {
      try {
        if (!each.library) each.library = library_at(directory / each.path.text, each.name.text);
      } catch (const ProgramError&) {
        throw;
      } catch (const Error& error) {
        throw ProgramError({{syntax::Reporter(root_.sources).remark(each.path.span, error.message), {}, error.help}});
      }
    }
  }

 private:
  size_t library_at(const fs::path& relative, const std::string& name) {
    const std::string path = root_.directory / relative;
    std::error_code ignored;
    const fs::file_status status = fs::status(path, ignored);
    if (relative.filename().empty() && !fs::is_directory(status)) throw Error("an import needs the path of a file");
    if (!fs::exists(status) || path.find('\0') != std::string::npos)
      throw Error(fmt::format("cannot import '{}': there is no such file", path));
    if (fs::is_other(status)) throw Error(fmt::format("cannot import '{}': it is not a regular file", path));
    const fs::path identity = identity_of(path);
    if (const auto known = places_.find(identity); known != places_.end()) return known->second;
    refuse_cycle(path);

    Program library = read(path);
    library.module = name;
    library.directory = relative.parent_path();
    for (syntax::Def& def : library.defs) def.exported = false;
    take_weights(library);
    std::ranges::move(std::exchange(library.imported_files, {}), std::back_inserter(root_.imported_files));
    open_.push_back(path);
    link(library.imports, library.directory);
    open_.pop_back();
    root_.libraries.push_back(std::move(library));
    return places_[identity] = root_.libraries.size() - 1;
  }

  void refuse_cycle(const std::string& path) const {
    if (open_.size() > kMaxDepth) throw Error(fmt::format("imports are nested more than {} deep", kMaxDepth));
    const auto first = std::ranges::find(open_, identity_of(path), identity_of);
    if (first == open_.end()) return;
    std::string circle;
    for (auto each = first; each != open_.end(); ++each) circle += fmt::format("'{}' -> ", *each);
    throw Error(fmt::format("the imports go in a circle: {}'{}'", circle, *first));
  }

  Program read(const std::string& path) {
    switch (format_of(path)) {
      case Format::Onnx: return import_onnx(path);
      case Format::Paddle: return import_paddle(path);
      case Format::Tflite: return import_tflite(path);
      case Format::Gguf: return adopted(import_gguf(path, {.only_main = true}));
      case Format::Source: break;
    }
    return syntax::read_declarations(root_.sources, path);
  }

  /// A model that was made from several programs becomes one text, which joins the root's sources.
  Program adopted(Program model) {
    Program text = syntax::parse_declarations(root_.sources, print_source(model, ""), "<" + model.module + ">");
    text.weights = std::move(model.weights);
    text.imported_files = std::move(model.imported_files);
    return text;
  }

  /// The root holds every model's weights, so two that have one name need different keys.
  void take_weights(Program& library) {
    std::map<std::string, std::string> keys;
    for (NamedArray& weight : std::exchange(library.weights, {})) {
      std::string& key = keys[weight.name] = weight.name;
      while (!keys_.insert(key).second) key.insert(0, library.module + "/");
      root_.weights.push_back({key, std::move(weight.array)});
    }
    for (syntax::Statement& constant : library.constants) rename_loads(constant.value, keys);
  }

  Program& root_;
  /// The files whose imports are being read, outermost first.
  std::vector<std::string> open_;
  std::map<fs::path, size_t> places_;
  std::set<std::string> keys_;
};

}  // namespace

Format format_of(const std::string& path) {
  std::string extension = fs::path(path).extension();
  for (char& c : extension) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  if (is_paddle_path(path)) return Format::Paddle;
  if (extension == ".onnx") return Format::Onnx;
  if (extension == ".tflite") return Format::Tflite;
  if (extension == ".gguf") return Format::Gguf;
  if (std::error_code ignored; extension == ".tdsl" || !fs::is_regular_file(path, ignored)) return Format::Source;
  std::string start(8, ' ');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  if (start.ends_with("TFL3")) return Format::Tflite;
  if (start.starts_with("GGUF") && start.find('\0') != std::string::npos) return Format::Gguf;
  // An ONNX model starts with the tag of its IR version, which is a backspace.
  return start[0] == '\b' ? Format::Onnx : Format::Source;
}

void read_imports(Program& program) { Linker(program).link(program.imports, ""); }

}  // namespace tdsl
