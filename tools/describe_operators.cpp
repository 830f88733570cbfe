// Prints what is made from the operator registry: `header` is include/tdsl/ops.h, and `reference` docs/operators.md.
#include <fmt/core.h>

#include <cctype>
#include <map>
#include <string>
#include <vector>

#include "tdsl/registry.h"

namespace {

using tdsl::OperatorInfo;
using tdsl::Parameter;
using Words = std::vector<std::string>;

constexpr size_t kColumns = 120;

constexpr std::string_view kHeaderStart =
    R"(// The operators, as functions. Generated from the registry: build the target `update_operators` to renew it.
//
// Operands go by position and options by name: `conv2d(x, w, {.stride = {2, 2}, .layout = "NHWC"})`.
#pragma once

#include "tdsl/registry.h"

// clang-format off
namespace tdsl {

/// The language's `inf`, `nan` and `pi`.
inline constexpr double kInf = __builtin_huge_val();
inline constexpr double kNan = __builtin_nan("");
inline constexpr double kPi = 3.141592653589793;  // NOLINT(modernize-use-std-numbers): the header stays light.

/// Comes first among options that could otherwise be mistaken for an operand in braces.
struct ByName {};
)";

constexpr std::string_view kReferenceStart = R"(# Operators

This page is generated from the operator registry, as is `<tdsl/ops.h>`; `tdsl ops` lists the same signatures.
After changing an operator in `tensor/ops/`, build the target `update_operators` to renew both.

In the language any parameter may be given by position or by name. One marked `?` may be left out, and one shown as
`a|b` takes one of those bare words, the first by default. In C++ the options are a last argument:
`conv2d(x, w, {.stride = {2, 2}, .layout = "NHWC"})`. A negative axis counts from the end.
)";

/// The words after `lead`, with `separator` and a space between them, in lines that go on after `indent`.
std::string wrapped(const std::string& lead, const Words& words, std::string_view separator, std::string_view end,
                    std::string_view indent) {
  std::string text;
  std::string line = lead;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string word = words[i] + std::string(i + 1 == words.size() ? end : separator);
    if (i > 0 && line.size() + 1 + word.size() > kColumns) {
      text += line + "\n";
      line = indent;
    } else if (i > 0) {
      line += ' ';
    }
    line += word;
  }
  return text + line + "\n";
}

std::string comment(const std::string& text) {
  Words words(1);
  for (const char c : text) {
    if (c == ' ') {
      words.emplace_back();
    } else {
      words.back() += c;
    }
  }
  return wrapped("/// ", words, "", "", "/// ");
}

std::string options_type(const OperatorInfo& info) {
  std::string name;
  bool starts_word = true;
  for (const char c : info.name) {
    if (c != '_') name += starts_word ? static_cast<char>(std::toupper(c)) : c;
    starts_word = c == '_';
  }
  return name + "Options";
}

size_t count_of(const OperatorInfo& info, Parameter::Role role) {
  size_t count = 0;
  for (const Parameter& parameter : info.parameters) count += parameter.role == role ? 1 : 0;
  return count;
}

void print_options(const OperatorInfo& info) {
  fmt::print("struct {} {{\n", options_type(info));
  if (count_of(info, Parameter::Role::OptionalOperand) > 0) fmt::print("  ByName by_name = {{}};\n");
  for (const Parameter& parameter : info.parameters) {
    if (parameter.role != Parameter::Role::Option) continue;
    std::string note = parameter.required ? "Required." : parameter.default_text;
    for (size_t i = 1; i < parameter.words.size(); ++i) note += " | " + parameter.words[i];
    fmt::print("  Value {} = none;{}\n", parameter.name, note.empty() ? "" : "  ///< " + note);
  }
  fmt::print("}};\n");
}

/// The overload that takes the first `operands` parameters by position, and then `options` unless that is empty.
void print_function(const OperatorInfo& info, size_t operands, const std::string& options) {
  Words parameters;
  Words arguments;
  for (const Parameter& parameter : info.parameters) {
    if (arguments.size() < operands) {
      parameters.push_back("Value " + parameter.name);
      arguments.push_back(parameter.name);
    } else {
      const bool is_given = parameter.role == Parameter::Role::Option && !options.empty();
      arguments.push_back(is_given ? "options." + parameter.name : "none");
    }
  }
  if (!options.empty()) parameters.push_back(options);
  const std::string head = wrapped("inline Value " + info.name + "(", parameters, ",", ") {", "    ");
  const std::string body = wrapped("  return call_in_order(\"" + info.name + "\", {", arguments, ",", "});", "      ");
  if (head.size() + body.size() <= kColumns) {
    fmt::print("{}{} }}\n", head.substr(0, head.size() - 1), body.substr(1, body.size() - 2));
  } else {
    fmt::print("{}{}}}\n", head, body);
  }
}

void print_header() {
  fmt::print("{}", kHeaderStart);
  for (const OperatorInfo& info : tdsl::operators()) {
    fmt::print("\n");
    if (count_of(info, Parameter::Role::Option) > 0) print_options(info);
    fmt::print("{}", comment(info.summary));
    const size_t required = count_of(info, Parameter::Role::Operand);
    const bool has_options = count_of(info, Parameter::Role::Option) > 0;
    const std::string options = "const " + options_type(info) + "& options";
    print_function(info, required, has_options ? options + " = {}" : "");
    for (size_t more = 1; more <= count_of(info, Parameter::Role::OptionalOperand); ++more) {
      if (has_options) {
        print_function(info, required + more, options);
        // g++ would take `{.axis = 1}` for a list as readily as for options; a template loses that tie.
        fmt::print("template <class = ByName>\n");
      }
      print_function(info, required + more, "");
    }
  }
  fmt::print("\n}}  // namespace tdsl\n// clang-format on\n");
}

std::string table_cell(const std::string& text) {
  std::string cell;
  for (const char c : text) cell += c == '|' ? std::string("\\|") : std::string(1, c);
  return cell;
}

void print_reference() {
  std::map<std::string, std::string> rows;
  for (const OperatorInfo& info : tdsl::operators()) {
    rows[info.family] += fmt::format("| `{}` | {} |\n", table_cell(info.signature()), table_cell(info.summary));
  }
  fmt::print("{}", kReferenceStart);
  for (const auto& [family, table] : rows) {
    fmt::print("\n## {}{}\n\n| operator | gives |\n| --- | --- |\n{}", static_cast<char>(std::toupper(family[0])),
               family.substr(1), table);
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view what = argc == 2 ? argv[1] : "";
  if (what == "header") {
    print_header();
  } else if (what == "reference") {
    print_reference();
  } else {
    fmt::print(stderr, "usage: describe_operators header|reference\n");
    return 2;
  }
  return 0;
}
