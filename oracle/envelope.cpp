#include "oracle/envelope.h"

#include <algorithm>
#include <cmath>

#include "oracle/noise.h"

namespace strain {
namespace {

/// An element is undecided when its tolerance passes this share of its own size and its tensor's.
constexpr double widest_share = 0.25;
/// A few hundred normal errors reach 7 times their geometric mean, and their reciprocals 100 times.
constexpr double steady_ratio = 12;
constexpr int64_t least_row = 16;
constexpr int64_t longest_row = 1024;
constexpr int64_t part_of_a_long_row = 256;

size_t row_length_of(const Shape& shape) {
  int64_t length = 1;
  for (size_t d = shape.size(); d-- > 0 && length < least_row;) length *= shape[d];
  return length > longest_row ? part_of_a_long_row : std::max<int64_t>(length, 1);
}

}  // namespace

bool Envelope::Row::is_steady() const {
  return runs > 0 &&
         largest <= steady_ratio * std::exp(sum_of_logarithms / static_cast<double>(runs));
}

Envelope::Envelope(std::vector<double> undisturbed, const Shape& shape)
    : center(std::move(undisturbed)),
      spread(center.size()),
      row_length(row_length_of(shape)),
      rows((center.size() + row_length - 1) / row_length) {}

void Envelope::set_undefined(size_t element) {
  undefined.resize(center.size());
  undefined[element] = true;
  spread[element] = undecided;
}

double Envelope::distance(size_t element, double value) const {
  const double middle = center[element];
  if (value == middle || (std::isnan(value) && std::isnan(middle))) return 0;
  const double difference = std::fabs(value - middle);
  return std::isnan(difference) ? undecided : difference;
}

void Envelope::include(std::span<const double> run) {
  if (run.size() != center.size()) {
    std::ranges::fill(spread, undecided);
    return;
  }
  for (size_t row = 0; row < rows.size(); ++row) {
    const size_t end = std::min((row + 1) * row_length, run.size());
    double squares = 0;
    for (size_t i = row * row_length; i < end; ++i) {
      const double error = distance(i, run[i]);
      spread[i] = std::max(spread[i], error);
      if (spread[i] != undecided) squares += error * error;
    }
    if (squares == 0) continue;
    const double error = std::sqrt(squares / static_cast<double>(row_length));
    rows[row] = {std::max(rows[row].largest, error), rows[row].sum_of_logarithms + std::log(error),
                 rows[row].runs + 1};
  }
}

void Envelope::merge(const Envelope& other) {
  if (other.spread.size() != spread.size() || other.rows.size() != rows.size()) {
    std::ranges::fill(spread, undecided);
    return;
  }
  for (size_t i = 0; i < spread.size(); ++i) {
    spread[i] = std::max(spread[i], other.spread[i]);
    if (other.is_undefined(i)) set_undefined(i);
  }
  for (size_t i = 0; i < rows.size(); ++i) {
    const Row& more = other.rows[i];
    rows[i] = {std::max(rows[i].largest, more.largest),
               rows[i].sum_of_logarithms + more.sum_of_logarithms, rows[i].runs + more.runs};
  }
}

double Envelope::scale() const {
  double sum = 0;
  double count = 0;
  for (double value : center) {
    if (!std::isfinite(value)) continue;
    sum += std::fabs(value);
    ++count;
  }
  return count == 0 ? 0 : sum / count;
}

std::vector<double> Envelope::tolerances(DType dtype) const {
  std::vector<double> result(spread.size());
  const double typical = scale();
  for (size_t i = 0; i < result.size(); ++i) {
    result[i] = tolerance_for(dtype, center[i], spread[i]);
    if (!is_telling(result[i], center[i], typical)) result[i] = undecided;
  }
  return result;
}

double tolerance_for(DType dtype, double center, double spread) {
  if (spread == 0) return 0;
  if (!is_inexact(dtype)) return Envelope::undecided;
  const double size = std::fabs(center);
  const double tolerance = spread_factor * spread + epsilon_of(dtype) / 2 * size;
  return size + tolerance <= largest_finite(dtype) ? tolerance : Envelope::undecided;
}

bool is_telling(double tolerance, double center, double scale) {
  return tolerance == 0 || (tolerance != Envelope::undecided &&
                            tolerance <= widest_share * std::max(std::fabs(center), scale));
}

}  // namespace strain
