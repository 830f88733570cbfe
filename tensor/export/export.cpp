#include "tdsl/export.h"

#include <algorithm>

#include "tensor/array/file.h"
#include "tensor/export/faults.h"
#include "tensor/export/plan.h"
#include "tensor/export/translator.h"
#include "tensor/ir/fail.h"
#include "tensor/ir/print.h"
#include "tensor/value/def_node.h"
#include "tensor/value/internal.h"
#include "tensor/value/known.h"

namespace tdsl {
namespace onnx_export {
namespace {

using ir::Expr;
using ir::Tensor;
using ir::Tensors;

Port port_for(const Name& name, Tensor tensor) {
  Port port{name, tensor->dtype, Port::Shape()};
  for (const Expr extent : tensor->shape) {
    if (const auto known = ir::constant_value(extent)) {
      port.shape->emplace_back(*known);
    } else if (extent.is(ir::Op::Variable)) {
      port.shape->emplace_back(extent.symbol()->name);
    } else {
      port.shape->emplace_back(holds(extent, ir::kReads) ? std::string() : ir::to_string(extent));
    }
  }
  return port;
}

/// The dimension that a parameter is; null for an input.
Expr dimension_of(Value parameter) {
  return parameter.kind() == Value::Kind::Scalar && to_expr(parameter).is(ir::Op::Variable) ? to_expr(parameter)
                                                                                            : Expr();
}

Ports inputs_of(const DefNode& def) {
  Ports ports;
  auto input = def.inputs.begin();
  for (const Value parameter : def.parameters) {
    if (const Expr dimension = dimension_of(parameter)) {
      ports.push_back({dimension.symbol()->name, i64, Port::Shape()});
    } else {
      ports.push_back(port_for((*input)->name, *input));
      ++input;
    }
  }
  return ports;
}

/// A state is an input, and its new value an output after the def's own.
Ports outputs_of(const DefNode& def, const Ports& inputs) {
  Ports ports;
  const auto unused = [&](std::string name) {
    while (std::ranges::count(inputs, name, &Port::name) + std::ranges::count(def.outputs, name, &Output::name) +
               std::ranges::count(ports, name, &Port::name) >
           0)
      name += '_';
    return name;
  };
  for (size_t n = 0; n < def.outputs.size(); ++n) {
    const bool is_state = std::ranges::count(def.updates, def.outputs[n].name, &Output::name) > 0;
    const std::string name = is_state ? unused(def.outputs[n].name + "_out") : def.outputs[n].name;
    for (const Tensor input : def.inputs) {
      if (input->name == name && input != def.results[n])
        fail("in ONNX, an input and an output cannot both be '{}'", name);
    }
    ports.push_back(port_for(name, def.results[n]));
  }
  for (const Tensor state : def.states) ports.push_back(port_for(unused(state->name + "_next"), state));
  return ports;
}

class Exporter {
 public:
  explicit Exporter(const Names& reserved) : writer_(reserved) {}

  Writer::Model run(const DefNode& def, const Ports& inputs, const Ports& outputs) {
    bind_parameters(def);
    write(plan_regions(def.results).front());
    return writer_.finish(def.name, inputs, outputs, names_of(def.results));
  }

 private:
  void bind_parameters(const DefNode& def) {
    ir::Exprs bound;
    const auto bind = [&](Expr dimension, const Name& value) {
      if (std::ranges::count(bound, dimension) > 0) return;
      bound.push_back(dimension);
      translator_.bind(dimension, Field{value});
    };
    for (const Value parameter : def.parameters) {
      if (const Expr dimension = dimension_of(parameter)) bind(dimension, dimension.symbol()->name);
    }
    for (const Tensor input : def.inputs) {
      writer_.set_context(input->name);
      translator_.define(input, input->name);
      for (int64_t axis = 0; axis < input->rank(); ++axis) {
        if (!input->shape[axis].is(ir::Op::Variable)) continue;
        bind(input->shape[axis], writer_.add("Gather", {writer_.add("Shape", {input->name}), writer_.integer(axis)}));
      }
    }
  }

  Names names_of(const Tensors& tensors) const {
    Names names;
    for (const Tensor tensor : tensors) names.push_back(translator_.name_of(tensor));
    return names;
  }

  Ports ports_of(const Tensors& tensors) const {
    Ports ports;
    for (const Tensor tensor : tensors) ports.push_back({translator_.name_of(tensor), tensor->dtype});
    return ports;
  }

  void write(const Region& region) {
    for (const Step& step : region.steps) {
      const ir::Operation* operation = step.operation;
      if (ir::as<ir::Input>(operation) != nullptr || ir::as<ir::State>(operation) != nullptr) continue;
      const Tensor first = operation->results[0];
      writer_.set_context(first->name.empty() ? first->label : first->name);
      try {
        const Names results = results_of(step);
        for (const Tensor result : operation->results) translator_.define(result, results[result->position]);
      } catch (Error& error) {
        if (error.statement.empty()) error.statement = first->name;
        throw;
      }
    }
  }

  Names results_of(const Step& step) {
    const ir::Operation* operation = step.operation;
    const Translator::SubgraphFrame scope(translator_);
    translator_.assume({});
    if (step.is_stored) {
      Names names;
      for (const Tensor result : operation->results) names.push_back(writer_.weight(contents_of(result)));
      return names;
    }
    if (step.recipe) return {follow(*step.recipe)};
    for (const auto& [condition, message] : step.checks) check(operation, condition, message);
    if (const auto* branch = ir::as<ir::Branch>(operation)) {
      return choose(translator_.scalar(branch->condition), *step.regions[0], branch->if_true, *step.regions[1],
                    branch->if_false);
    }
    if (const auto* loop = ir::as<ir::Loop>(operation)) return repeat(*loop, step);
    translator_.assume(facts_of(operation));
    if (const auto* compute = ir::as<ir::Compute>(operation)) return translator_.translate(*compute);
    return {translator_.translate(*ir::as<ir::Scatter>(operation))};
  }

  void check(const ir::Operation* operation, Expr condition, const std::string& message) {
    translator_.check(condition, operation->line == 0 ? message : fmt::format("line {}: {}", operation->line, message));
  }

  Name follow(const Recipe& recipe) {
    if (recipe.has_blocks) writer_.use_blocks();
    Names made;
    for (const Recipe::Node& node : recipe.nodes) {
      Names inputs;
      for (const Recipe::Input& input : node.inputs) {
        if (const auto* tensor = std::get_if<Tensor>(&input)) {
          inputs.push_back(translator_.name_of(*tensor));
        } else if (const auto* numbers = std::get_if<ir::Exprs>(&input)) {
          inputs.push_back(translator_.list(*numbers));
        } else if (const auto* nibbles = std::get_if<Recipe::Nibbles>(&input)) {
          inputs.push_back(writer_.nibbles(contents_of(nibbles->tensor)));
        } else {
          inputs.push_back(made[std::get<Recipe::Earlier>(input)]);
        }
      }
      made.push_back(writer_.add(node.op, inputs, node.attributes));
    }
    return made.back();
  }

  Names choose(const Name& condition, const Region& first, const Tensors& if_true, const Region& second,
               const Tensors& if_false) {
    const auto arm = [&](const char* name, const Region& region, const Tensors& results) {
      return writer_.subgraph(name, {}, [&] {
        write(region);
        return ports_of(results);
      });
    };
    const Attributes arms{arm("then_branch", first, if_true), arm("else_branch", second, if_false)};
    return writer_.add_several("If", {condition}, if_true.size(), arms);
  }

  /// ONNX tests its condition after a step and tdsl before, so a step that finds it false leaves the states alone.
  Ports loop_body(const ir::Loop& loop, const Step& step, const Ports& carried) {
    const Translator::SubgraphFrame scope(translator_);
    ensure(ir::constant_value(loop.step.first()) == 0, "a loop over tensors counts from 0");
    translator_.bind(loop.step, Field{carried[0].name});
    write(*step.regions[0]);
    Ports outputs{carried[1]};
    Names next;
    if (is_true(loop.proceed)) {
      write(*step.regions[1]);
      next = names_of(loop.next);
    } else {
      translator_.assume({});
      if (!is_false(step.condition_fault))
        check(step.operation, negate(step.condition_fault), "an index is out of bounds");
      outputs[0].name = translator_.scalar(loop.proceed);
      next = choose(outputs[0].name, *step.regions[1], loop.next, {}, loop.states);
    }
    for (int copy = 0; copy < (loop.stacked ? 2 : 1); ++copy) {
      for (size_t n = 0; n < next.size(); ++n) outputs.push_back({next[n], loop.next[n]->dtype});
    }
    return outputs;
  }

  Names repeat(const ir::Loop& loop, const Step& step) {
    const size_t count = loop.states.size();
    Names inputs{translator_.scalar(max(loop.step.extent(), 0)), translator_.scalar(ir::truth(true))};
    Ports carried{{writer_.unique(loop.step.symbol()->name), i64, Port::Shape()},
                  {writer_.unique("proceed"), boolean, Port::Shape()}};
    for (size_t n = 0; n < count; ++n) {
      inputs.push_back(translator_.name_of(loop.initial[n]));
      carried.push_back({writer_.unique("state"), loop.states[n]->dtype});
      translator_.define(loop.states[n], carried.back().name);
    }
    const Attribute body = writer_.subgraph("body", carried, [&] { return loop_body(loop, step, carried); });
    Names results = writer_.add_several("Loop", inputs, loop.stacked ? 2 * count : count, {body});
    // After no steps, an engine cannot know the shape of a stack.
    for (size_t n = 0; loop.stacked && n < count; ++n) {
      results[n] = writer_.add("Reshape", {results[count + n], translator_.list(step.operation->results[n]->shape)},
                               {{"allowzero", int64_t{1}}});
    }
    return results;
  }

  Writer writer_;
  Translator translator_{writer_};
};

}  // namespace
}  // namespace onnx_export

Module export_onnx(const Def& def) {
  using namespace onnx_export;
  const Lease lease;
  const Ports inputs = inputs_of(*def.node());
  const Ports outputs = outputs_of(*def.node(), inputs);
  Names reserved;
  for (const Ports* ports : {&inputs, &outputs}) {
    for (const Port& port : *ports) reserved.push_back(port.name);
  }
  Writer::Model model = Exporter(reserved).run(*def.node(), inputs, outputs);
  return Module(std::make_shared<OnnxModel>(def.name(), std::move(model.bytes), std::move(model.weights)));
}

std::string OnnxModel::source(std::string_view format) const {
  if (!format.empty() && format != "onnx")
    fail("an ONNX module has no source in the format '{}', only in 'onnx'", format);
  return bytes_;
}

Function OnnxModel::function(std::string_view name) const {
  fail("cannot call '{}': an ONNX module is not executable; save it for an ONNX engine, or build the def", name);
}

void OnnxModel::save(const std::string& path) const {
  if (!path.ends_with(".onnx") && !path.ends_with(".ONNX"))
    fail("an ONNX module is saved only as .onnx, not as '{}'", path);
  write_file(path, {bytes_});
}

}  // namespace tdsl
