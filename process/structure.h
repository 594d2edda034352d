// A graph as JSON, for workers that have no parser. docs/reference/protocol.md has the fields.
#pragma once

#include "graph/graph.h"
#include "process/message.h"

namespace strain {

Json structure_of(const Graph& graph);

}  // namespace strain
