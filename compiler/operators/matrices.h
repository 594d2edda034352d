// The matrix product, for the operators that are built on it.
#pragma once

#include "compiler/frontend/assumptions.h"
#include "compiler/frontend/expr.h"

namespace strain::compiler {

/// `matmul`'s rules for vectors and batches. The result is in the compute dtype.
Expr multiply(Assumptions& assume, Expr left, Expr right);

}  // namespace strain::compiler
