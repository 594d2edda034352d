// Sums, products, extremes and truth over dimensions.
#include "compiler/operators/reductions.h"

#include <algorithm>

namespace strain::compiler {
namespace {

Results sum(const Operation& op) {
  const Reduction over(op);
  const DType dtype = sum_dtype(op);
  return over.result(over.sum(cast(op.read("self"), dtype)), dtype);
}

Results prod(const Operation& op) {
  const Reduction over(op);
  const DType dtype = sum_dtype(op);
  return over.result(over.fold(ScalarOp::Mul, widen(cast(op.read("self"), dtype))), dtype);
}

Results nansum(const Operation& op) {
  const Reduction over(op);
  const DType dtype = sum_dtype(op);
  const Expr x = op.read("self");
  return over.result(over.sum(cast(select(is_nan(widen(x)), x.constant(0), x), dtype)), dtype);
}

Results trace(const Operation& op) { return call(op, "sum", {call(op, "diagonal", {op["self"]})}); }

Results count_nonzero(const Operation& op) {
  const Reduction over(op);
  return over.result(over.sum(cast(cast(op.read("self"), DType::Bool), DType::I64)), DType::I64);
}

Decomposition extreme(ScalarOp pick) {
  return [pick](const Operation& op) -> Results {
    const Reduction over(op);
    return over.result(over.fold(pick, widen(op.read("self"))), op.self().dtype);
  };
}

Results aminmax(const Operation& op) {
  return std::vector{extreme(ScalarOp::Min)(op).tensors[0], extreme(ScalarOp::Max)(op).tensors[0]};
}

/// The first place that holds the extreme, which is a NaN if there is any.
Expr place_of(const Reduction& over, Expr x, Expr extreme) {
  Expr matches = equal(x, over.spread(extreme));
  if (is_floating(x.dtype())) matches = matches | is_nan(x);
  const Expr nowhere = constant(x.program(), DType::I64, highest_integer(DType::I64));
  return over.fold(ScalarOp::Min, select(matches, over.places(), nowhere));
}

Decomposition place_of_extreme(ScalarOp pick) {
  return [pick](const Operation& op) -> Results {
    const Reduction over(op);
    const Expr x = widen(op.read("self"));
    return over.result(place_of(over, x, over.fold(pick, x)), DType::I64);
  };
}

Decomposition extreme_and_place(ScalarOp pick) {
  return [pick](const Operation& op) -> Results {
    const Reduction over(op);
    const Expr x = widen(op.read("self"));
    const Expr value = over.fold(pick, x);
    return std::vector{over.result(value, op.self().dtype),
                       over.result(place_of(over, x, value), DType::I64)};
  };
}

Decomposition truth(ScalarOp join) {
  return [join](const Operation& op) -> Results {
    const Reduction over(op, /*empty_means_all=*/false);
    const DType dtype = op.self().dtype == DType::U8 ? DType::U8 : DType::Bool;
    return over.result(over.fold(join, cast(op.read("self"), DType::Bool)), dtype);
  };
}

}  // namespace

Reduction::Reduction(const Operation& op, bool empty_means_all)
    : op_(op), shape_(op.self().shape()) {
  const int rank = op.self().rank();
  if (rank == 0) return;
  axes_ = op.dimensions("dim", rank);
  if (axes_.empty() && (empty_means_all || !op.has("dim"))) axes_ = axes_between(0, rank);
  std::ranges::sort(axes_);
}

Expr Reduction::places() const {
  Index place = 0;
  for (int axis : axes_) place = place * shape_[axis] + Index::variable(axis);
  return position(op_.trace.program, shape_, place);
}

Tensor Reduction::result(Expr folded, DType dtype) const {
  Indices shape = folded.shape();
  if (!op_.flag("keepdim")) {
    for (size_t i = axes_.size(); i-- > 0;) shape.erase(shape.begin() + axes_[i]);
  }
  return op_.trace.define(reshape(cast(folded, dtype), shape));
}

DType sum_dtype(const Operation& op) {
  return op.dtype(is_floating(op.self().dtype) ? op.self().dtype : DType::I64);
}

std::vector<Operator> reduction_operators() {
  constexpr std::string_view along = "self dim keepdim";
  constexpr std::string_view typed = "self dim keepdim dtype";
  return {
      {"sum", "default dim_IntList IntList", typed, sum},
      {"nansum", "default", typed, nansum},
      {"trace", "default", "self", trace},
      {"count_nonzero", "default dim_IntList", "self dim", count_nonzero},
      {"prod", "default dim_int int", typed, prod},
      {"amax", "default", along, extreme(ScalarOp::Max)},
      {"amin", "default", along, extreme(ScalarOp::Min)},
      {"max", "default unary", "self", extreme(ScalarOp::Max)},
      {"min", "default unary", "self", extreme(ScalarOp::Min)},
      {"max", "dim", along, extreme_and_place(ScalarOp::Max)},
      {"min", "dim", along, extreme_and_place(ScalarOp::Min)},
      {"argmax", "default", along, place_of_extreme(ScalarOp::Max)},
      {"argmin", "default", along, place_of_extreme(ScalarOp::Min)},
      {"any", "default all dim dims", along, truth(ScalarOp::Or)},
      {"all", "default all dim dims", along, truth(ScalarOp::And)},
      {"aminmax", "default", along, aminmax},
  };
}

}  // namespace strain::compiler
