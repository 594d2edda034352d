// Matrix products, as sums of broadcast products that fusion turns into one kernel.
#include "compiler/operators/matrices.h"

#include "compiler/errors.h"
#include "compiler/operators/registry.h"
#include "compiler/operators/shaping.h"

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

Decomposition product_with(std::string_view other) {
  return [other](const Operation& op) -> Results {
    const Expr value = multiply(op.assume, op.read("self"), op.read(other));
    return op.trace.define(cast(value, op.self().dtype));
  };
}

Decomposition add_product(std::string_view left, std::string_view right) {
  return [=](const Operation& op) -> Results {
    Expr value = multiply(op.assume, op.read(left), op.read(right));
    const DType wide = value.dtype();
    value = value * op.scalar("alpha", wide, 1);
    // A beta of zero ignores the addend, NaNs and all.
    if (op.real("beta", 1) != 0) {
      const Expr addend = stretched(op.assume, cast(op.read("self"), wide), value.shape());
      value = value + addend * op.scalar("beta", wide, 1);
    }
    return op.trace.define(cast(value, op.tensor(left).dtype));
  };
}

Results addmv(const Operation& op) {
  // With nothing to multiply, eager does not broadcast the addend.
  if (op.tensor("mat").layout.is_empty() && op.real("beta", 1) != 0) {
    const Expr beta = op.scalar("beta", op.self().dtype, 1);
    return call(op, "mul", {op["self"], op.trace.define(beta)});
  }
  return add_product("mat", "vec")(op);
}

Results linear(const Operation& op) {
  const Expr weight = op.read("weight");
  require(weight.rank() == 1 || weight.rank() == 2, "a weight has the wrong rank");
  Expr value = multiply(op.assume, op.read("input"), transpose(weight, 0, weight.rank() - 1));
  if (op.has("bias")) {
    value = value + stretched(op.assume, cast(op.read("bias"), value.dtype()), value.shape());
  }
  return op.trace.define(cast(value, weight.dtype()));
}

Results outer(const Operation& op) {
  const Tensor column = call(op, "reshape", {op["self"], Indices{product(op.self().shape()), 1}});
  return call(op, "mul", {column, op["vec2"]});
}

Results inner(const Operation& op) {
  const Expr left = op.read("self");
  Expr right = op.read("other");
  if (left.rank() == 0 || right.rank() == 0) return call(op, "mul", {op["self"], op["other"]});
  Indices shape = left.shape();
  shape.pop_back();
  for (int d = 0; d + 1 < right.rank(); ++d) shape.push_back(right.size(d));
  while (right.rank() > 2) right = merge_dimensions(right, 0);
  const Expr value = multiply(op.assume, left, transpose(right, 0, right.rank() - 1));
  return op.trace.define(reshape(cast(value, left.dtype()), shape));
}

}  // namespace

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

std::vector<Operator> matrix_operators() {
  constexpr InPlace in_place = InPlace::WritesElements;
  return {
      {"mm", "default", "self mat2", product_with("mat2")},
      {"bmm", "default", "self mat2", product_with("mat2")},
      {"mv", "default", "self vec", product_with("vec")},
      {"dot", "default", "self tensor", product_with("tensor")},
      {"matmul", "default", "self other", product_with("other")},
      {"outer", "default", "self vec2", outer},
      {"inner", "default", "self other", inner},
      {"addmm", "default", "self mat1 mat2 beta alpha", add_product("mat1", "mat2"), in_place},
      {"addmv", "default", "self mat vec beta alpha", addmv, in_place},
      {"baddbmm", "default", "self batch1 batch2 beta alpha", add_product("batch1", "batch2"),
       in_place},
      {"linear", "default", "input weight bias", linear},
  };
}

}  // namespace strain::compiler
