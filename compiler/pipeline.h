#pragma once

#include <span>

#include "compiler/options.h"
#include "compiler/runtime/executable.h"
#include "graph/graph.h"

namespace strain::compiler {

/// `arguments` are those of a call that matches `signature`. Throws Unsupported and Error.
Executable compile(const Graph& graph, Signature signature, std::span<const Value> arguments,
                   const Options& options);

}  // namespace strain::compiler
