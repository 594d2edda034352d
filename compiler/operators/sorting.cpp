// Sorting, order statistics and membership.
#include "compiler/errors.h"
#include "compiler/operators/formulas.h"
#include "compiler/operators/reductions.h"

namespace strain::compiler {
namespace {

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
Results msort(const Operation& op) { return sort(op.with("dim", 0)).tensors[0]; }

Results topk(const Operation& op) {
  const Expr x = at_least_1d(op.read("self"));
  const int dimension = op.dimension("dim", x.rank(), -1);
  const Index count = op.self().rank() == 0 ? 1 : op.assume.settle(op.index("k"));
  require(!op.assume.less(x.size(dimension), count), "more elements are chosen than exist");
  const Expr order = sorting_order(x, dimension, op.flag("largest", true));
  const Expr best = remapped(order, dimension, count, Index::variable(dimension));
  const Indices shape = op.self().rank() == 0 ? Indices{} : best.shape();
  return std::vector{op.trace.define(reshape(gather_along(x, dimension, best), shape)),
                     op.trace.define(reshape(best, shape))};
}

/// In each row of `x`, the element that sorting would put at `rank`, and where it is now.
Results element_of_rank(const Operation& op, Expr x, int dimension, Expr rank) {
  Indices shape = x.shape();
  shape[dimension] = 1;
  const Expr order = sorting_order(x, dimension, /*descending=*/false);
  const Expr place = gather_along(order, dimension, broadcast(rank, shape));
  if (!op.flag("keepdim") || op.self().rank() == 0) shape.erase(shape.begin() + dimension);
  return std::vector{op.trace.define(reshape(gather_along(x, dimension, place), shape)),
                     op.trace.define(reshape(place, shape))};
}

Results kthvalue(const Operation& op) {
  const Expr x = at_least_1d(op.read("self"));
  return element_of_rank(op, x, op.dimension("dim", x.rank(), -1), op.read("k") - 1);
}

/// NaNs sort last. Unless they are skipped, the first of them is the median.
Decomposition median(bool skips_nan) {
  return [skips_nan](const Operation& op) -> Results {
    const Expr x = op.has("dim") ? at_least_1d(op.read("self")) : flattened(op.read("self"));
    if (!op.has("dim") && x.is_empty()) {
      if (!is_floating(x.dtype())) throw Unsupported("the median of no integers");
      return op.trace.define(x.constant(not_a_number));
    }
    const int dimension = op.dimension("dim", x.rank());
    const Expr length = op.trace.read(x.size(dimension));
    const Expr numbers = is_floating(x.dtype())
                             ? sum_over(cast(~is_nan(widen(x)), DType::I64), {dimension})
                             : length;
    const Expr middle = (numbers - 1) / 2;
    const Expr rank = skips_nan ? middle : select(numbers < length, numbers, middle);
    const Results found = element_of_rank(op, x, dimension, rank);
    return op.has("dim") ? found : found.tensors[0];
  };
}

Decomposition isin(std::string_view elements, std::string_view candidates) {
  return [=](const Operation& op) -> Results {
    const DType dtype = result_type({op[elements], op[candidates]});
    const Expr x = widen(cast(op.read(elements), dtype));
    const Expr tests = widen(cast(flattened(op.read(candidates)), dtype));
    Indices pairs = x.shape();
    pairs.push_back(tests.size(0));
    const Expr matches =
        equal(reindex(x, pairs, variables(x.rank())), spread_along(tests, pairs, x.rank()));
    const Expr found = reshape(reduce(ScalarOp::Or, matches, {x.rank()}), x.shape());
    return op.trace.define(op.flag("invert") ? ~found : found);
  };
}

}  // namespace

std::vector<Operator> sorting_operators() {
  return {
      {"sort", "default stable", "self dim descending stable", sort},
      {"argsort", "default stable", "self dim descending stable", argsort},
      {"msort", "default", "self", msort},
      {"topk", "default", "self k dim largest sorted", topk},
      {"kthvalue", "default", "self k dim keepdim", kthvalue},
      {"median", "default dim", "self dim keepdim", median(false)},
      {"nanmedian", "default dim", "self dim keepdim", median(true)},
      {"isin", "Tensor_Tensor", "elements test_elements assume_unique invert",
       isin("elements", "test_elements")},
      {"isin", "Tensor_Scalar", "elements test_element assume_unique invert",
       isin("elements", "test_element")},
      {"isin", "Scalar_Tensor", "element test_elements assume_unique invert",
       isin("element", "test_elements")},
  };
}

}  // namespace strain::compiler
