// A graph as a picture.
#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "graph/graph.h"

namespace strain {

/// Its boxes and the paths between them, for finding.html, with the inputs at the top. The
/// statement or the input that defines `differing` stands out.
nlohmann::json drawing_of(const Graph& graph, const std::string& differing);

}  // namespace strain
