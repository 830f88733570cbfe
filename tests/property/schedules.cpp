// Random schedules: directives are tried one by one, and those that the library refuses are left out.
#include <fmt/core.h>

#include <algorithm>

#include "tests/property/generator.h"

namespace tdsl::property {
namespace {

constexpr int kMaxLoops = 9;

struct Nest {
  std::string tensor;
  /// Outermost first.
  Texts loops;
};

class ScheduleWriter {
 public:
  ScheduleWriter(std::string program, const std::vector<Tensor>& tensors, Random& random, bool is_strict)
      : program_(std::move(program)), tensors_(tensors), random_(random), is_strict_(is_strict) {}

  std::string write() {
    // Consumers first, so that a producer can be computed at loops that they already have.
    for (auto tensor = tensors_.rbegin(); tensor != tensors_.rend(); ++tensor) {
      if (!tensor->is_given && random_.percent(75)) direct(tensor->name);
    }
    return source();
  }

 private:
  std::string source() const {
    return fmt::format("{}schedule main {{\n  {}\n}}\n", program_, joined(directives_, "\n  "));
  }

  bool attempt(const std::string& directive) {
    const Context context;
    directives_.push_back(directive);
    try {
      elaborate(parse_program(source()));
      return true;
    } catch (const Error&) {
      directives_.pop_back();
      return false;
    }
  }

  std::string fresh() { return fmt::format("l{}", loop_count_++); }

  void direct(const std::string& tensor) {
    if (random_.percent(50)) attempt(fmt::format("{}.dot({})", tensor, random_.pick({"vpdpbusd", "sdot", "pmaddwd"})));
    if (tensor.starts_with(kRough) && !is_strict_) attempt(tensor + ".algorithm(winograd)");
    if (random_.percent(10) && attempt(tensor + ".inline()")) return;
    Nest nest{tensor};
    for (std::string loop = fresh(); attempt(fmt::format("{} = {}.axis({})", loop, tensor, nest.loops.size()));
         loop = fresh()) {
      nest.loops.push_back(loop);
    }
    const bool is_placed = random_.percent(70) && store_in_container(tensor);
    if (!is_placed && !nests_.empty() && random_.percent(45)) {
      const Nest consumer = random_.pick(nests_);
      attempt(fmt::format("{}.compute_at({}, {})", tensor, consumer.tensor, random_.pick(consumer.loops)));
    } else if (random_.percent(20)) {
      attempt(tensor + ".compute_root()");
    }
    if (nest.loops.empty()) return;
    for (int n = random_.below(5); n > 0; --n) reshape(nest);
    for (int n = random_.below(5); n > 0; --n) annotate(nest);
    nests_.push_back(nest);
  }

  bool store_in_container(const std::string& tensor) {
    return std::ranges::any_of(tensors_, [&](const Tensor& other) {
      const auto is = [&](const char* call) { return program_.find(other.name + call) != std::string::npos; };
      return (is(" = concat(") || is(" = pad(")) && attempt(fmt::format("{}.store_in({})", tensor, other.name));
    });
  }

  void reshape(Nest& nest) {
    Texts& loops = nest.loops;
    const auto at = loops.begin() + random_.below(loops.size());
    const int choice = random_.below(10);
    if (choice < 6 && loops.size() < kMaxLoops) {
      Texts sizes = {std::to_string(random_.pick({1, 2, 3, 4, 4, 5, 6, 8, 8, 16}))};
      if (random_.percent(25)) sizes.insert(sizes.begin(), std::to_string(random_.pick({4, 7, 12, 16, 32})));
      Texts made(sizes.size() + 1);
      std::ranges::generate(made, [&] { return fresh(); });
      if (attempt(fmt::format("{} = {}.split({}, {})", joined(made), nest.tensor, *at, joined(sizes)))) {
        loops.insert(loops.erase(at), made.begin(), made.end());
      }
    } else if (choice == 6 && at + 1 != loops.end()) {
      const std::string fused = fresh();
      if (attempt(fmt::format("{} = {}.fuse({}, {})", fused, nest.tensor, at[0], at[1]))) *loops.erase(at) = fused;
    } else {
      Texts order = loops;
      random_.shuffle(order);
      if (attempt(fmt::format("{}.reorder({})", nest.tensor, joined(order)))) loops = order;
    }
  }

  void annotate(const Nest& nest) {
    const std::string loop = random_.pick(nest.loops);
    const std::string other = random_.pick(tensors_).name;
    const std::string& t = nest.tensor;
    switch (random_.below(10)) {
      case 0:
      case 1: attempt(fmt::format("{}.parallel({})", t, random_.percent(60) ? nest.loops.front() : loop)); break;
      case 2:
      case 3:
      case 4: attempt(fmt::format("{}.vectorize({})", t, random_.percent(60) ? nest.loops.back() : loop)); break;
      case 5: attempt(fmt::format("{}.unroll({})", t, loop)); break;
      case 6: attempt(fmt::format("{}.pack({}, at={})", t, other, loop)); break;
      case 7: attempt(fmt::format("{}.pack({})", t, other)); break;
      case 8: attempt(fmt::format("{}.prefetch({}, at={}, ahead=2)", t, other, loop)); break;
      default: store(nest);
    }
  }

  /// Which of the loops are output loops is not known here, so fewer and fewer are tried.
  void store(const Nest& nest) {
    for (Texts loops = nest.loops; !loops.empty(); loops.pop_back()) {
      Texts order = loops;
      random_.shuffle(order);
      if (attempt(fmt::format("{}.store({})", nest.tensor, joined(order)))) return;
    }
  }

  std::string program_;
  const std::vector<Tensor>& tensors_;
  Random& random_;
  bool is_strict_;
  Texts directives_;
  std::vector<Nest> nests_;
  int loop_count_ = 0;
};

}  // namespace

void Generator::add_schedule() {
  trial_.source = ScheduleWriter(trial_.source, tensors_, random_, trial_.strict).write();
}

}  // namespace tdsl::property
