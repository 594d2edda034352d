// Elementwise mathematical functions and rounding.
#include <cmath>
#include <numbers>

#include "compiler/operators/formulas.h"
#include "compiler/operators/pointwise.h"

namespace strain::compiler {
namespace {

using enum Promotion;

Decomposition rounding(ScalarOp op) {
  return unary(Common, [op](Expr x) { return is_floating(x.dtype()) ? apply(op, x) : x; });
}

Results round_to_decimals(const Operation& op) {
  const Pointwise x(op, {op["self"]});
  if (!is_floating(x.dtype())) return x.result(x[0]);
  const auto decimals = static_cast<double>(op.integer("decimals"));
  const double scale = std::pow(10, std::fabs(decimals));
  if (decimals < 0) return x.result(apply(ScalarOp::Round, x[0] / scale) * scale);
  return x.result(apply(ScalarOp::Round, x[0] * scale) / scale);
}

Expr frac(Expr x) { return x - apply(ScalarOp::Trunc, x); }

Decomposition convert_angle(double factor) {
  return [factor](const Operation& op) -> Results {
    const DType dtype = floating_type(op.self().dtype);
    return op.trace.define(cast(widen(cast(op.read("self"), dtype)) * factor, dtype),
                           strides_like(op.assume, op.self().layout));
  };
}

}  // namespace

std::vector<Operator> function_operators() {
  constexpr InPlace in_place = InPlace::WritesElements;
  const auto simple = [](std::string_view name, Decomposition decompose) {
    return Operator{name, "default", "self", std::move(decompose), in_place};
  };
  return {
      simple("sqrt", floating(ScalarOp::Sqrt)),
      simple("rsqrt", unary(Floating, rsqrt)),
      simple("exp", floating(ScalarOp::Exp)),
      simple("exp2", floating(ScalarOp::Exp2)),
      simple("expm1", floating(ScalarOp::Expm1)),
      simple("log", floating(ScalarOp::Log)),
      simple("log2", floating(ScalarOp::Log2)),
      simple("log1p", floating(ScalarOp::Log1p)),
      simple("sin", floating(ScalarOp::Sin)),
      simple("cos", floating(ScalarOp::Cos)),
      simple("tanh", floating(ScalarOp::Tanh)),
      simple("log10", floating(ScalarOp::Log10)),
      simple("tan", floating(ScalarOp::Tan)),
      simple("asin", floating(ScalarOp::Asin)),
      simple("acos", floating(ScalarOp::Acos)),
      simple("atan", floating(ScalarOp::Atan)),
      simple("sinh", floating(ScalarOp::Sinh)),
      simple("cosh", floating(ScalarOp::Cosh)),
      simple("asinh", floating(ScalarOp::Asinh)),
      simple("acosh", floating(ScalarOp::Acosh)),
      simple("atanh", floating(ScalarOp::Atanh)),
      simple("deg2rad", convert_angle(std::numbers::pi / 180)),
      simple("rad2deg", convert_angle(180 / std::numbers::pi)),
      simple("floor", rounding(ScalarOp::Floor)),
      simple("ceil", rounding(ScalarOp::Ceil)),
      simple("trunc", rounding(ScalarOp::Trunc)),
      simple("frac", unary(Common, frac)),
      {"round", "default decimals", "self decimals", round_to_decimals, in_place},
      {"atan2", "default", "self other", binary(Floating, ScalarOp::Atan2), in_place},
      {"hypot", "default", "self other", binary(Floating, ScalarOp::Hypot), in_place},
  };
}

}  // namespace strain::compiler
