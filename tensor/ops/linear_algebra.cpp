// Matrix products, Einstein sums and determinants.
#include <algorithm>
#include <map>

#include "tensor/ops/contraction.h"
#include "tensor/ops/operator.h"

namespace tdsl::ops {
namespace {

/// One factor of a matrix product. A vector has no free axis.
struct Factor {
  Value tensor;
  bool contracts_last;

  bool is_vector() const { return tensor.rank() == 1; }
  Values batch() const { return part(tensor.shape(), 0, std::max(tensor.rank() - 2, 0)); }
  Value depth() const { return tensor.extent(is_vector() || contracts_last ? -1 : -2); }
  Value width() const { return tensor.extent(contracts_last ? -2 : -1); }

  /// Its shape or an index into it, from the parts.
  Values arrange(const Values& batch, Value free, Value contracted) const {
    if (is_vector()) return Values(1, contracted);
    return contracts_last ? joined(batch, {free, contracted}) : joined(batch, {contracted, free});
  }

  /// `values` cut to this factor's batch axes, with `unit` where it broadcasts.
  Values own(const Values& values, Value unit) const {
    Values result = batch();
    const size_t skipped = values.size() - result.size();
    for (size_t a = 0; a < result.size(); ++a) result[a] = result[a].as_int() == 1 ? unit : values[skipped + a];
    return result;
  }

  Value conformed(const Values& batch, Value depth, const std::string& message) const {
    return conform(tensor, arrange(own(batch, 1), is_vector() ? depth : width(), depth), message);
  }
};

Value matmul(Numeric a, Numeric b, bool transpose_a, bool transpose_b) {
  return matrix_product(a, b, transpose_a, transpose_b);
}

/// An operand of an Einstein sum. The axes under "..." have the letters 1, 2 and so on, counted from the right.
struct Term {
  Value tensor;
  std::string letters;
};

constexpr std::string_view kEllipsis = "...";

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

int named_axes(std::string_view text) { return static_cast<int>(std::ranges::count_if(text, is_letter)); }

std::string letters_of(std::string_view text, int unnamed) {
  constexpr int kMostUnnamed = 'A' - 1;
  std::string letters;
  bool expanded = false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (is_letter(text[i])) {
      letters += text[i];
    } else if (text.substr(i).starts_with(kEllipsis) && !expanded && unnamed <= kMostUnnamed) {
      for (int a = unnamed; a > 0; --a) letters += static_cast<char>(a);
      expanded = true;
      i += kEllipsis.size() - 1;
    } else if (text[i] != ' ') {
      fail("'{}' must be letters, with \"...\" at most once", text);
    }
  }
  return letters;
}

/// The sum of the terms' product over each letter that `kept` lacks, as a `type`.
Value contract(const std::vector<Term>& terms, const std::string& kept, DType type) {
  std::map<char, Value> extents;
  for (const auto& [tensor, letters] : terms) {
    for (int a = 0; a < tensor.rank(); ++a) {
      Value& extent = extents.try_emplace(letters[a], 1).first->second;
      if (extent.as_int() == 1) extent = tensor.extent(a);
    }
  }
  std::map<char, Value> loops;
  Values summed;
  for (const auto& [letter, extent] : extents) {
    loops[letter] = axis(is_letter(letter) ? std::string(1, letter) : fmt::format("b{}", int{letter}), extent);
    if (kept.find(letter) == std::string::npos) summed.push_back(loops[letter]);
  }
  const auto spelled = [](const std::string& letters, const std::map<char, Value>& meanings) {
    Values values;
    for (const char letter : letters) values.push_back(meanings.at(letter));
    return values;
  };
  Value term = none;
  for (const auto& [tensor, letters] : terms) {
    const Value factor =
        read_broadcast(broadcastable(tensor, spelled(letters, extents), "an operand"), spelled(letters, loops));
    term = term.is_none() ? widened(factor) : term * widened(factor);
  }
  return compute(spelled(kept, loops), cast(type, summed.empty() ? term : wrapping_sum(summed, term)));
}

std::vector<Term> terms_of(std::string_view inputs, const Values& tensors) {
  if (std::ranges::count(inputs, ',') + 1 != std::ssize(tensors)) {
    fail("'{}' does not describe {} operands", inputs, tensors.size());
  }
  std::vector<Term> terms;
  for (const Value tensor : tensors) {
    const std::string_view text = inputs.substr(0, inputs.find(','));
    inputs.remove_prefix(std::min(text.size() + 1, inputs.size()));
    terms.push_back({tensor, letters_of(text, tensor.rank() - named_axes(text))});
    if (std::ssize(terms.back().letters) != tensor.rank()) fail("'{}' does not describe {}", text, tensor.describe());
  }
  return terms;
}

std::string output_letters(std::string_view equation, const std::vector<Term>& terms) {
  std::map<char, int> uses;
  int unnamed = 0;
  for (const Term& term : terms) {
    for (const char letter : term.letters) ++uses[letter];
    unnamed = std::max(unnamed, term.tensor.rank() - named_axes(term.letters));
  }
  const size_t arrow = equation.find("->");
  const std::string_view text = arrow == std::string_view::npos ? kEllipsis : equation.substr(arrow + 2);
  std::string letters = letters_of(text, unnamed);
  for (const auto& [letter, count] : uses) {
    if (arrow == std::string_view::npos && is_letter(letter) && count == 1) letters += letter;
  }
  for (const char letter : letters) {
    if (!uses.contains(letter) || std::ranges::count(letters, letter) > 1) {
      fail("the result's '{}' must be named once there, and by an operand", letter);
    }
  }
  return letters;
}

Value einsum(std::string_view equation, Value operands) {
  Values tensors = operands.kind() == Value::Kind::Tensor ? Values(1, operands) : operands.items();
  for (Value& tensor : tensors) tensor = numeric(tensor);
  const std::vector<Term> terms = terms_of(equation.substr(0, equation.find("->")), unify("einsum", tensors));
  const std::string result = output_letters(equation, terms);
  const DType type = terms.front().tensor.dtype();
  if (terms.size() == 1) return contract(terms, result, type);

  // Two at a time, keeping only the letters that are still needed.
  Term left = terms.front();
  for (size_t next = 1; next + 1 < terms.size(); ++next) {
    std::string needed = result;
    for (size_t later = next + 1; later < terms.size(); ++later) needed += terms[later].letters;
    std::string kept;
    for (const char letter : left.letters + terms[next].letters) {
      if (needed.find(letter) != std::string::npos && kept.find(letter) == std::string::npos) kept += letter;
    }
    left = {local("partial", contract({left, terms[next]}, kept, is_half(type) ? f32 : type)), kept};
  }
  return contract({left, terms.back()}, result, type);
}

/// Gaussian elimination with partial pivoting, on every matrix at once.
Value determinant(Real x) {
  expect_rank_from(x, 2, "the input");
  const int rows = x.rank() - 2;
  const Values batch = part(x.shape(), 0, rows);
  const Value n = x.extent(-1);
  const Value square = widened(expect_shape(x, joined(batch, {n, n}), "the input"));
  const Value k = axis("k", n);
  const Value last = fold(k, tuple({square, full(batch, cast(square.dtype(), 1))}), [&](Value state) {
    const Value m = state.member(0);
    const Value pivots = local("pivot", tabulate(batch, [&](const Values& b) {
                                 const Value r = axis("r", n);
                                 return argmax_over(r, select(r >= k, abs(m.at(joined(b, {r, k}))), -1));
                               }));
    const auto swapped = [&](const Values& b, Value row, Value column) {
      const Value pivot = whole(read(pivots, b));
      return m.at(joined(b, {select(row == k, pivot, select(row == pivot, k, row)), column}));
    };
    const Value eliminated = tabulate(square.shape(), [&](const Values& i) {
      const Values b = part(i, 0, rows);
      const Value lead = swapped(b, k, k);
      const Value own = swapped(b, i[rows], i.back());
      return select(i[rows] > k && lead != 0, own - swapped(b, i[rows], k) / lead * swapped(b, k, i.back()), own);
    });
    const Value total = tabulate(batch, [&](const Values& b) {
      return read(state.member(1), b) * select(read(pivots, b) == k, swapped(b, k, k), -swapped(b, k, k));
    });
    return tuple({eliminated, total});
  });
  return narrowed(last.member(1), x);
}

}  // namespace

Value matrix_product(Value a, Value b, bool transpose_a, bool transpose_b, std::optional<DType> accumulator) {
  expect_rank_from(a, 1, "each operand");
  expect_rank_from(b, 1, "each operand");
  const auto [first, second] = factors(a, b);
  const Factor left{first, !transpose_a};
  const Factor right{second, transpose_b};
  const Values batch = broadcast_shapes("matmul", left.batch(), right.batch());
  const Value depth = right.depth().as_int() ? right.depth() : left.depth();
  const std::string message = fmt::format("matmul: cannot multiply {} by {}: ", a.describe(), b.describe()) +
                              (batch.empty() || provably(left.depth() != right.depth())
                                   ? fmt::format("{} and {} differ", left.depth().describe(), right.depth().describe())
                                   : std::string("their extents differ"));
  a = left.conformed(batch, depth, message);
  b = right.conformed(batch, depth, message);

  const Values outer = axes_over(batch, "b");
  const Value i = left.is_vector() ? none : axis("i", left.width());
  const Value j = right.is_vector() ? none : axis("j", right.width());
  const Value k = axis("k", depth);
  Values axes = joined(outer, {i, j});
  std::erase_if(axes, [](Value loop) { return loop.is_none(); });
  const Value row = a.at(left.arrange(left.own(outer, 0), i, k));
  return compute(axes, sum_of_products(k, row, b.at(right.arrange(right.own(outer, 0), j, k)), accumulator));
}

Operators linear_algebra_operators() {
  return {
      {"matmul(a, b; transpose_a=false, transpose_b=false)",
       "The matrix product over the last two axes; the others broadcast. Its loops are `b0`..., `i`, `j` and `k`.",
       matmul},
      {"einsum(equation, operands)", "An Einstein sum of a list: `einsum(\"bij,bjk->bik\", [a, b])`.", einsum},
      {"det(x)", "The determinant of each matrix in the last two axes.", determinant},
  };
}

}  // namespace tdsl::ops
