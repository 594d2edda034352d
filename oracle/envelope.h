// How far honest rounding can move the elements of one tensor, singly and row by row.
#pragma once

#include <limits>
#include <span>
#include <vector>

#include "graph/dtype.h"
#include "graph/tensor.h"

namespace strain {

/// One tensor's elements in row-major order.
struct Envelope {
  static constexpr double undecided = std::numeric_limits<double>::infinity();

  /// The root-mean-square errors of the runs over one row. Errors of single elements average out.
  struct Row {
    double largest = 0;
    /// Of those that are not 0.
    double sum_of_logarithms = 0;
    int64_t runs = 0;

    /// Whether no run is far worse than the typical one, as some are near a pole or a step. Only
    /// then does a sample of runs say how bad an honest one can be.
    bool is_steady() const;
  };

  Envelope() = default;
  Envelope(std::vector<double> undisturbed, const Shape& shape);

  /// The undisturbed f64 run.
  std::vector<double> center;
  /// How far any honest run has been from the center, or `undecided`.
  std::vector<double> spread;
  /// The elements that have passed through undefined behaviour; empty if none has.
  std::vector<bool> undefined;
  size_t row_length = 1;
  std::vector<Row> rows;

  bool is_undefined(size_t element) const { return !undefined.empty() && undefined[element]; }
  void set_undefined(size_t element);

  /// Widens it to cover one more run.
  void include(std::span<const double> run);
  /// Takes in more runs of the same tensor.
  void merge(const Envelope& other);

  /// The distance of `value` from an element's center: 0 if both are NaN, `undecided` if one is.
  double distance(size_t element, double value) const;
  /// The mean magnitude of the finite elements.
  double scale() const;

  /// How far from the center a result of that dtype may lie: `undecided` where the spread is, and
  /// where the tolerance would be too wide to mean anything.
  std::vector<double> tolerances(DType dtype) const;
};

/// For an element with that center and spread, however wide it is. `undecided` if it may overflow.
double tolerance_for(DType dtype, double center, double spread);

/// Whether a tolerance is narrow enough to mean something, in a tensor of that scale.
bool is_telling(double tolerance, double center, double scale);

}  // namespace strain
