// What a graph's text alone says about its variables, so that the reference holds no more than it
// must.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "graph/traits.h"

namespace strain {

/// For each statement, the computed variables that nothing reads after it.
std::vector<std::vector<std::string>> last_uses(const Graph& graph);

/// The parameters and inputs that no statement can write to, or read beyond.
std::set<std::string> constant_inputs(const Graph& graph);

/// Whether an operator with that trait can have a part in the variable's values.
bool may_follow_from(const Graph& graph, Trait trait, const std::string& variable);

}  // namespace strain
