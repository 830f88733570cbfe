#include "tensor/codegen/weights.h"

#include <algorithm>
#include <map>

#include "tensor/arith/simplify.h"
#include "tensor/array/formats.h"
#include "tensor/array/hasher.h"
#include "tensor/array/pages.h"
#include "tensor/array/spool.h"
#include "tensor/ir/phase.h"
#include "tensor/ir/visit.h"
#include "tensor/reference/evaluate.h"

namespace tdsl::codegen {
namespace {

using ir::Expr;
using ir::Exprs;

constexpr int64_t kMaxVisibleBytes = 256;
constexpr int64_t kSlabBytes = int64_t{8} << 20;
/// Smaller constants may be equal by chance, as biases are before training.
constexpr int64_t kLeastTiedBytes = 1 << 16;

/// Adds computes of at most `kSlabBytes` which, end to end, hold `element` over `axes`.
void add_slabs(const Exprs& axes, Expr element, ir::Tensors& slabs) {
  Exprs inner(axes.begin() + 1, axes.end());
  const int64_t rows = kSlabBytes / (ir::product(ir::extents_of(inner)).int_value() * size_of(element.dtype()));
  const int64_t count = axes[0].extent().int_value();
  if (rows == 0) {
    for (int64_t row = 0; row < count; ++row) add_slabs(inner, ir::substitute(element, {axes[0]}, {row}), slabs);
    return;
  }
  inner.insert(inner.begin(), Expr());
  for (int64_t first = 0; first < count; first += rows) {
    inner[0] = ir::index_variable("row", 0, std::min(rows, count - first));
    slabs.push_back(
        ir::make_compute("slab", inner, ir::simplify(ir::substitute(element, {axes[0]}, {inner[0] + first}))));
  }
}

/// Adds tensors which, end to end, hold the constant.
void add_parts(const ir::Data& data, ir::Tensors& parts) {
  const auto* compute = ir::as<ir::Compute>(data.contents);
  const bool is_whole = compute == nullptr || compute->elements.size() > 1 || data.contents->folded ||
                        !data.contents->producer->requirements.empty() || data.bytes() <= 2 * kSlabBytes;
  if (is_whole) return parts.push_back(data.contents);
  const size_t first = parts.size();
  add_slabs(compute->axes, compute->elements[0], parts);
  for (size_t i = first; i < parts.size(); ++i) ir::copy_names(data.contents->producer, parts[i]->producer);
}

/// Lays constants end to end, and equal ones in one place.
class StoreWriter {
 public:
  /// The places in a weights file should outlast retraining, so there only large constants that are tied are merged.
  StoreWriter(bool is_file, int64_t alignment, int64_t bytes)
      : is_file_(is_file), alignment_(alignment), spool_(bytes) {
    if (is_file) spool_.resize(start_ = sizeof(WeightsHeader));
  }

  void add_part(const Array& part) {
    may_merge_ = may_merge_ || (is_file_ && !formats::is_uniform(part));
    for_each_chunk(formats::bytes_of(part), [&](std::string_view chunk) {
      hasher_.add(chunk);
      spool_.append(chunk);
    });
  }

  /// Gives the offset of the constant whose parts were added.
  int64_t end_constant() {
    const int64_t size = spool_.size() - start_;
    const bool merges = !is_file_ || (may_merge_ && size >= kLeastTiedBytes);
    const int64_t offset = merges ? offsets_.try_emplace(hasher_.value(), start_).first->second : start_;
    if (offset == start_) start_ += (size + alignment_ - 1) / alignment_ * alignment_;
    spool_.resize(start_);
    hasher_ = Hasher();
    may_merge_ = false;
    return offset;
  }

  Spool& spool() { return spool_; }

 private:
  bool is_file_;
  int64_t alignment_;
  Spool spool_;
  std::map<Hasher::Value, int64_t> offsets_;
  // Of the constant in hand.
  int64_t start_ = 0;
  Hasher hasher_;
  bool may_merge_ = false;
};

}  // namespace

Weights store_weights(const Lowered& lowered, const Machine& machine) {
  const Phase phase("computing constants");
  const std::vector<ir::Data>& constants = lowered.ir().data;
  const bool is_file = lowered.options().weights_file;
  if ((!is_file || machine.pointer_bytes < 8) && ir::constant_bytes(lowered.ir()) > ir::kMaxEmbeddedBytes) {
    fail("the module's constants take more than {} MiB, which is the limit for {}", ir::kMaxEmbeddedBytes >> 20,
         is_file ? "a 32-bit target" : "a library");
  }
  ir::Tensors parts;
  std::vector<size_t> ends;
  for (const ir::Data& data : constants) {
    add_parts(data, parts);
    ends.push_back(parts.size());
  }

  Weights weights;
  StoreWriter writer(is_file, machine.alignment(), ir::constant_bytes(lowered.ir()));
  size_t taken = 0;
  size_t position = 0;
  reference::evaluate_in_turn(parts, [&](const Array& part) {
    const ir::Data& data = constants[position];
    const bool is_last = ++taken == ends[position];
    position += is_last ? 1 : 0;
    if (!is_file && data.bytes() <= kMaxVisibleBytes) {
      weights.visible.emplace(data.buffer, part);
      return;
    }
    writer.add_part(part);
    if (is_last) weights.offsets.emplace(data.buffer, writer.end_constant());
  });

  Spool& spool = writer.spool();
  if (is_file) {
    weights.layout = layout_text(lowered, machine, weights.offsets);
    weights.header = header_for(weights.layout, spool.size());
    spool.append(weights.layout);
  }
  weights.store = spool.finish({reinterpret_cast<const char*>(&weights.header), is_file ? sizeof weights.header : 0});
  return weights;
}

}  // namespace tdsl::codegen
