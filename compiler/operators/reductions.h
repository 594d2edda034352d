// What the operators that fold dimensions share. Their results are contiguous.
#pragma once

#include "compiler/operators/registry.h"
#include "compiler/operators/shaping.h"

namespace strain::compiler {

/// The dimensions of "self" that an operation folds: those in "dim", or all if it names none.
class Reduction {
 public:
  explicit Reduction(const Operation& op, bool empty_means_all = true);

  const std::vector<int>& axes() const { return axes_; }

  Expr fold(ScalarOp op, Expr x) const { return reduce(op, x, axes_); }
  /// In f64 for floats.
  Expr sum(Expr x) const { return wide_sum(x, axes_); }
  /// A folded value at each of the elements that went into it.
  Expr spread(Expr folded) const { return broadcast(folded, shape_); }

  /// The row-major number of each element among those that it is folded with.
  Expr places() const;

  /// Drops the folded dimensions, unless the operation has "keepdim".
  Tensor result(Expr folded, DType dtype) const;

 private:
  const Operation& op_;
  Indices shape_;
  std::vector<int> axes_;
};

/// The operation's "dtype"; by default that of "self", with integers and bools as i64.
DType sum_dtype(const Operation& op);

}  // namespace strain::compiler
