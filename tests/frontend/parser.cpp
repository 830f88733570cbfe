#include "tests/frontend/support.h"

namespace tdsl::testing {
namespace {

std::string reprinted(const std::string& expression) {
  const std::string text = print_source(parse_program("const y = " + expression));
  const size_t start = text.find("y = ") + 4;
  return text.substr(start, text.size() - start - 1);
}

std::string utf16(const std::u16string& text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes += static_cast<char>(big_endian ? unit >> 8 : unit & 0xFF);
    bytes += static_cast<char>(big_endian ? unit & 0xFF : unit >> 8);
  }
  return bytes;
}

TEST_CASE("operators bind as the language says") {
  CHECK(value_of("y = 2 + 3 * 4 - 10 / 3 % 2") == Numbers{13});
  CHECK(value_of("y = 20 - 5 - 3") == Numbers{12});
  CHECK(value_of("y = 1 << 2 + 1") == Numbers{8});
  CHECK(value_of("y = 6 & 3 ^ 1 | 8") == Numbers{11});
  CHECK(value_of("y = 6 & 3 == 2") == Numbers{1});
  CHECK(value_of("y = true || false && false") == Numbers{1});
  CHECK(value_of("y = false ? 1 : false ? 2 : 3") == Numbers{3});
  CHECK(value_of("y = true ? false ? 1 : 2 : 3") == Numbers{2});
  CHECK(value_of("y = -7 / 2 - -~1") == Numbers{-6});
  CHECK(value_of("y = [1] ++ [2, 3][1:] ++ [4]") == Numbers{1, 3, 4});
}

TEST_CASE("points are told apart") {
  CHECK(value_of("y = [1., .5, 1e-2 * 100, 2.5E+1, 1.e1]") == Numbers{1, 0.5, 1, 25, 10});
  CHECK(value_of("y = sum[k: 1..4](k)") == Numbers{6});
  CHECK(value_of("t = ((1, 2), 3); y = t.0.1") == Numbers{2});
  CHECK(value_of("y = 0xFF") == Numbers{255});
  CHECK(reprinted("-9223372036854775808") == "-9223372036854775808");
}

TEST_CASE("a statement goes on inside brackets and after an operator, and only there") {
  CHECK(value_of("y =\n 1 +\n\n # between\n 2") == Numbers{3});
  CHECK(value_of("a,\n b = (1\n + 2,\n 4,\n)\n y = a * b") == Numbers{12});
  CHECK(value_of("y = max(1, {\n a = 2\n a + 1\n })") == Numbers{3});
  CHECK(value_of("y = if false {\n 1\n }\n else if true { 2 }\n else { 3 };;") == Numbers{2});
  CHECK(headlines("const a = 1\n  + 2") == "2:3 expected a declaration, found `+`");
}

TEST_CASE("a bracket holds binders only before `=` or `(`") {
  CHECK(value_of("x = [1, 2, 3, 4]; i = 1; N = 3; y = x[i: N]") == Numbers{2, 3});
  CHECK(value_of("y[i: 3] = i") == Numbers{0, 1, 2});
  CHECK(value_of("max = [5, 6]; y = max[1] + max[k: 2](max[k]) + max(1, 2)") == Numbers{14});
  CHECK(reprinted("x[::2, :, 1:, :-1, a ? b : c, (a ? b : c):d]") == "x[::2, :, 1:, :-1, a ? b : c, (a ? b : c):d]");
}

TEST_CASE("any text can be a name") {
  CHECK(value_of("größe = 2; 宽 = 3; `if` = 4; `a\\`\\x0a\\\\` = 5; y = größe * 宽 * `if` * `a\\`\\n\\\\`") ==
        Numbers{120});
  CHECK(value_of("int = 1; new = 2; while = 3; y = int + `new` + while") == Numbers{6});
}

TEST_CASE("text is read in any common encoding, with any line ends") {
  for (const std::string& text : {
           std::string("\xEF\xBB\xBF"
                       "def main() -> y {\r\n\t\xC3\xA9 = 7\r\n\ty = \xC3\xA9\r\n}"),
           std::string("def main() -> y {\r# caf\xE9\ra\xC2\xA0=\xE2\x80\xAF"
                       "7\ry = a\r}\r"),
           utf16(u"\uFEFFdef main() -> y {\r\n\U0001D465 = 7; y = \U0001D465\r\n}", false),
           utf16(u"\uFEFFdef main() -> y { y = 7 }", true),
           utf16(u"def main() -> y { y = 7 }", false),
       }) {
    CHECK(results(parse_program(text)) == Numbers{7});
  }
  CHECK(headlines("\r\n\rconst a = b") == "3:11 `b` is not defined");
  CHECK_THROWS_WITH(parse_program(std::string("\x93NUMPY\x01\0v", 9), "a.npy"),
                    "a.npy is not a .tdsl program: it is not text");
}

TEST_CASE("a syntax error names what is wrong, where it is") {
  const std::pair<const char*, const char*> cases[] = {
      {"const a = (1 + 2\nconst b = 3", "1:11 this `(` is never closed"},
      {"def f() -> y {\n  y = g(x[1)\n}", "2:10 this `[` is never closed"},
      {"def f() -> y {\n  y = g(1\n  z = 2\n}", "2:8 this `(` is never closed"},
      {"def f() -> y {\n  y = 1\n", "1:14 this `{` is never closed"},
      {"def f() -> y { y = 1) }", "1:21 this `)` closes nothing"},
      {"const a = 1 < 2 < 3", "1:17 comparisons cannot be chained"},
      {"const a = 1 +", "1:14 expected an expression, found the end of the file"},
      {"const a = f(1 2)", "1:15 expected `,` or `)`, found `2`"},
      {"const a = 2 ** 3", "1:13 `**` is not part of the language"},
      {"const a = 1.0f", "1:11 `1.0f` is not a number"},
      {"const a = 9223372036854775808", "1:11 9223372036854775808 is too large for i64"},
      {"const a = 1e999", "1:11 1e999 is outside the range of f64"},
      {"const a = load(\"w.npy)", "1:16 this string has no closing quote on its line"},
      {"const a = load(\"c:\\w\")", "1:16 this string has an unknown escape"},
      {"const a = 3 \xE2\x88\x92 1", "1:13 `\xE2\x88\x92` is not part of the language"},
      {"const a = \xE2\x82\xAC", "1:11 the character U+20AC is not part of the language"},
      {"const a = \xFF", "1:11 the byte 0xFF is not UTF-8"},
      {"const a = if true { 1 }", "1:24 expected `else`, found the end of the file"},
      {"const a = { b = 1 }", "1:13 a block must end with an expression, which is its value"},
      {"const a = x.shape", "1:13 values have no member named `shape`"},
      {"const if = 1", "1:7 expected a name, found `if`"},
      {"def f(x) -> y { y = x }", "1:8 expected `:`, found `)`"},
      {"def f(x: float32[3]) -> y { y = x }", "1:10 `float32` is not an element type"},
      {"def f() { y = 1 }", "1:9 expected `->`, found `{`"},
      {"def f() -> y { 1 + 2 }", "1:16 this value is given no name"},
      {"def f() -> y { y[0] = 1 }", "1:18 expected a binder, such as `i: N`, found `0`"},
      {"schedule f { y = 1 }", "1:18 expected a directive"},
      {"module a; module b", "1:18 the module is already named `a`"},
      {"y = 1", "1:1 expected a declaration, found `y`"},
  };
  for (const auto& [text, expected] : cases) CHECK(headlines(text) == expected);
  CHECK(mistakes("const w = load(\xE2\x80\x9Cw\xE2\x80\x9D)").find("curly quote") != std::string::npos);
}

TEST_CASE("one run finds the syntax errors of every statement") {
  CHECK(headlines("def f() -> y {\n  a = 1 1\n  b = { c = *; 2 }\n  return a\n}\nfn g = 2") ==
        "2:9 expected the end of the statement, found `1`\n"
        "3:13 expected an expression, found `*`\n"
        "4:10 expected the end of the statement, found `a`\n"
        "6:6 expected `(`, found `=`");
}

TEST_CASE("depth and length have limits, and what is within them works") {
  CHECK(value_of("y = " + repeated("(", 90) + "1" + repeated(")", 90)) == Numbers{1});
  CHECK(value_of("y = 1" + repeated(" + 1", 1500)) == Numbers{1501});
  CHECK(value_of("y = " + repeated("false ? 0 : ", 1000) + "5") == Numbers{5});
  constexpr int kFar = 50'000;
  for (const std::string& text :
       {repeated("(", kFar) + "1" + repeated(")", kFar), repeated("[", kFar) + repeated("]", kFar),
        repeated("{", kFar) + "1" + repeated("}", kFar), repeated("if a { 1 } else ", kFar) + "{ 1 }",
        repeated("a ? ", kFar) + "1" + repeated(" : 1", kFar), repeated("if ", kFar)}) {
    CHECK(headlines("const y = " + text).find("nested more than 100 deep") != std::string::npos);
  }
  for (const std::string& text :
       {repeated("!", kFar) + "a", "a" + repeated("[0]", kFar), "a" + repeated(" + a", kFar),
        repeated("a ? a : ", kFar) + "a", repeated("(", 50) + "a" + repeated(repeated(" + a", 1900) + ")", 50)}) {
    CHECK(headlines("const y = " + text).find("too long") != std::string::npos);
  }
}

}  // namespace
}  // namespace tdsl::testing
