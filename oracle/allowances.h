#pragma once

#include "graph/allowance.h"
#include "graph/inputs.h"

namespace strain {

/// One for each call. Nobody will add disturbed runs after a mismatch, so they are all made now.
/// Throws InputError when eager refuses the graph, or when nothing can be said about a call.
std::vector<CallAllowance> allowances_of(Graph graph, const Inputs& inputs);

}  // namespace strain
