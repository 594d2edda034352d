// What all elementwise operators share: broadcasting, type promotion and the result's strides.
#pragma once

#include "compiler/operators/registry.h"

namespace strain::compiler {

class Pointwise {
 public:
  /// Converts the operands to `dtype`, by default their result_type. The first `unconverted` keep
  /// their own dtype.
  Pointwise(const Operation& op, const Operand::List& operands,
            std::optional<DType> dtype = std::nullopt, size_t unconverted = 0);

  DType dtype() const { return dtype_; }

  /// An operand, broadcast, in the dtype that arithmetic is done in.
  Expr operator[](size_t position) const { return widen(stored(position)); }
  /// The same without widening, for operators that only move elements.
  Expr stored(size_t position) const;
  /// Like `[]`, but a single value is not first rounded to f16 or bf16, as in eager's mul and div.
  Expr precise(size_t position) const;

  /// `value` as a new tensor of the common dtype, or of bools.
  Tensor result(Expr value) const { return define(cast(value, dtype_)); }
  Tensor mask(Expr value) const { return define(cast(value, DType::Bool)); }

 private:
  Expr spread(Expr value) const;
  Tensor define(Expr value) const;

  Trace& trace_;
  DType dtype_;
  size_t unconverted_;
  std::vector<Expr> values_;
  Indices shape_;
  Indices strides_;
};

/// Whether integers and bools become f32, as for `sin` and `div`.
enum class Promotion : uint8_t { Common, Floating };

/// The operator that applies `function` to "self", or to "self" and "other".
Decomposition unary(Promotion promotion, std::function<Expr(Expr)> function);
Decomposition binary(Promotion promotion, std::function<Expr(Expr, Expr)> function);
Decomposition binary(Promotion promotion, ScalarOp op);
/// The function `op` of "self" as floats.
Decomposition floating(ScalarOp op);

}  // namespace strain::compiler
