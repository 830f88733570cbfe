#include "tensor/reference/evaluate.h"

#include <algorithm>
#include <optional>
#include <unordered_set>

#include "tensor/arith/meaning.h"
#include "tensor/array/element.h"
#include "tensor/array/formats.h"
#include "tensor/array/pages.h"
#include "tensor/array/watch.h"
#include "tensor/ir/fail.h"
#include "tensor/ir/visit.h"
#include "tensor/reference/interpreter.h"

namespace tdsl::reference {
namespace {

using ir::Expr;
using ir::Operation;
using ir::Tensor;
using ir::Tensors;

constexpr int kMaxNesting = 500;

/// The operands that an operation uses whichever way it goes. A branch's arms are not among them, nor what only gives
/// an extent, since the extent of a branch's result may be read from either arm.
Tensors certain_operands(const Operation* operation) {
  Tensors operands;
  ir::Exprs roots;
  if (const auto* branch = ir::as<ir::Branch>(operation)) {
    roots = {branch->condition};
  } else {
    roots = ir::expressions_of(operation);
    if (const auto* scatter = ir::as<ir::Scatter>(operation)) operands = {scatter->base};
    if (const auto* loop = ir::as<ir::Loop>(operation)) {
      operands = loop->initial;
      operands.insert(operands.end(), loop->next.begin(), loop->next.end());
    }
  }
  for (const Expr root : roots) {
    ir::visit(root, [&](Expr e) {
      if (e.is(ir::Op::Read)) operands.push_back(e.tensor());
      return !e.is(ir::Op::Extent);
    });
  }
  return operands;
}

/// Whether `inner` is in the body of the loop `outer`.
bool is_inside(const Operation* inner, const Operation* outer) {
  return std::ranges::any_of(inner->free_variables, [&](Expr variable) {
    return std::ranges::find(outer->free_variables, variable) == outer->free_variables.end();
  });
}

/// What must be ready before an operation runs. A loop's body comes later, but what it uses from outside now.
Tensors prerequisites_of(const Operation* operation) {
  Tensors found;
  std::unordered_set<const Operation*> seen;
  for (std::vector<const Operation*> pending{operation}; !pending.empty();) {
    const Tensors operands = certain_operands(pending.back());
    pending.pop_back();
    for (const Tensor operand : operands) {
      if (!is_inside(operand->producer, operation)) {
        found.push_back(operand);
      } else if (seen.insert(operand->producer).second) {
        pending.push_back(operand->producer);
      }
    }
  }
  return found;
}

class Evaluator {
 public:
  Evaluator(const Tensors& roots, const Bindings& bindings) : given_(bindings.tensors) {
    for (const auto& [dimension, value] : bindings.dimensions) {
      dimensions_.emplace_back(variables_, dimension, Box(memory_).integer(value));
    }
    for (Tensors pending = roots; !pending.empty();) {
      const Tensor tensor = pending.back();
      pending.pop_back();
      if (known(tensor) != nullptr) ++readers_[tensor];
      if (const auto* constant = ir::as<ir::Constant>(tensor)) sources_.push_back(formats::bytes_of(constant->array));
      if (known(tensor) != nullptr || nodes_[tensor->producer].users++ > 0) continue;
      pending.insert(pending.end(), tensor->producer->operands.begin(), tensor->producer->operands.end());
    }
    check_sources();
  }

  /// Throws if a file that holds one of the constants has changed.
  void check_sources() const { std::ranges::for_each(sources_, check_unchanged); }

  Array contents(Tensor tensor) {
    if (const Array* array = known(tensor)) return *array;
    if (!is_ready(tensor)) compute(tensor);
    return nodes_[tensor->producer].results[tensor->position];
  }

  /// Notes that a root is no longer wanted.
  void drop(Tensor root) {
    if (end_use(root)) retire(root->producer);
  }

 private:
  struct Node {
    std::vector<Array> results;
    /// Of its free variables, when `results` were computed.
    uint64_t stamp = 0;
    /// Uses by roots, and by operations that may yet run.
    int users = 0;
    bool retired = false;
    std::optional<Tensors> prerequisites;
  };

  /// An operation that waits for `needs`.
  struct Task {
    const Operation* operation;
    const Tensors* needs;
    size_t ready = 0;
    bool checked = false;
  };

  /// The contents of a tensor that the caller gave, or that was folded earlier.
  const Array* known(Tensor tensor) const {
    if (const auto found = given_.find(tensor); found != given_.end()) return &found->second;
    return tensor->folded ? &*tensor->folded : nullptr;
  }

  bool is_ready(Tensor tensor) {
    if (known(tensor) != nullptr) return true;
    const Node& node = nodes_[tensor->producer];
    return !node.results.empty() && node.stamp == variables_.stamp(tensor->producer->free_variables);
  }

  void record(const Operation* operation, std::vector<Array> results) {
    Node& node = nodes_[operation];
    node.results = std::move(results);
    node.stamp = variables_.stamp(operation->free_variables);
    if (operation->free_variables.empty()) retire(operation);
  }

  /// After its last use, frees a tensor or the pages that map it. Returns whether its producer is no longer needed.
  bool end_use(Tensor tensor) {
    if (const Array* array = known(tensor)) {
      if (--readers_[tensor] == 0) release_pages(formats::bytes_of(*array));
      return false;
    }
    Node& node = nodes_[tensor->producer];
    if (--node.users == 0) node.results.clear();
    return node.users == 0;
  }

  /// Notes that an operation will not run again, and frees what only it still needed.
  void retire(const Operation* finished) {
    for (std::vector<const Operation*> pending{finished}; !pending.empty();) {
      const Operation* operation = pending.back();
      pending.pop_back();
      if (std::exchange(nodes_[operation].retired, true)) continue;
      for (const Tensor operand : operation->operands) {
        if (end_use(operand)) pending.push_back(operand->producer);
      }
    }
  }

  Task task_for(const Operation* operation) {
    std::optional<Tensors>& prerequisites = nodes_[operation].prerequisites;
    if (!prerequisites) prerequisites = prerequisites_of(operation);
    return {operation, &*prerequisites};
  }

  /// Recurses only where constructs nest, never along a chain of operations.
  void compute(Tensor root) {
    if (++nesting_ > kMaxNesting) fail("loops and branches are nested more than {} deep", kMaxNesting);
    const auto fetch = [this](Tensor tensor) { return contents(tensor); };
    for (std::vector<Task> tasks{task_for(root->producer)}; !tasks.empty();) {
      Task& task = tasks.back();
      if (task.ready < task.needs->size()) {
        const Tensor need = (*task.needs)[task.ready++];
        if (!is_ready(need)) tasks.push_back(task_for(need->producer));
        continue;
      }
      const Operation* operation = task.operation;
      if (task.checked) {
        record(operation, contents(*task.needs));
        tasks.pop_back();
        continue;
      }
      Interpreter interpreter(operation, variables_, fetch, memory_);
      for (const auto& [condition, message] : operation->requirements) {
        if (!interpreter.truth(condition)) interpreter.fault(message);
      }
      if (const auto* branch = ir::as<ir::Branch>(operation)) {
        task = {operation, interpreter.truth(branch->condition) ? &branch->if_true : &branch->if_false, 0, true};
      } else {
        record(operation, run(operation, interpreter));
        tasks.pop_back();
      }
    }
    --nesting_;
  }

  std::vector<Array> contents(const Tensors& tensors) {
    std::vector<Array> arrays;
    arrays.reserve(tensors.size());
    for (const Tensor tensor : tensors) arrays.push_back(contents(tensor));
    return arrays;
  }

  std::vector<Array> run(const Operation* operation, Interpreter& interpreter) {
    if (const auto* constant = ir::as<ir::Constant>(operation)) return {constant->array};
    if (const auto* compute = ir::as<ir::Compute>(operation)) return interpreter.run(*compute);
    if (const auto* scatter = ir::as<ir::Scatter>(operation)) return {interpreter.run(*scatter)};
    if (const auto* loop = ir::as<ir::Loop>(operation)) return run_loop(*loop, operation->results, interpreter);
    const Tensor unknown = operation->results[0];
    fail("'{}' has no value here", unknown->name.empty() ? unknown->label : unknown->name);
  }

  std::vector<Array> run_loop(const ir::Loop& loop, const Tensors& results, Interpreter& interpreter) {
    const int64_t first = interpreter.integer(loop.step.first());
    const int64_t count = interpreter.integer(loop.step.extent());
    std::vector<Array> states = contents(loop.initial);
    std::vector<Array> stacks;
    for (size_t n = 0; loop.stacked && n < states.size(); ++n) {
      stacks.emplace_back(results[n]->dtype, interpreter.shape(results[n]->shape));
    }
    for (int64_t done = 0; done < count; ++done) {
      const Variables::Binding step(variables_, loop.step, Box(memory_).integer(meaning::add(first, done)));
      for (size_t n = 0; n < states.size(); ++n) record(loop.states[n]->producer, {states[n]});
      if (!interpreter.truth(loop.proceed)) break;
      const std::vector<Array> next = contents(loop.next);
      for (size_t n = 0; n < states.size(); ++n) {
        if (next[n].shape() != states[n].shape()) {
          interpreter.fault(fmt::format("a loop's state changes from {} to {}",
                                        type_text(states[n].dtype(), states[n].shape()),
                                        type_text(next[n].dtype(), next[n].shape())));
        }
        if (loop.stacked)
          std::copy_n(next[n].data(), next[n].byte_size(), stacks[n].data() + done * next[n].byte_size());
      }
      states = next;
    }
    return loop.stacked ? stacks : states;
  }

  std::pmr::unsynchronized_pool_resource memory_{
      {.max_blocks_per_chunk = 16, .largest_required_pool_block = kMaxPoints * 8}};
  const std::unordered_map<Tensor, Array>& given_;
  Variables variables_;
  std::vector<Variables::Binding> dimensions_;
  std::unordered_map<const Operation*, Node> nodes_;
  /// The uses that are left of known tensors.
  std::unordered_map<Tensor, int> readers_;
  std::vector<std::string_view> sources_;
  int nesting_ = 0;
};

}  // namespace

std::vector<Array> evaluate(const Tensors& roots, const Bindings& bindings) {
  Evaluator evaluator(roots, bindings);
  std::vector<Array> results;
  results.reserve(roots.size());
  for (const Tensor root : roots) results.push_back(evaluator.contents(root));
  evaluator.check_sources();
  return results;
}

void evaluate_in_turn(const Tensors& roots, FunctionRef<void(const Array&)> take) {
  const Bindings none;
  Evaluator evaluator(roots, none);
  for (const Tensor root : roots) {
    take(evaluator.contents(root));
    evaluator.drop(root);
  }
  evaluator.check_sources();
}

}  // namespace tdsl::reference
