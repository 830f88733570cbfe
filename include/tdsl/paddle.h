// Reading PaddlePaddle inference models, and building them by hand. docs/paddle.md has the details.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "tdsl/builder.h"

namespace tdsl {

struct PaddleOptions {
  /// The module's name; by default that of the model's file or folder.
  std::string module;
  /// Variables that become the outputs, in place of the model's fetches. What they do not need is dropped, feeds and
  /// unsupported operators included.
  std::vector<std::string> fetch;
  /// Values for open dimensions, which are named `<feed>_<axis>`.
  std::vector<std::pair<std::string, int64_t>> dimensions;
  /// Shapes of feeds. They override even the sizes that the model declares; -1 leaves an extent open.
  std::vector<std::pair<std::string, std::vector<int64_t>>> shapes;
};

/// The model in a folder, or with this program file, as a program with one def, `main`. Its parameters and outputs
/// are the feeds and fetches. Throws `Error` for a damaged or missing file, for operators that have no mapper (all are
/// listed at once), and for an operator that cannot be compiled, which it names.
Program import_paddle(const std::string& path, const PaddleOptions& options = {});

/// Whether `import_paddle` is the one to read a path, or to say why it cannot: a folder, or a file named as Paddle's.
bool is_paddle_path(const std::string& path);

namespace paddle {

using Attribute = std::variant<bool, int64_t, double, std::string, std::vector<int64_t>, std::vector<double>>;
/// The variables in each of an operator's slots.
using Slots = std::map<std::string, std::vector<std::string>, std::less<>>;

/// One operator. Those of Paddle 3 have types such as "pd_op.relu", and slots named by position: "0", "1".
struct Op {
  std::string type;
  Slots inputs;
  Slots outputs;
  std::map<std::string, Attribute, std::less<>> attributes;
};

struct Step;

/// An operator as its mapper sees it. An input that the mapper does not ask for is an error afterwards.
///
/// Paddle's versions spell one setting in several ways, and let tensors override attributes. So wherever a function
/// takes `names`, they are alternatives in order of priority, as in "ShapeTensor|Shape|shape": each is looked for among
/// the input slots and then among the attributes, and one that is empty counts as absent.
class Node {
 public:
  explicit Node(Step& step) : step_(step) {}

  Builder& builder() const;
  /// Its slots have the names of the mapper's signature.
  const Op& op() const;
  /// How many variables an output slot has; 0 if nothing reads them.
  size_t output_count(std::string_view slot) const;
  bool has(std::string_view names) const;

  /// The one tensor of a slot.
  Term operator[](std::string_view names);
  /// The same, or a term left out.
  Term optional(std::string_view names);
  Terms inputs(std::string_view names);
  /// Accepts inputs that make no difference to inference.
  void ignore(std::string_view names);

  /// Settings that may be known only at run time. Where they can be, they are untyped numbers and formulas.
  Term number(std::string_view names, const Term& otherwise = {});
  Terms numbers(std::string_view names);

  /// Settings that must be known at build time.
  bool flag(std::string_view names, bool otherwise = false);
  int64_t integer(std::string_view names, int64_t otherwise);
  double real(std::string_view names, double otherwise);
  std::string text(std::string_view names, std::string_view otherwise);
  std::vector<int64_t> integers(std::string_view names, std::vector<int64_t> otherwise = {});
  std::vector<double> reals(std::string_view names);
  DType dtype(std::string_view names, DType otherwise);

  Term call(std::string_view name, const Terms& operands, const std::vector<NamedTerm>& options = {}) const {
    return builder().call(name, operands, options);
  }
  Term cast(DType type, const Term& term) const { return builder().cast(type, term); }

  /// The importer's own view.
  Step& step() const { return step_; }

 private:
  Step& step_;
};

/// Gives a term for each output slot of its signature, in order: a tuple for a slot of several variables. Those that
/// only training reads may be left out.
using Map = std::function<Terms(Node&)>;

/// Turns Paddle's operators into a program. Its terms live in the current `Context`, and must not outlive it.
class Converter {
 public:
  explicit Converter(const std::string& module = "model");
  ~Converter();
  Converter(Converter&&) noexcept;
  Converter& operator=(Converter&&) noexcept;

  /// Adds a mapper, or replaces one, for this converter. In "relu6 my_relu6(X) -> Out" the types come first. The
  /// slots are listed in the order of Paddle 3's operands and results; "pd_op.relu6" is served by "relu6" unless it
  /// has a mapper of its own.
  void register_mapper(std::string_view signature, Map map);
  /// The types that have a mapper, sorted.
  std::vector<std::string> operator_types() const;

  /// Converts a whole model, as `import_paddle` does. More operators may be run on its variables afterwards.
  void load(const std::string& path, const PaddleOptions& options = {});

  /// An extent of -1 is open.
  Term create_input(const std::string& name, DType type, const std::vector<int64_t>& shape);
  Term create_parameter(const std::string& name, const Array& array);
  /// Gives the operator's output variables their new values.
  void run(const Op& op);
  /// Adds a variable, with its present value, to the fetch list.
  void fetch(const std::string& name);

  /// The latest value of each variable.
  std::map<std::string, Term> variables() const;
  Term variable(const std::string& name) const;
  /// The name in `program()` of each variable that has one there.
  std::map<std::string, std::string> program_names() const;
  /// All the fetches in order, or those of these names.
  std::vector<NamedTerm> fetch_list(const std::vector<std::string>& names = {}) const;

  Builder& builder();
  /// What the fetches need. Converting may go on afterwards.
  Program program() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace paddle
}  // namespace tdsl
