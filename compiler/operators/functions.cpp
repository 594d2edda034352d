// Elementwise mathematical functions, rounding and activations.
#include <cmath>
#include <numbers>

#include "compiler/operators/pointwise.h"

namespace strain::compiler {
namespace {

using enum Promotion;

Decomposition floating(ScalarOp op) {
  return unary(Floating, [op](Expr x) { return apply(op, x); });
}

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
Expr rsqrt(Expr x) { return 1 / apply(ScalarOp::Sqrt, x); }
Expr sigmoid(Expr x) { return 1 / (apply(ScalarOp::Exp, -x) + 1); }
Expr silu(Expr x) { return x / (apply(ScalarOp::Exp, -x) + 1); }
Expr relu(Expr x) { return maximum(x, x.constant(0)); }

Results gelu(const Operation& op) {
  using std::numbers::inv_sqrtpi;
  using std::numbers::sqrt2;
  const Pointwise pointwise(op, {op["self"]});
  const Expr x = pointwise[0];
  const Expr step = op.text("approximate") == "tanh"
                        ? apply(ScalarOp::Tanh, (x + x * x * x * 0.044715) * (sqrt2 * inv_sqrtpi))
                        : apply(ScalarOp::Erf, x * (sqrt2 / 2));
  return pointwise.result(x * 0.5 * (step + 1));
}

Results leaky_relu(const Operation& op) {
  const Pointwise pointwise(op, {op["self"]});
  const Expr x = pointwise[0];
  return pointwise.result(select(x > 0, x, x * op.scalar("negative_slope", x.dtype(), 0.01)));
}

Results hardtanh(const Operation& op) {
  const DType dtype = op.self().dtype;
  const Expr low = widen(op.scalar("min_val", dtype, -1));
  const Expr high = widen(op.scalar("max_val", dtype, 1));
  const Expr clamped = minimum(maximum(widen(op.read("self")), low), high);
  return op.trace.define(cast(clamped, dtype), strides_like(op.assume, op.self().layout));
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
      simple("erf", floating(ScalarOp::Erf)),
      simple("floor", rounding(ScalarOp::Floor)),
      simple("ceil", rounding(ScalarOp::Ceil)),
      simple("trunc", rounding(ScalarOp::Trunc)),
      simple("frac", unary(Common, frac)),
      simple("sigmoid", unary(Floating, sigmoid)),
      simple("silu", unary(Common, silu)),
      simple("relu", unary(Common, relu)),
      {"round", "default decimals", "self decimals", round_to_decimals, in_place},
      {"atan2", "default", "self other", binary(Floating, ScalarOp::Atan2), in_place},
      {"gelu", "default", "self approximate", gelu, in_place},
      {"leaky_relu", "default", "self negative_slope", leaky_relu, in_place},
      {"hardtanh", "default", "self min_val max_val", hardtanh, in_place},
  };
}

}  // namespace strain::compiler
