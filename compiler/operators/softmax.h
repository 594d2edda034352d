// Softmax, for the operators that are built on it. Values are in a compute dtype.
#pragma once

#include <vector>

#include "compiler/frontend/expr.h"

namespace strain::compiler {

/// What softmax gives for a row that holds nothing but negative infinity.
enum class MaskedRow : uint8_t { NaN, Zero };

Expr softmax_over(Expr x, const std::vector<int>& axes, MaskedRow masked = MaskedRow::NaN);
Expr log_softmax_over(Expr x, const std::vector<int>& axes);

}  // namespace strain::compiler
