#pragma once

#include <span>

#include "compiler/ir/program.h"
#include "graph/graph.h"

namespace strain::compiler {

/// Turns a resolved graph into primitives, for calls that match `signature`, as `arguments` do.
/// The result still reads and writes storages. Throws Unsupported and Error.
Program decompose(const Graph& graph, Signature signature, std::span<const Value> arguments);

}  // namespace strain::compiler
