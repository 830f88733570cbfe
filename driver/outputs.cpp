#include "driver/outputs.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "tensor/array/element.h"

namespace tdsl::driver {
namespace {

/// Leaves room in a file name for a suffix.
constexpr size_t kLongestStem = 240;
constexpr int64_t kElementsShown = 8;

std::string stem_of(const std::string& name) {
  std::string stem;
  for (const char c : name) {
    const bool continues_character = (c & 0xc0) == 0x80;
    if (continues_character) continue;
    const bool plain =
        (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '.' || c == '-';
    stem += plain ? c : '_';
  }
  return stem.empty() ? "_" : stem.substr(0, kLongestStem);
}

std::string element_text(const Array& array, int64_t index) {
  if (array.dtype() == f64) return fmt::format("{}", array.as_double(index));
  if (is_float(array.dtype())) return fmt::format("{}", static_cast<float>(array.as_double(index)));
  if (array.dtype() == boolean) return array.as_int(index) != 0 ? "true" : "false";
  if (array.dtype() == u64) return std::to_string(array.data<uint64_t>()[index]);
  return std::to_string(array.as_int(index));
}

std::string position_text(const Array& array, int64_t index) {
  std::string text;
  for (size_t axis = array.shape().size(); axis-- > 0; index /= array.shape()[axis]) {
    text.insert(0, fmt::format("{}{}", axis == 0 ? "" : ", ", index % array.shape()[axis]));
  }
  return "[" + text + "]";
}

std::string statistics_of(const Array& array) {
  int64_t least = -1;
  int64_t greatest = -1;
  int64_t nans = 0;
  double total = 0;
  for (int64_t i = 0; i < array.size(); ++i) {
    const double value = array.as_double(i);
    if (std::isnan(value)) {
      ++nans;
      continue;
    }
    if (least < 0 || value < array.as_double(least)) least = i;
    if (greatest < 0 || value > array.as_double(greatest)) greatest = i;
    total += value;
  }
  if (least < 0) return "all NaN";
  return fmt::format("min {}, max {}, mean {:.6g}{}", element_text(array, least), element_text(array, greatest),
                     total / static_cast<double>(array.size() - nans), nans == 0 ? "" : fmt::format(", {} NaN", nans));
}

double mean_magnitude(const Array& array) {
  double total = 0;
  double count = 0;
  for (int64_t i = 0; i < array.size(); ++i) {
    if (!std::isfinite(array.as_double(i))) continue;
    total += std::fabs(array.as_double(i));
    ++count;
  }
  return count == 0 ? 0 : total / count;
}

}  // namespace

std::vector<std::string> output_file_names(const std::vector<std::string>& names) {
  std::vector<std::string> files(names.size());
  std::set<std::string> taken;
  const auto claim = [&](size_t i, const std::string& stem) {
    if (files[i].empty() && taken.insert(stem).second) files[i] = stem + ".npy";
  };
  for (size_t i = 0; i < names.size(); ++i) {
    if (stem_of(names[i]) == names[i]) claim(i, names[i]);
  }
  for (size_t i = 0; i < names.size(); ++i) claim(i, stem_of(names[i]));
  for (size_t i = 0; i < names.size(); ++i) {
    for (int suffix = 2; files[i].empty(); ++suffix) claim(i, fmt::format("{}_{}", stem_of(names[i]), suffix));
  }
  return files;
}

std::string summary_of(const Array& array) {
  if (array.shape().empty()) return fmt::format("{} = {}", name_of(array.dtype()), element_text(array, 0));
  std::string text = type_text(array.dtype(), array.shape()) + " = [";
  for (int64_t i = 0; i < std::min(array.size(), kElementsShown); ++i) {
    text += (i == 0 ? "" : ", ") + element_text(array, i);
  }
  return text + (array.size() <= kElementsShown ? "]" : ", ...]\n  " + statistics_of(array));
}

std::string greatest_error(const Array& got, const Array& wanted) {
  int64_t place = -1;
  double greatest = 0;
  for (int64_t i = 0; i < got.size(); ++i) {
    const double a = got.as_double(i);
    const double b = wanted.as_double(i);
    // Large integers may differ though their doubles do not.
    const bool is_same = is_float(got.dtype()) ? a == b || (std::isnan(a) && std::isnan(b))
                                               : a == b && got.as_int(i) == wanted.as_int(i);
    const double error = is_same             ? 0
                         : std::isnan(a - b) ? HUGE_VAL
                                             : std::max(std::fabs(a - b), is_float(got.dtype()) ? 0.0 : 1.0);
    if (error <= greatest) continue;
    greatest = error;
    place = i;
  }
  if (place < 0) return "every element is equal";
  return fmt::format("the greatest error is {:.3g}, at {}: {}, but {} was expected", greatest,
                     position_text(got, place), element_text(got, place), element_text(wanted, place));
}

std::optional<std::string> difference(const Array& got, const Array& wanted, double tolerance) {
  const bool is_whole_number = wanted.shape().empty() && wanted.dtype() == i64;
  if (got.shape() != wanted.shape() || (is_float(got.dtype()) != is_float(wanted.dtype()) && !is_whole_number)) {
    return fmt::format("it is {}, but {} was expected", type_text(got.dtype(), got.shape()),
                       type_text(wanted.dtype(), wanted.shape()));
  }
  const double scale = mean_magnitude(wanted);
  const auto agree = [&](int64_t i) {
    const double a = got.as_double(i);
    const double b = wanted.as_double(i);
    if (!is_float(got.dtype())) return a == b && got.as_int(i) == wanted.as_int(i);
    if (!std::isfinite(b)) return a == b || (std::isnan(a) && std::isnan(b));
    return std::fabs(a - b) <= tolerance * (std::fabs(b) + scale);
  };
  int64_t wrong = 0;
  int64_t first = 0;
  for (int64_t i = got.size(); i-- > 0;) {
    if (agree(i)) continue;
    ++wrong;
    first = i;
  }
  if (wrong == 0) return std::nullopt;
  return fmt::format("{} of {} elements differ, first at {}; {}", wrong, got.size(), position_text(got, first),
                     greatest_error(got, wanted));
}

}  // namespace tdsl::driver
