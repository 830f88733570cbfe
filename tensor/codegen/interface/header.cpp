#include "tensor/codegen/interface/header.h"

#include <algorithm>
#include <map>
#include <optional>

#include "tdsl/text.h"
#include "tensor/array/overwrite.h"
#include "tensor/codegen/interface/fields.h"
#include "tensor/codegen/interface/names.h"
#include "tensor/codegen/interface/statuses.h"
#include "tensor/codegen/interface/text.h"
#include "tensor/ir/fail.h"

namespace tdsl::codegen {
namespace {

std::string upper(std::string text) {
  for (char& c : text) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  return text;
}

/// C names that must differ, and what each stands for.
class NameTable {
 public:
  std::string claim(std::string c_name, const std::string& owner) {
    const auto [earlier, is_new] = owners_.try_emplace(c_name, owner);
    if (is_new) return c_name;
    Error error(fmt::format("{} and {} would both be '{}' in C", earlier->second, owner, c_name));
    error.help = {"give one of them another C name with --rename NAME=IDENTIFIER"};
    throw error;
  }

 private:
  std::map<std::string, std::string> owners_;
};

/// C has no portable half floats, so those are their bits.
std::string c_type(DType type) {
  if (type == boolean) return "bool";
  if (type == f32 || type == f64) return type == f32 ? "float" : "double";
  return fmt::format("{}int{}_t", name_of(type).starts_with('i') ? "" : "u", 8 * size_of(type));
}

std::optional<int64_t> fixed_bytes(const ir::Port& port) {
  int64_t bytes = size_of(port.dtype);
  for (const ir::Expr extent : port.shape) {
    const auto value = extent ? ir::constant_value(extent) : std::nullopt;
    if (!value) return std::nullopt;
    bytes *= *value;
  }
  return bytes;
}

void check_renames(const Lowered& lowered) {
  std::vector<std::string> names;
  for (const ir::Entry& entry : lowered.ir().entries) {
    names.push_back(entry.name);
    for (const PackedArgument& argument : packed_arguments(entry)) names.push_back(argument.name());
    for (const ir::Expr dimension : entry.dimensions) names.emplace_back(dimension.symbol()->name);
  }
  for (const auto& [from, to] : lowered.options().renames) {
    if (std::find(names.begin(), names.end(), from) != names.end()) continue;
    Error error(fmt::format("cannot rename '{}': no def, input, output or dimension has that name", from));
    if (const auto close = closest_name(from, names)) error.help.push_back(fmt::format("did you mean '{}'?", *close));
    throw error;
  }
}

class HeaderWriter {
 public:
  HeaderWriter(const Options& options, const Machine& machine)
      : options_(options), machine_(machine), module_(module_stem(options)) {}

  std::string write(const ir::Module& module) {
    line("/* The C interface of the module {}, for {} ({}). {}", comment_text(options_.module), machine_.triple,
         machine_.cpu_list(), kHeaderMark);
    line(" *");
    line(
        " * Tensors are dense and row-major, and a bool is one byte. A pointer needs only its element's alignment. "
        "The");
    line(
        " * caller allocates the outputs, apart from each other and from the inputs. Functions return 0 on "
        "success. */");
    line("#ifndef {}_H_INCLUDED", upper(module_));
    line("#define {}_H_INCLUDED\n", upper(module_));
    line("#include <stdbool.h>\n#include <stddef.h>\n#include <stdint.h>\n");
    line("#ifdef __cplusplus\nextern \"C\" {{\n#endif\n");
    if (options_.devices) write_parallel_for();
    line("union tdsl_value;\n");
    for (const ir::Entry& entry : module.entries) write_def(entry);
    for (const ir::Labels& labels : module.labels) write_labels(labels);
    if (const auto vocabulary = vocabulary_of(module))
      line("{}", text_declarations(module_, upper(module_), *vocabulary));
    write_common();
    line("#ifdef __cplusplus\n}}\n#endif\n\n#endif");
    return text_;
  }

 private:
  template <class... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    text_ += fmt::format(format, std::forward<Args>(args)...) + "\n";
  }

  /// A global name of the def in hand.
  std::string symbol(std::string_view ending) { return globals_.claim(stem_ + std::string(ending), owner_); }

  void write_parallel_for() {
    line(
        "/* A thread pool of your own. `run` must call task(closure, i) once for each i from 0 to count - 1, in any "
        "order");
    line(" * and on any threads, and return when all have returned. */");
    line("struct {}_parallel_for {{", module_);
    line("  void (*run)(void* context, void (*task)(void* closure, int64_t index), void* closure, int64_t count);");
    line("  void* context;\n}};\n");
  }

  /// microTVM's structs have no types, and programs that were written for it rely on that.
  std::string element_type(const ir::Port& port) const {
    return options_.prefix == "tvmgen" ? "void" : c_type(port.dtype);
  }

  void write_field(const Field& field, NameTable& members) {
    const std::string name = field.port ? field.port->name : field.variable.symbol()->name;
    const auto claim = [&](std::string_view role, std::string_view ending = "") {
      return members.claim(field_name(name, options_) + std::string(ending), fmt::format("{} '{}'", role, name));
    };
    const auto type = [&] { return comment_text(name + ": " + PackedArgument{field.port, field.variable}.type()); };
    switch (field.kind) {
      case Field::Kind::Input:
        if (field.port->is_state) {
          return line(
              "  {}* {}; /* {}; a state, which starts as zero bytes and which each call that succeeds updates */",
              element_type(*field.port), claim("the input"), type());
        }
        return line("  const {}* {}; /* {} */", element_type(*field.port), claim("the input"), type());
      case Field::Kind::Output:
        return line("  {}* {}; /* {} */", element_type(*field.port), claim("the output"), type());
      case Field::Kind::Dimension: return line("  int64_t {}; /* an open dimension */", claim("the dimension"));
      case Field::Kind::Extents:
        line("  int64_t {}; /* set this to the number of elements that there is room for */",
             claim("the capacity of", "_capacity"));
        return line("  int64_t {}[{}]; /* the call sets this, also when it returns {}_OUTPUT_TOO_SMALL */",
                    claim("the shape of", "_shape"), field.port->shape.size(), upper(module_));
      case Field::Kind::Room:
        return line("  int64_t {}; /* after {}_WORKSPACE_TOO_SMALL: the bytes that were needed so far */",
                    members.claim("workspace_needed", "the workspace's size"), upper(module_));
    }
  }

  void write_struct(std::string_view ending, const std::vector<Field>& fields) {
    NameTable members;
    line("struct {} {{", symbol(ending));
    for (const Field& field : fields) write_field(field, members);
    if (fields.empty()) line("  char unused;");
    line("}};\n");
  }

  /// Names that differ only in case or in side are both kept in the macros.
  std::string macro_name(const ir::Entry& entry, const ir::Port& port) const {
    const std::string name = field_name(port.name, options_);
    if (macro_uses_.at(upper(name)) == 1) return upper(name);
    return (std::ranges::count(entry.inputs, port.buffer, &ir::Port::buffer) > 0 ? "INPUT_" : "OUTPUT_") + name;
  }

  void write_sizes(const ir::Entry& entry) {
    macro_uses_ = {{"WORKSPACE", 1}};
    for (const auto* side : {&entry.inputs, &entry.outputs}) {
      for (const ir::Port& port : *side) ++macro_uses_[upper(field_name(port.name, options_))];
    }
    const size_t start = text_.size();
    const auto define = [&](const std::string& middle, int64_t bytes, const std::string& owner) {
      if (text_.size() == start) line("/* In bytes. */");
      line("#define {} {}", globals_.claim(fmt::format("{}_{}_SIZE", upper(stem_), middle), owner), bytes);
    };
    for (const auto* side : {&entry.inputs, &entry.outputs}) {
      for (const ir::Port& port : *side) {
        const std::optional<int64_t> bytes = fixed_bytes(port);
        if (bytes) define(macro_name(entry, port), *bytes, fmt::format("the size of '{}'", port.name));
      }
    }
    if (const auto bytes = ir::constant_value(entry.workspace_bytes)) define("WORKSPACE", *bytes, owner_);
    for (const ir::Port& port : entry.inputs) {
      if (!port.place) continue;
      const std::string name = fmt::format("{}_{}_OFFSET", upper(stem_), macro_name(entry, port));
      line("#define {} {} /* Its place in the workspace. */",
           globals_.claim(name, fmt::format("the place of '{}'", port.name)), *port.place);
    }
    if (text_.size() != start) line("");
  }

  void write_quantization(const ir::Entry& entry) {
    const size_t start = text_.size();
    for (const auto* side : {&entry.inputs, &entry.outputs}) {
      for (const ir::Port& port : *side) {
        const auto found = std::ranges::find(options_.quantization, port.name, &Quantization::name);
        if (found == options_.quantization.end()) continue;
        if (text_.size() == start) line("/* An integer stands for (integer - zero point) * scale. */");
        const auto macro = [&](std::string_view ending) {
          return globals_.claim(fmt::format("{}_{}_{}", upper(stem_), macro_name(entry, port), ending),
                                fmt::format("the scale of '{}'", port.name));
        };
        line("#define {} {:.8e}f", macro("SCALE"), found->scale);
        line("#define {} ({})", macro("ZERO_POINT"), found->zero_point);
      }
    }
    if (text_.size() != start) line("");
  }

  void write_queries(const ir::Entry& entry) {
    line("struct {} {{", symbol("_shapes"));
    bool is_empty = true;
    for (const ir::Port& port : entry.outputs) {
      if (!port.shape.empty()) line("  int64_t {}[{}];", field_name(port.name, options_), port.shape.size());
      is_empty &= port.shape.empty();
    }
    if (is_empty) line("  char unused;");
    line("}};\n");
    line("/* These read only the dimensions in `inputs`. An extent that data decides is -1. */");
    line("int32_t {}(const struct {}_inputs* inputs, struct {}_shapes* shapes);", symbol("_output_shapes"), stem_,
         stem_);
    line("int32_t {}(const struct {}_inputs* inputs, size_t* bytes);\n", symbol("_workspace_size"), stem_);
  }

  void write_def(const ir::Entry& entry) {
    stem_ = def_stem(entry.name, options_);
    owner_ = fmt::format("the def '{}'", entry.name);
    line("/* {} */\n", comment_text(signature_of(entry)));
    write_struct("_inputs", input_fields(entry, machine_.pointer_bytes));
    write_struct("_outputs", output_fields(entry, machine_.pointer_bytes));
    std::string parameters = fmt::format("struct {0}_inputs* inputs, struct {0}_outputs* outputs", stem_);
    if (options_.devices) {
      line("struct {} {{", symbol("_devices"));
      line("  void* cpu; /* a struct {}_parallel_for, or null for the default */\n}};\n", module_);
      parameters += fmt::format(", struct {}_devices* devices", stem_);
    }
    write_sizes(entry);
    write_quantization(entry);
    if (!entry.dimensions.empty()) write_queries(entry);

    if (machine_.hosted) {
      line("/* Runs with a workspace of its own. Several threads may call it at once. */");
    } else {
      line("/* Runs with a static workspace, if its size is fixed and no other call is using it. */");
    }
    line("int32_t {}({});\n", symbol("_run"), parameters);
    line(
        "/* Runs with your workspace, which must be aligned to 8 bytes and is fastest at 64. Re-entrant; never "
        "allocates. */");
    line("int32_t {}({},\n    void* workspace, size_t workspace_size);\n", symbol("_run_with"), parameters);
    line("/* Runs by the packed convention of <tdsl/runtime.h>. */");
    line("int32_t {}(const union tdsl_value* values, const int32_t* tags, int32_t count);\n", symbol("_packed"));
  }

  void write_weights() {
    line("/* The weights are in {}. Until they are given, every run returns {}_NO_WEIGHTS.",
         weights_file_name(options_.module), upper(module_));
    line(
        " * They may be given again at any time: runs that have begun finish with the old ones, and a failure keeps "
        "those.");
    if (machine_.hosted) {
      line(" * These return once no run uses the old weights. The first maps a file: replace it, never rewrite it. */");
      line("int32_t {}(const char* path);", symbol("_load_weights"));
    } else {
      line(" * Keep the old bytes until those runs have returned. */");
    }
    line("/* The bytes of the whole file, which are not copied. They must be aligned to 8, and are fastest at 64. */");
    line("int32_t {}(const void* bytes, size_t size);\n", symbol("_set_weights"));
  }

  void write_labels(const ir::Labels& labels) {
    stem_ = def_stem(labels.def, options_);
    owner_ = fmt::format("the table '{}'", labels.def);
    line("/* The names that a label's indices stand for, in UTF-8. */");
    const std::string count = globals_.claim(upper(stem_) + "_COUNT", owner_);
    line("#define {} {}", count, labels.names.size());
    line("static const char* const {}[{}] = {{", symbol(""), count);
    for (const std::string& name : labels.names) line("  {},", string_literal(name));
    line("}};\n");
  }

  void write_common() {
    stem_ = module_;
    owner_ = "the module";
    line("/* The statuses that any call may return. Others come from the program's own checks. */");
    for (size_t code = 0; code < std::size(kCommonStatuses); ++code) {
      line("#define {}_{} {}", upper(module_), kCommonStatuses[code].name, code);
    }
    line("\n/* Explains any status. The text is static. */");
    line("const char* {}(int32_t status);\n", symbol("_message"));
    line(
        "/* Sizes the built-in thread pool. 0 restores the default: TDSL_NUM_THREADS, or the CPUs that may be used. "
        "*/");
    line("int32_t {}(int32_t threads);\n", symbol("_set_threads"));
    line("/* Names the CPU whose code is in use. Null if none can run here. */");
    line("const char* {}(void);\n", symbol("_variant"));
    if (options_.weights_file) write_weights();
    line("/* Describes the module; see <tdsl/runtime.h>. */");
    if (machine_.system == Machine::System::Windows)
      line("#ifdef {}_DLL /* Define this to use it from the DLL. */\n__declspec(dllimport)\n#endif", upper(module_));
    line("extern const struct tdsl_module_info {};\n", symbol("_info"));
  }

  const Options& options_;
  const Machine& machine_;
  std::string module_;
  std::string stem_;
  std::string owner_;
  std::map<std::string, int> macro_uses_;
  NameTable globals_;
  std::string text_;
};

}  // namespace

std::string header_text(const Lowered& lowered, const Machine& machine) {
  check_renames(lowered);
  return HeaderWriter(lowered.options(), machine).write(lowered.ir());
}

}  // namespace tdsl::codegen
