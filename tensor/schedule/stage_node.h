// One operation of a def, and what has been decided for it.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "tensor/ir/graph.h"
#include "tensor/schedule/body.h"
#include "tensor/schedule/layout.h"
#include "tensor/schedule/nest.h"

namespace tdsl::schedule {

struct StageNode;
using Stages = std::vector<StageNode*>;

enum class Placement : uint8_t { Undecided, Root, Inline, Attached };

/// Stands for "before the whole nest" where a loop is expected.
inline constexpr LoopId kBeforeLoops = -1;

/// A `pack` or a `prefetch`.
struct Staging {
  ir::Tensor tensor;
  LoopId at;
  int64_t ahead = 0;
};

/// A stage's loops, and what has been put in them. The first directive that names one of them fixes the body.
struct Loops {
  Body body;
  Nest nest = {};
  /// The stages attached to them.
  Stages guests = {};
  std::vector<Staging> packs = {};
  std::vector<Staging> prefetches = {};
};

/// The loop of another stage that a stage is computed in.
struct Attachment {
  StageNode* host;
  LoopId loop;
};

/// The stage in whose buffer a stage is stored, and the indices there of its first element.
struct Container {
  StageNode* stage;
  ir::Exprs corner;
};

/// An input, a stored constant or a loop's state: there is nothing to compute.
struct Given {};

/// A scan, a fold or an if. It writes its buffers through copies: see `Schedule::add_copies`.
struct Control {
  Stages copies;
};

/// A compute or a scatter: the only kind that has loops, and so takes directives.
struct Computed {
  /// Of a scatter: the copy that fills its buffer first.
  StageNode* base = nullptr;
  /// Of a copy: the scatter or the control stage that it belongs to.
  StageNode* owner = nullptr;
  /// Why it must be computed whole and stored; empty if it need not.
  std::string_view pinned_because;

  /// It reads a state that is then updated, which inlining it would put off: see `read_before_updates`.
  bool reads_old_state = false;

  bool is_directed = false;
  Placement placement = Placement::Undecided;
  /// It was to be attached, but a fallback outside the host reads it: see `feeds_fallback`.
  bool is_held_outside = false;
  std::optional<Attachment> attachment;
  std::optional<Loops> loops;

  Layout layout;
  std::optional<Container> container;
  /// The stages that are stored in its buffer.
  Stages parts;
};

enum class Folding : uint8_t {
  Never,
  /// Every element is one literal, which is better inlined. What is made from it may be folded.
  Uniform,
  /// It is evaluated at build time, whatever its directives say.
  Folded,
};

struct StageNode {
  std::string name;
  /// Its results are what other stages read. What it computes is `axes` and `elements`, which may have moved on.
  const ir::Operation* operation;
  std::variant<Given, Control, Computed> kind;
  Folding folding = Folding::Never;
  /// The caller gets it, as an output or in a state.
  bool is_output = false;

  /// Of a compute, with its reads guarded. A scatter's elements are its indices, whether they are in bounds, and its
  /// update. A branch has its condition, and a loop the condition to proceed.
  ir::Exprs axes;
  ir::Exprs elements;
  std::vector<ir::Requirement> requirements;

  /// Grows from producers to consumers.
  double rank = 0;
  Stages producers;
  Stages consumers;

  template <class Kind>
  const Kind* as() const {
    return ir::as<Kind>(operation);
  }
  const ir::Tensors& results() const { return operation->results; }
  bool is_folded() const { return folding == Folding::Folded; }
  /// Some output needs it at run time.
  bool is_live() const { return !is_folded() && (is_output || !consumers.empty()); }

  bool has_loops() const { return std::holds_alternative<Computed>(kind); }
  /// Only of a stage that has loops.
  Computed& computed() { return std::get<Computed>(kind); }
  const Computed& computed() const { return std::get<Computed>(kind); }
  /// Only once `Schedule::open` has fixed them.
  Loops& loops() { return computed().loops.value(); }
  const Loops& loops() const { return computed().loops.value(); }
  bool is_open() const { return has_loops() && computed().loops; }

  // What any kind can answer. One without loops is whole, row-major and in a buffer of its own.
  Placement placement() const { return has_loops() ? computed().placement : Placement::Root; }
  bool is_directed() const { return has_loops() && computed().is_directed; }
  bool is_pinned() const { return has_loops() && !computed().pinned_because.empty(); }
  bool is_copy() const { return has_loops() && computed().owner != nullptr; }
  Layout layout() const { return has_loops() ? computed().layout : Layout(); }
  /// Null unless it is attached.
  StageNode* host() const { return has_loops() && computed().attachment ? computed().attachment->host : nullptr; }
  LoopId host_loop() const { return computed().attachment.value().loop; }
  Stages copies() const {
    if (const auto* control = std::get_if<Control>(&kind)) return control->copies;
    return has_loops() && computed().base != nullptr ? Stages{computed().base} : Stages();
  }
};

}  // namespace tdsl::schedule
