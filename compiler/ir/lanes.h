// What each scalar operation computes. Constant folding and the interpreter both run on this.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <string>

#include "compiler/ir/scalar_op.h"

namespace strain::compiler {

/// One element: the value of a bool or an integer, the bits of an f16 or a bf16, and for f32 and
/// f64 the bits of a double.
using Lane = int64_t;

inline double real_of(Lane lane) { return std::bit_cast<double>(lane); }
inline Lane lane_of(double real) { return std::bit_cast<Lane>(real); }

/// Between an f32's bits and its lane. Unlike a conversion, these leave a signalling NaN as it is.
inline Lane lane_of_f32_bits(uint32_t bits) {
  const auto value = std::bit_cast<float>(bits);
  if (!std::isnan(value)) return lane_of(value);
  return (Lane{bits >> 31} << 63) | (Lane{0x7ff} << 52) | (Lane{bits & 0x7fffff} << 29);
}

inline uint32_t f32_bits_of(Lane lane) {
  const double value = real_of(lane);
  if (!std::isnan(value)) return std::bit_cast<uint32_t>(static_cast<float>(value));
  return (lane < 0 ? 0xff800000 : 0x7f800000) | static_cast<uint32_t>((lane >> 29) & 0x7fffff);
}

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
