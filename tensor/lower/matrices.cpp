#include <algorithm>
#include <array>
#include <optional>

#include "tensor/arith/polynomial.h"
#include "tensor/arith/simplify.h"
#include "tensor/ir/intrinsic.h"
#include "tensor/lower/dots.h"
#include "tensor/lower/passes.h"
#include "tensor/target/matrix.h"

namespace tdsl::lowering {
namespace {

using ir::Expr;
using ir::Exprs;
using ir::Op;
using ir::Stmt;
using ir::Stmts;

constexpr int kWordBytes = 4;

Stmt instruction(std::string_view name, const Exprs& arguments) {
  return ir::stmt(ir::Evaluate{ir::llvm_effect(name, arguments)});
}

Expr matrix(int number) { return ir::integer(i8, number); }

/// Of a word that is loaded whole, in bytes from the start of its buffer.
Expr offset_of(Expr load) {
  const Expr index = load[1].is(Op::Ramp) ? load[1][0] : load[1];
  const Expr start = load[0].is(Op::Variable) ? Expr(0) : load[0][1] * size_of(buffer_of(load).dtype());
  return ir::simplify(start + index * kWordBytes);
}

Expr address_of(Expr load) {
  return ir::address_of(load[0], load[1].is(Op::Ramp) ? load[1][0] : load[1], load.dtype());
}

/// The one distance between neighbours of a run of loads; null if there is none.
Expr spacing_of(std::span<const Expr> loads) {
  const auto gap = [&](size_t i) { return ir::simplify(offset_of(loads[i]) - offset_of(loads[i - 1])); };
  for (size_t i = 1; i < loads.size(); ++i) {
    if (buffer_of(loads[i]) != buffer_of(loads[0]) || gap(i) != gap(1)) return {};
  }
  return loads.size() > 1 ? gap(1) : Expr(0);
}

/// A loop whose steps each add, to every sum of a tile, the dot product of its row's word and its vector's words.
class Product {
 public:
  static std::optional<Product> of(const ir::For& loop, const Target& target) {
    const auto* body = ir::as<ir::Block>(loop.body);
    const int64_t count = ir::constant_value(loop.extent).value_or(0);
    if (body == nullptr || count < 2 || loop.proceed) return {};
    Product product(loop);
    if (!std::ranges::all_of(body->body, [&](Stmt s) { return product.add(s); }) || product.cells_.empty()) return {};
    const Instruction* unit = target.find_matrix(product.form_);
    const Target::Dot* plain = target.find_dot(product.form_, kMatrixSide);
    if (unit == nullptr || plain == nullptr || !product.arrange(matrix_words(count))) return {};
    product.multiply_ = unit->encodings[0].intrinsic;
    const double dots = static_cast<double>(product.cells_.size()) * product.step_.words;
    if (product.step_.cycles(*target.core) >= dots / (target.core->*plain->instruction->rate)) return {};
    return product;
  }

  Expr sums() const { return sums_; }

  /// Gives the registers this tile's shapes, unless `config` says that they have them.
  Stmt configure(Expr config) const {
    constexpr int kWidths = 2;
    constexpr int kHeights = 6;
    std::array<uint64_t, 8> words = {1};
    const auto shape = [&](int number, size_t rows, uint64_t width) {
      words[kWidths + number / 4] |= width * kWordBytes << number % 4 * 16;
      words[kHeights] |= rows << number * 8;
    };
    for (int b = 0; b < step_.blocks; ++b) {
      shape(kMatrixSums + b, block(b).size(), step_.words);
      for (int v = 0; v < std::ssize(vectors_); ++v) {
        shape(sum_register(b, v), block(b).size(), kMatrixSide);
        shape(right_register(v), step_.words, kMatrixSide);
      }
    }
    const auto word = [&](int i) { return ir::integer(u64, static_cast<int64_t>(words[i])); };
    Stmts statements;
    for (int i = 0; i < std::ssize(words); ++i) statements.push_back(ir::stmt(ir::Store{config, i, word(i)}));
    statements.push_back(instruction("llvm.x86.ldtilecfg", {config}));
    return ir::stmt(ir::If{ne(ir::load(config, kHeights), word(kHeights)), ir::block(statements)});
  }

  /// One instruction for each register of sums, which `make` gives from its number, its place and its rows' spacing.
  template <class Make>
  Stmt for_sums(const Make& make) const {
    Stmts statements;
    for (int b = 0; b < step_.blocks; ++b) {
      for (int v = 0; v < std::ssize(vectors_); ++v) {
        const Exprs sums = sums_of(b, v);
        statements.push_back(make(matrix(sum_register(b, v)), address_of(sums[0]), spacing_of(sums)));
      }
    }
    return ir::block(statements);
  }

  Stmt loop() const {
    const auto load = [&](int number, Expr first, Expr spacing) {
      return instruction("llvm.x86.tileloadd64", {matrix(number), address_of(first), spacing});
    };
    Stmts statements;
    for (int v = 0; v < std::ssize(vectors_); ++v) {
      statements.push_back(load(right_register(v), vectors_[v], advance_of(vectors_[v])));
      for (int b = 0; b < step_.blocks; ++b) {
        if (v == 0) statements.push_back(load(kMatrixSums + b, block(b)[0], spacing_of(block(b))));
        statements.push_back(
            instruction(multiply_, {matrix(sum_register(b, v)), matrix(kMatrixSums + b), matrix(right_register(v))}));
      }
    }
    const Expr steps = loop_.extent.int_value() / step_.words;
    const Expr index = ir::index_variable(loop_.index.symbol()->name, 0, steps, loop_.index.symbol()->depth);
    Stmts body = {substitute(ir::block(statements), {{loop_.index, index * step_.words}})};
    for (int word = 0; word < step_.words; ++word)
      body.push_back(substitute(ir::block(prefetches_), {{loop_.index, index * step_.words + word}}));
    return ir::stmt(ir::For{index, steps, ir::LoopKind::Serial, ir::block(body)});
  }

 private:
  struct Cell {
    Expr row;
    Expr vector;
    Expr sum;
  };

  explicit Product(const ir::For& loop) : loop_(loop) {}

  bool add(Stmt s) {
    if (const auto* hint = ir::as<ir::Evaluate>(s)) {
      prefetches_.push_back(s);
      return hint->value.is(Op::Intrinsic) && &hint->value.intrinsic() == &ir::kPrefetch;
    }
    const auto* store = ir::as<ir::Store>(s);
    if (store == nullptr || !is_true(store->predicate) || !store->value.is(Op::Add)) return false;
    const Expr sum = store->value[0];
    const Expr dot = store->value[1];
    if (sum != ir::load(store->buffer, store->index) || holds(store->index, ir::kVariables)) return false;
    if (!dot.is(Op::WordDot) || dot.lanes() != kMatrixSide || !dot[0].is(Op::Broadcast)) return false;
    const Cell cell{dot[0][0], dot[1], sum};
    const auto is_plain = [](Expr e) {
      return e.is(Op::Load) && is_true(e[2]) && size_of(e.dtype()) == kWordBytes && !holds(e[1], ir::kReads) &&
             (e.lanes() == 1 || (e[1].is(Op::Ramp) && e[1][1] == 1));
    };
    if (!is_plain(cell.row) || !is_plain(cell.vector) || !is_plain(sum)) return false;
    if (advance_of(cell.row) != kWordBytes || !advance_of(cell.vector) || (sums_ && sums_ != sum[0])) return false;
    if (find(cell.row, cell.vector) || std::ranges::count(cells_, sum, &Cell::sum) > 0) return false;
    if (std::ranges::count(rows_, cell.row) == 0) rows_.push_back(cell.row);
    if (std::ranges::count(vectors_, cell.vector) == 0) vectors_.push_back(cell.vector);
    cells_.push_back(cell);
    sums_ = sum[0];
    form_ = dot.dot_form();
    return true;
  }

  /// Finds blocks of rows that are evenly spaced.
  bool arrange(int words) {
    if (cells_.size() != rows_.size() * vectors_.size()) return false;
    step_ = {static_cast<double>(rows_.size()), 1, static_cast<double>(vectors_.size()), words};
    const auto fits = [&](int b) {
      bool is_even = block(b).size() <= kMatrixSide && spacing_of(block(b));
      for (int v = 0; v < std::ssize(vectors_); ++v) is_even &= static_cast<bool>(spacing_of(sums_of(b, v)));
      return is_even;
    };
    if (!fits(0)) step_.blocks = 2;
    return step_.blocks * vectors_.size() <= kMatrixSums && fits(0) && fits(step_.blocks - 1);
  }

  std::span<const Expr> block(int b) const {
    const size_t size = (rows_.size() + step_.blocks - 1) / step_.blocks;
    return b == 0 ? std::span(rows_).first(size) : std::span(rows_).subspan(size);
  }

  Expr find(Expr row, Expr vector) const {
    const auto found = std::ranges::find_if(cells_, [&](const Cell& c) { return c.row == row && c.vector == vector; });
    return found == cells_.end() ? Expr() : found->sum;
  }

  Exprs sums_of(int b, int v) const {
    Exprs sums;
    for (const Expr row : block(b)) sums.push_back(find(row, vectors_[v]));
    return sums;
  }

  /// In bytes for each step; null unless that is always the same.
  Expr advance_of(Expr load) const { return ir::stride_of(offset_of(load), loop_.index).value_or(Expr()); }

  int sum_register(int b, int v) const { return b * static_cast<int>(vectors_.size()) + v; }
  int right_register(int v) const { return kMatrixSums + step_.blocks + v % (kMatrixSums - step_.blocks); }

  ir::For loop_;
  std::vector<Cell> cells_;
  Exprs rows_;
  Exprs vectors_;
  Stmts prefetches_;
  Expr sums_;
  ir::DotForm form_{};
  MatrixStep step_{};
  std::string_view multiply_;
};

class Multiplier {
 public:
  explicit Multiplier(const Target& target) : target_(target) {}

  /// All that one thread runs, which keeps its shapes from tile to tile and gives the unit back at its end.
  Stmt task(Stmt s) {
    const Expr outer = std::exchange(config_, Expr());
    s = statement(s);
    const Expr config = std::exchange(config_, outer);
    if (!config) return s;
    return ir::block({ir::stmt(ir::Allocate{config, 8, ir::Memory::Stack}),
                      ir::stmt(ir::Store{config, ir::ramp(0, 1, 8), ir::integer(ir::Type(u64, 8), 0)}), s,
                      instruction(kReleaseMatrices, {})});
  }

 private:
  Stmt statement(Stmt s) {
    const auto* loop = ir::as<ir::For>(s);
    if (loop != nullptr && loop->kind == ir::LoopKind::Parallel)
      return ir::stmt(ir::For{loop->index, loop->extent, loop->kind, task(loop->body), loop->pool});
    const auto* block = ir::as<ir::Block>(s);
    if (block == nullptr) return map_parts(s, [](Expr e) { return e; }, [&](Stmt child) { return statement(child); });
    Stmts done;
    for (const Stmt child : block->body) {
      if (!multiply(child, done)) done.push_back(statement(child));
    }
    return ir::block(done);
  }

  /// Appends `s` on the matrix unit, if it is a product inside nothing but loops.
  bool multiply(Stmt s, Stmts& done) {
    std::vector<const ir::For*> loops;
    for (const auto* loop = ir::as<ir::For>(s); loop != nullptr; loop = ir::as<ir::For>(loop->body)) {
      if (loop->kind != ir::LoopKind::Serial || loop->proceed) return false;
      loops.push_back(loop);
    }
    const std::optional<Product> product = loops.empty() ? std::nullopt : Product::of(*loops.back(), target_);
    if (!product) return false;
    Stmt nest = product->loop();
    for (size_t i = loops.size() - 1; i-- > 0;)
      nest = ir::stmt(ir::For{loops[i]->index, loops[i]->extent, ir::LoopKind::Serial, nest});

    const auto transfer = [&](std::string_view name) {
      return product->for_sums(
          [&](Expr sum, Expr place, Expr spacing) { return instruction(name, {sum, place, spacing}); });
    };
    const Stmt start =
        take_clearing(done, product->sums())
            ? product->for_sums([](Expr sum, Expr, Expr) { return instruction("llvm.x86.tilezero", {sum}); })
            : transfer("llvm.x86.tileloadd64");
    if (!config_) config_ = ir::variable("shapes", ir::Type::handle_to(u64));
    done.insert(done.end(), {product->configure(config_), start, nest, transfer("llvm.x86.tilestored64")});
    return true;
  }

  /// Whether `sums` was just made and cleared. If so the clearing is taken out.
  static bool take_clearing(Stmts& done, Expr sums) {
    const auto made = std::ranges::find_if(
        done, [&](Stmt s) { return ir::as<ir::Allocate>(s) != nullptr && ir::as<ir::Allocate>(s)->buffer == sums; });
    if (made == done.end()) return false;
    const auto clears = [&](Stmt s) {
      const auto* store = ir::as<ir::Store>(s);
      return store != nullptr && store->buffer == sums && store->value == ir::integer(store->value.type(), 0);
    };
    if (!std::all_of(made + 1, done.end(), [&](Stmt s) { return clears(s) || ir::as<ir::Evaluate>(s) != nullptr; }))
      return false;
    return std::erase_if(done, clears) > 0;
  }

  const Target& target_;
  /// The record of the registers' shapes; null until the task needs one.
  Expr config_;
};

}  // namespace

bool has_matrix_tile(Stmt root, const Target& target) {
  if (target.matrices.empty()) return false;
  int sums = 0;
  ir::visit(root, [&](Stmt s) {
    const auto* store = ir::as<ir::Store>(s);
    for (const Expr dot : store != nullptr ? ir::collect(store->value, Op::WordDot) : Exprs())
      sums += target.find_matrix(dot.dot_form()) != nullptr ? 1 : 0;
  });
  return sums >= kMatrixSide;
}

/// Gives a tile of dot products to the matrix unit, where that is quicker.
///
///   for k in 0..64 { acc[r, v] += dot(a[r, k], b[k, v]) for each r and v }
///   becomes   for k in 0..4 { acc += a[.., 16 k..] @ b[16 k.., ..] }
///
/// It runs last, when tails have become tiles of their own and each thread's task is known.
Stmt use_matrix_unit(Stmt root, const Target& target) {
  return target.matrices.empty() ? root : Multiplier(target).task(root);
}

}  // namespace tdsl::lowering
