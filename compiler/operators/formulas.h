// Elementwise formulas that several families share. They take values in a compute dtype.
#pragma once

#include <limits>

#include "compiler/frontend/expr.h"

namespace strain::compiler {

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

inline Expr exp(Expr x) { return apply(ScalarOp::Exp, x); }
inline Expr log(Expr x) { return apply(ScalarOp::Log, x); }
inline Expr log1p(Expr x) { return apply(ScalarOp::Log1p, x); }
inline Expr sqrt(Expr x) { return apply(ScalarOp::Sqrt, x); }
inline Expr rsqrt(Expr x) { return 1 / sqrt(x); }
inline Expr floor(Expr x) { return apply(ScalarOp::Floor, x); }

inline Expr abs(Expr x) {
  if (is_floating(x.dtype())) return apply(ScalarOp::Abs, x);
  return x.dtype() == DType::Bool ? x : select(x < 0, -x, x);
}

inline Expr is_infinite(Expr x) { return equal(abs(x), infinity); }

inline Expr clamped(Expr x, double low, double high) {
  return minimum(maximum(x, x.constant(low)), x.constant(high));
}

inline Expr sigmoid(Expr x) { return 1 / (exp(-x) + 1); }
inline Expr log_sigmoid(Expr x) { return minimum(x, x.constant(0)) - log1p(exp(-abs(x))); }

inline Expr log_add_exp(Expr a, Expr b) {
  return select(is_infinite(a) & equal(a, b), a, maximum(a, b) + log1p(exp(-abs(a - b))));
}

/// The value that `op` leaves all others as they are with, without dimensions.
inline Expr neutral(Program& program, ScalarOp op, DType dtype) {
  if (dtype == DType::Bool) {
    return constant(program, dtype, op == ScalarOp::Mul || op == ScalarOp::Min);
  }
  return {program, {.dtype = dtype, .constant = identity_of(op, dtype)}};
}

}  // namespace strain::compiler
