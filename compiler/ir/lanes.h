// What each scalar operation computes. Constant folding and the interpreter both run on this.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string>

#include "compiler/ir/scalar_op.h"

namespace strain::compiler {

/// One element: the value of a bool or an integer, the bits of an f16 or a bf16, and for f32 and
/// f64 the bits of a double.
using Lane = int64_t;

inline double real_of(Lane lane) { return std::bit_cast<double>(lane); }
inline Lane lane_of(double real) { return std::bit_cast<Lane>(real); }

/// `number` converted to `dtype`.
Lane make_lane(DType dtype, Number number);
std::string lane_text(DType dtype, Lane lane);

/// The value that leaves any other unchanged under Add, Mul, Min, Max, And or Or.
Lane identity_of(ScalarOp op, DType dtype);

/// Wraps. A negative exponent gives the truncated reciprocal, as in ATen.
int64_t integer_power(int64_t base, int64_t exponent);

/// Applies `op` to `count` lanes. `from` is the first operand's dtype and `to` the result's.
/// `result` may be one of the operands.
void compute_lanes(ScalarOp op, DType from, DType to, const std::array<const Lane*, 3>& operands,
                   Lane* result, int count);

}  // namespace strain::compiler
