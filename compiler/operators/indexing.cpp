// Operators that move elements to places given by data: sorting, gathering and scattering.
#include "compiler/errors.h"
#include "compiler/operators/registry.h"

namespace strain::compiler {
namespace {

/// These operators treat a tensor without dimensions as one of shape [1].
Expr at_least_1d(Expr x) { return x.rank() == 0 ? reshape(x, {1}) : x; }

Expr gather_along(Expr x, int dimension, Expr index) {
  return gather(x, variables(x.rank()), dimension, index);
}

/// The corner of `x` that has this shape.
Expr cropped(Assumptions& assume, Expr x, const Indices& shape) {
  require(std::ssize(shape) == x.rank(), "an index has the wrong rank");
  for (int d = 0; d < x.rank(); ++d) {
    require(!assume.less(x.size(d), shape[d]), "an index is larger than its tensor");
  }
  return reindex(x, shape, variables(shape.size()));
}

/// Checks that `index` is no larger than `x`, other than along `dimension`.
void require_within(Assumptions& assume, Expr index, Expr x, int dimension) {
  require(index.rank() == x.rank(), "an index has the wrong rank");
  for (int d = 0; d < x.rank(); ++d) {
    require(d == dimension || !assume.less(x.size(d), index.size(d)),
            "an index is larger than its tensor");
  }
}

/// A list of indices, repeated along every dimension of `shape` but one.
Expr spread_along(Expr index, const Indices& shape, int dimension) {
  return reindex(at_least_1d(index), shape, {Index::variable(dimension)});
}

Results sort(const Operation& op) {
  const Tensor& self = op.self();
  const Expr x = at_least_1d(op.read("self"));
  const int dimension = op.dimension("dim", self.rank(), -1);
  const Expr order = sorting_order(x, dimension, op.flag("descending"));
  const Indices strides = strides_like(op.assume, self.layout);
  const Expr values = gather_along(x, dimension, order);
  return std::vector{op.trace.define(reshape(values, self.shape()), strides),
                     op.trace.define(reshape(order, self.shape()), strides)};
}

Results argsort(const Operation& op) { return sort(op).tensors[1]; }

Results topk(const Operation& op) {
  const Expr x = at_least_1d(op.read("self"));
  const int dimension = op.dimension("dim", x.rank(), -1);
  Indices shape = op.self().shape();
  if (!shape.empty()) shape[dimension] = op.assume.settle(op.index("k"));
  const Expr order = sorting_order(x, dimension, op.flag("largest", true));
  const Expr best = shape.empty() ? order : cropped(op.assume, order, shape);
  return std::vector{op.trace.define(reshape(gather_along(x, dimension, best), shape)),
                     op.trace.define(reshape(best, shape))};
}

Results index_select(const Operation& op) {
  const Expr x = at_least_1d(op.read("self"));
  const Expr index = at_least_1d(op.read("index"));
  const int dimension = op.dimension("dim", x.rank());
  Indices shape = x.shape();
  shape[dimension] = index.size(0);
  const Expr value = gather_along(x, dimension, spread_along(index, shape, dimension));
  return op.trace.define(op.self().rank() == 0 ? reshape(value, {}) : value);
}

Results gather_elements(const Operation& op) {
  const Expr x = at_least_1d(op.read("self"));
  const Expr index = at_least_1d(op.read("index"));
  const Indices& shape = op.tensor("index").shape();
  if (index.is_empty()) return op.trace.define(constant(x.program(), x.dtype(), false, shape));
  const int dimension = op.dimension("dim", x.rank());
  require_within(op.assume, index, x, dimension);
  return op.trace.define(reshape(gather_along(x, dimension, index), shape));
}

Results embedding(const Operation& op) {
  const Expr weight = op.read("weight");
  const Expr indices = op.read("indices");
  require(weight.rank() == 2, "a weight has the wrong rank");
  Indices shape = indices.shape();
  shape.push_back(weight.size(1));
  const Expr rows = reindex(indices, shape, variables(indices.rank()));
  return op.trace.define(gather(weight, {0, Index::variable(indices.rank())}, 0, rows));
}

/// "self" with `values` put at `index` along "dim", or joined to what is there.
Tensor scattered(const Operation& op, Expr values, Expr index, std::optional<ScalarOp> combine) {
  const Tensor& self = op.self();
  const DType dtype = combine ? compute_dtype(self.dtype) : self.dtype;
  const Expr base = cast(at_least_1d(op.read("self")), dtype);
  const int dimension = op.dimension("dim", base.rank());
  require_within(op.assume, index, base, dimension);
  const Expr result =
      scatter(base, cast(values, dtype), variables(base.rank()), dimension, index, combine);
  return op.trace.define(reshape(cast(result, self.dtype), self.shape()));
}

Tensor scatter_elements(const Operation& op, std::optional<ScalarOp> combine) {
  const Expr index = at_least_1d(op.read("index"));
  if (index.is_empty()) return op.trace.define(op.read("self"));
  const Expr values = op.has("src")
                          ? cropped(op.assume, at_least_1d(op.read("src")), index.shape())
                          : broadcast(op.scalar("value", op.self().dtype, 0), index.shape());
  return scattered(op, values, index, combine);
}

Results scatter_or_reduce(const Operation& op) {
  if (!op.has("reduce")) return scatter_elements(op, std::nullopt);
  return scatter_elements(op, op.text("reduce") == "add" ? ScalarOp::Add : ScalarOp::Mul);
}

Results scatter_add(const Operation& op) { return scatter_elements(op, ScalarOp::Add); }

Results index_add(const Operation& op) {
  const Expr source = widen(at_least_1d(op.read("source")));
  const Expr index = at_least_1d(op.read("index"));
  const int dimension = op.dimension("dim", source.rank());
  require(op.assume.equal(index.size(0), source.size(dimension)), "an index has the wrong length");
  const Expr values = source * widen(op.scalar("alpha", op.self().dtype, 1));
  return scattered(op, values, spread_along(index, source.shape(), dimension), ScalarOp::Add);
}

}  // namespace

std::vector<Operator> indexing_operators() {
  constexpr InPlace in_place = InPlace::WritesElements;
  return {
      {"sort", "default stable", "self dim descending stable", sort},
      {"argsort", "default stable", "self dim descending stable", argsort},
      {"topk", "default", "self k dim largest sorted", topk},
      {"index_select", "default", "self dim index", index_select},
      {"gather", "default", "self dim index sparse_grad", gather_elements},
      {"embedding", "default", "weight indices padding_idx scale_grad_by_freq sparse", embedding},
      {"scatter", "src reduce", "self dim index src reduce", scatter_or_reduce, in_place},
      {"scatter", "value value_reduce", "self dim index value reduce", scatter_or_reduce, in_place},
      {"scatter_add", "default", "self dim index src", scatter_add, in_place},
      {"index_add", "default", "self dim index source alpha", index_add, in_place},
  };
}

}  // namespace strain::compiler
