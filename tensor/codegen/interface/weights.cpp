#include "tensor/codegen/interface/weights.h"

#include <algorithm>
#include <cstddef>

#include "runtime/module/support.h"
#include "tdsl/runtime.h"
#include "tensor/codegen/interface/names.h"
#include "tensor/codegen/interface/statements.h"

namespace tdsl::codegen {
namespace {

const ir::Type kBytes = ir::Type::handle_to(u8);

class FileAccess {
 public:
  FileAccess(const Lowered& lowered, const Machine& machine, const Weights& weights, Interface& interface)
      : lowered_(lowered), machine_(machine), weights_(weights), interface_(interface) {}

  WeightsAccess build() {
    interface_.storage.push_back({held_, kHeldWeightsBytes});
    WeightsAccess access;
    for (const ir::Function& function : lowered_.ir().functions) {
      const bool is_entry = std::ranges::count(lowered_.ir().entries, function.name, &ir::Entry::function) > 0;
      if (!is_entry && constants_of(function, weights_.offsets).empty()) {
        access.functions.push_back(function);
        continue;
      }
      access.functions.push_back(over_weights(function));
      access.functions.push_back({function.name, function.parameters, borrowing(access.functions.back()),
                                  function.variant, function.overlapping});
    }
    check_ = add_check();
    access.set = add_set();
    if (machine_.hosted) {
      access.load = add_load();
      access.at_end = interface_.add("drop_weights", {}, {evaluate(invoke("tdsl_weights_drop", i32, {held_}))});
    }
    return access;
  }

 private:
  /// A def's function, with the weights as its last parameter. Kernels take their constants from it.
  ir::Function over_weights(const ir::Function& function) const {
    Stmts body;
    for (const Expr buffer : constants_of(function, weights_.offsets))
      body.push_back(let(buffer, ir::address_of(bytes_, weights_.offsets.at(buffer), buffer.dtype())));
    body.push_back(function.body);
    Exprs parameters = function.parameters;
    parameters.push_back(bytes_);
    return {function.name + ".over_weights", parameters, ir::block(body), function.variant, function.overlapping};
  }

  Stmt borrowing(const ir::Function& inner) const {
    const Expr ticket = handle("ticket", i32);
    const bool counts = machine_.hosted;
    return ir::block({
        counts ? on_stack(ticket, 1) : nullptr,
        let(bytes_, counts ? invoke("tdsl_weights_borrow", kBytes, {held_, ticket}) : load_handle(held_, 0, u8)),
        unless(is_set(bytes_), word(TDSL_NO_WEIGHTS)),
        let(status_, invoke(inner.name, i32, inner.parameters)),
        counts ? evaluate(invoke("tdsl_weights_give_back", i32, {held_, ir::load(ticket, 0)})) : nullptr,
        pass_on(status_),
    });
  }

  std::string add_check() const {
    const WeightsHeader& wanted = weights_.header;
    const auto field = [&](size_t offset) { return load_at(bytes_, static_cast<int64_t>(offset), i64); };
    const auto number = [](uint64_t value) { return Expr(static_cast<int64_t>(value)); };
    const auto expect = [&](size_t offset, uint64_t value, tdsl_status status) {
      return unless(eq(field(offset), number(value)), word(status));
    };
    return interface_.add(
        "check_weights", {bytes_, size_},
        {unless(le(number(sizeof wanted), size_), word(TDSL_WEIGHTS_INVALID)),
         expect(offsetof(WeightsHeader, magic), wanted.magic, TDSL_WEIGHTS_INVALID),
         expect(offsetof(WeightsHeader, version), wanted.version, TDSL_WEIGHTS_INVALID),
         expect(offsetof(WeightsHeader, reserved), 0, TDSL_WEIGHTS_INVALID),
         expect(offsetof(WeightsHeader, reserved) + 8, 0, TDSL_WEIGHTS_INVALID),
         unless(eq(field(offsetof(WeightsHeader, size)), size_), word(TDSL_WEIGHTS_INVALID)),
         expect(offsetof(WeightsHeader, end_of_constants), wanted.end_of_constants, TDSL_WEIGHTS_MISMATCH),
         expect(offsetof(WeightsHeader, layout_hash), wanted.layout_hash[0], TDSL_WEIGHTS_MISMATCH),
         expect(offsetof(WeightsHeader, layout_hash) + 8, wanted.layout_hash[1], TDSL_WEIGHTS_MISMATCH),
         unless(le(number(wanted.end_of_constants), size_), word(TDSL_WEIGHTS_INVALID))});
  }

  Stmt replace(Expr mapped_size) const {
    if (machine_.hosted) return evaluate(invoke("tdsl_weights_replace", i32, {held_, bytes_, mapped_size}));
    return store(ir::address_of(held_, 0, i64), 0, address(bytes_));
  }

  std::string add_exported(const std::string& name, const Exprs& parameters, const Stmts& body) const {
    const std::string symbol = module_stem(lowered_.options()) + "_" + name;
    interface_.exports.push_back({interface_.add(name, parameters, body), symbol});
    return interface_.exports.back().function;
  }

  std::string add_set() const {
    const Expr given = ir::variable("size", machine_.pointer_bytes == 8 ? u64 : u32);
    return add_exported("set_weights", {bytes_, given},
                        {unless(is_set(bytes_), word(TDSL_NULL_POINTER)),
                         unless(eq(address(bytes_) % 8, 0), word(TDSL_WEIGHTS_MISALIGNED)),
                         call(check_, {bytes_, ir::cast(i64, given)}), replace(0)});
  }

  std::string add_load() const {
    const Expr path = handle("path");
    const Expr found = handle("found", i64);
    return add_exported("load_weights", {path},
                        {unless(is_set(path), word(TDSL_NULL_POINTER)), on_stack(found, 1),
                         let(bytes_, invoke("tdsl_weights_map", kBytes, {path, found})),
                         unless(is_set(bytes_), word(TDSL_WEIGHTS_UNREADABLE)), let(size_, ir::load(found, 0)),
                         let(status_, invoke(check_, i32, {bytes_, size_})),
                         ir::stmt(ir::If{eq(status_, word(TDSL_OK)), replace(size_),
                                         evaluate(invoke("tdsl_weights_unmap", i32, {bytes_, size_}))}),
                         pass_on(status_)});
  }

  const Lowered& lowered_;
  const Machine& machine_;
  const Weights& weights_;
  Interface& interface_;
  std::string check_;
  /// With a system, a `tdsl_held_weights`; elsewhere only the address.
  Expr held_ = handle("held_weights");
  Expr bytes_ = handle("weights");
  Expr size_ = ir::variable("size", i64);
  Expr status_ = ir::variable("status", i32);
};

}  // namespace

WeightsAccess add_weights_access(const Lowered& lowered, const Machine& machine, const Weights& weights,
                                 Interface& interface) {
  if (lowered.options().weights_file) return FileAccess(lowered, machine, weights, interface).build();
  WeightsAccess access{lowered.ir().functions};
  if (!machine.is_linux() || weights.store.size() < kLargeStore) return access;
  access.store = handle("store");
  access.at_start =
      interface.add("advise", {}, {evaluate(invoke("tdsl_weights_advise", i32, {access.store, weights.store.size()}))});
  return access;
}

}  // namespace tdsl::codegen
