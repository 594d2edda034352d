#pragma once

#include <span>

#include "compiler/ir/program.h"
#include "graph/graph.h"

namespace strain::compiler {

struct OperatorCall;

/// Sees each operator's call before it is decomposed, and may change it.
using Interceptor = std::function<void(OperatorCall&)>;

/// Turns a resolved graph into primitives, for calls that match `signature`, as `arguments` do.
/// The result still reads and writes storages. Throws Unsupported and Error.
Program decompose(const Graph& graph, Signature signature, std::span<const Value> arguments,
                  const Interceptor& intercept);

}  // namespace strain::compiler
