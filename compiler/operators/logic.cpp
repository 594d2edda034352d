// Elementwise comparison, logic and selection.
#include "compiler/operators/formulas.h"
#include "compiler/operators/pointwise.h"

namespace strain::compiler {
namespace {

using enum Promotion;

Decomposition comparison(Expr (*compare)(Expr, Expr)) {
  return [compare](const Operation& op) -> Results {
    const Pointwise x(op, {op["self"], op["other"]});
    return x.mask(compare(x[0], x[1]));
  };
}

Decomposition logical(ScalarOp join) {
  return [join](const Operation& op) -> Results {
    const Pointwise x(op, {op["self"], op["other"]});
    return x.mask(apply(join, cast(x[0], DType::Bool), cast(x[1], DType::Bool)));
  };
}

Results logical_not(const Operation& op) {
  const Pointwise x(op, {op["self"]});
  return x.mask(equal(x[0], 0));
}

Results isnan(const Operation& op) {
  const Pointwise x(op, {op["self"]});
  return x.mask(is_nan(x[0]));
}

Results isinf(const Operation& op) {
  const Tensor& self = op.self();
  if (!is_floating(self.dtype)) {
    return op.trace.define(constant(op.trace.program, DType::Bool, false, self.shape()),
                           strides_like(op.assume, self.layout));
  }
  // Two steps, as in eager, since each has a say in the strides.
  const Pointwise x(op, {self});
  const Tensor magnitude = x.result(apply(ScalarOp::Abs, x[0]));
  const Pointwise y(op, {magnitude, infinity});
  return y.mask(equal(y[0], y[1]));
}

Results isfinite(const Operation& op) {
  const Tensor& self = op.self();
  if (!is_floating(self.dtype)) return call(op, "ones_like", {self, DType::Bool});
  const Tensor is_bounded = call(op, "ne", {call(op, "abs", {self}), infinity});
  return call(op, "mul", {call(op, "eq", {self, self}), is_bounded});
}

Decomposition test_of_floats(Expr (*test)(Expr)) {
  return [test](const Operation& op) -> Results {
    const Pointwise x(op, {op["self"]});
    return x.mask(test(cast(x[0], floating_type(x[0].dtype()))));
  };
}

Expr has_sign_bit(Expr x) { return apply(ScalarOp::CopySign, x.constant(1), x) < 0; }

Results nan_to_num(const Operation& op) {
  const DType dtype = op.self().dtype;
  Expr value = op.read("self");
  if (is_floating(dtype)) {
    const Expr x = widen(value);
    value = select(is_nan(x), op.scalar("nan", dtype, 0), value);
    value = select(equal(x, infinity), op.scalar("posinf", dtype, largest_finite(dtype)), value);
    value = select(equal(x, -infinity), op.scalar("neginf", dtype, -largest_finite(dtype)), value);
  }
  return op.trace.define(value, strides_like(op.assume, op.self().layout));
}

Decomposition ignoring_nan(ScalarOp pick) {
  return binary(Common, [pick](Expr a, Expr b) {
    return select(is_nan(a), b, select(is_nan(b), a, apply(pick, a, b)));
  });
}

Results heaviside(const Operation& op) {
  const Pointwise x(op, {op["self"], op["values"]});
  return x.result(select(equal(x[0], 0), x[1], cast(x[0] > 0, x[0].dtype())));
}

Results clamp(const Operation& op) {
  Operand::List operands = {op["self"]};
  for (const std::string_view bound : {"min", "max"}) {
    if (op[bound].is<Tensor>()) operands.push_back(op[bound]);
  }
  const Pointwise x(op, operands, result_type({op["self"], op["min"], op["max"]}));
  const auto limit = [&](std::string_view bound, size_t position) {
    return op[bound].is<Tensor>() ? x[position] : widen(op.scalar(bound, x.dtype(), 0));
  };
  Expr value = x[0];
  if (op.has("min")) value = maximum(value, limit("min", 1));
  if (op.has("max")) value = minimum(value, limit("max", operands.size() - 1));
  return x.result(value);
}

Results where(const Operation& op) {
  const DType dtype = result_type({op["self"], op["other"]});
  const Pointwise x(op, {op["condition"], op["self"], op["other"]}, dtype, 1);
  return x.result(select(cast(x.stored(0), DType::Bool), x.stored(1), x.stored(2)));
}

Results masked_fill(const Operation& op) {
  const Indices shape = broadcast_shapes(op.assume, op.self().shape(), op.tensor("mask").shape());
  const Expr mask = broadcast(op.read("mask"), shape);
  const Expr value = cast(op.read("value"), op.self().dtype);
  return op.trace.define(select(mask, value, broadcast(op.read("self"), shape)));
}

}  // namespace

std::vector<Operator> logic_operators() {
  constexpr InPlace in_place = InPlace::WritesElements;
  constexpr std::string_view either = "Tensor Scalar";
  constexpr std::string_view pair = "self other";
  return {
      {"eq", either, pair, comparison(equal), in_place},
      {"ne", either, pair, comparison(differs), in_place},
      {"lt", either, pair, comparison(operator<), in_place},
      {"le", either, pair, comparison(operator<=), in_place},
      {"gt", either, pair, comparison(operator>), in_place},
      {"ge", either, pair, comparison(operator>=), in_place},
      {"isnan", "default", "self", isnan},
      {"isinf", "default", "self", isinf},
      {"isfinite", "default", "self", isfinite},
      {"isposinf", "default", "self", test_of_floats([](Expr x) { return equal(x, infinity); })},
      {"isneginf", "default", "self", test_of_floats([](Expr x) { return equal(x, -infinity); })},
      {"signbit", "default", "self", test_of_floats(has_sign_bit)},
      {"logical_and", "default", pair, logical(ScalarOp::And), in_place},
      {"logical_or", "default", pair, logical(ScalarOp::Or), in_place},
      {"logical_xor", "default", pair, logical(ScalarOp::Xor), in_place},
      {"logical_not", "default", "self", logical_not, in_place},
      {"fmax", "default", pair, ignoring_nan(ScalarOp::Max)},
      {"fmin", "default", pair, ignoring_nan(ScalarOp::Min)},
      {"heaviside", "default", "self values", heaviside, in_place},
      {"nan_to_num", "default", "self nan posinf neginf", nan_to_num, in_place},
      {"maximum", "default", pair, binary(Common, ScalarOp::Max)},
      {"minimum", "default", pair, binary(Common, ScalarOp::Min)},
      {"max", "other out", pair, binary(Common, ScalarOp::Max)},
      {"min", "other out", pair, binary(Common, ScalarOp::Min)},
      {"clamp", "default Tensor", "self min max", clamp, in_place},
      {"clamp_min", "default Tensor", "self min", clamp, in_place},
      {"clamp_max", "default Tensor", "self max", clamp, in_place},
      {"where", "self ScalarSelf ScalarOther Scalar", "condition self other", where},
      {"masked_fill", either, "self mask value", masked_fill, in_place},
  };
}

}  // namespace strain::compiler
