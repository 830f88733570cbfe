#include "tensor/codegen/weights_file.h"

#include <algorithm>
#include <sstream>
#include <vector>

#include "tensor/array/formats.h"
#include "tensor/array/hasher.h"
#include "tensor/array/overwrite.h"
#include "tensor/codegen/interface/fields.h"
#include "tensor/codegen/interface/names.h"
#include "tensor/ir/print.h"

namespace tdsl::codegen {
namespace {

constexpr uint64_t kVersion = 1;
constexpr std::string_view kLayoutStart = "tdsl weights layout 1\n";

/// A line of the text, whose fields are parted by tabs. Only the first two need agree.
struct Row {
  std::string kind;
  std::string fact;
  std::string name;

  bool agrees(const Row& other) const { return kind == other.kind && fact == other.fact; }
  std::string line() const { return fmt::format("{}\t{}\t{}\n", kind, comment_text(fact), comment_text(name)); }
};

std::vector<Row> rows_of(std::string_view layout) {
  std::istringstream text{std::string(layout.substr(kLayoutStart.size()))};
  std::vector<Row> rows;
  for (Row row;
       std::getline(text, row.kind, '\t') && std::getline(text, row.fact, '\t') && std::getline(text, row.name);)
    rows.push_back(row);
  return rows;
}

Row code_row(const ir::Function& function, const Offsets& offsets) {
  ir::Function closed = function;
  std::string places;
  for (const ir::Expr buffer : constants_of(function, offsets)) {
    closed.parameters.push_back(buffer);
    places += fmt::format("{} ", offsets.at(buffer));
  }
  std::string result;
  ir::visit(function.body, [&](ir::Stmt s) {
    const auto* store = ir::as<ir::Store>(s);
    if (store != nullptr && std::ranges::count(function.parameters, store->buffer) > 0)
      result = store->buffer.symbol()->name;
  });
  return {"code", Hasher().add(places).add(ir::canonical_text(closed)).text(), result};
}

std::string described(const Row& row) {
  if (row.kind == "def") return "the def " + row.fact;
  if (row.kind == "constant") return fmt::format("the constant '{}', {}", row.name, row.fact);
  if (row.kind != "code") return "nothing more";
  return row.name.empty() ? "other code" : fmt::format("the code that computes '{}'", row.name);
}

}  // namespace

ir::Exprs constants_of(const ir::Function& function, const Offsets& offsets) {
  ir::Exprs buffers = ir::unbound_variables(function.body);
  std::erase_if(buffers, [&](ir::Expr buffer) {
    return !offsets.contains(buffer) || std::ranges::count(function.parameters, buffer) > 0;
  });
  return buffers;
}

std::string layout_text(const Lowered& lowered, const Machine& machine, const Offsets& offsets) {
  const ir::Module& module = lowered.ir();
  const int threads = lowered.options().threads;
  std::string text(kLayoutStart);
  text += Row{"machine", "",
              fmt::format("--target {} --cpu {}{}", machine.triple, machine.cpu_list(),
                          threads == 0 ? "" : fmt::format(" --threads {}", threads))}
              .line();
  for (const ir::Entry& entry : module.entries) text += Row{"def", signature_of(entry), ""}.line();
  for (const ir::Data& data : module.data) {
    const DType type = data.buffer.dtype();
    text += Row{"constant",
                fmt::format("{}[{}] at byte {}", name_of(type), data.bytes() / size_of(type), offsets.at(data.buffer)),
                data.buffer.symbol()->name}
                .line();
  }
  for (const ir::Function& function : module.functions) text += code_row(function, offsets).line();
  return text;
}

WeightsHeader header_for(std::string_view layout, int64_t end_of_constants) {
  Hasher hasher;
  for (const Row& row : rows_of(layout)) hasher.add(row.kind + '\t' + row.fact + '\n');
  const auto end = static_cast<uint64_t>(end_of_constants);
  return {formats::number_at<uint64_t>(kWeightsMark, 0), kVersion, end + layout.size(), end, hasher.value(), {}};
}

std::string layout_in_library(const std::string& path) {
  const FileBytes library(path);
  const std::string_view bytes = library.view();
  const size_t start = bytes.find(kLayoutStart);
  const size_t end = bytes.find('\0', start);
  if (end != std::string_view::npos) return std::string(bytes.substr(start, end - start));
  Error error(fmt::format("'{}' is not a library that takes a weights file", path));
  error.help = {"name the .a or the .so of a build with --weights-file"};
  throw error;
}

void check_weights_fit(std::string_view weights, std::string_view layout, const std::string& library) {
  std::vector<Row> wanted = rows_of(layout);
  std::vector<Row> given = rows_of(weights.substr(formats::number_at<WeightsHeader>(weights, 0).end_of_constants));
  if (std::ranges::equal(wanted, given, &Row::agrees)) return;
  wanted.emplace_back();
  given.emplace_back();
  const auto [theirs, ours] = std::ranges::mismatch(wanted, given, &Row::agrees);
  const bool is_code = theirs->kind == "code" && ours->kind == "code";
  Error error(
      fmt::format("these weights do not suit '{}': {}", library,
                  is_code ? described(*ours) + " differs"
                          : fmt::format("it has {}, where this build has {}", described(*theirs), described(*ours))));
  if (wanted[0].name != given[0].name)
    error.help.push_back(fmt::format("it was built with {}, and this with {}", wanted[0].name, given[0].name));
  if (theirs->kind != "def") {
    error.help.emplace_back(
        "the graph, the options and the version of tdsl must be the same, and so must scalars, which are part of the "
        "code");
  }
  error.help.emplace_back("or build the library again");
  throw error;
}

}  // namespace tdsl::codegen
