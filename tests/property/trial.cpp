#include "tests/property/trial.h"

#include <fmt/core.h>

#include <sstream>

#include "tdsl/compute.h"
#include "tests/property/random.h"

namespace tdsl::property {
namespace {

/// Whole numbers near 0 and, for an integer type, now and then any bits at all.
Array random_array(DType type, const std::vector<int64_t>& shape, Random& random) {
  Array wide(i64, shape);
  const bool is_wild = is_integer(type) && random.percent(30);
  for (int64_t n = 0; n < wide.size(); ++n) {
    int64_t& element = wide.data<int64_t>()[n];
    element = type == boolean ? random.below(2) : is_unsigned(type) ? random.below(9) : random.between(-4, 4);
    if (is_wild && random.percent(30)) element = static_cast<int64_t>(random.bits());
  }
  return *cast(type, constant(wide)).as_array();
}

uint64_t hash_of(const std::string& name) {
  uint64_t hash = 0;
  for (const char c : name) hash = hash * 131 + static_cast<unsigned char>(c);
  return hash;
}

}  // namespace

std::string Trial::text() const {
  std::string line = fmt::format("# seed {} threads {} plain {:d} strict {:d} cpu {}", seed, threads, plain, strict,
                                 cpu.empty() ? "host" : cpu);
  for (const auto& [name, size] : sizes) line += fmt::format(" {} {}", name, size);
  return line + "\n" + source;
}

Trial Trial::parse(const std::string& text) {
  const size_t end = text.find('\n');
  Trial trial{text.substr(end + 1)};
  std::istringstream line(text.substr(0, end));
  std::string word;
  line >> word >> word >> trial.seed >> word >> trial.threads >> word >> trial.plain >> word >> trial.strict >> word >>
      trial.cpu;
  if (!line) throw Error("the first line does not describe a trial");
  if (trial.cpu == "host") trial.cpu.clear();
  for (int64_t size = 0; line >> word >> size;) trial.sizes[word] = size;
  return trial;
}

std::vector<Array> Trial::arguments(const Program& program) const {
  std::vector<Array> arrays;
  for (const syntax::Port& port : program.defs.back().parameters) {
    if (!port.type) {
      *arrays.emplace_back(i64, std::vector<int64_t>()).data<int64_t>() = sizes.at(port.name.text);
      continue;
    }
    std::vector<int64_t> shape;
    for (const syntax::Expr& extent : port.type->shape) {
      shape.push_back(extent.kind == syntax::Expr::Kind::Name ? sizes.at(extent.word.text) : extent.whole);
    }
    Random random(seed ^ hash_of(port.name.text));
    arrays.push_back(random_array(port.type->element, shape, random));
  }
  return arrays;
}

}  // namespace tdsl::property
