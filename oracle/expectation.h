// What a graph must do: eager's result, and how far honest rounding can move each element.
#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "graph/outcome.h"

namespace strain {

/// One tensor's elements in row-major order.
struct Envelope {
  static constexpr double undecided = std::numeric_limits<double>::infinity();

  /// The undisturbed f64 run.
  std::vector<double> center;
  /// How far any honest run has been from the center, or `undecided`.
  std::vector<double> spread;

  /// Widens one element's spread to cover `sample`.
  void include(size_t element, double sample);
  /// Takes in more runs of the same tensor.
  void merge(const Envelope& other);

  /// How far from the center a result of that dtype may lie: `undecided` where the spread is, and
  /// where the tolerance would be too wide to mean anything.
  std::vector<double> tolerances(DType dtype) const;
};

struct CallExpectation {
  /// The run in the declared dtypes. It alone decides shapes, dtypes, layouts and aliasing.
  CallResult eager;
  /// Parallel to eager.outputs; empty for what is not a tensor.
  std::vector<Envelope> outputs;
  /// One for each input storage, taken as a flat tensor; empty when nothing wrote to it.
  std::vector<Envelope> storages;
  std::vector<DType> storage_dtypes;
  /// Parallel to eager.gradients.
  std::vector<Envelope> gradients;
  /// Why nothing at all can be said, not even that the call returns; or empty.
  std::string unpredictable;

  void merge(const CallExpectation& other);
};

using Expectations = std::vector<CallExpectation>;

}  // namespace strain
