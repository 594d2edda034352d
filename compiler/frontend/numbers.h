// Python's numbers while a graph is decomposed.
#pragma once

#include "compiler/frontend/trace.h"
#include "graph/builtins.h"

namespace strain::compiler {

/// `item`: the one element of a tensor, as a number that only the kernels know.
Operand read_number(Trace& trace, const Operand& tensor);

/// One of Builtin::Arithmetic. What cannot stay symbolic is fixed, and so guarded.
Operand compute(Trace& trace, const BuiltinRow& row, const Operand::List& numbers);

}  // namespace strain::compiler
