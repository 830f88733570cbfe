// What each operation means on numbers. The simplifier and the reference evaluator both compute with these, and
// tests hold generated code to them.
#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace tdsl::meaning {

/// Integers wrap, so their arithmetic is done unsigned.
template <class T>
using Wrapping = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;

template <class T>
T add(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) + static_cast<Wrapping<T>>(b));
}
template <class T>
T sub(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) - static_cast<Wrapping<T>>(b));
}
template <class T>
T mul(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) * static_cast<Wrapping<T>>(b));
}
template <class T>
T neg(T a) {
  return static_cast<T>(-static_cast<Wrapping<T>>(a));
}
template <class T>
T abs(T a) {
  if constexpr (std::is_floating_point_v<T>) return std::fabs(a);
  return a < T{0} ? neg(a) : a;
}

template <class T>
T div(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    return a / b;
  } else {
    if (b == 0) return 0;
    if constexpr (std::is_signed_v<T>) {
      if (b == -1) return neg(a);
      return static_cast<T>(a / b - (a % b != 0 && (a < 0) != (b < 0)));
    }
    return static_cast<T>(a / b);
  }
}

template <class T>
T mod(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    const T rest = std::fmod(a, b);
    if (rest == 0) return std::copysign(T{0}, b);
    return (rest < 0) != (b < 0) ? rest + b : rest;
  } else {
    return b == 0 ? T{0} : sub(a, mul(div(a, b), b));
  }
}

/// NaN wins. Between zeros of different sign, either may.
template <class T>
T min(T a, T b) {
  return a < b || a != a ? a : b;
}
template <class T>
T max(T a, T b) {
  return a > b || a != a ? a : b;
}

template <std::integral T>
T shl(T a, T count) {
  return static_cast<uint64_t>(count) < 8 * sizeof(T) ? static_cast<T>(static_cast<uint64_t>(a) << count) : T{0};
}
template <std::integral T>
T shr(T a, T count) {
  if (static_cast<uint64_t>(count) < 8 * sizeof(T)) return static_cast<T>(a >> count);
  return static_cast<T>(a < T{0} ? -1 : 0);
}

template <std::floating_point T>
T sigmoid(T a) {
  const T e = std::exp(-std::fabs(a));
  return (a < 0 ? e : T{1}) / (1 + e);
}

/// Float to integer truncates and saturates, and NaN gives 0. Anything but zero is true.
template <class To, class From>
To cast(From a) {
  if constexpr (std::is_same_v<To, bool>) {
    return a != From{0};
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    if (a != a) return 0;
    if (a <= static_cast<From>(std::numeric_limits<To>::min())) return std::numeric_limits<To>::min();
    if (a >= static_cast<From>(std::numeric_limits<To>::max())) return std::numeric_limits<To>::max();
    return static_cast<To>(a);
  } else {
    return static_cast<To>(a);
  }
}

}  // namespace tdsl::meaning
