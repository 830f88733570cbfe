#include "driver/quantize/report.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "driver/console.h"

namespace tdsl::driver {
namespace {

constexpr size_t kLayersShown = 10;

std::string size_text(int64_t bytes) {
  const auto count = static_cast<double>(bytes);
  return count >= 1e6 ? fmt::format("{:.1f} MB", count / 1e6) : fmt::format("{:.1f} kB", count / 1e3);
}

std::string percent(double share) { return fmt::format("{:.3g}%", 100 * share); }

std::string form_of(const QuantizeReport::Layer& layer) {
  return layer.format + (layer.has_integer_input ? " by u8" : "");
}

}  // namespace

void Deviation::add(const Array& got, const Array& wanted) {
  const bool is_real = is_float(wanted.dtype());
  const bool is_alike = got.shape() == wanted.shape();
  for (int64_t i = 0; i < wanted.size(); ++i) {
    const double b = wanted.as_double(i);
    const double a = is_alike ? got.as_double(i) : NAN;
    const double weight = is_real && std::isfinite(b) ? b * b : 1;
    const bool is_same = a == b || (is_alike && std::isnan(a) && std::isnan(b));
    if (is_same && !std::isfinite(b)) continue;
    total_ += weight;
    if (is_same) continue;
    const double gap = std::abs(a - b);
    wrong_ += is_real && std::isfinite(gap) ? gap * gap : weight;
    greatest_ = std::max(greatest_, std::isnan(gap) ? HUGE_VAL : gap);
  }
  is_real_ = is_real;
}

double Deviation::error() const {
  const double share = wrong_ == 0 ? 0 : wrong_ / total_;
  return is_real_ ? std::sqrt(share) : share;
}

std::string QuantizeReport::text() const {
  std::map<std::string, int> counts;
  for (const Layer& layer : layers) ++counts[form_of(layer)];
  std::string forms;
  for (const auto& [form, count] : counts) forms += fmt::format("{}{} in {}", forms.empty() ? "" : ", ", count, form);
  std::string text = fmt::format("wrote {}\nweights: {}, down from {}\nlayers: {}\n", listed(files),
                                 size_text(bytes_after), size_text(bytes_before), forms);
  if (!outputs.empty()) text += fmt::format("\nerrors over {} call{}:\n", calls, calls == 1 ? "" : "s");
  for (const Output& output : outputs)
    text += fmt::format("{:>9}  {}, at most {:.3g} off\n", percent(output.error), output.name, output.greatest);
  for (size_t n = 0; n < std::min(layers.size(), kLayersShown) && layers[n].error > 0; ++n) {
    if (n == 0) {
      text += calls > 0 ? "\nthe layers that hurt most, by the error that each makes alone:\n"
                        : "\nthe layers that hurt most, by the error in their weights:\n";
    }
    text += fmt::format("{:>9}  {:<10}  {}\n", percent(layers[n].error), form_of(layers[n]), layers[n].name);
  }
  return printable(text);
}

}  // namespace tdsl::driver
