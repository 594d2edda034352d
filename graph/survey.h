// What eager shows of a graph's insides, which is what it takes to cut the graph into pieces.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "graph/tensor.h"

namespace strain {

/// Of one call.
struct Survey {
  /// Each variable as it was made. Tensors that share memory have the same `storage`.
  std::map<std::string, Value> values;
  /// The variables that require a gradient, at any time.
  std::set<std::string> differentiable;
  /// For each statement, the storages that it writes to.
  std::vector<std::vector<int>> writes;
};

}  // namespace strain
