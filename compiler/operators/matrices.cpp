// Matrix products, as sums of broadcast products that fusion turns into one kernel.
#include "compiler/errors.h"
#include "compiler/operators/registry.h"

namespace strain::compiler {
namespace {

Indices with_appended(Indices shape, std::initializer_list<Index> sizes) {
  shape.insert(shape.end(), sizes);
  return shape;
}

/// `x` over batch, rows, columns and depth, its last two dimensions going to those named.
Expr spread_matrix(Expr x, const Indices& shape, int first, int second) {
  const int added = static_cast<int>(shape.size()) - 1 - x.rank();
  Indices coordinates;
  for (int d = 0; d < x.rank() - 2; ++d) {
    coordinates.push_back(x.size(d) == 1 ? 0 : Index::variable(added + d));
  }
  coordinates.push_back(Index::variable(first));
  coordinates.push_back(Index::variable(second));
  return reindex(x, shape, std::move(coordinates));
}

/// `matmul`'s rules for vectors and batches. The result is in the compute dtype.
Expr multiply(Assumptions& assume, Expr left, Expr right) {
  require(left.rank() > 0 && right.rank() > 0, "a matrix product needs dimensions");
  // Eager lets this pass only when there is nothing to multiply, and has no one rule for the
  // result.
  if (left.dtype() != right.dtype()) throw Unsupported("matrices of different dtypes");
  const Expr a = widen(left.rank() == 1 ? reshape(left, {1, left.size(0)}) : left);
  const Expr b = widen(right.rank() == 1 ? reshape(right, {right.size(0), 1}) : right);
  const Index rows = a.size(a.rank() - 2);
  const Index depth = a.size(a.rank() - 1);
  const Index columns = b.size(b.rank() - 1);
  require(assume.equal(depth, b.size(b.rank() - 2)), "matrices do not fit");

  const auto batch_of = [](Expr x) {
    Indices shape = x.shape();
    shape.resize(shape.size() - 2);
    return shape;
  };
  Indices result = broadcast_shapes(assume, batch_of(a), batch_of(b));
  const Indices space = with_appended(result, {rows, columns, depth});
  const auto row = static_cast<int>(result.size());
  const int column = row + 1;
  const int inner = row + 2;
  const Expr products =
      spread_matrix(a, space, row, inner) * spread_matrix(b, space, inner, column);
  if (left.rank() > 1) result.push_back(rows);
  if (right.rank() > 1) result.push_back(columns);
  return reshape(reduce(ScalarOp::Add, products, {inner}), result);
}

Decomposition product_with(std::string_view other) {
  return [other](const Operation& op) -> Results {
    const Expr value = multiply(op.assume, op.read("self"), op.read(other));
    return op.trace.define(cast(value, op.self().dtype));
  };
}

/// Checks that `addend` can be broadcast to `value`, for every call.
Expr fitted(Assumptions& assume, Expr addend, Expr value) {
  broadcast_shapes(assume, value.shape(), addend.shape());
  return broadcast(widen(addend), value.shape());
}

Results addmm(const Operation& op) {
  Expr value = multiply(op.assume, op.read("mat1"), op.read("mat2"));
  const DType wide = value.dtype();
  value = value * op.scalar("alpha", wide, 1);
  // A beta of zero ignores the addend, NaNs and all.
  if (op.real("beta", 1) != 0) {
    value = value + fitted(op.assume, op.read("self"), value) * op.scalar("beta", wide, 1);
  }
  return op.trace.define(cast(value, op.self().dtype));
}

Results linear(const Operation& op) {
  const Expr weight = op.read("weight");
  require(weight.rank() == 1 || weight.rank() == 2, "a weight has the wrong rank");
  Expr value = multiply(op.assume, op.read("input"), transpose(weight, 0, weight.rank() - 1));
  if (op.has("bias"))
    value = value + fitted(op.assume, cast(op.read("bias"), value.dtype()), value);
  return op.trace.define(cast(value, weight.dtype()));
}

}  // namespace

std::vector<Operator> matrix_operators() {
  return {
      {"mm", "default", "self mat2", product_with("mat2")},
      {"bmm", "default", "self mat2", product_with("mat2")},
      {"mv", "default", "self vec", product_with("vec")},
      {"dot", "default", "self tensor", product_with("tensor")},
      {"matmul", "default", "self other", product_with("other")},
      {"addmm", "default", "self mat1 mat2 beta alpha", addmm, InPlace::WritesElements},
      {"linear", "default", "input weight bias", linear},
  };
}

}  // namespace strain::compiler
