// Elementwise arithmetic.
#include "compiler/errors.h"
#include "compiler/operators/formulas.h"
#include "compiler/operators/pointwise.h"

namespace strain::compiler {
namespace {

using enum Promotion;

Decomposition scaled_sum(ScalarOp join, std::string_view first, std::string_view second) {
  return [=](const Operation& op) -> Results {
    const Pointwise x(op, {op[first], op[second]});
    if (!op.has("alpha")) return x.result(apply(join, x[0], x[1]));
    // Eager subtracts by negating the number itself, and an integer has no negative zero.
    const Expr alpha = join == ScalarOp::Sub ? -op.read("alpha") : op.read("alpha");
    return x.result(x[0] + x[1] * widen(cast(alpha, x.dtype())));
  };
}

Results mul(const Operation& op) {
  const Pointwise x(op, {op["self"], op["other"]});
  return x.result(x[0] * x.precise(1));
}

/// Where the remainder of a truncating division has another sign than Python's.
Expr is_off_by_one(Expr rest, Expr divisor) {
  return differs(rest, 0) & ((rest < 0) ^ (divisor < 0));
}

Expr remainder(Expr a, Expr b) {
  const Expr rest = apply(ScalarOp::Rem, a, b);
  return select(is_off_by_one(rest, b), rest + b, rest);
}

Expr floor_quotient(Expr a, Expr b) {
  const Expr rest = apply(ScalarOp::Rem, a, b);
  const Expr quotient = a / b;
  if (!is_floating(a.dtype())) return select(is_off_by_one(rest, b), quotient - 1, quotient);
  // Flooring the quotient would be wrong where it has been rounded up to a whole number.
  const Expr truncated = (a - rest) / b;
  const Expr nearly_whole = select(is_off_by_one(rest, b), truncated - 1, truncated);
  const Expr below = apply(ScalarOp::Floor, nearly_whole);
  const Expr whole = select(nearly_whole - below > 0.5, below + 1, below);
  const Expr zero = apply(ScalarOp::CopySign, a.constant(0), quotient);
  return select(equal(b, 0), quotient, select(equal(nearly_whole, 0), zero, whole));
}

Results divide(const Operation& op, std::string_view mode) {
  const Operand::List operands = {op["self"], op["other"]};
  const DType common = result_type(operands);
  const Pointwise x(op, operands, mode.empty() ? floating_type(common) : common);
  if (mode == "floor") return x.result(floor_quotient(x[0], x.precise(1)));
  require(mode.empty() || mode == "trunc", "an unknown rounding mode");
  const Expr quotient = x[0] / x.precise(1);
  const bool truncates = !mode.empty() && is_floating(common);
  return x.result(truncates ? apply(ScalarOp::Trunc, quotient) : quotient);
}

Results div(const Operation& op) { return divide(op, op.text("rounding_mode")); }
Results floor_divide(const Operation& op) { return divide(op, "floor"); }

/// Eager's shortcuts are visible: pow(-inf, 0.5) is inf, but sqrt(-inf) is NaN.
std::optional<Expr> special_power(Expr x, double exponent, DType dtype) {
  if (exponent == 0) return x.constant(1);
  if (exponent == 1) return x;
  if (exponent == 2) return x * x;
  if (exponent == 3) return x * x * x;
  if (!is_floating(dtype) || dtype == DType::F16) return std::nullopt;
  if (exponent == 0.5) return apply(ScalarOp::Sqrt, x);
  if (exponent == -0.5) return 1 / apply(ScalarOp::Sqrt, x);
  if (exponent == -1) return 1 / x;
  if (exponent == -2) return 1 / (x * x);
  return std::nullopt;
}

Results power_of_number(const Operation& op, const Operand& exponent) {
  const Pointwise x(op, {op["self"]}, result_type({op["self"], exponent}));
  const double value = as_double(op.trace.fix(exponent));
  if (const std::optional<Expr> special = special_power(x[0], value, x.dtype())) {
    return x.result(*special);
  }
  return x.result(apply(ScalarOp::Pow, x[0], widen(cast(op.trace.read(exponent), x.dtype()))));
}

Results power_of_tensor(const Operation& op) {
  const Pointwise x(op, {op["self"], op["exponent"]});
  const Expr value = x.dtype() == DType::Bool ? x[0] | ~x[1] : apply(ScalarOp::Pow, x[0], x[1]);
  const Tensor result = x.result(value);
  return op["self"].is<Tensor>() ? result : op.trace.define(op.trace.read(result));
}

Results pow(const Operation& op) {
  return op["exponent"].is<Tensor>() ? power_of_tensor(op) : power_of_number(op, op["exponent"]);
}

Results square(const Operation& op) { return power_of_number(op, Index(2)); }

Expr sign(Expr x) {
  if (x.dtype() == DType::Bool) return x;
  return cast(x > 0, x.dtype()) - cast(x < 0, x.dtype());
}

Results lerp(const Operation& op) {
  Operand::List operands = {op["self"], op["end"]};
  const bool has_weights = op["weight"].is<Tensor>();
  if (has_weights) operands.push_back(op["weight"]);
  const Pointwise x(op, operands);
  const Expr weight = has_weights ? x[2] : op.scalar("weight", compute_dtype(x.dtype()), 0);
  const Expr span = x[1] - x[0];
  // Starting from the nearer end makes weights of 0 and 1 exact.
  return x.result(select(abs(weight) < 0.5, x[0] + weight * span, x[1] - span * (1 - weight)));
}

Results ldexp(const Operation& op) {
  const Tensor& self = op.self();
  if (is_floating(self.dtype) && !is_floating(op.tensor("other").dtype)) {
    const Pointwise x(op, {self, op["other"]}, self.dtype, 2);
    // In two halves, since the whole power may overflow where the product does not.
    const Expr exponent = cast(x.stored(1), DType::F64);
    const Expr half = floor(exponent * 0.5);
    const Expr value = cast(x[0], DType::F64) * apply(ScalarOp::Exp2, half) *
                       apply(ScalarOp::Exp2, exponent - half);
    const Tensor result = x.result(select(equal(x[0], 0), cast(x[0], DType::F64), value));
    if (!op.assume.equal(result.shape(), self.shape())) return result;
    return op.trace.define(op.trace.read(result), strides_like(op.assume, self.layout));
  }
  Operand base = 2.0;
  if (floating_type(self.dtype) != DType::F32) base = call(op, "scalar_tensor", {2.0, self.dtype});
  return call(op, "mul", {self, call(op, "pow", {base, op["other"]})});
}

Decomposition add_scaled(ScalarOp join) {
  return [join](const Operation& op) -> Results {
    const Pointwise x(op, {op["self"], op["tensor1"], op["tensor2"]});
    const Expr value = op.scalar("value", compute_dtype(x.dtype()), 1);
    return x.result(x[0] + apply(join, value * x[1], x[2]));
  };
}

}  // namespace

std::vector<Operator> arithmetic_operators() {
  constexpr InPlace in_place = InPlace::WritesElements;
  constexpr std::string_view either = "Tensor Scalar";
  constexpr std::string_view pair = "self other";
  constexpr std::string_view scaled = "self other alpha";
  constexpr std::string_view triple = "self tensor1 tensor2 value";
  return {
      {"add", either, scaled, scaled_sum(ScalarOp::Add, "self", "other"), in_place},
      {"sub", either, scaled, scaled_sum(ScalarOp::Sub, "self", "other"), in_place},
      {"rsub", either, scaled, scaled_sum(ScalarOp::Sub, "other", "self")},
      {"mul", either, pair, mul, in_place},
      {"div", "Tensor Scalar Tensor_mode Scalar_mode out_mode", "self other rounding_mode", div,
       in_place},
      {"floor_divide", "default Tensor Scalar", pair, floor_divide, in_place},
      {"remainder", "Tensor Scalar Scalar_Tensor", pair, binary(Common, remainder), in_place},
      {"fmod", either, pair, binary(Common, ScalarOp::Rem), in_place},
      {"pow", "Tensor_Tensor Tensor_Scalar Tensor Scalar", "self exponent", pow, in_place},
      {"square", "default", "self", square, in_place},
      {"neg", "default", "self", unary(Common, [](Expr x) { return -x; }), in_place},
      {"abs", "default", "self", unary(Common, abs), in_place},
      {"sign", "default", "self", unary(Common, sign), in_place},
      {"reciprocal", "default", "self", unary(Floating, [](Expr x) { return 1 / x; }), in_place},
      {"copysign", either, pair, binary(Floating, ScalarOp::CopySign), in_place},
      {"ldexp", "Tensor default", pair, ldexp, in_place},
      {"lerp", either, "self end weight", lerp, in_place},
      {"addcmul", "default", triple, add_scaled(ScalarOp::Mul), in_place},
      {"addcdiv", "default", triple, add_scaled(ScalarOp::Div), in_place},
  };
}

}  // namespace strain::compiler
