// Reductions of floats: means, variances, vector norms and distances.
#include <cmath>

#include "compiler/operators/formulas.h"
#include "compiler/operators/reductions.h"

namespace strain::compiler {
namespace {

Results mean(const Operation& op) {
  const Reduction over(op);
  const DType dtype = op.dtype(op.self().dtype);
  return over.result(mean_over(cast(op.read("self"), compute_dtype(dtype)), over.axes()), dtype);
}

Results nanmean(const Operation& op) {
  const Reduction over(op);
  const DType dtype = op.dtype(op.self().dtype);
  const Expr x = widen(cast(op.read("self"), dtype));
  const Expr total = over.sum(select(is_nan(x), x.constant(0), x));
  return over.result(total / over.sum(cast(~is_nan(x), x.dtype())), dtype);
}

/// In f64 throughout, as in eager, where the squares of f32 elements do not overflow.
Decomposition variance(bool takes_root, bool gives_mean) {
  return [=](const Operation& op) -> Results {
    const Reduction over(op);
    const DType dtype = op.self().dtype;
    const Expr x = cast(op.read("self"), DType::F64);
    const Expr center = mean_over(x, over.axes());
    const Expr deviation = x - over.spread(center);
    const Expr correction = op.scalar("correction", DType::F64, op.flag("unbiased", true) ? 1 : 0);
    const Expr freedom = maximum(count_over(x, over.axes()) - correction, x.constant(0));
    const Expr value = over.sum(deviation * deviation) / freedom;
    const Tensor spread = over.result(takes_root ? sqrt(value) : value, dtype);
    if (!gives_mean) return spread;
    return std::vector{spread, over.result(center, dtype)};
  };
}

Expr norm_of(const Reduction& over, Expr x, double order) {
  if (order == 0) return over.sum(cast(differs(x, 0), x.dtype()));
  if (order == 1) return over.sum(abs(x));
  if (order == 2) return sqrt(over.sum(x * x));
  if (order == infinity) return maximum(over.fold(ScalarOp::Max, abs(x)), x.constant(0));
  if (order == -infinity) return over.fold(ScalarOp::Min, abs(x));
  const Expr total = over.sum(apply(ScalarOp::Pow, abs(x), x.constant(order)));
  return apply(ScalarOp::Pow, total, total.constant(1 / order));
}

Results vector_norm(const Operation& op) {
  const Reduction over(op);
  const DType dtype = op.dtype(op.self().dtype);
  return over.result(norm_of(over, widen(cast(op.read("self"), dtype)), op.real("ord", 2)), dtype);
}

Results cosine_similarity(const Operation& op) {
  const DType dtype = result_type({op["x1"], op["x2"]});
  const Indices shape =
      broadcast_shapes(op.assume, op.tensor("x1").shape(), op.tensor("x2").shape());
  const Operand dimension = op.index("dim", 1);
  const auto direction = [&](std::string_view name) {
    const Tensor x = call(op, "expand", {call(op, "to.dtype", {op[name], dtype}), shape});
    const Tensor length = call(op, "linalg_vector_norm", {x, 2, dimension, true});
    return call(op, "div", {x, call(op, "clamp_min", {length, op.real("eps", 1e-8)})});
  };
  return call(op, "sum", {call(op, "mul", {direction("x1"), direction("x2")}), dimension});
}

Results pairwise_distance(const Operation& op) {
  const Tensor gap = call(op, "add", {call(op, "sub", {op["x1"], op["x2"]}), op.real("eps", 1e-6)});
  return call(op, "linalg_vector_norm", {gap, op.real("p", 2), -1, op.flag("keepdim")});
}

}  // namespace

std::vector<Operator> statistics_operators() {
  constexpr std::string_view typed = "self dim keepdim dtype";
  std::vector<Operator> rows = {
      {"mean", "default dim dtype", typed, mean},
      {"nanmean", "default", typed, nanmean},
      {"linalg_vector_norm", "default", "self ord dim keepdim dtype", vector_norm},
      {"cosine_similarity", "default", "x1 x2 dim eps", cosine_similarity},
      {"pairwise_distance", "default", "x1 x2 p eps keepdim", pairwise_distance},
  };
  for (const std::string_view name : {"var", "std", "var_mean", "std_mean"}) {
    const Decomposition decompose = variance(name.starts_with("std"), name.ends_with("mean"));
    rows.push_back({name, "default", "self unbiased", decompose});
    rows.push_back({name, "dim out", "self dim unbiased keepdim", decompose});
    rows.push_back({name, "correction", "self dim correction keepdim", decompose});
  }
  return rows;
}

}  // namespace strain::compiler
