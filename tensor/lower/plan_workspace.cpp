#include "tensor/lower/plan_workspace.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <random>

#include "tensor/arith/simplify.h"
#include "tensor/ir/fail.h"
#include "tensor/ir/intrinsic.h"
#include "tensor/ir/visit.h"

namespace tdsl::lowering {
namespace {

using ir::Expr;
using ir::Stmt;

/// Buffers are ordered as if each dimension had this value. The layout is valid for every value.
constexpr int64_t kTypicalDimension = 128;
/// A buffer that data sizes is planned at its largest only up to this.
constexpr int64_t kMaxReservedBytes = int64_t{1} << 28;
constexpr int64_t kMaxWorkspaceBytes = int64_t{1} << 56;
/// Where memory is short, a search for a better order places so many buffers in all.
constexpr size_t kSearchedPlacings = 1 << 18;

struct Buffer {
  Expr variable;
  /// Aligned. If the buffer is planned, of the dimensions alone.
  Expr bytes;
  bool is_planned;
  int64_t typical_bytes = 0;
  /// Statements, counted in order.
  int first;
  int last;
  /// The buffers live at the same time.
  std::vector<size_t> rivals = {};
  Expr offset = {};
  /// For a rival that this one is made from, and that may overlap it: how far after this one that must start.
  std::map<size_t, int64_t> leads = {};
};

int64_t typical_value(Expr e) {
  const auto fix = [](Expr node) { return node.is(ir::Op::Variable) ? Expr(kTypicalDimension) : node; };
  return std::clamp<int64_t>(ir::constant_value(ir::simplify(ir::transform(e, fix))).value_or(0), 0,
                             kMaxWorkspaceBytes);
}

class Lifetimes {
 public:
  Lifetimes(const ir::Intervals& run_time_sizes, const ModuleBuilder& module)
      : run_time_sizes_(run_time_sizes), module_(module) {}

  /// `inputs` come first, and are live from the start.
  std::vector<Buffer> find(Stmt body, const std::vector<ir::Port*>& inputs) {
    for (const ir::Port* port : inputs) add({port->buffer, ir::product(port->shape), ir::Memory::Workspace});
    walk(body);
    std::vector<size_t> live;
    for (size_t i = 0; i < buffers_.size(); ++i) {
      std::erase_if(live, [&](size_t other) { return buffers_[other].last < buffers_[i].first; });
      for (const size_t other : live) buffers_[other].rivals.push_back(i);
      buffers_[i].rivals = live;
      live.push_back(i);
    }
    const bool are_fixed =
        std::ranges::all_of(buffers_, [](const Buffer& each) { return each.bytes.is(ir::Op::Constant); });
    for (const auto& [lead, time] : leads_) {
      if (are_fixed && buffers_[lead.read].last == time) buffers_[lead.written].leads.emplace(lead.read, lead.bytes);
    }
    return std::move(buffers_);
  }

 private:
  Expr aligned(Expr bytes) const {
    return ir::simplify(ir::ceil_div(bytes, module_.target().alignment()) * module_.target().alignment());
  }

  /// Notes those of a call that is the first to use what it writes.
  void add_leads(const ir::Call& call) {
    const auto known = module_.leads().find(call.callee);
    for (const Lead& lead : known == module_.leads().end() ? std::vector<Lead>() : known->second) {
      const auto written = index_.find(call.arguments[lead.written]);
      const auto read = index_.find(call.arguments[lead.read]);
      if (written == index_.end() || read == index_.end()) continue;
      if (buffers_[written->second].last == buffers_[written->second].first)
        leads_.emplace_back(Lead{written->second, read->second, aligned(lead.bytes).int_value()}, now_);
    }
  }

  void walk(Stmt s) {
    const int start = ++now_;
    if (const auto* allocate = ir::as<ir::Allocate>(s);
        allocate != nullptr && allocate->memory == ir::Memory::Workspace)
      add(*allocate);
    if (const auto* call = ir::as<ir::Call>(s)) add_leads(*call);
    const size_t first_use = uses_.size();
    for (const Expr e : expressions_of(s)) {
      for (const Expr variable : ir::free_variables(e)) {
        if (const auto found = index_.find(variable); found != index_.end())
          buffers_[uses_.emplace_back(found->second)].last = now_;
      }
    }
    for (const Stmt child : children_of(s)) walk(child);
    if (ir::as<ir::For>(s) == nullptr) return;
    // What a loop takes from outside is needed again in its next iteration.
    std::erase_if(leads_,
                  [&](const auto& lead) { return lead.second > start && buffers_[lead.first.read].first < start; });
    for (size_t i = first_use; i < uses_.size(); ++i) {
      if (buffers_[uses_[i]].first < start) buffers_[uses_[i]].last = now_;
    }
  }

  void add(const ir::Allocate& allocate) {
    const Expr bytes = aligned(allocate.count * size_of(allocate.buffer.dtype()));
    const Expr most = ir::interval_of(bytes, run_time_sizes_).hi;
    const bool is_planned = most == bytes || (most && typical_value(most) <= kMaxReservedBytes);
    index_.emplace(allocate.buffer, buffers_.size());
    buffers_.push_back(
        {allocate.buffer, is_planned ? most : bytes, is_planned, is_planned ? typical_value(most) : 0, now_, now_});
  }

  const ir::Intervals& run_time_sizes_;
  const ModuleBuilder& module_;
  std::vector<Buffer> buffers_;
  /// Between buffers, with the time of the call.
  std::vector<std::pair<Lead, int>> leads_;
  std::unordered_map<Expr, size_t> index_;
  std::vector<size_t> uses_;
  int now_ = 0;
};

/// How far after the start of one buffer a rival above it may start.
int64_t room_for(const Buffer& lower, size_t upper) {
  const auto lead = lower.leads.find(upper);
  return lead == lower.leads.end() ? lower.typical_bytes : std::min(lead->second, lower.typical_bytes);
}

/// Puts each buffer in turn in the lowest gap that its rivals leave. Returns the offsets, and last the total.
std::vector<int64_t> first_fit(const std::vector<Buffer>& buffers, const std::vector<size_t>& order) {
  std::vector<int64_t> offsets(buffers.size() + 1, -1);
  offsets.back() = 0;
  for (const size_t i : order) {
    // It may start at either end of each of these, but not between them.
    std::vector<std::pair<int64_t, int64_t>> taken;
    for (const size_t rival : buffers[i].rivals) {
      if (offsets[rival] >= 0)
        taken.emplace_back(offsets[rival] - room_for(buffers[i], rival), offsets[rival] + room_for(buffers[rival], i));
    }
    std::ranges::sort(taken);
    offsets[i] = 0;
    for (const auto& [start, end] : taken) {
      if (start >= offsets[i]) break;
      offsets[i] = std::max(offsets[i], end);
    }
    offsets.back() = std::max(offsets.back(), offsets[i] + buffers[i].typical_bytes);
    if (offsets.back() > kMaxWorkspaceBytes) fail("the intermediates need more than 2^56 bytes");
  }
  return offsets;
}

/// Moves one buffer at a time to another place in the order, and keeps each move that does no harm.
std::vector<int64_t> improved(const std::vector<Buffer>& buffers, std::vector<size_t> order) {
  std::vector<int64_t> best = first_fit(buffers, order);
  // Of layouts with one total, one in which fewer buffers reach the end is closer to a better one.
  const auto score = [&](const std::vector<int64_t>& offsets) {
    int crowding = 0;
    for (size_t i = 0; i < buffers.size(); ++i)
      crowding += offsets[i] + buffers[i].typical_bytes == offsets.back() ? 1 : 0;
    return std::pair(offsets.back(), crowding);
  };
  std::minstd_rand random;
  const size_t count = order.size();
  for (size_t tries = count < 3 ? 0 : std::min(kSearchedPlacings / count, 4 * count * count); tries > 0; --tries) {
    std::vector<size_t> moved = order;
    const size_t buffer = moved[random() % count];
    std::erase(moved, buffer);
    moved.insert(moved.begin() + static_cast<std::ptrdiff_t>(random() % count), buffer);
    std::vector<int64_t> offsets = first_fit(buffers, moved);
    if (score(offsets) <= score(best)) std::tie(best, order) = std::pair(std::move(offsets), std::move(moved));
  }
  return best;
}

/// For each buffer, the bytes that are live as it starts.
std::vector<double> crowds_of(const std::vector<Buffer>& buffers) {
  std::vector<double> crowd;
  for (const Buffer& buffer : buffers) {
    double bytes = static_cast<double>(buffer.typical_bytes);
    for (const size_t rival : buffer.rivals)
      bytes += buffers[rival].first < buffer.first ? static_cast<double>(buffers[rival].typical_bytes) : 0;
    crowd.push_back(bytes);
  }
  return crowd;
}

/// The best of a few orders: no one is best for every graph.
std::vector<int64_t> typical_offsets(const std::vector<Buffer>& buffers, bool searches) {
  const std::vector<double> crowd = crowds_of(buffers);
  const auto size = [&](size_t i) { return static_cast<double>(buffers[i].typical_bytes); };
  const auto area = [&](size_t i) { return size(i) * (buffers[i].last - buffers[i].first + 1); };
  const auto pressure = [&](size_t i) {
    double most = crowd[i];
    for (const size_t rival : buffers[i].rivals) most = rival > i ? std::max(most, crowd[rival]) : most;
    return most;
  };
  std::vector<int64_t> best;
  for (const FunctionRef<double(size_t)> priority :
       std::initializer_list<FunctionRef<double(size_t)>>{size, area, pressure}) {
    std::vector<std::tuple<double, double, size_t>> keyed;
    for (size_t i = 0; i < buffers.size(); ++i) keyed.emplace_back(-priority(i), -size(i), i);
    std::ranges::sort(keyed);
    std::vector<size_t> order;
    for (const auto& key : keyed) order.push_back(std::get<2>(key));
    std::vector<int64_t> offsets = searches ? improved(buffers, order) : first_fit(buffers, order);
    if (best.empty() || offsets.back() < best.back()) best = std::move(offsets);
  }
  return best;
}

/// Sets each planned buffer directly above the rivals that are below it in the typical layout. Returns the total.
Expr assign_offsets(std::vector<Buffer>& buffers, bool searches) {
  const std::vector<int64_t> typical = typical_offsets(buffers, searches);
  std::vector<size_t> order(buffers.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t i) { return std::tuple(typical[i], buffers[i].typical_bytes, i); });

  // Of ends that differ by a constant only the greatest matters, which keeps the expressions short.
  const auto highest = [](ir::Exprs ends) {
    std::ranges::sort(ends, ir::ordered_before);
    ends.erase(std::ranges::unique(ends).begin(), ends.end());
    ir::Exprs kept;
    for (const Expr end : ends) {
      const auto rival =
          std::ranges::find_if(kept, [&](Expr other) { return !ir::simplify(max(other, end)).is(ir::Op::Max); });
      rival == kept.end() ? kept.push_back(end) : void(*rival = ir::simplify(max(*rival, end)));
    }
    return std::accumulate(kept.begin(), kept.end(), Expr(0), [](Expr a, Expr b) { return ir::simplify(max(a, b)); });
  };
  ir::Exprs all_ends;
  for (const size_t i : order) {
    if (!buffers[i].is_planned) continue;
    ir::Exprs ends;
    for (const size_t rival : buffers[i].rivals) {
      const Buffer& lower = buffers[rival];
      if (lower.offset)
        ends.push_back(ir::simplify(lower.offset + (lower.leads.contains(i) ? room_for(lower, i) : lower.bytes)));
    }
    buffers[i].offset = highest(std::move(ends));
    all_ends.push_back(ir::simplify(buffers[i].offset + buffers[i].bytes));
  }
  return highest(std::move(all_ends));
}

std::string largest_at_peak(const std::vector<Buffer>& buffers) {
  if (buffers.empty()) return "";
  const std::vector<double> crowd = crowds_of(buffers);
  const Buffer& last = buffers[std::ranges::max_element(crowd) - crowd.begin()];
  const Buffer* largest = &last;
  for (const size_t rival : last.rivals) {
    if (buffers[rival].first < last.first && buffers[rival].typical_bytes > largest->typical_bytes)
      largest = &buffers[rival];
  }
  return largest->variable.symbol()->name;
}

}  // namespace

Stmt plan_workspace(Stmt body, const ir::Intervals& run_time_sizes, Expr reserved, const ModuleBuilder& module,
                    ir::Entry& entry) {
  if (module.options().reuse_inputs && module.position() > 0)
    fail("--reuse-inputs takes only one CPU; name it with --cpu");
  std::vector<ir::Port*> inputs;
  for (ir::Port& port : entry.inputs) {
    if (module.options().reuse_inputs && !port.is_state && ir::known_shape(port.shape)) inputs.push_back(&port);
  }
  std::vector<Buffer> buffers = Lifetimes(run_time_sizes, module).find(body, inputs);
  entry.largest_at_peak = largest_at_peak(buffers);
  entry.workspace = ir::variable("workspace", ir::Type::handle_to(u8));
  entry.workspace_bytes = ir::simplify(reserved + assign_offsets(buffers, module.saves_memory()));

  for (size_t i = 0; i < inputs.size(); ++i) {
    inputs[i]->place = ir::constant_value(ir::simplify(reserved + buffers[i].offset));
    if (!inputs[i]->place) fail("--reuse-inputs needs a workspace of a fixed size");
  }

  std::unordered_map<Expr, ir::Stmts> bindings;
  std::vector<Expr> ends(buffers.size());
  for (size_t i = 0; i < buffers.size(); ++i) {
    const Buffer& buffer = buffers[i];
    ir::Stmts& statements = bindings[buffer.variable];
    Expr offset = buffer.is_planned ? ir::simplify(reserved + buffer.offset) : entry.workspace_bytes;
    if (!buffer.is_planned) {
      if (!entry.workspace_room) entry.workspace_room = ir::variable("room", ir::Type::handle_to(i64));
      for (const size_t rival : buffer.rivals) offset = ends[rival] ? max(offset, ends[rival]) : offset;
      ends[i] = ir::variable("end", i64);
      const Expr fits = ir::variable("fits", boolean);
      statements = {ir::stmt(ir::Let{ends[i], offset + buffer.bytes}),
                    ir::stmt(ir::Let{fits, le(ends[i], ir::load(entry.workspace_room, 0))}),
                    ir::stmt(ir::Store{entry.workspace_room, 0, ends[i], negate(fits)}),
                    ir::stmt(ir::Assert{fits, ir::integer(i32, ir::kWorkspaceTooSmall)})};
    }
    statements.push_back(
        ir::stmt(ir::Let{buffer.variable, ir::address_of(entry.workspace, offset, buffer.variable.dtype())}));
  }

  return ir::rewrite<ir::Block>(body, [&](const ir::Block& block) {
    ir::Stmts statements;
    for (const Stmt s : block.body) {
      const auto* allocate = ir::as<ir::Allocate>(s);
      const auto found = allocate != nullptr ? bindings.find(allocate->buffer) : bindings.end();
      found == bindings.end() ? statements.push_back(s)
                              : void(statements.insert(statements.end(), found->second.begin(), found->second.end()));
    }
    return ir::block(statements);
  });
}

}  // namespace tdsl::lowering
