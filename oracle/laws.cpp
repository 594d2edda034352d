#include "oracle/laws.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

namespace strain {
namespace {

using Shape = Law::Shape;

/// The logarithm of the chance that is too small to be luck.
constexpr double least_log_chance = -30;

bool is_possible(const Law& law, double value, size_t count) {
  const auto held = [&](double bound) {
    return is_floating(law.dtype) ? round_to(law.dtype, bound) : bound;
  };
  const bool is_whole = value == std::trunc(value);
  switch (law.shape) {
    case Shape::Uniform:
      // Only the unit interval's open end is documented.
      return value >= held(law.first) &&
             (law.first == 0 && law.second == 1 ? value < 1 : value <= held(law.second));
    case Shape::Normal:
      return std::fabs(value - law.first) <=
             10 * law.second + epsilon_of(law.dtype) * std::fabs(value);
    case Shape::Exponential: return value >= 0 && value * law.second < 100;
    case Shape::Integers:
      return is_whole && value >= held(law.first) && value <= held(law.second - 1);
    case Shape::Permutation: return is_whole && value >= 0 && value < static_cast<double>(count);
    case Shape::Mask:
    case Shape::Coin: return value == 0 || value == 1;
    case Shape::Unknown: break;
  }
  return true;
}

/// The share of draws that are at most `value`.
double share_up_to(const Law& law, double value) {
  switch (law.shape) {
    case Shape::Uniform: return (value - law.first) / (law.second - law.first);
    case Shape::Normal:
      return std::erfc((law.first - value) / law.second / std::numbers::sqrt2) / 2;
    case Shape::Exponential: return -std::expm1(-law.second * value);
    case Shape::Integers: return (std::floor(value) + 1 - law.first) / (law.second - law.first);
    default: return value < 0 ? 0 : value < 1 ? 1 - law.first : 1;
  }
}

/// By the Dvoretzky-Kiefer-Wolfowitz inequality. `values` are sorted.
std::string misfit(const Law& law, const std::vector<double>& values) {
  if (law.shape == Shape::Permutation)
    return std::ranges::adjacent_find(values) == values.end() ? "" : "it repeats an element";
  if (law.shape == Shape::Unknown) return "";
  const auto count = static_cast<double>(values.size());
  const double slack = std::sqrt(-least_log_chance / 2 / count);
  for (size_t i = 0; i < values.size(); ++i) {
    // Eager itself draws half types on a coarse grid.
    const double step = !is_floating(law.dtype) || law.shape >= Shape::Coin
                            ? 0
                            : epsilon_of(law.dtype) * (std::fabs(values[i]) + std::fabs(law.first) +
                                                       std::fabs(law.second));
    const double below = law.is_continuous() ? values[i] - step : values[i] - step - 0.5;
    const double seen = static_cast<double>(i) / count;
    if (seen + 1 / count > share_up_to(law, values[i] + step) + slack ||
        seen < share_up_to(law, below) - slack) {
      const auto end = std::ranges::upper_bound(values, values[i]);
      return fmt::format("{} of its {} elements are at most {:.6g}, where about {:.0f} should be",
                         end - values.begin(), values.size(), values[i],
                         count * share_up_to(law, values[i]));
    }
  }
  return "";
}

/// At least how unlikely it is that an independent draw has that value too, as a logarithm.
double log_chance_of_a_match(const Law& law, double value) {
  if (law.shape == Shape::Mask) return std::log(value == 1 ? law.first : 1 - law.first);
  // Each element may have a probability of its own.
  if (law.shape == Shape::Unknown || law.shape == Shape::Coin) return 0;
  if (law.shape == Shape::Permutation) return -std::log(value + 1);
  const double step = law.is_continuous() || is_floating(law.dtype)
                          ? epsilon_of(law.dtype) *
                                (std::fabs(value) + std::fabs(law.first) + std::fabs(law.second))
                          : 0;
  const double below = law.is_continuous() ? value - step : value - step - 0.5;
  const double chance = share_up_to(law, value + step) - share_up_to(law, below);
  return chance > 0 && chance < 1 ? std::log(chance) : 0;
}

bool repeats(const Draw& sample, const Draw& other) {
  if (sample.values.size() != other.values.size()) return false;
  double log_chance = 0;
  for (size_t i = 0; i < sample.values.size(); ++i) {
    if (std::isnan(sample.values[i]) || std::isnan(other.values[i])) continue;
    if (sample.values[i] != other.values[i]) return false;
    log_chance += log_chance_of_a_match(sample.law, sample.values[i]);
  }
  return log_chance < least_log_chance;
}

}  // namespace

std::optional<BrokenLaw> find_broken_law(const Draw& sample, std::span<const Draw> earlier) {
  const auto broken = [&](const std::string& how) {
    return BrokenLaw{sample.variable,
                     fmt::format("output {} is no honest draw: {}", sample.variable, how)};
  };
  std::vector<double> values = sample.values;
  if (sample.law.shape == Shape::Mask || sample.law.shape == Shape::Unknown)
    std::erase_if(values, [](double value) { return std::isnan(value); });
  for (const double value : values) {
    if (!is_possible(sample.law, value, values.size()))
      return broken(fmt::format("{} is out of its range", value));
  }
  std::ranges::sort(values);
  if (const std::string how = misfit(sample.law, values); !how.empty()) return broken(how);
  for (const Draw& other : earlier) {
    if (!repeats(sample, other)) continue;
    return broken(other.variable == sample.variable ? "it repeats that of an earlier call"
                                                    : "it repeats " + other.variable);
  }
  return std::nullopt;
}

}  // namespace strain
