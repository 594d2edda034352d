// A graph as a picture.
#pragma once

#include <string>

#include "graph/graph.h"

namespace strain {

/// An SVG element, with the inputs at the top, styled by page.css. The statement or the input that
/// defines `differing` stands out.
std::string draw_graph(const Graph& graph, const std::string& differing);

}  // namespace strain
