// The importer, from top to bottom.
#include <algorithm>

#include "frontend/paddle/files.h"
#include "frontend/paddle/scope.h"

namespace tdsl {
namespace paddle {
namespace {

std::string dimension_name(const std::string& feed, size_t axis) { return fmt::format("{}_{}", feed, axis); }

void choose_fetches(Model& model, const Names& chosen) {
  Names names = written_by(model.main);
  names.insert(names.end(), model.feeds.begin(), model.feeds.end());
  names.insert(names.end(), model.parameters.begin(), model.parameters.end());
  for (const Fetch& fetch : model.fetches) names.push_back(fetch.name);
  std::vector<Fetch> fetches;
  for (const std::string& name : chosen) {
    if (std::ranges::count(names, name) == 0) refuse_name("variable", name, names);
    const auto own = std::ranges::find(model.fetches, name, &Fetch::name);
    fetches.push_back(own != model.fetches.end() ? *own : Fetch{name, name});
  }
  if (!chosen.empty()) model.fetches = fetches;
  std::set<std::string> seen;
  std::erase_if(model.fetches, [&](const Fetch& fetch) { return !seen.insert(fetch.name).second; });
  if (model.fetches.empty()) {
    refuse_with_help("it has no fetches, so it is not an inference model",
                     "export one with paddle.jit.save or paddle.static.save_inference_model, or give --fetch NAME");
  }
}

/// Gives the feeds the shapes that were asked for.
void fix_sizes(Model& model, const PaddleOptions& options) {
  std::map<std::string, int64_t*> open;
  Names open_names;
  for (const std::string& feed : model.feeds) {
    if (!model.types.contains(feed)) refuse("its feed '{}' is not a dense tensor", feed);
    Ints& dims = model.types[feed].dims;
    for (size_t a = 0; a < dims.size(); ++a) {
      if (dims[a] < 0) open[open_names.emplace_back(dimension_name(feed, a))] = &dims[a];
    }
  }
  for (const auto& [feed, sizes] : options.shapes) {
    if (std::ranges::count(model.feeds, feed) == 0) refuse_name("input", feed, model.feeds);
    TensorType& type = model.types[feed];
    if (sizes.size() != type.dims.size() || std::ranges::any_of(sizes, [](int64_t size) { return size < -1; })) {
      refuse("its input '{}' is {}, but is given as {}", feed, describe(type), describe({type.element, sizes}));
    }
    std::ranges::copy(sizes, type.dims.begin());
  }
  for (const auto& [name, size] : options.dimensions) {
    if (!open.contains(name)) refuse_name("open dimension", name, open_names);
    if (size < 0) refuse("the dimension '{}' cannot be {}", name, size);
    int64_t& extent = *open[name];
    if (extent >= 0 && extent != size) refuse("the dimension '{}' is given as both {} and {}", name, size, extent);
    extent = size;
  }
}

void find_unsupported(const Block& block, const Registry& registry, Unsupported& found) {
  for (const Operation& operation : block.operations) {
    if (registry.find(operation.type) == nullptr) found.add(operation.type, operation.label());
    for (const Block& body : operation.blocks) find_unsupported(body, registry, found);
  }
}

}  // namespace

struct Converter::State {
  explicit State(const std::string& module) : conversion{Builder(module)}, scope(conversion), module(module) {}

  void fetch(const Fetch& fetch) {
    const Term term = scope[fetch.variable].term;
    if (!is_tensor(term)) refuse("its output '{}' is an array of tensors, and only tensors are supported", fetch.name);
    conversion.builder.output(fetch.name, term);
    fetches.push_back({fetch.name, term});
  }

  Conversion conversion;
  VariableTable scope;
  std::string module;
  std::set<std::string> files;
  std::vector<NamedTerm> fetches;
};

Converter::Converter(const std::string& module) : state_(std::make_unique<State>(module)) {}
Converter::~Converter() = default;
Converter::Converter(Converter&&) noexcept = default;
Converter& Converter::operator=(Converter&&) noexcept = default;

void Converter::register_mapper(std::string_view signature, Map map) {
  state_->conversion.registry.add({signature, std::move(map)});
}

Names Converter::operator_types() const { return state_->conversion.registry.types(); }

void Converter::load(const std::string& path, const PaddleOptions& options) try {
  const std::string program_path = find_program(path);
  Model model = read_model(program_path);
  choose_fetches(model, options.fetch);
  fix_sizes(model, options);
  Names fetched;
  for (const Fetch& fetch : model.fetches) fetched.push_back(fetch.variable);
  const Names needed = prune(model.main, fetched);
  Unsupported unsupported;
  find_unsupported(model.main, state_->conversion.registry, unsupported);
  unsupported.check();

  state_->files.insert(program_path);
  const Parameters parameters(model, program_path);
  for (const std::string& name : model.parameters) {
    if (!std::ranges::binary_search(needed, name)) continue;
    create_parameter(name, parameters.load(name));
    state_->files.insert(parameters.path_of(name));
  }
  for (const std::string& name : model.feeds) {
    if (!options.fetch.empty() && !std::ranges::binary_search(needed, name)) continue;
    create_input(name, element_type(model.types[name].element), model.types[name].dims);
  }
  for (const std::string& name : model.arrays) state_->scope.define(name, builder().tuple({}));
  state_->conversion.declared = model.types;
  state_->scope.run(model.main);
  for (const Fetch& fetch : model.fetches) state_->fetch(fetch);
  state_->module = options.module.empty() ? module_name(program_path) : options.module;
} catch (Error& error) {
  blame_import("'" + path + "'", error);
  throw;
}

Term Converter::create_input(const std::string& name, DType type, const Ints& shape) {
  Terms extents;
  for (size_t a = 0; a < shape.size(); ++a) {
    extents.push_back(shape[a] < 0 ? builder().dim(dimension_name(name, a)) : Term(shape[a]));
    state_->scope.learn(extents.back());
  }
  state_->scope.define(name, builder().input(name, type, extents));
  return variable(name);
}

Term Converter::create_parameter(const std::string& name, const Array& array) {
  state_->scope.define(name, builder().constant(name, array));
  return variable(name);
}

void Converter::run(const Op& op) { state_->scope.run(Operation{op}); }
void Converter::fetch(const std::string& name) { state_->fetch({name, name}); }

std::map<std::string, Term> Converter::variables() const {
  std::map<std::string, Term> terms;
  for (const auto& [name, value] : state_->scope.variables()) terms.emplace(name, value.term);
  for (const NamedTerm& fetch : state_->fetches) terms.emplace(fetch.name, fetch.term);
  return terms;
}

Term Converter::variable(const std::string& name) const {
  if (const Folded* value = state_->scope.find(name)) return value->term;
  Names names;
  for (const auto& [other, term] : variables()) {
    if (other == name) return term;
    names.push_back(other);
  }
  refuse_name("variable", name, names);
}

std::map<std::string, std::string> Converter::program_names() const {
  Names own;
  Terms terms;
  for (const auto& [name, term] : variables()) {
    own.push_back(name);
    terms.push_back(term);
  }
  const Names written = state_->conversion.builder.names_of(terms);
  std::map<std::string, std::string> names;
  for (size_t i = 0; i < own.size(); ++i) {
    if (!written[i].empty()) names.emplace(own[i], written[i]);
  }
  for (const NamedTerm& fetch : state_->fetches) names.emplace(fetch.name, fetch.name);
  return names;
}

std::vector<NamedTerm> Converter::fetch_list(const Names& names) const {
  const std::vector<NamedTerm>& all = state_->fetches;
  Names fetched;
  for (const NamedTerm& fetch : all) fetched.push_back(fetch.name);
  std::vector<NamedTerm> chosen;
  for (const std::string& name : names) {
    const auto found = std::ranges::find(all, name, &NamedTerm::name);
    if (found == all.end()) refuse_name("fetch", name, fetched);
    chosen.push_back(*found);
  }
  return names.empty() ? all : chosen;
}

Builder& Converter::builder() { return state_->conversion.builder; }

Program Converter::program() const {
  Program program = state_->conversion.builder.finish();
  program.module = state_->module;
  program.imported_files.assign(state_->files.begin(), state_->files.end());
  return program;
}

}  // namespace paddle

Program import_paddle(const std::string& path, const PaddleOptions& options) {
  const Context context;
  paddle::Converter converter;
  converter.load(path, options);
  return converter.program();
}

}  // namespace tdsl
