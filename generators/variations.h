// Changes to a finished graph: to how it is called, and to how it is compiled.
#pragma once

#include "generators/palette.h"
#include "graph/graph.h"

namespace strain {

/// The positions of the call's tensors whose elements are drawn. The others list indices or
/// landmarks, which must stay as they are.
std::vector<size_t> drawn_positions(const Call& call);

/// Makes inputs share memory, adds calls with other layouts, and turns inputs into parameters.
/// Returns whether it changed anything; the graph may then no longer be valid.
bool vary_calls(Graph& graph, const Palette& palette, Random& random);

/// Adds graph breaks and compile options, none of which changes what eager does.
void vary_compilation(Graph& graph, const GeneratorSettings& settings, const Palette& palette,
                      Random& random);

}  // namespace strain
