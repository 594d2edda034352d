// Softmax and its relatives. Each subtracts the largest element, so that exp cannot overflow.
#include "compiler/operators/softmax.h"

#include "compiler/operators/formulas.h"
#include "compiler/operators/reductions.h"

namespace strain::compiler {
namespace {

Decomposition normalizing(Expr (*normalize)(Expr, const std::vector<int>&)) {
  return [normalize](const Operation& op) -> Results {
    const DType dtype = op.flag("half_to_float") ? DType::F32 : op.dtype(op.self().dtype);
    const Expr x = widen(cast(op.read("self"), dtype));
    // Eager takes any dtype when there is nothing to compute.
    if (x.is_empty()) return op.trace.define(cast(x, dtype));
    return op.trace.define(cast(normalize(x, Reduction(op).axes()), dtype));
  };
}

Expr plain_softmax(Expr x, const std::vector<int>& axes) { return softmax_over(x, axes); }

Expr safe_softmax(Expr x, const std::vector<int>& axes) {
  return softmax_over(x, axes, MaskedRow::Zero);
}

Results logsumexp(const Operation& op) {
  const Reduction over(op);
  const DType dtype = floating_type(op.self().dtype);
  const Expr x = widen(cast(op.read("self"), dtype));
  const Expr largest = over.fold(ScalarOp::Max, x);
  const Expr shift = select(is_infinite(largest), x.constant(0), largest);
  return over.result(log(sum_over(exp(x - over.spread(shift)), over.axes())) + shift, dtype);
}

}  // namespace

Expr softmax_over(Expr x, const std::vector<int>& axes, MaskedRow masked) {
  const Expr largest = reduce(ScalarOp::Max, x, axes);
  const auto unless_masked = [&](Expr row) {
    return masked == MaskedRow::Zero ? select(equal(largest, -infinity), x.constant(0), row) : row;
  };
  const Expr weights = exp(x - broadcast(unless_masked(largest), x.shape()));
  return weights * broadcast(unless_masked(1 / sum_over(weights, axes)), x.shape());
}

Expr log_softmax_over(Expr x, const std::vector<int>& axes) {
  const Expr shifted = x - broadcast(reduce(ScalarOp::Max, x, axes), x.shape());
  return shifted - broadcast(log(sum_over(exp(shifted), axes)), x.shape());
}

std::vector<Operator> softmax_operators() {
  return {
      {"softmax", "int", "self dim dtype", normalizing(plain_softmax)},
      {"_softmax", "default", "self dim half_to_float", normalizing(plain_softmax)},
      {"_safe_softmax", "default", "self dim dtype", normalizing(safe_softmax)},
      {"log_softmax", "int", "self dim dtype", normalizing(log_softmax_over)},
      {"_log_softmax", "default", "self dim half_to_float", normalizing(log_softmax_over)},
      {"logsumexp", "default", "self dim keepdim", logsumexp},
  };
}

}  // namespace strain::compiler
