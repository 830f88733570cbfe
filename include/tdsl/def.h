// Defs, and the directives that say how they run.
#pragma once

#include "tdsl/value.h"

namespace tdsl {

struct DefNode;

/// Serves the library itself. It spans a call that hands out no `Value`, only defs or lowered programs. Those keep
/// count of themselves, so where no `Context` is open, what the call makes is freed with the last of them.
class Lease {
 public:
  Lease();
  ~Lease();
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;

  /// Keeps alive what is being made now; null in a `Context`.
  static std::shared_ptr<ir::Arena> share();

 private:
  std::shared_ptr<ir::Arena> arena_;
};

/// One loop of one tensor's nest: the result of a directive, or a binder given by its name or its axis.
class Loop {
 public:
  Loop() = default;
  Loop(const char* name);
  Loop(const std::string& name);
  Loop(Value axis);

 private:
  friend class Stage;
  const char* name_ = "";
  const void* owner_ = nullptr;
};

/// How one tensor is computed. Each directive checks that it is legal, and else throws `Error` with the reason and
/// changes nothing. docs/schedules.md describes them.
class Stage {
 public:
  /// A directive's arguments, by kind. The members below are short for calls of `direct`.
  struct Arguments {
    std::vector<Loop> loops = {};
    std::vector<Stage> tensors = {};
    std::vector<Value> numbers = {};
    std::string word = {};
  };
  /// Applies the directive of that name, and gives the loops that it made.
  std::vector<Loop> direct(std::string_view directive, const Arguments& arguments) const;

  /// A loop by position: output axes, then reduction axes.
  Loop axis(int position) const;

  /// Gives one more loop than there are sizes, outermost first.
  std::vector<Loop> split(Loop loop, const std::vector<Value>& sizes) const;
  template <std::convertible_to<Value>... Size>
  std::array<Loop, sizeof...(Size) + 1> split(Loop loop, Size... sizes) const {
    const std::vector<Loop> loops = split(loop, std::vector<Value>(std::initializer_list<Value>{Value(sizes)...}));
    std::array<Loop, sizeof...(Size) + 1> result;
    for (size_t i = 0; i < result.size(); ++i) result[i] = loops[i];
    return result;
  }
  Loop fuse(const std::vector<Loop>& loops) const;
  void reorder(const std::vector<Loop>& loops) const;

  void parallel(Loop loop) const;
  void vectorize(Loop loop) const;
  void unroll(Loop loop) const;

  void compute_at(Stage consumer, Loop loop) const;
  void compute_inline() const;
  void compute_root() const;

  /// Without a loop, packs once before the whole nest.
  void pack(Stage tensor) const;
  void pack(Stage tensor, Loop at) const;
  void prefetch(Stage tensor, Loop at, Value ahead = 1) const;
  void store(const std::vector<Loop>& order) const;
  void store_in(Stage consumer) const;
  void algorithm(std::string_view name) const;
  void dot(std::string_view instruction) const;

 private:
  friend class Def;
  Stage(DefNode* def, const char* name) : def_(def), name_(name) {}
  std::string name_of(Loop loop) const;
  Loop loop_named(const std::string& name) const;

  DefNode* def_;
  const char* name_;
};

struct Output {
  std::string name;
  Value value;
};

/// A function to compile, and its schedule. Copies share one schedule.
class Def {
 public:
  /// `parameters` are inputs and caller-given dimensions. Throws if an output needs any other input or dimension,
  /// or if a read is out of bounds. Each of `states` names an input that is `inout`, and gives its value after a call.
  Def(std::string_view name, const std::vector<Value>& parameters, const std::vector<Output>& outputs,
      const std::vector<Output>& states = {});

  const std::string& name() const;
  const std::vector<Value>& parameters() const;
  const std::vector<Output>& outputs() const;
  const std::vector<Output>& states() const;
  /// "main(x: f32[M, 768]) -> y: f32[M, 3072]"
  std::string signature() const;

  /// The def applied to arguments inside another def. It gives the outputs and then the new states, as a tuple if
  /// there are several. Its schedule goes with it.
  Value call(const std::vector<Value>& arguments) const;

  /// A tensor by its path or its handle.
  Stage operator[](const char* path) const;
  Stage operator[](const std::string& path) const;
  Stage operator[](Value tensor) const;
  /// Throws if the directives so far cannot hold together. Lowering checks this too.
  void check_schedule() const;

  /// Runs the def on the reference evaluator, with one array for each parameter; a dimension is an `i64` scalar.
  /// It gives the outputs and then the new states, and changes no argument.
  std::vector<Array> evaluate(const std::vector<Array>& arguments) const;

  DefNode* node() const { return node_; }

 private:
  DefNode* node_;
  std::shared_ptr<ir::Arena> arena_ = Lease::share();
};

}  // namespace tdsl
