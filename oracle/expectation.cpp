#include "oracle/expectation.h"

#include <algorithm>
#include <cmath>

#include "oracle/noise.h"

namespace strain {
namespace {

/// An element is undecided when its tolerance passes this share of its own size and its tensor's.
constexpr double widest_share = 0.25;

/// The mean magnitude of the finite elements.
double scale_of(const std::vector<double>& values) {
  double sum = 0;
  double count = 0;
  for (double value : values) {
    if (!std::isfinite(value)) continue;
    sum += std::fabs(value);
    ++count;
  }
  return count == 0 ? 0 : sum / count;
}

void merge_each(std::vector<Envelope>& into, const std::vector<Envelope>& from) {
  for (size_t i = 0; i < std::min(into.size(), from.size()); ++i) into[i].merge(from[i]);
}

}  // namespace

void Envelope::include(size_t element, double sample) {
  const double middle = center[element];
  if (sample == middle || (std::isnan(sample) && std::isnan(middle))) return;
  const double distance = std::fabs(sample - middle);
  spread[element] = std::isnan(distance) ? undecided : std::max(spread[element], distance);
}

void Envelope::merge(const Envelope& other) {
  if (other.spread.size() != spread.size()) {
    std::ranges::fill(spread, undecided);
    return;
  }
  for (size_t i = 0; i < spread.size(); ++i) spread[i] = std::max(spread[i], other.spread[i]);
}

std::vector<double> Envelope::tolerances(DType dtype) const {
  std::vector<double> result = spread;
  if (!is_floating(dtype)) {
    std::ranges::replace_if(result, [](double distance) { return distance != 0; }, undecided);
    return result;
  }
  const double scale = scale_of(center);
  const double last_rounding = epsilon_of(dtype) / 2;
  for (size_t i = 0; i < result.size(); ++i) {
    if (result[i] == 0) continue;
    const double size = std::fabs(center[i]);
    result[i] = spread_factor * result[i] + last_rounding * size;
    const bool may_overflow = size + result[i] > largest_finite(dtype);
    if (may_overflow || !(result[i] <= widest_share * std::max(size, scale))) result[i] = undecided;
  }
  return result;
}

void CallExpectation::merge(const CallExpectation& other) {
  merge_each(outputs, other.outputs);
  merge_each(storages, other.storages);
  merge_each(gradients, other.gradients);
  if (unpredictable.empty()) unpredictable = other.unpredictable;
}

}  // namespace strain
