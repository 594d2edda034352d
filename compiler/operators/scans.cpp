// Running folds along a dimension, and the differences that undo a running sum.
#include "compiler/errors.h"
#include "compiler/operators/formulas.h"
#include "compiler/operators/reductions.h"
#include "compiler/operators/views.h"

namespace strain::compiler {
namespace {

Decomposition cumulative(ScalarOp join) {
  return [join](const Operation& op) -> Results {
    const DType dtype = sum_dtype(op);
    const Expr x = cast(op.read("self"), dtype);
    if (x.rank() == 0) return op.trace.define(x);
    const Expr wide = is_floating(dtype) ? cast(x, DType::F64) : x;
    return op.trace.define(cast(scan(join, wide, op.dimension("dim", x.rank())), dtype));
  };
}

/// Of equal elements, and of NaNs, the latest one counts.
Decomposition running_extreme(ScalarOp pick) {
  return [pick](const Operation& op) -> Results {
    const Tensor& self = op.self();
    const Expr x = widen(at_least_1d(op.read("self")));
    const int dimension = op.dimension("dim", x.rank());
    const Expr here = position(x.program(), x.shape(), Index::variable(dimension));
    const Expr is_record = equal(x, scan(pick, x, dimension)) | is_nan(x);
    const Expr places = scan(ScalarOp::Max, select(is_record, here, here.constant(0)), dimension);
    const Expr values = cast(gather_along(x, dimension, places), self.dtype);
    return std::vector{op.trace.define(reshape(values, self.shape())),
                       op.trace.define(reshape(places, self.shape()))};
  };
}

/// No one shift keeps every prefix from underflowing, so spans are doubled instead of scanned.
Results logcumsumexp(const Operation& op) {
  Expr x = widen(op.read("self"));
  if (x.rank() > 0 && !x.is_empty()) {
    const int dimension = op.dimension("dim", x.rank());
    const Index length = x.size(dimension);
    for (int64_t span = 1; op.assume.less(span, length); span *= 2) {
      x = log_add_exp(padded(x, dimension, span, length, x.constant(-infinity)), x);
    }
  }
  return op.trace.define(cast(x, op.self().dtype));
}

Results diff(const Operation& op) {
  Tensor x = op.self();
  require(x.rank() > 0, "a dimension is out of range");
  const int dimension = op.dimension("dim", x.rank(), -1);
  const int64_t times = op.integer("n", 1);
  if (times > 0 && (op.has("prepend") || op.has("append"))) {
    Operand::List parts = {op["prepend"], op["self"], op["append"]};
    std::erase_if(parts, [](const Operand& part) { return part.is<None>(); });
    x = call(op, "cat", {parts, dimension});
  }
  if (times == 0 || x.shape()[dimension] == 0) return call(op, "clone", {x});
  for (int64_t done = 0; done < times && x.shape()[dimension] != 0; ++done) {
    const Index length = x.shape()[dimension] - 1;
    x = call(op, x.dtype == DType::Bool ? "logical_xor" : "sub",
             {narrowed(op.assume, x, dimension, 1, length),
              narrowed(op.assume, x, dimension, 0, length)});
  }
  return x;
}

}  // namespace

std::vector<Operator> scan_operators() {
  constexpr InPlace in_place = InPlace::WritesElements;
  return {
      {"cumsum", "default", "self dim dtype", cumulative(ScalarOp::Add), in_place},
      {"cumprod", "default", "self dim dtype", cumulative(ScalarOp::Mul), in_place},
      {"cummax", "default", "self dim", running_extreme(ScalarOp::Max)},
      {"cummin", "default", "self dim", running_extreme(ScalarOp::Min)},
      {"logcumsumexp", "default", "self dim", logcumsumexp},
      {"diff", "default", "self n dim prepend append", diff},
  };
}

}  // namespace strain::compiler
