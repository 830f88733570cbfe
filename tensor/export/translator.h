// Index notation as whole-tensor nodes.
#pragma once

#include <deque>
#include <unordered_map>

#include "tensor/arith/facts.h"
#include "tensor/export/fields.h"
#include "tensor/ir/graph.h"

namespace tdsl::onnx_export {

/// Both arms of a choice are computed everywhere, so no expression here can fail: an index that is not proved to be
/// in bounds reads element 0 where it is not. Faults are looked for apart; see faults.h.
class Translator {
 public:
  explicit Translator(Writer& writer) : fields_(writer), frames_(1) {}

  /// What is bound and computed while it lives is forgotten after, as the values of a subgraph must be.
  class SubgraphFrame {
   public:
    explicit SubgraphFrame(Translator& translator) : translator_(translator) { translator.frames_.emplace_back(); }
    ~SubgraphFrame() { translator_.frames_.pop_back(); }
    SubgraphFrame(const SubgraphFrame&) = delete;
    SubgraphFrame& operator=(const SubgraphFrame&) = delete;

   private:
    Translator& translator_;
  };

  void define(ir::Tensor tensor, Name value) { tensors_[tensor] = std::move(value); }
  const Name& name_of(ir::Tensor tensor) const { return tensors_.at(tensor); }
  /// In the innermost scope.
  void bind(ir::Expr variable, Field field);
  /// What may be assumed from now on.
  void assume(ir::Facts facts) { facts_ = std::move(facts); }

  /// Of expressions that depend on no axis.
  Name scalar(ir::Expr e) { return fields_.expanded(value(e), {}); }
  Name list(const ir::Exprs& numbers);
  /// Makes the model fail, with `message`, unless `condition` holds.
  void check(ir::Expr condition, const std::string& message);

  Names translate(const ir::Compute& compute);
  Name translate(const ir::Scatter& scatter);

 private:
  struct Variable {
    Field field;
    /// The axis that it counts along from 0, if that is all that it does.
    std::optional<int> axis;
    /// At some points it is outside its range, so that proofs about it do not hold.
    bool loose = false;
  };
  struct Frame {
    std::unordered_map<ir::Expr, Variable> variables;
    std::unordered_map<ir::Expr, Field> values;
    /// It binds a variable anew, so what outer frames remember does not count.
    bool hides = false;
  };
  /// The points of a loop nest.
  struct Domain {
    Layout axes;
    /// Where ranges differ from point to point, the axes are as long as the longest, and this tells what is inside.
    std::optional<Field> inside;
  };

  // translator.cpp
  void bind(ir::Expr variable, Variable meaning);
  const Variable* find(ir::Expr variable) const;
  Field value(ir::Expr e);
  Field compute_value(ir::Expr e);
  Size size(ir::Expr e);
  Size longest(ir::Expr extent);
  Domain open(std::span<const ir::Expr> axes);

  // access.cpp
  Size extent_of(ir::Tensor tensor, int64_t dimension);
  bool is_safe(ir::Tensor tensor, int64_t dimension, ir::Expr index) const;
  std::optional<Layout> slice(Name& source, int64_t position, ir::Expr index, ir::Expr extent);
  Field read(ir::Expr e);

  // reductions.cpp
  Field reduce(ir::Expr e);
  std::optional<Field> contract(ir::Expr term, const Layout& axes);
  Field extreme(ir::Reducer reducer, const Field& terms, const Layout& axes);
  Field winner(ir::Reducer reducer, const Field& terms, int axis);
  std::vector<Field> fold(ir::Expr e);

  Fields fields_;
  std::deque<Frame> frames_;
  std::unordered_map<ir::Tensor, Name> tensors_;
  ir::Facts facts_;
};

}  // namespace tdsl::onnx_export
