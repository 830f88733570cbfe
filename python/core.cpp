// tdsl._core: the library and the driver, as the package calls them. tdsl/_core.pyi declares it.
#include <fmt/core.h>
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>
#include <unistd.h>

#include <mutex>

#include "driver/inputs.h"
#include "driver/quantize/quantize.h"
#include "driver/text/generation.h"
#include "runtime/module/support.h"
#include "tensor/codegen/dlpack.h"

namespace tdsl::python {
namespace {

namespace fs = std::filesystem;
namespace nb = nanobind;

using Dense = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;
/// NumPy has no `bf16`, so an array comes with the name of its type.
using Typed = std::pair<Dense, std::string>;

/// Releases the GIL while it lives. Before 3.14, Python ends a daemon thread that asks for the GIL during shutdown by
/// unwinding it, which would abort the process. The thread waits for the exit instead.
class WithoutGil {
 public:
  WithoutGil() = default;
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil() {
    try {
      PyEval_RestoreThread(thread_);
    } catch (...) {
      for (;;) ::pause();
    }
  }

 private:
  PyThreadState* thread_ = PyEval_SaveThread();
};
using Unlocked = nb::call_guard<WithoutGil>;

/// A program on the direct route. Defs cannot outlive their context, so each use that needs them elaborates it anew.
class Job {
 public:
  /// It needs a `Context`.
  Job(Program program, const driver::Request& request)
      : unit_(driver::check_unit(std::move(program), request)),
        files_read_(driver::files_read(unit_.program, request)),
        route_(driver::direct_route(unit_)) {
    for (std::string& path : files_read_) path = fs::current_path() / path;
    route_->prepare();
    unit_.forget_defs();
  }

  const driver::Unit& unit() const { return unit_; }
  OverwriteRule rule(bool force) const { return OverwriteRule(files_read_, force); }

  template <class Use>
  auto with_route(const Use& use) {
    const std::scoped_lock lock(mutex_);
    const Context context;
    unit_.forget_defs();
    return use(*route_);
  }

 private:
  driver::Unit unit_;
  std::vector<std::string> files_read_;
  std::unique_ptr<driver::DirectRoute> route_;
  std::mutex mutex_;
};

/// Names come from files, which need not hold UTF-8.
nb::str text(std::string_view bytes) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "backslashreplace"));
}

void raise_error(const std::exception_ptr& thrown, void* type) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    std::string message = error.message;
    for (const std::string& line : error.help) message += "\nhelp: " + line;
    if (const auto* located = dynamic_cast<const ProgramError*>(&error)) message = located->render();
    if (message.ends_with('\n')) message.pop_back();
    PyErr_SetObject(static_cast<PyObject*>(type), text(message).ptr());
  }
}

std::unique_ptr<Job> read_job(driver::Request request, const fs::path& file, const std::optional<nb::bytes>& contents,
                              const fs::path& schedule_file, const std::string& schedules) {
  request.file = file;
  request.schedule_file = schedule_file;
  if (contents) request.contents.emplace(contents->c_str(), contents->size());
  const WithoutGil unlocked;
  const Context context;
  // Anchored, since the working directory may change before the next use.
  Program program = driver::anchored(driver::read_model(request));
  if (!schedules.empty()) parse_schedules(program, schedules);
  return std::make_unique<Job>(std::move(program), request);
}

Array borrowed(const Typed& given) {
  const auto& [dense, type] = given;
  auto* bytes = static_cast<std::byte*>(const_cast<void*>(dense.data()));
  return {dtype_named(type).value(),
          {dense.shape_ptr(), dense.shape_ptr() + dense.ndim()},
          std::shared_ptr<std::byte>(bytes, [](std::byte*) {})};
}

nb::ndarray<nb::numpy> lent(const Array& array) {
  const nb::capsule owner(new Array(array), [](void* kept) noexcept { delete static_cast<Array*>(kept); });
  const std::vector<size_t> shape(array.shape().begin(), array.shape().end());
  const DType type = array.dtype() == bf16 ? i16 : array.dtype();
  return {array.data(), shape.size(),
          shape.data(), owner,
          nullptr,      {static_cast<uint8_t>(codegen::dlpack_code(type)), static_cast<uint8_t>(8 * size_of(type)), 1}};
}

/// Gives the outputs, and for each argument a note if it was converted.
auto call(const Function& function, const std::vector<Typed>& given) {
  std::vector<Array> results;
  std::vector<std::string> notes(given.size());
  {
    const WithoutGil unlocked;
    std::vector<Array> arguments;
    for (size_t i = 0; i < given.size(); ++i) {
      const Argument& parameter = function.parameters().at(i);
      arguments.push_back(driver::converted(borrowed(given[i]), parameter.dtype,
                                            fmt::format("the input '{}'", parameter.name),
                                            [&](std::string_view note) { notes[i] = note; }));
    }
    results = function(arguments);
  }
  std::vector<nb::ndarray<nb::numpy>> outputs;
  for (const Array& result : results) outputs.push_back(lent(result));
  return std::pair(outputs, notes);
}

/// Gives the members of the report in order, and then its text.
nb::tuple quantize(driver::Request request, const fs::path& file, const std::optional<nb::bytes>& contents,
                   const fs::path& output, const fs::path& samples_file,
                   const std::vector<std::pair<std::string, Typed>>& samples) {
  request.file = file;
  request.output = output;
  request.samples = samples_file;
  request.direct = true;
  if (contents) request.contents.emplace(contents->c_str(), contents->size());
  std::vector<NamedArray> arrays;
  for (const auto& [name, array] : samples) arrays.push_back({name, borrowed(array)});
  const driver::QuantizeReport report = [&] {
    const WithoutGil unlocked;
    return driver::quantize_model(request, arrays);
  }();
  nb::list outputs;
  for (const auto& [name, error, greatest] : report.outputs)
    outputs.append(nb::make_tuple(text(name), error, greatest));
  nb::list layers;
  for (const auto& [name, weights, format, has_integer_input, error] : report.layers)
    layers.append(nb::make_tuple(text(name), text(weights), format, has_integer_input, error));
  return nb::make_tuple(std::vector<fs::path>(report.files.begin(), report.files.end()), report.bytes_before,
                        report.bytes_after, outputs, layers, text(report.text()));
}

void bind_request(nb::module_& core) {
  nb::class_<Options>(core, "Options")
      .def_rw("module", &Options::module)
      .def_rw("prefix", &Options::prefix)
      .def_rw("target", &Options::target)
      .def_rw("cpu", &Options::cpu)
      .def_rw("threads", &Options::threads)
      .def_rw("plain", &Options::plain)
      .def_rw("strict", &Options::strict)
      .def_rw("typical", &Options::typical)
      .def("use_bf16", [](Options& options) { options.precision = bf16; })
      .def_rw("weights_file", &Options::weights_file)
      .def_rw("optimize_size", &Options::optimize_size, nb::arg().none())
      .def_rw("ram", &Options::ram, nb::arg().none())
      .def_rw("reuse_inputs", &Options::reuse_inputs)
      .def_rw("devices", &Options::devices)
      .def_rw("renames", &Options::renames);
  nb::class_<Specialization>(core, "Specialization")
      .def_rw("function", &Specialization::def)
      .def_rw("dimensions", &Specialization::dimensions)
      .def_rw("shapes", &Specialization::shapes)
      .def_rw("states", &Specialization::states);
  nb::class_<driver::Request>(core, "Request")
      .def(nb::init<>())
      .def_rw("options", &driver::Request::options)
      .def_rw("specialization", &driver::Request::specialization)
      .def_rw("fetches", &driver::Request::fetches)
      .def("use_architecture", [](driver::Request& request, const fs::path& path) { request.architecture = path; })
      .def_rw("weights", &driver::Request::weights)
      .def_rw("calibrate", &driver::Request::calibrate)
      .def_rw("kept_layers", &driver::Request::kept_layers)
      .def_rw("force", &driver::Request::force);
}

void bind_text(nb::module_& core) {
  using driver::LanguageModel;
  const auto spelling = [](const LanguageModel& model, int32_t token) {
    return text(token < 0 ? "" : model.tokenizer().detokenize({token}, kTextSpecial));
  };
  const auto tokenize = [](const LanguageModel& model, const nb::bytes& plain, const nb::bytes& trusted,
                           bool is_start) {
    return model.tokenizer().tokenize({plain.c_str(), plain.size()}, {trusted.c_str(), trusted.size()}, is_start);
  };
  const auto detokenize = [](const LanguageModel& model, const driver::Tokens& tokens, bool is_start, bool special) {
    const std::string bytes =
        model.tokenizer().detokenize(tokens, (is_start ? kTextStart : 0) | (special ? kTextSpecial : 0));
    return nb::bytes(bytes.data(), bytes.size());
  };
  const auto special_spellings = [=](const LanguageModel& model) {
    nb::list spellings;
    for (const int32_t token : model.tokenizer().special_tokens()) spellings.append(spelling(model, token));
    return spellings;
  };
  const auto start_and_end = [=](const LanguageModel& model) {
    const tdsl_vocabulary& table = model.tokenizer().table();
    return nb::make_tuple(spelling(model, table.start_token), spelling(model, table.end_token));
  };
  nb::class_<LanguageModel>(core, "LanguageModel")
      .def("context", &LanguageModel::context)
      .def("chat_template", [](const LanguageModel& model) { return text(model.tokenizer().chat_template()); })
      .def("tokenize", tokenize)
      .def("detokenize", detokenize)
      .def("special_spellings", special_spellings)
      .def("start_and_end", start_and_end);

  const auto start = [](driver::Generation* self, LanguageModel& model, driver::Tokens prompt, float temperature,
                        int32_t top_k, float top_p, uint64_t seed, std::optional<int64_t> max_tokens, bool is_reply) {
    new (self) driver::Generation(model, std::move(prompt), {temperature, top_k, top_p, seed}, max_tokens, is_reply);
  };
  nb::class_<driver::Generation>(core, "Generation")
      .def("__init__", start, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(),
           nb::arg(), nb::keep_alive<1, 2>())
      .def("next", &driver::Generation::next, Unlocked());
}

void bind_job(nb::module_& core) {
  const auto function_names = [](const Job& job) {
    std::vector<std::string> names;
    for (const syntax::Def& def : job.unit().program.defs) {
      if (def.exported) names.push_back(def.name.text);
    }
    return names;
  };
  const auto function = [](Job& job, const std::string& name) {
    return job.with_route([&](driver::Route& route) { return route.load().function(name); });
  };
  const auto language_model = [](Job& job) {
    return job.with_route([](driver::Route& route) { return std::make_unique<driver::LanguageModel>(route.load()); });
  };
  const auto source = [](Job& job, const std::string& format) {
    return job.with_route([&](driver::Route& route) { return route.source(format); });
  };
  const auto write = [](Job& job, const fs::path& folder, bool force) {
    OverwriteRule rule = job.rule(force);
    driver::check_library_paths(rule, job.unit().options, folder);
    const std::vector<std::string> paths =
        job.with_route([&](driver::Route& route) { return route.write_library(folder, rule).paths; });
    return std::vector<fs::path>(paths.begin(), paths.end());
  };
  const auto generator = [](const Job& job, const fs::path& weights) {
    return print_cpp(job.unit().program, job.unit().options, CppKind::Generator, weights);
  };
  const auto save_weights = [](const Job& job, const fs::path& path) {
    job.rule(false).check_named(path);
    write_safetensors(path, job.unit().program.weights);
  };
  const auto schedule = [](Job& job) {
    return job.with_route([&](driver::Route&) { return driver::schedules_of(job.unit()); });
  };
  nb::class_<Job>(core, "Job")
      .def("name", [](const Job& job) { return text(job.unit().options.module); })
      .def("function_names", function_names)
      .def("function", function, Unlocked())
      .def("language_model", language_model, Unlocked())
      .def("source", source, Unlocked())
      .def("write", write, Unlocked())
      .def("generator", generator, Unlocked())
      .def("save_weights", save_weights, Unlocked())
      .def("schedule", schedule, Unlocked());
  core.def("quantize", quantize, nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg());
  core.def("read", read_job, nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg());
}

void bind_module(nb::module_& core) {
  const auto describe = [](const std::vector<Argument>& arguments) {
    nb::list rows;
    for (const Argument& each : arguments) {
      rows.append(
          nb::make_tuple(text(each.name), text(name_of(each.dtype)), each.shape, text(each.type), each.is_state));
    }
    return rows;
  };
  nb::class_<Function>(core, "Function")
      .def("parameters", [=](const Function& function) { return describe(function.parameters()); })
      .def("outputs", [=](const Function& function) { return describe(function.outputs()); })
      .def("call", call);
  nb::class_<Module>(core, "Module")
      .def("name", [](const Module& module) { return text(module.name()); })
      .def("function_names", &Module::function_names)
      .def("language_model", [](const Module& module) { return std::make_unique<driver::LanguageModel>(module); })
      .def("function", [](const Module& module, const std::string& name) { return module.function(name); }, Unlocked());
  core.def(
      "load", [](const fs::path& path, const fs::path& weights) { return load_library(path, weights); }, Unlocked());
}

}  // namespace
}  // namespace tdsl::python

NB_MODULE(_core, core) {
  PyObject* error = PyErr_NewExceptionWithDoc("tdsl.Error", "A mistake in a program, a file, an option or an input.",
                                              nullptr, nullptr);
  core.attr("Error") = nanobind::handle(error);
  core.attr("version") = TDSL_VERSION;
  core.attr("max_threads") = int{kMaxThreads};
  nanobind::register_exception_translator(tdsl::python::raise_error, error);
  tdsl::python::bind_request(core);
  tdsl::python::bind_text(core);
  tdsl::python::bind_module(core);
  tdsl::python::bind_job(core);
}
