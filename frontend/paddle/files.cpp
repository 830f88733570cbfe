#include "frontend/paddle/files.h"

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "frontend/import/files.h"

namespace tdsl::paddle {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kMaxDescription = 4096;
constexpr const char* kHowToExport =
    "export an inference model: paddle.jit.save(layer, prefix, input_spec), paddle.static.save_inference_model, or "
    "the project's tools/export_model.py";

std::string extension_of(const fs::path& path) {
  std::string extension = path.extension();
  for (char& c : extension) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return extension;
}

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

bool is_checkpoint(const fs::path& path) {
  const std::string extension = extension_of(path);
  return extension == ".pdparams" || extension == ".pdopt" || extension == ".pdstates" || extension == ".pdema";
}

bool is_parameter_file(const fs::path& path) {
  return extension_of(path) == ".pdiparams" || path.filename() == "__params__";
}

/// Folders hold other JSON too, such as a tokeniser's. Paddle writes its keys in order.
bool is_pir_file(const fs::path& path) {
  if (extension_of(path) != ".json") return false;
  std::string start(256, '\0');
  std::ifstream(path).read(start.data(), std::ssize(start));
  return start.find("\"base_code\"") != std::string::npos || is_file(fs::path(path).replace_extension(".pdiparams"));
}

bool is_protobuf_file(const fs::path& path) {
  return extension_of(path) == ".pdmodel" || path.filename() == "__model__" ||
         (path.filename() == "model" && is_file(path.parent_path() / "params"));
}

void refuse_other_kinds(const fs::path& path) {
  const std::string name = path.filename();
  if (is_checkpoint(path)) {
    refuse_with_help(fmt::format("'{}' is a training checkpoint, which has weights but no program", name),
                     kHowToExport);
  }
  if (extension_of(path) == ".nb") {
    refuse_with_help(fmt::format("'{}' is a Paddle-Lite model, which is compiled for that engine", name),
                     "give the inference model that was exported for paddle_lite_opt: a .pdmodel or .json file, with "
                     "its .pdiparams");
  }
}

std::string program_in(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    if (is_file(*entry)) files.push_back(*entry);
  }
  if (error) refuse("cannot list it: {}", error.message());
  std::ranges::sort(files);

  std::vector<fs::path> programs;
  for (const fs::path& file : files) {
    // Some models are published in both formats, over one parameter file.
    const bool has_twin = extension_of(file) == ".pdmodel" && is_pir_file(fs::path(file).replace_extension(".json")) &&
                          is_file(fs::path(file).replace_extension(".json"));
    if (is_pir_file(file) || (is_protobuf_file(file) && !has_twin)) programs.push_back(file);
  }
  if (programs.size() == 1) return programs[0];
  if (programs.size() > 1) {
    refuse_with_help(fmt::format("it holds several programs, such as '{}' and '{}'", programs[0].filename().string(),
                                 programs[1].filename().string()),
                     "give the file of the one that you mean");
  }
  for (const fs::path& file : files) refuse_other_kinds(file);
  refuse("it is a folder with no Paddle program in it: no __model__, .pdmodel or .json file");
}

/// The name of the file that holds all the parameters; empty if each has its own.
std::string combined_file(const fs::path& program) {
  std::string own = fs::path(program.filename()).replace_extension(".pdiparams");
  for (const std::string& name : {own, std::string("__params__"), std::string("params")}) {
    if (is_file(program.parent_path() / name)) return name;
  }
  if (!program.has_extension()) return "";
  if (const fs::path weights = fs::path(program).replace_extension(".pdparams"); is_file(weights)) {
    refuse_other_kinds(weights);
  }
  return own;
}

/// Reads the headers of the records in a parameter file.
class RecordReader {
 public:
  explicit RecordReader(const std::string& path) : file_(open_file(path)) {
    std::error_code ignored;
    size_ = fs::file_size(path, ignored);
  }

  uint64_t position() const { return position_; }
  uint64_t remaining() const { return size_ - position_; }

  void skip(uint64_t count) {
    if (count > remaining()) refuse("the file is cut short: {} more bytes are needed", count - remaining());
    position_ += count;
  }

  TensorType header() {
    expect_version();
    for (auto levels = number<uint64_t>(); levels > 0; --levels) skip(number<uint64_t>());
    expect_version();
    const auto length = number<uint32_t>();
    const auto type = length <= kMaxDescription ? read_tensor_type(bytes(length)) : std::nullopt;
    if (!type) refuse("its record is damaged");
    return *type;
  }

 private:
  std::string bytes(size_t count) {
    file_.seekg(static_cast<std::streamoff>(position_));
    skip(count);
    std::string result(count, '\0');
    if (!file_.read(result.data(), std::ssize(result))) refuse("the file cannot be read");
    return result;
  }

  template <class T>
  T number() {
    T result = 0;
    bytes(sizeof result).copy(reinterpret_cast<char*>(&result), sizeof result);
    return result;
  }

  void expect_version() {
    const bool is_first = position_ == 0;
    const auto version = number<uint32_t>();
    if (is_first && (version & 0xFF) == 0x80) {
      refuse_with_help("the file is a Python pickle, as a training checkpoint is", kHowToExport);
    }
    if (version != 0) refuse("its record is damaged");
  }

  std::ifstream file_;
  uint64_t size_ = 0;
  uint64_t position_ = 0;
};

uint64_t byte_size(const TensorType& type) {
  uint64_t size = size_of(element_type(type.element));
  for (const int64_t extent : type.dims) {
    if (extent < 0 || __builtin_mul_overflow(size, extent, &size)) refuse("its record is damaged");
  }
  return size;
}

bool fits(const TensorType& stored, const TensorType& declared) {
  const auto agree = [](int64_t extent, int64_t wanted) { return wanted < 0 || extent == wanted; };
  // Before Paddle 2.5 a scalar was stored as [1].
  const bool is_scalar = declared.dims.empty() && stored.dims == Ints{1};
  return stored.element == declared.element && (is_scalar || std::ranges::equal(stored.dims, declared.dims, agree));
}

}  // namespace

std::string find_program(const std::string& path) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) return program_in(path);
  refuse_other_kinds(path);
  if (is_parameter_file(path)) {
    refuse_with_help("it holds a model's parameters, not its program",
                     "give the folder, or the __model__, .pdmodel or .json file beside it");
  }
  return path;
}

Model read_model(const std::string& program_path) {
  const Array file = read_model_file(program_path);
  const std::string_view bytes = text_of(file);
  if (bytes.empty()) refuse("it is empty");
  refuse_lfs_pointer(bytes, "it");
  const bool is_json = extension_of(program_path) == ".json" || bytes.starts_with('{');
  return is_json ? read_pir(bytes) : read_protobuf(bytes);
}

std::string module_name(const std::string& program_path) {
  const fs::path path = fs::absolute(program_path).lexically_normal();
  std::string stem = path.stem();
  std::string folder = path.parent_path().filename();
  if (stem != "__model__" && stem != "model" && stem != "inference") return stem;
  return folder.empty() ? "model" : folder;
}

Parameters::Parameters(const Model& model, std::string program_path)
    : model_(model), program_path_(std::move(program_path)) {
  if (model.parameters.empty()) return;
  combined_ = combined_file(program_path_);
  if (!combined_.empty()) records_ = index(combined_, model.parameters);
}

std::map<std::string, Parameters::Record> Parameters::index(const std::string& file, const Names& names) const {
  std::map<std::string, Record> records;
  std::optional<RecordReader> reader;
  for (const std::string& name : names) {
    try {
      if (!reader) reader.emplace(companion_file(program_path_, file, "the file"));
      const TensorType type = reader->header();
      const auto declared = model_.types.find(name);
      if (declared == model_.types.end()) refuse("it is not a dense tensor");
      if (!fits(type, declared->second)) {
        refuse("it is stored as {}, but the program declares {}", describe(type), describe(declared->second));
      }
      records[name] = {reader->position(), byte_size(type), type};
      reader->skip(records[name].size);
    } catch (Error& error) {
      error.message = fmt::format("the parameter '{}'{}: {}", name, reader ? " in '" + file + "'" : "", error.message);
      throw;
    }
  }
  if (reader && reader->remaining() != 0) {
    refuse("'{}' has {} bytes after its last parameter, '{}', so it is of another model", file, reader->remaining(),
           names.back());
  }
  return records;
}

std::string Parameters::path_of(const std::string& name) const {
  return fs::path(program_path_).parent_path() / (combined_.empty() ? name : combined_);
}

Array Parameters::load(const std::string& name) const {
  const std::string& file = combined_.empty() ? name : combined_;
  const Record record = combined_.empty() ? index(file, Names(1, name)).at(name) : records_.at(name);
  const DType type = element_type(record.type.element);
  const auto count = static_cast<int64_t>(record.size) / size_of(type);
  return read_external_data(program_path_, file, record.offset, type, count).reshaped(record.type.dims);
}

}  // namespace tdsl::paddle

bool tdsl::is_paddle_path(const std::string& path) {
  std::error_code ignored;
  const std::string extension = paddle::extension_of(path);
  return std::filesystem::is_directory(path, ignored) || extension == ".json" || extension == ".nb" ||
         paddle::is_protobuf_file(path) || paddle::is_checkpoint(path) || paddle::is_parameter_file(path);
}
