// The errors that one disturbed run adds to f64 values, in imitation of a dtype's rounding.
#pragma once

#include <cmath>
#include <cstdint>

#include "graph/dtype.h"
#include "graph/random.h"

namespace strain {

/// The dtype that arithmetic on `dtype` is done in.
constexpr DType compute_dtype(DType dtype) {
  return is_floating(dtype) && size_of(dtype) < 4 ? DType::F32 : dtype;
}

/// The largest relative error of one rounding. In f64 half a unit would itself be rounded away.
inline double rounding_error(DType dtype) {
  return part_of(dtype) == DType::F64 ? epsilon_of(dtype) : epsilon_of(dtype) / 2;
}

/// What a tiny value can lose: all of a flushed subnormal, or half of the subnormals' spacing in a
/// dtype whose subnormals are normal in f32.
inline double underflow_error(DType dtype) {
  const bool is_flushed = row_of(dtype).exponent_bits >= row_of(DType::F32).exponent_bits;
  return smallest_normal(dtype) * (is_flushed ? 1 : epsilon_of(dtype) / 2);
}

/// The spread comes from a finite number of runs, so an honest result may lie somewhat outside it.
inline constexpr double spread_factor = 3;

struct Amplitude {
  double relative = 0;
  /// Applies to zero too.
  double absolute = 0;
  /// Applies to all but zero.
  double underflow = 0;

  /// For a part of a complex number of that modulus.
  Amplitude beside(double size) const {
    return {relative, absolute + (size < HUGE_VAL ? relative * size : 0), underflow};
  }
};

class Noise {
 public:
  explicit Noise(uint64_t seed) : random_(seed) {}

  double disturb(double value, const Amplitude& amplitude) {
    if (!std::isfinite(value)) return value;
    const double most = std::fabs(value) * amplitude.relative + amplitude.absolute +
                        (value == 0 ? 0 : amplitude.underflow);
    if (most == 0) return value;
    // Large errors are the likelier ones, so that few runs already show most of the spread.
    const uint64_t bits = random_.next();
    const double sign = static_cast<double>(bits & 2) - 1;
    return value + sign * most * std::sqrt(unit_interval(bits));
  }

  bool coin() { return (random_.next() & 1) != 0; }
  Noise fork() { return Noise(random_.next()); }

 private:
  Random random_;
};

}  // namespace strain
