#pragma once

#include <string_view>

#include "graph/graph.h"

namespace strain {

/// Reads graph text as data; nothing in it is executed and no file is opened. Throws InputError,
/// with a location, on bad syntax. The result is not yet verified.
Graph parse_graph(std::string_view text);

}  // namespace strain
