// Python's arithmetic on numbers and sizes.
#pragma once

#include <vector>

#include "graph/builtins.h"

namespace strain {

/// The part of builtin_table that is Builtin::Arithmetic.
std::vector<BuiltinRow> number_rows();

}  // namespace strain
