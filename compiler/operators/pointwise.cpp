#include "compiler/operators/pointwise.h"

namespace strain::compiler {
namespace {

Pointwise promoted(const Operation& op, const Operand::List& operands, Promotion promotion) {
  const DType common = result_type(operands);
  return {op, operands, promotion == Promotion::Floating ? floating_type(common) : common};
}

}  // namespace

Pointwise::Pointwise(const Operation& op, const Operand::List& operands, std::optional<DType> dtype,
                     size_t unconverted)
    : trace_(op.trace), dtype_(dtype ? *dtype : result_type(operands)), unconverted_(unconverted) {
  std::vector<Layout> layouts;
  layouts.reserve(operands.size());
  for (size_t i = 0; i < operands.size(); ++i) {
    values_.push_back(trace_.read(operands[i]));
    Layout& layout = layouts.emplace_back(operands[i].layout());
    shape_ = broadcast_shapes(op.assume, shape_, layout.shape);
    // Eager converts an operand by copying it, and it is the copy's strides that count.
    if (i >= unconverted && operands[i].dtype() != dtype_) {
      layout.strides = strides_like(op.assume, layout);
    }
  }
  strides_ = elementwise_strides(op.assume, shape_, layouts);
}

Expr Pointwise::stored(size_t position) const {
  return spread(position < unconverted_ ? values_[position] : cast(values_[position], dtype_));
}

Expr Pointwise::precise(size_t position) const {
  const Expr& value = values_[position];
  if (value.rank() > 0) return (*this)[position];
  return cast(value, compute_dtype(dtype_));
}

Expr Pointwise::spread(Expr value) const {
  return value.rank() == 0 ? value : broadcast(value, shape_);
}

Tensor Pointwise::define(Expr value) const {
  return trace_.define(broadcast(value, shape_), strides_);
}

Decomposition unary(Promotion promotion, std::function<Expr(Expr)> function) {
  return [promotion, function = std::move(function)](const Operation& op) -> Results {
    const Pointwise x = promoted(op, {op["self"]}, promotion);
    return x.result(function(x[0]));
  };
}

Decomposition binary(Promotion promotion, std::function<Expr(Expr, Expr)> function) {
  return [promotion, function = std::move(function)](const Operation& op) -> Results {
    const Pointwise x = promoted(op, {op["self"], op["other"]}, promotion);
    return x.result(function(x[0], x[1]));
  };
}

Decomposition floating(ScalarOp op) {
  return unary(Promotion::Floating, [op](Expr x) { return apply(op, x); });
}

Decomposition binary(Promotion promotion, ScalarOp op) {
  return binary(promotion, [op](Expr a, Expr b) { return apply(op, a, b); });
}

}  // namespace strain::compiler
