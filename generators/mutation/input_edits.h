// Mutations of a graph's calls. They leave its statements alone, which may then be invalid.
#pragma once

#include "generators/palette.h"
#include "graph/graph.h"

namespace strain {

void resize_inputs(Graph& graph, const Palette& palette, Random& random);
void retype_inputs(Graph& graph, const Palette& palette, Random& random);
void relayout_input(Graph& graph, const Palette& palette, Random& random);
void change_calls(Graph& graph, const Palette& palette, Random& random);

}  // namespace strain
