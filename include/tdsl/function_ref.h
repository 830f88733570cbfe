// Passing callables.
#pragma once

#include <concepts>

namespace tdsl {

/// A borrowed callable. Unlike `std::function` it costs a generator almost nothing to compile.
template <class Signature>
class FunctionRef;
template <class Result, class... Args>
class FunctionRef<Result(Args...)> {
 public:
  template <class F>
    requires std::invocable<const F&, Args...>
  FunctionRef(const F& callable)
      : callable_(&callable),
        call_([](const void* f, Args... args) -> Result { return (*static_cast<const F*>(f))(args...); }) {}
  Result operator()(Args... args) const { return call_(callable_, args...); }

 private:
  const void* callable_;
  Result (*call_)(const void*, Args...);
};

}  // namespace tdsl
