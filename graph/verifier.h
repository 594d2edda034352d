#pragma once

#include <cstdint>

#include "graph/graph.h"

namespace strain {

inline constexpr int64_t max_input_bytes = int64_t{8} << 30;
inline constexpr int64_t max_computed_bytes = int64_t{2} << 30;
inline constexpr size_t max_rank = 16;

/// Checks all that can be known without running the graph: names, built-ins, calls and tensor
/// descriptions. Whether ATen accepts each operator is the reference's to say. Throws InputError.
void verify(const Graph& graph);

}  // namespace strain
