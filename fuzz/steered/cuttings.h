// From a user's graph, which may be a whole model, to small ones that are worth mutating.
#pragma once

#include <vector>

#include "fuzz/reference/reference.h"

namespace strain {

/// Distinct stretches of its statements, on drawn inputs of the shapes that they had. A small graph
/// comes back whole. None if eager refuses it.
std::vector<Graph> cuttings_of(Reference& reference, const Graph& graph);

/// With lengths divided down until its inputs are small. Lengths that were equal, or multiples of
/// each other, mostly stay so; but the result may be invalid.
Graph shrunk(Graph graph);

/// Of its largest input.
int64_t most_elements(Graph graph);

}  // namespace strain
