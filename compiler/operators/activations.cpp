// Activation functions.
#include <numbers>

#include "compiler/errors.h"
#include "compiler/operators/formulas.h"
#include "compiler/operators/pointwise.h"
#include "compiler/operators/views.h"

namespace strain::compiler {
namespace {

using enum Promotion;

/// The operator that applies `formula` to "self" and to numbers among its other arguments.
Decomposition activation(Expr (*formula)(const Operation&, Expr)) {
  return [formula](const Operation& op) -> Results {
    const Pointwise x(op, {op["self"]});
    return x.result(formula(op, x[0]));
  };
}

Expr relu(Expr x) { return maximum(x, x.constant(0)); }
Expr silu(Expr x) { return x / (exp(-x) + 1); }
Expr mish(Expr x) { return x * apply(ScalarOp::Tanh, log1p(exp(x))); }
Expr hardsigmoid(Expr x) { return clamped(x + 3, 0, 6) / 6; }
Expr hardswish(Expr x) { return x * clamped(x + 3, 0, 6) / 6; }

Expr gelu(const Operation& op, Expr x) {
  using std::numbers::inv_sqrtpi;
  using std::numbers::sqrt2;
  const Expr step = op.text("approximate") == "tanh"
                        ? apply(ScalarOp::Tanh, (x + x * x * x * 0.044715) * (sqrt2 * inv_sqrtpi))
                        : apply(ScalarOp::Erf, x * (sqrt2 / 2));
  return x * 0.5 * (step + 1);
}

Expr leaky_relu(const Operation& op, Expr x) {
  return select(x > 0, x, x * op.scalar("negative_slope", x.dtype(), 0.01));
}

Expr elu(const Operation& op, Expr x) {
  const auto number = [&](std::string_view name) { return op.scalar(name, x.dtype(), 1); };
  const Expr curve = apply(ScalarOp::Expm1, x * number("input_scale"));
  return select(x < 0, curve * (number("alpha") * number("scale")), x * number("scale"));
}

Expr selu(const Operation& op, Expr x) {
  return elu(op.with("alpha", 1.6732632423543772).with("scale", 1.0507009873554805), x);
}

Expr celu(const Operation& op, Expr x) {
  return elu(op.with("input_scale", 1 / op.real("alpha", 1)), x);
}

Expr softplus(const Operation& op, Expr x) {
  const Expr beta = op.scalar("beta", x.dtype(), 1);
  const Expr scaled = x * beta;
  return select(scaled > op.scalar("threshold", x.dtype(), 20), x, log1p(exp(scaled)) / beta);
}

Expr threshold(const Operation& op, Expr x) {
  return select(x <= op.scalar("threshold", x.dtype(), 0), op.scalar("value", x.dtype(), 0), x);
}

Expr hardshrink(const Operation& op, Expr x) {
  return select(abs(x) <= widen(op.scalar("lambd", op.self().dtype, 0.5)), x.constant(0), x);
}

Expr softshrink(const Operation& op, Expr x) {
  const Expr margin = op.scalar("lambd", x.dtype(), 0.5);
  return select(abs(x) <= margin, x.constant(0), select(x > 0, x - margin, x + margin));
}

Results hardtanh(const Operation& op) {
  const DType dtype = op.self().dtype;
  const Expr low = widen(op.scalar("min_val", dtype, -1));
  const Expr high = widen(op.scalar("max_val", dtype, 1));
  const Expr value = minimum(maximum(widen(op.read("self")), low), high);
  return op.trace.define(cast(value, dtype), strides_like(op.assume, op.self().layout));
}

Results relu6(const Operation& op) { return hardtanh(op.with("min_val", 0).with("max_val", 6)); }

Results log_sigmoid_of(const Operation& op) {
  return op.trace.define(cast(log_sigmoid(widen(op.read("self"))), op.self().dtype));
}

Results prelu(const Operation& op) {
  Tensor weight = op.tensor("weight");
  if (weight.rank() != op.self().rank()) {
    Indices shape(op.self().rank(), 1);
    if (shape.size() > 1) shape[1] = product(weight.shape());
    weight = reshaped(op.trace, weight, shape);
  }
  const Pointwise x(op, {op["self"], weight});
  return x.result(select(x[0] > 0, x[0], x[0] * x[1]));
}

Results glu(const Operation& op) {
  const Tensor& self = op.self();
  require(self.rank() > 0, "a dimension is out of range");
  const int dimension = op.dimension("dim", self.rank(), -1);
  require(op.assume.equal(mod(self.shape()[dimension], 2), 0), "an odd length is halved");
  const Index half = floor_div(self.shape()[dimension], 2);
  const Pointwise x(op, {narrowed(op.assume, self, dimension, 0, half),
                         narrowed(op.assume, self, dimension, half, half)});
  return x.result(x[0] * sigmoid(x[1]));
}

Results dropout(const Operation& op) {
  if (op.flag("train") && op.real("p", 0) != 0) throw Unsupported("an active dropout");
  return op.tensor(op.has("input") ? "input" : "self");
}

}  // namespace

std::vector<Operator> activation_operators() {
  constexpr InPlace in_place = InPlace::WritesElements;
  return {
      {"relu", "default", "self", unary(Common, relu), in_place},
      {"relu6", "default", "self", relu6, in_place},
      {"sigmoid", "default", "self", unary(Floating, sigmoid), in_place},
      {"silu", "default", "self", unary(Common, silu), in_place},
      {"mish", "default", "self", unary(Common, mish), in_place},
      {"hardsigmoid", "default", "self", unary(Common, hardsigmoid), in_place},
      {"hardswish", "default", "self", unary(Common, hardswish), in_place},
      {"hardtanh", "default", "self min_val max_val", hardtanh, in_place},
      {"log_sigmoid", "default", "self", log_sigmoid_of},
      {"gelu", "default", "self approximate", activation(gelu), in_place},
      {"leaky_relu", "default", "self negative_slope", activation(leaky_relu), in_place},
      {"elu", "default", "self alpha scale input_scale", activation(elu), in_place},
      {"selu", "default", "self", activation(selu), in_place},
      {"celu", "default", "self alpha", activation(celu), in_place},
      {"softplus", "default", "self beta threshold", activation(softplus)},
      {"threshold", "default", "self threshold value", activation(threshold), in_place},
      {"hardshrink", "default", "self lambd", activation(hardshrink)},
      {"softshrink", "default", "self lambd", activation(softshrink)},
      {"prelu", "default", "self weight", prelu},
      {"glu", "default", "self dim", glu},
      {"dropout", "default", "input p train", dropout},
      {"dropout_", "default", "self p train", dropout},
  };
}

}  // namespace strain::compiler
