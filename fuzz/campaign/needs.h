// What a graph has beside its operators. The reducer takes away all that it can, so what a reduced
// graph still has is what its failure needs.
#pragma once

#include <set>
#include <string>

#include "graph/graph.h"

namespace strain {

using Needs = std::set<std::string>;

/// Classes of dtypes other than f32: "bool", "byte", "integer", "half" and "f64".
Needs dtype_needs(const Graph& graph);

/// Of its inputs: "strides", "offset", "empty", "large", "shared" and "non-finite".
Needs input_needs(const Graph& graph);

/// "write", "layout change", "graph break", "gradient" and "dynamic".
Needs statement_needs(const Graph& graph);

/// What differs between two of its calls, such as "sizes change", the most telling first.
std::vector<std::string> changes_between(const Call& before, const Call& after);

}  // namespace strain
