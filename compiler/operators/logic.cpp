// Elementwise comparison, logic and selection.
#include <limits>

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
  const Pointwise y(op, {magnitude, Real{std::numeric_limits<double>::infinity()}});
  return y.mask(equal(y[0], y[1]));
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
  constexpr std::string_view any_order = "Tensor Scalar Scalar_Tensor";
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
      {"logical_and", "default", pair, logical(ScalarOp::And), in_place},
      {"logical_or", "default", pair, logical(ScalarOp::Or), in_place},
      {"logical_xor", "default", pair, logical(ScalarOp::Xor), in_place},
      {"logical_not", "default", "self", logical_not, in_place},
      {"bitwise_and", any_order, pair, binary(Common, ScalarOp::And), in_place},
      {"bitwise_or", any_order, pair, binary(Common, ScalarOp::Or), in_place},
      {"bitwise_xor", any_order, pair, binary(Common, ScalarOp::Xor), in_place},
      {"bitwise_not", "default", "self", unary(Common, [](Expr x) { return ~x; }), in_place},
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
