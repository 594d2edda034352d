#pragma once

#include <functional>

#include "compiler/frontend/trace.h"
#include "graph/graph.h"

namespace strain::compiler {

/// The results of a statement that is not an ATen operator. `evaluate` looks up its arguments.
Operand::List run_builtin(Trace& trace, const Statement& statement,
                          const std::function<Operand(const Argument&)>& evaluate);

}  // namespace strain::compiler
