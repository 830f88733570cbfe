// Each directive: what it checks, and what it changes. The table at the end registers them.
#include <algorithm>

#include "tdsl/text.h"
#include "tensor/arith/graph_map.h"
#include "tensor/ir/fail.h"
#include "tensor/ops/signature.h"
#include "tensor/rewrite/algorithm.h"
#include "tensor/schedule/containment.h"
#include "tensor/schedule/legality.h"

namespace tdsl::schedule {
namespace {

using ir::LoopKind;

constexpr int64_t kMaxSplit = int64_t{1} << 30;
constexpr size_t kMaxLoops = 256;

std::string quoted(const StageNode& stage) { return source_name(stage.name); }

/// Applies one directive to one stage.
class Director {
 public:
  Director(Schedule& schedule, Directive& directive)
      : schedule_(schedule),
        directive_(directive),
        stage_(schedule.stage_of(schedule.tensor_named(directive.tensor))) {}

  struct Row {
    /// A parameter's name says what it takes: see `DirectiveInfo::argument`.
    std::string_view signature;
    void (*apply)(Director&);
    DirectiveInfo::Gives gives = DirectiveInfo::Gives::Nothing;
    /// Where C++ cannot use its name.
    std::string_view method = {};
  };
  static std::span<const Row> table();

  void run() {
    if (!stage_.has_loops()) refuse_stage(stage_);
    const DirectiveInfo* info = find_directive(directive_.verb);
    const auto takes_loop = [&](size_t n) {
      return info->argument(n) == DirectiveInfo::Argument::Loop && info->parameters[n].required;
    };
    for (size_t n = 0; n < info->parameters.size() && directive_.loops.empty(); ++n) {
      if (takes_loop(n) && !info->parameters[n].name.ends_with("...")) fail("{} needs a loop", info->name);
    }
    table()[info - directives().data()].apply(*this);
    stage_.computed().is_directed |= !directive_.redefines();
  }

 private:
  [[noreturn]] static void refuse_stage(const StageNode& stage) {
    const bool is_given = stage.as<ir::Input>() != nullptr || stage.as<ir::Constant>() != nullptr;
    if (is_given) fail("{} is {}, which is not computed", quoted(stage), stage.is_folded() ? "a constant" : "an input");
    fail("{} comes from a scan, a fold or an if, which has no loops to direct; direct the tensors in its body",
         quoted(stage));
  }

  void open(StageNode& stage) const {
    if (!stage.has_loops()) refuse_stage(stage);
    if (stage.placement() == Placement::Inline) fail("{} is inlined, so it has no loops of its own", quoted(stage));
    schedule_.open(stage);
  }

  static LoopId any_loop(const StageNode& stage, const std::string& name) {
    if (const std::optional<LoopId> loop = stage.loops().nest.find(name)) return *loop;
    std::vector<std::string> names;
    std::string listed;
    for (const LoopId loop : stage.loops().nest.order) {
      names.push_back(stage.loops().nest.loops[loop].name);
      listed += (listed.empty() ? "" : ", ") + source_name(names.back());
    }
    Error error(fmt::format("{} has no loop called {}", quoted(stage), source_name(name)));
    if (const auto close = closest_name(name, names))
      error.help.push_back(fmt::format("did you mean {}?", source_name(*close)));
    error.help.push_back(names.empty() ? "it has no loops" : "its loops are " + listed);
    if (std::ranges::any_of(stage.loops().body.expressions(), [](ir::Expr e) { return holds(e, ir::kLoops); })) {
      error.help.emplace_back("only a tensor's first reduction has loops; give another a tensor of its own");
    }
    throw error;
  }

  static LoopId live_loop(const StageNode& stage, const std::string& name) {
    const LoopId loop = any_loop(stage, name);
    if (stage.loops().nest.position(loop) >= 0) return loop;
    const bool was_split =
        std::ranges::any_of(stage.loops().nest.relations, [&](const Relation& r) { return r.size && r.whole == loop; });
    Error error(fmt::format("the loop {} of {} is gone: a {} has replaced it", source_name(name), quoted(stage),
                            was_split ? "split" : "fuse"));
    error.help.push_back(
        fmt::format("use the loop{} that the {} gave", was_split ? "s" : "", was_split ? "split" : "fuse"));
    throw error;
  }

  std::vector<LoopId> listed_loops(LoopId (*find)(const StageNode&, const std::string&)) const {
    std::vector<LoopId> loops;
    for (const std::string& name : directive_.loops) {
      const LoopId loop = find(stage_, name);
      if (std::ranges::count(loops, loop) > 0) fail("the loop {} is listed twice", source_name(name));
      loops.push_back(loop);
    }
    return loops;
  }

  /// Changes a copy of the nest, and keeps it if it is legal.
  template <class Change, class... Extra>
  void reshape(Change change, Extra... extra) {
    open(stage_);
    Nest nest = stage_.loops().nest;
    (this->*change)(nest, listed_loops(live_loop), extra...);
    if (nest.loops.size() > kMaxLoops) fail("{} has more than {} loops", quoted(stage_), kMaxLoops);
    check_nest(stage_, nest);
    stage_.loops().nest = std::move(nest);
  }

  /// A loop that something else refers to cannot be replaced.
  void check_replaceable(LoopId loop) const {
    const auto is_here = [&](const Staging& staging) { return staging.at == loop; };
    const bool is_used = std::ranges::any_of(stage_.loops().packs, is_here) ||
                         std::ranges::any_of(stage_.loops().prefetches, is_here) ||
                         std::ranges::count(stage_.loops().guests, loop, &StageNode::host_loop) > 0;
    if (!is_used && stage_.loops().nest.loops[loop].kind == LoopKind::Serial) return;
    fail("an earlier directive uses the loop {} of {}; split and fuse loops first",
         source_name(stage_.loops().nest.loops[loop].name), quoted(stage_));
  }

  void split(Nest& nest, const std::vector<LoopId>& loops) {
    const std::vector<int64_t>& sizes = directive_.numbers;
    if (sizes.empty()) fail("split needs a size");
    check_replaceable(loops[0]);
    const std::string base = nest.loops[loops[0]].name;
    LoopId rest = loops[0];
    for (size_t i = 0; i < sizes.size(); ++i) {
      if (sizes[i] < 1 || sizes[i] > kMaxSplit)
        fail("cannot split {} by {}: a size is from 1 to 2^30", source_name(base), sizes[i]);
      const auto [outer, inner] =
          nest.split(rest, sizes[i], base + (i == 0 ? "o" : "m"), base + (i + 1 == sizes.size() ? "i" : "_rest"));
      directive_.made.push_back(nest.loops[outer].name);
      rest = inner;
    }
    directive_.made.push_back(nest.loops[rest].name);
  }

  void fuse(Nest& nest, const std::vector<LoopId>& loops) {
    if (loops.size() < 2) fail("fuse needs two loops or more");
    LoopId fused = loops[0];
    for (const LoopId loop : loops) {
      check_replaceable(loop);
      if (nest.loops[loop].reduces != nest.loops[loops[0]].reduces) {
        fail("cannot fuse {} with {}: only one of them runs over {}", source_name(nest.loops[loops[0]].name),
             source_name(nest.loops[loop].name),
             stage_.as<ir::Scatter>() != nullptr ? "updates that may collide" : "the terms of a reduction");
      }
      if (loop != loops[0]) fused = nest.fuse(fused, loop);
    }
    directive_.made.push_back(nest.loops[fused].name);
  }

  void reorder(Nest& nest, const std::vector<LoopId>& loops) { nest.reorder(loops); }

  void mark(Nest& nest, const std::vector<LoopId>& loops, LoopKind kind) {
    NestLoop& loop = nest.loops[loops[0]];
    if (loop.kind != LoopKind::Serial && loop.kind != kind) {
      constexpr std::string_view kKinds[] = {"", "parallel", "unrolled", "vectorized"};
      fail("the loop {} of {} is {} already", source_name(loop.name), quoted(stage_),
           kKinds[static_cast<int>(loop.kind)]);
    }
    loop.kind = kind;
  }

  void check_unplaced(Placement placement) const {
    if (stage_.placement() != Placement::Undecided &&
        (stage_.placement() != placement || placement == Placement::Attached)) {
      fail("an earlier directive has said where {} is computed", quoted(stage_));
    }
    if (placement != Placement::Root && stage_.is_pinned()) {
      fail("{} must be computed whole and stored, because {}", quoted(stage_), stage_.computed().pinned_because);
    }
  }

  void place(Placement placement) {
    check_unplaced(placement);
    if (placement == Placement::Inline && stage_.placement() != placement &&
        (stage_.is_directed() || stage_.is_open())) {
      fail("{} cannot be inlined: an earlier directive uses its loops", quoted(stage_));
    }
    stage_.computed().placement = placement;
  }

  void attach() {
    check_unplaced(Placement::Attached);
    StageNode& host = schedule_.stage_of(schedule_.tensor_named(directive_.other));
    open(host);
    const LoopId loop = live_loop(host, directive_.loops[0]);
    if (feeds_fallback(stage_, host)) {
      stage_.computed().is_held_outside = true;
      return place(Placement::Root);
    }
    check_attachment(schedule_, stage_, host, loop);
    // A host that is folded or unused has no loops at run time.
    if (!host.is_live()) return place(Placement::Root);
    stage_.computed().placement = Placement::Attached;
    stage_.computed().attachment = {&host, loop};
    host.loops().guests.push_back(&stage_);
    host.computed().is_directed = true;
  }

  void store() {
    open(stage_);
    if (stage_.is_output || stage_.is_copy() || stage_.as<ir::Scatter>() != nullptr) {
      fail("the order of {} in memory is fixed, because {}", quoted(stage_), stage_.computed().pinned_because);
    }
    if (const std::optional<Container>& container = stage_.computed().container)
      fail("{} takes its order from {}", quoted(stage_), quoted(*container->stage));
    const std::vector<LoopId> listed = listed_loops(any_loop);
    Layout layout{std::vector<StorageAxis>(listed.size(), {-1})};
    for (size_t axis = 0; axis < stage_.axes.size(); ++axis)
      cover(static_cast<LoopId>(axis), {static_cast<int>(axis)}, listed, layout);
    for (size_t i = 0; i < listed.size(); ++i) {
      if (layout.axes[i].axis >= 0) continue;
      fail("{} cannot be stored by {}: list each of its axes, or all the loops that it was split into", quoted(stage_),
           source_name(directive_.loops[i]));
    }
    stage_.computed().layout = std::move(layout);
  }

  void store_in() {
    StageNode& whole = schedule_.stage_of(schedule_.tensor_named(directive_.other));
    const std::string refusal = fmt::format("{} cannot be stored in {}", quoted(stage_), quoted(whole));
    if (stage_.is_pinned()) fail("{}, because {}", refusal, stage_.computed().pinned_because);
    if (stage_.computed().container || !stage_.layout().axes.empty())
      fail("{}: an earlier directive has said how it is stored", refusal);
    for (const StageNode* stage : {&stage_, &whole}) {
      if (stage->placement() == Placement::Inline || stage->placement() == Placement::Attached)
        fail("{}: {} is not computed whole", refusal, quoted(*stage));
    }
    std::optional<ir::Exprs> corner = !whole.is_copy() ? corner_in(schedule_, stage_, whole) : std::nullopt;
    if (!corner) {
      Error error(refusal + ", which is not known to hold a copy of all of it");
      error.help.emplace_back("a concat or a pad does, unless data decides its size");
      throw error;
    }
    stage_.computed().placement = whole.computed().placement = Placement::Root;
    // What is folded or unused has no buffer at run time.
    if (!stage_.is_live() || !whole.is_live()) return;
    stage_.computed().container = {&whole, std::move(*corner)};
    whole.computed().parts.push_back(&stage_);
    whole.computed().is_directed = true;
  }

  /// Finds the listed loops that together make up `loop`.
  void cover(LoopId loop, StorageAxis stored, const std::vector<LoopId>& listed, Layout& layout) const {
    if (const auto found = std::ranges::find(listed, loop); found != listed.end()) {
      layout.axes[found - listed.begin()] = std::move(stored);
      return;
    }
    const auto split = std::ranges::find_if(stage_.loops().nest.relations,
                                            [&](const Relation& r) { return r.size && r.whole == loop; });
    if (split == stage_.loops().nest.relations.end())
      fail("the order of {} leaves out {}", quoted(stage_), source_name(stage_.loops().nest.loops[loop].name));
    stored.cuts.push_back({*split->size, false});
    cover(split->outer, stored, listed, layout);
    stored.cuts.back().inner = true;
    cover(split->inner, stored, listed, layout);
  }

  void add_staging(std::vector<Staging> Loops::* list, int64_t usual_ahead) {
    open(stage_);
    const ir::Tensor tensor = schedule_.tensor_named(directive_.other);
    // A tensor that is still undecided may yet be inlined, so what it reads counts too.
    bool is_read = false;
    for (Stages pending = {&stage_}, seen; !pending.empty() && !is_read;) {
      const StageNode* reader = pending.back();
      pending.pop_back();
      for (const ir::Expr element : reader->elements) {
        for (const ir::Tensor read : ir::tensors_read(element)) {
          StageNode& producer = schedule_.stage_of(read);
          is_read |= read == tensor;
          const bool may_inline =
              producer.placement() == Placement::Inline || producer.placement() == Placement::Undecided;
          if (!may_inline || std::ranges::count(seen, &producer) > 0) continue;
          seen.push_back(&producer);
          pending.push_back(&producer);
        }
      }
    }
    if (!is_read) fail("{} does not read {}", quoted(stage_), source_name(directive_.other));
    const int64_t ahead = directive_.numbers.empty() ? usual_ahead : directive_.numbers[0];
    if (ahead < 0 || ahead > kMaxSplit) fail("cannot prefetch {} iterations ahead", ahead);
    if (usual_ahead > 0) directive_.numbers = {ahead};
    const LoopId at = directive_.loops.empty() ? kBeforeLoops : live_loop(stage_, directive_.loops[0]);
    (stage_.loops().*list).push_back({tensor, at, ahead});
  }

  void choose_algorithm() {
    const rewrite::Algorithm algorithm = algorithm_of(directive_);
    if (stage_.is_open() || stage_.placement() != Placement::Undecided)
      fail("choose the algorithm of {} before any other directive on it", quoted(stage_));
    if (!schedule_.redefine(stage_, algorithm))
      fail("{} does not apply to {}: it needs {}", directive_.other, quoted(stage_), algorithm.needs);
  }

  Schedule& schedule_;
  Directive& directive_;
  StageNode& stage_;
};

std::span<const Director::Row> Director::table() {
  using enum DirectiveInfo::Gives;
  static constexpr Row kRows[] = {
      {"split(loop, sizes...)", [](Director& d) { d.reshape(&Director::split); }, LoopForEachArgument},
      {"fuse(loop, loops...)", [](Director& d) { d.reshape(&Director::fuse); }, OneLoop},
      {"reorder(loops...)", [](Director& d) { d.reshape(&Director::reorder); }},
      {"parallel(loop)", [](Director& d) { d.reshape(&Director::mark, LoopKind::Parallel); }},
      {"vectorize(loop)", [](Director& d) { d.reshape(&Director::mark, LoopKind::Vectorized); }},
      {"unroll(loop)", [](Director& d) { d.reshape(&Director::mark, LoopKind::Unrolled); }},
      {"compute_at(consumer, at)", [](Director& d) { d.attach(); }},
      {"inline()", [](Director& d) { d.place(Placement::Inline); }, Nothing, "compute_inline"},
      {"compute_root()", [](Director& d) { d.place(Placement::Root); }},
      {"pack(tensor, at?)", [](Director& d) { d.add_staging(&Loops::packs, 0); }},
      {"store(loops...)", [](Director& d) { d.store(); }},
      {"store_in(consumer)", [](Director& d) { d.store_in(); }},
      {"algorithm(name)", [](Director& d) { d.choose_algorithm(); }},
      {"dot(name)", [](Director& d) { d.choose_algorithm(); }},
      {"prefetch(tensor, at, ahead=1)", [](Director& d) { d.add_staging(&Loops::prefetches, 1); }},
  };
  return kRows;
}

}  // namespace

rewrite::Algorithm algorithm_of(const Directive& directive) {
  return directive.verb == "dot" ? rewrite::dot_algorithm(directive.other) : rewrite::algorithm_named(directive.other);
}

std::vector<std::string> Schedule::apply(Directive directive) {
  directive.made.clear();
  Director(*this, directive).run();
  log_.push_back(std::move(directive));
  return log_.back().made;
}

bool Schedule::try_algorithm(Directive directive) {
  if (!redefine(stage_of(tensor_named(directive.tensor)), algorithm_of(directive), /*may_decline=*/true)) return false;
  log_.push_back(std::move(directive));
  return true;
}

}  // namespace tdsl::schedule

const std::vector<tdsl::DirectiveInfo>& tdsl::directives() {
  static const std::vector<DirectiveInfo> kAll = [] {
    std::vector<DirectiveInfo> all;
    for (const schedule::Director::Row& row : schedule::Director::table()) {
      DirectiveInfo& info = all.emplace_back(DirectiveInfo{ops::parse_signature(row.signature)});
      info.method = row.method.empty() ? info.name : row.method;
      info.gives = row.gives;
      info.names_loop_of_argument = info.parameters.size() > 1 && info.parameters[0].name == "consumer";
    }
    return all;
  }();
  return kAll;
}
