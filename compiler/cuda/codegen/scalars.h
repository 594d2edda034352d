// Constants and scalar operations as CUDA C++, with the meanings of compiler/ir/lanes.h.
#pragma once

#include <array>
#include <string>

#include "compiler/ir/lanes.h"

namespace strain::compiler::cuda {

std::string integer_text(int64_t value);
std::string constant_text(DType dtype, Lane value);

/// `from` is the first operand's dtype and `to` the result's. The operands are names.
std::string operation_text(ScalarOp op, DType from, DType to,
                           const std::array<std::string, 3>& operands);

/// A lambda that applies `op` to two values.
std::string join_text(ScalarOp op, DType dtype);

}  // namespace strain::compiler::cuda
