// The names that a graph's `options(...)` line may use.
#pragma once

#include "graph/graph.h"
#include "targets/target.h"

namespace strain {

/// Throws InputError, with a suggestion, for a name that neither this target nor any built-in one
/// knows. A worker program that does not list its names may be given any.
void check_option_names(const Graph& graph, const TargetInfo& target);

}  // namespace strain
