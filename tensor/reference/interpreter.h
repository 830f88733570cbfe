// Runs the expressions of one operation, over many points at a time.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "tensor/arith/range.h"
#include "tensor/ir/graph.h"
#include "tensor/reference/guards.h"
#include "tensor/reference/variables.h"

namespace tdsl::reference {

class Interpreter {
 public:
  /// Gives the contents of a tensor, at the present step of any loop that it is in.
  using Fetch = FunctionRef<Array(ir::Tensor)>;

  Interpreter(const ir::Operation* operation, Variables& variables, Fetch fetch, std::pmr::memory_resource& memory)
      : operation_(operation), variables_(variables), fetch_(fetch), box_(memory) {}

  /// Of expressions whose variables each have one value.
  int64_t integer(ir::Expr e);
  bool truth(ir::Expr e);
  std::vector<int64_t> shape(const ir::Exprs& extents);

  std::vector<Array> run(const ir::Compute& compute);
  Array run(const ir::Scatter& scatter);

  /// Throws `Error`, with the operation's line.
  [[noreturn]] void fault(const std::string& message) const;

 private:
  template <class Result>
  struct Remembered {
    Result result;
    uint64_t stamp;
    Guards::Reliance reliance;
  };
  template <class Result>
  using Memo = std::unordered_map<ir::Expr, Remembered<Result>>;

  /// The values that an axis takes, which may differ from point to point.
  struct Range {
    Column first;
    Column extent;
    /// The greatest extent at a point that is needed.
    int64_t longest;
  };

  /// A reduction's reducer, over variables for the parts of one state and then of another.
  struct Formulas {
    explicit Formulas(ir::Expr reduction);
    ir::Reducer reducer;
    ir::Exprs parameters;
    ir::Exprs initial;
    ir::Exprs combine;
    ir::Expr finish;
  };

  // interpreter.cpp
  template <class Result>
  Result remembered(Memo<Result>& memo, ir::Expr e, Result (Interpreter::*compute)(ir::Expr));
  Column value(ir::Expr e);
  Column compute_value(ir::Expr e);
  Column arithmetic(ir::Expr e);
  Column choose(const Column& condition, ir::Expr if_true, ir::Expr if_false);
  Column read(ir::Expr e);
  /// Where `indices` point in `array`. Points that are out of bounds, and not needed, get some offset in bounds.
  Column offsets(ir::Tensor tensor, const Array& array, std::span<const ir::Expr> indices);
  void fault_where(const Column& points, const std::string& message);

  // loops.cpp
  void for_each_box(const ir::Exprs& axes, const ir::Exprs& work, bool in_order, FunctionRef<void()> body);
  Range range_of(ir::Expr axis);
  void for_each_run(std::span<const ir::Expr> axes, const Range& range, FunctionRef<void(const Column& inside)> body);
  Columns values(std::span<const ir::Expr> expressions);
  /// The values of `formula`, with the leading `parameters` bound to `arguments`.
  Columns apply(std::span<const ir::Expr> formula, std::span<const ir::Expr> parameters, const Columns& arguments);
  Column reduce(ir::Expr e);
  /// The last state.
  Columns reduce(const Formulas& formulas, std::span<const ir::Expr> axes, ir::Expr term);
  Columns fold(ir::Expr e);

  const ir::Operation* operation_;
  Variables& variables_;
  Fetch fetch_;
  Box box_;
  Guards guards_{box_};
  Memo<Column> values_;
  Memo<Columns> folds_;
  std::unordered_map<ir::Expr, Formulas> formulas_;
};

}  // namespace tdsl::reference
