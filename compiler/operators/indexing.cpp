// Gathering and scattering along one dimension, at places given by data.
#include "compiler/errors.h"
#include "compiler/operators/formulas.h"
#include "compiler/operators/registry.h"
#include "compiler/operators/shaping.h"

namespace strain::compiler {
namespace {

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

Results take_along_dim(const Operation& op) {
  if (!op.has("dim")) return call(op, "take", {op["self"], call(op, "flatten", {op["indices"]})});
  const Expr x = at_least_1d(op.read("self"));
  const Expr index = at_least_1d(op.read("indices"));
  require(index.rank() == x.rank(), "an index has the wrong rank");
  const int dimension = op.dimension("dim", x.rank());
  Indices shape = x.shape();
  shape[dimension] = 1;
  shape = broadcast_shapes(op.assume, shape, index.shape());
  Indices coordinates = variables(x.rank());
  for (int d = 0; d < x.rank(); ++d) {
    if (x.size(d) == 1) coordinates[d] = 0;
  }
  // Eager wraps every index around, however far out it is.
  const Expr length = op.trace.read(x.size(dimension));
  const Expr rest = apply(ScalarOp::Rem, index, length);
  const Expr value =
      gather(x, coordinates, dimension, broadcast(select(rest < 0, rest + length, rest), shape));
  return op.trace.define(op.self().rank() == 0 ? reshape(value, {}) : value);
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

std::optional<ScalarOp> combiner_of(std::string_view name) {
  if (name.empty()) return std::nullopt;
  if (name == "add" || name == "sum" || name == "mean") return ScalarOp::Add;
  if (name == "multiply" || name == "prod") return ScalarOp::Mul;
  require(name == "amax" || name == "amin" || name == "max" || name == "min",
          "an unknown reduction");
  return name.ends_with("max") ? ScalarOp::Max : ScalarOp::Min;
}

/// "self" with `values` put at `index` along "dim", or joined by "reduce" to what is there.
Tensor scattered(const Operation& op, Expr values, Expr index) {
  const Tensor& self = op.self();
  if (index.is_empty()) return op.trace.define(op.read("self"));
  const std::optional<ScalarOp> combine = combiner_of(op.text("reduce"));
  const DType dtype = combine ? compute_dtype(self.dtype) : self.dtype;
  Expr x = cast(at_least_1d(op.read("self")), dtype);
  const int dimension = op.dimension("dim", x.rank());
  require_within(op.assume, index, x, dimension);
  const auto put = [&](Expr base, Expr items, std::optional<ScalarOp> join) {
    return scatter(base, broadcast(items, index.shape()), variables(base.rank()), dimension, index,
                   join);
  };
  const bool includes_self = op.flag("include_self", true);
  if (combine && !includes_self) x = put(x, neutral(x.program(), *combine, dtype), std::nullopt);
  x = put(x, cast(values, dtype), combine);
  if (op.text("reduce") == "mean") {
    const Expr one = x.constant(1);
    const Expr count = put(broadcast(x.constant(includes_self ? 1 : 0), x.shape()), one, combine);
    const Operand rounding = is_floating(dtype) ? Operand() : "floor";
    const Tensor divisor = op.trace.define(select(equal(count, 0), one, count));
    x = op.trace.read(call(op, "div", {op.trace.define(x), divisor, rounding}));
  }
  return op.trace.define(reshape(cast(x, self.dtype), self.shape()));
}

Results scatter_elements(const Operation& op) {
  const Expr index = at_least_1d(op.read("index"));
  if (index.is_empty()) return op.trace.define(op.read("self"));
  const Expr values = op.has("src") ? cropped(op.assume, at_least_1d(op.read("src")), index.shape())
                                    : op.scalar("value", op.self().dtype, 0);
  return scattered(op, values, index);
}

Results scatter_add(const Operation& op) { return scatter_elements(op.with("reduce", "add")); }

/// Puts each slice of "source" along "dim" at its "index".
Results scatter_slices(const Operation& op) {
  Expr source = at_least_1d(op.read("source"));
  const Expr index = at_least_1d(op.read("index"));
  const int dimension = op.dimension("dim", source.rank());
  require(op.assume.equal(index.size(0), source.size(dimension)), "an index has the wrong length");
  if (op.has("alpha")) source = widen(source) * widen(op.scalar("alpha", op.self().dtype, 1));
  return scattered(op, source, spread_along(index, source.shape(), dimension));
}

Results index_add(const Operation& op) { return scatter_slices(op.with("reduce", "add")); }

Results index_fill(const Operation& op) {
  const Tensor& self = op.self();
  const Expr x = at_least_1d(op.read("self"));
  const int dimension = op.dimension("dim", x.rank());
  Expr value = x;
  if (!x.is_empty()) {
    const Tensor none = call(op, "zeros", {x.size(dimension), DType::Bool});
    const Tensor yes = op.trace.define(constant(x.program(), DType::Bool, true));
    const Tensor chosen = call(op, "index_put", {none, Operand::List{op["index"]}, yes});
    value = select(spread_along(op.trace.read(chosen), x.shape(), dimension),
                   op.scalar("value", self.dtype, 0), x);
  }
  return op.trace.define(reshape(value, self.shape()), strides_like(op.assume, self.layout));
}

}  // namespace

std::vector<Operator> indexing_operators() {
  constexpr InPlace in_place = InPlace::WritesElements;
  return {
      {"take_along_dim", "default", "self indices dim", take_along_dim},
      {"index_select", "default", "self dim index", index_select},
      {"gather", "default", "self dim index sparse_grad", gather_elements},
      {"embedding", "default", "weight indices padding_idx scale_grad_by_freq sparse", embedding},
      {"scatter", "src reduce", "self dim index src reduce", scatter_elements, in_place},
      {"scatter", "value value_reduce", "self dim index value reduce", scatter_elements, in_place},
      {"scatter_add", "default", "self dim index src", scatter_add, in_place},
      {"scatter_reduce", "two", "self dim index src reduce include_self", scatter_elements,
       in_place},
      {"index_add", "default", "self dim index source alpha", index_add, in_place},
      {"index_copy", "default", "self dim index source", scatter_slices, in_place},
      {"index_reduce", "default", "self dim index source reduce include_self", scatter_slices,
       in_place},
      {"index_fill", "int_Scalar int_Tensor", "self dim index value", index_fill, in_place},
  };
}

}  // namespace strain::compiler
