#include <bit>

#include "tests/frontend/support.h"
#include "tests/property/random.h"

namespace tdsl::testing {
namespace {

using syntax::Expr;
using Kind = Expr::Kind;

/// Trees that are well formed, though they mean nothing.
class TreeMaker {
 public:
  explicit TreeMaker(uint64_t seed) : random_(seed) {}

  syntax::Statement statement(int depth) {
    syntax::Statement result{{name()}};
    if (random_.percent(20)) result.names.push_back(name());
    if (random_.percent(30)) result.binders = binders(depth);
    if (random_.percent(20)) result.type = {static_cast<DType>(random_.below(13)), several(depth)};
    result.value = expression(depth);
    return result;
  }

 private:
  syntax::Name name() {
    return {random_.pick(
        {"a", "x1", "if", "größe", "a b", "`\\\n\"", "0", "e5", "while", "a_name_long_enough_to_fill_a_line"})};
  }

  std::vector<Expr> several(int depth, int least = 0) {
    std::vector<Expr> exprs(random_.between(least, 3));
    for (Expr& expr : exprs) expr = expression(depth - 1);
    return exprs;
  }

  std::vector<syntax::Binder> binders(int depth) {
    std::vector<syntax::Binder> result(random_.below(3));
    for (syntax::Binder& binder : result) {
      binder = {name(), several(depth)};
      if (binder.bounds.size() > 2) binder.bounds.pop_back();
    }
    return result;
  }

  Expr block(int depth) {
    Expr result{.kind = Kind::Block, .operands = {expression(depth - 1)}};
    for (int n = random_.below(3); n > 0; --n) result.statements.push_back(statement(depth - 1));
    return result;
  }

  Expr with_arguments(Kind kind, syntax::Name word, int depth) {
    Expr result{.kind = kind, .word = std::move(word), .operands = several(depth)};
    while (result.labels.size() < result.operands.size())
      result.labels.push_back(random_.percent(40) ? name() : syntax::Name());
    if (kind != Kind::Call) result.binders = binders(depth);
    if (kind != Kind::Loop) return result;
    result.labels.emplace_back();
    result.operands.push_back(block(depth));
    return result;
  }

  Expr subscript(int depth) {
    if (random_.percent(50)) return expression(depth - 1);
    const auto part = [&] { return random_.percent(50) ? expression(depth - 1) : Expr(); };
    return {.kind = Kind::Slice, .operands = {part(), part(), part()}};
  }

  Expr expression(int depth) {
    const auto part = [&] { return expression(depth - 1); };
    switch (random_.below(depth > 0 ? 20 : 6)) {
      case 0:
        return {.kind = Kind::Integer,
                .whole = random_.percent(80) ? random_.between(-3, 9) : static_cast<int64_t>(random_.bits())};
      case 1: return {.kind = Kind::Float, .real = random_.pick({0.0, -0.0, 2.0, -0.1, 1e-7, 1e300, 5e-324})};
      case 2: return {.kind = Kind::Boolean, .whole = random_.below(2)};
      case 3: return {.kind = Kind::Text, .word = name()};
      case 4:
      case 5: return {.kind = Kind::Name, .word = name()};
      case 6: return {.kind = Kind::List, .operands = several(depth)};
      case 7: return {.kind = Kind::Tuple, .operands = several(depth, 1)};
      case 8: return {.kind = Kind::Unary, .word = {random_.pick({"-", "-", "!", "~"})}, .operands = {part()}};
      case 9: return {.kind = Kind::Conditional, .word = {"?"}, .operands = {part(), part(), part()}};
      case 10: return with_arguments(Kind::Call, name(), depth);
      case 11: return {.kind = Kind::Index, .operands = {part(), subscript(depth), subscript(depth)}};
      case 12: return {.kind = Kind::Member, .whole = random_.below(3), .operands = {part()}};
      case 13:
        return random_.percent(50) ? with_arguments(Kind::Over, name(), depth)
                                   : with_arguments(Kind::Loop, {"scan"}, depth);
      case 14:
        return random_.percent(50) ? block(depth)
                                   : Expr{.kind = Kind::If, .operands = {part(), block(depth), block(depth)}};
      default:
        return {.kind = Kind::Binary,
                .word = {random_.pick(
                    {"||", "&&", "==", "<", ">=", "|", "^", "&", "<<", ">>", "++", "+", "-", "*", "/", "%", "@"})},
                .operands = {part(), part()}};
    }
  }

  property::Random random_;
};

// Everything but the spans, unambiguously.
std::string dump(const Expr& expr);
std::string dump(const syntax::Statement& statement);
std::string dump(const syntax::Binder& binder);
std::string dump(const syntax::Name& name) { return std::to_string(name.text.size()) + ":" + name.text; }

template <class T>
std::string dump(const std::vector<T>& items) {
  std::string text = "(";
  for (const T& item : items) text += dump(item) + " ";
  return text + ")";
}

std::string dump(const syntax::Binder& binder) { return dump(binder.name) + dump(binder.bounds); }

std::string dump(const syntax::Statement& statement) {
  return dump(statement.names) + (statement.binders ? dump(*statement.binders) : "-") +
         (statement.type ? std::string(name_of(statement.type->element)) + dump(statement.type->shape) : "-") +
         dump(statement.value);
}

std::string dump(const Expr& expr) {
  return std::to_string(static_cast<int>(expr.kind)) + "," + std::to_string(expr.whole) + "," +
         std::to_string(std::bit_cast<int64_t>(expr.real)) + "," + dump(expr.word) + dump(expr.operands) +
         dump(expr.labels) + dump(expr.binders) + dump(expr.statements);
}

TEST_CASE("printing, and formatting what is printed, give text that parses to the same tree") {
  for (uint64_t seed = 0; seed < 3000; ++seed) {
    const Program program{.constants = {TreeMaker(seed).statement(1 + static_cast<int>(seed % 4))}};
    const std::string text = print_source(program);
    CAPTURE(text);
    REQUIRE(dump(parse_program(text).constants) == dump(program.constants));
    const std::string formatted = format_source(text);
    CAPTURE(formatted);
    REQUIRE(dump(parse_program(formatted).constants) == dump(program.constants));
    REQUIRE(format_source(formatted) == formatted);
  }
}

TEST_CASE("damaged text is refused or accepted, and never more than that") {
  property::Random random(1);
  int refused = 0;
  for (uint64_t seed = 0; seed < 3000; ++seed) {
    std::string text =
        print_source({.constants = {TreeMaker(seed).statement(seed % 2 == 0 ? 3 : 0)}}) + "def main() -> y { y = 1 }";
    text.replace(random.below(text.size()), random.below(3),
                 random.pick({"", "(", "]", "{", "}", "\n", "=", ".", "`", ",", " def ", ":"}));
    refused += mistakes(text).empty() ? 0 : 1;
  }
  CHECK((refused > 0 && refused < 3000));
}

TEST_CASE("the formatter spaces and indents, and keeps comments and line breaks") {
  const char* untidy =
      "\n\n# Heading  \r\nconst  k : f32 [ 3 ]=[ 1,- 2 , 3 ]#taps\n"
      "def main( x:f32[N],\n      n : dim\n   )->( y , z ){\n\n"
      "\ty[i:N]=i>0?x[ i-1 ]:-sum[r:0 .. 3](k[r])# one\n"
      "z=softmax( x[1 : : 2] , axis = -1 )+\n"
      "fold[t:n](h=x,while=true){h} . 0      # two\n\n\n"
      "        # alone\n w={\na=1;a\n}\n\n}";
  CHECK(format_source(untidy) == R"(# Heading
const k: f32[3] = [1, -2, 3]  #taps
def main(x: f32[N],
  n: dim
) -> (y, z) {
  y[i: N] = i > 0 ? x[i - 1] : -sum[r: 0..3](k[r])  # one
  z = softmax(x[1::2], axis=-1) +
    fold[t: n](h = x, while = true) { h }.0  # two

  # alone
  w = {
    a = 1; a
  }
}
)");
  CHECK(format_source("const a = 1 # x\nconst long = 2 # y") == "const a = 1     # x\nconst long = 2  # y\n");
  CHECK_THROWS_AS(format_source("const a = (1"), ProgramError);
}

std::string cpp_of(const std::string& expression) {
  const std::string text =
      print_cpp(parse_program("def main(a: f32, b: f32, c: f32) -> y { y = " + expression + " }"), {});
  const size_t start = text.find("let(\"y\", ") + 9;
  return text.substr(start, text.find(");\n", start) - start);
}

TEST_CASE("C++ has the parentheses and conversions that it needs, and no more") {
  CHECK(cpp_of("(a + (b * c)) - (a - b)") == "a + b * c - (a - b)");
  CHECK(cpp_of("a & b == c") == "(a & b) == c");
  CHECK(cpp_of("(a == b) & c") == "a == b & c");
  CHECK(cpp_of("(a == b) < c") == "(a == b) < c");
  CHECK(cpp_of("- -a - -2") == "-(-a) - -2");
  CHECK(cpp_of("1 / 2 * 3") == "Value(1) / 2 * 3");
  CHECK(cpp_of("sqrt(2.0) + max(a, 1)") == "sqrt(Value(2.0)) + max(a, 1)");
  CHECK(cpp_of("[a] ++ [1] ++ []") == "join(join(list({a}), {1}), list({}))");
  CHECK(cpp_of("!true ? -inf : sum(a, keepdims=true, axis=0)") ==
        "select(!Value(true), -kInf, sum(a, {.axis = 0, .keepdims = true}))");
}

TEST_CASE("statements carry their lines only where a call might fail") {
  const auto has_line = [](const std::string& def) {
    return print_cpp(parse_program("\n\n\n\n\n\n" + def), {}).find(", 7);") != std::string::npos;
  };
  CHECK_FALSE(has_line("def f(x: f32[4]) -> y { y[i: 3] = exp(x[i + 1]) }"));
  CHECK(has_line("def f(x: f32[N]) -> y { y = x[2] }"));
  CHECK(has_line("def f(x: f32[4]) -> y { y[i: 3] = x[i32(x[i])] }"));
  CHECK(has_line("def f(x: f32[4], i: i32[2]) -> y { y = take(x, i) }"));
}

}  // namespace
}  // namespace tdsl::testing
