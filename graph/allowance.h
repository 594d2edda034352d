// What the oracle accepts, as plain data, for a checker that has no oracle.
#pragma once

#include <vector>

#include "graph/outcome.h"

namespace strain {

/// One tensor's elements in row-major order. An element is right if it equals eager's, if it is NaN
/// as its center is, or if it lies within its tolerance of the center. An infinite tolerance
/// accepts anything.
struct Allowance {
  std::vector<double> centers;
  std::vector<double> tolerances;
};

struct CallAllowance {
  CallResult eager;
  /// Parallel to eager.outputs; empty for what is not a tensor.
  std::vector<Allowance> outputs;
  /// One for each input storage, taken as a flat tensor; empty when it must not change.
  std::vector<Allowance> storages;
};

}  // namespace strain
