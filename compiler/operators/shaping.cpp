#include "compiler/operators/shaping.h"

#include <numeric>
#include <ranges>

#include "compiler/errors.h"

namespace strain::compiler {

std::vector<int> axes_between(int first, int end) {
  std::vector<int> axes(std::max(end - first, 0));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

Expr at_least_1d(Expr x) { return x.rank() == 0 ? reshape(x, {1}) : x; }

Expr flattened(Expr x) { return reshape(x, {product(x.shape())}); }

Expr stretched(Assumptions& assume, Expr x, const Indices& shape) {
  const Expr result = broadcast(x, shape);
  const int added = result.rank() - x.rank();
  for (int d = 0; d < x.rank(); ++d) {
    require(x.size(d) == 1 || assume.equal(x.size(d), shape[added + d]), "shapes do not broadcast");
  }
  return result;
}

Expr spread_along(Expr vector, const Indices& shape, int dimension) {
  return reindex(at_least_1d(vector), shape, {Index::variable(dimension)});
}

Expr remapped(Expr x, int dimension, const Index& size, const Index& coordinate) {
  Indices shape = x.shape();
  Indices coordinates = variables(shape.size());
  shape[dimension] = size;
  coordinates[dimension] = coordinate;
  return reindex(x, std::move(shape), std::move(coordinates));
}

Expr gather_along(Expr x, int dimension, Expr index) {
  return gather(x, variables(x.rank()), dimension, index);
}

Expr split_dimension(Expr x, int dimension, const Index& outer, const Index& inner) {
  Indices shape = x.shape();
  shape[dimension] = inner;
  shape.insert(shape.begin() + dimension, outer);
  Indices coordinates = variables(shape.size());
  coordinates[dimension] = coordinates[dimension] * inner + coordinates[dimension + 1];
  coordinates.erase(coordinates.begin() + dimension + 1);
  return reindex(x, std::move(shape), std::move(coordinates));
}

Expr merge_dimensions(Expr x, int first) {
  Indices shape = x.shape();
  const Index inner = shape[first + 1];
  shape[first] = shape[first] * inner;
  shape.erase(shape.begin() + first + 1);
  if (x.is_empty() || x.size(first) == 1 || inner == 1) return reshape(x, shape);
  Indices coordinates = variables(shape.size());
  const Index merged = coordinates[first];
  coordinates[first] = mod(merged, inner);
  coordinates.insert(coordinates.begin() + first, floor_div(merged, inner));
  return reindex(x, std::move(shape), std::move(coordinates));
}

Expr is_negative(Program& program, const Indices& shape, const Index& index) {
  return position(program, shape, index) < 0;
}

Expr placed(Expr x, int dimension, const Index& start, const Index& total) {
  const Index inside = Index::variable(dimension) - start;
  return remapped(x, dimension, total, min(max(inside, 0), x.size(dimension) - 1));
}

Expr padded(Expr x, int dimension, const Index& start, const Index& total, Expr value) {
  if (start == 0 && total == x.size(dimension)) return x;
  Indices shape = x.shape();
  shape[dimension] = total;
  if (x.is_empty()) return broadcast(value, shape);
  const Index inside = Index::variable(dimension) - start;
  const Expr is_outside =
      is_negative(x.program(), shape, min(inside, x.size(dimension) - 1 - inside));
  return select(is_outside, value, placed(x, dimension, start, total));
}

namespace {

constexpr int64_t longest_chain = 1024;

Index elements_along(Expr x, const std::vector<int>& axes) {
  Index count = 1;
  for (const int axis : axes) count = count * x.size(axis);
  return count;
}

/// Adds up one axis at a time, and a long one in blocks, so that no chain of additions is long.
Expr staged_sum(Expr x, const std::vector<int>& axes) {
  for (const int axis : axes | std::views::reverse) {
    while (x.size(axis).is_constant() && x.size(axis).constant() > longest_chain) {
      const Index blocks = floor_div(x.size(axis) + longest_chain - 1, longest_chain);
      const Expr whole_blocks = padded(x, axis, 0, blocks * longest_chain, x.constant(0));
      const Expr terms = split_dimension(whole_blocks, axis, blocks, longest_chain);
      x = merge_dimensions(reduce(ScalarOp::Add, terms, {axis + 1}), axis);
    }
    x = reduce(ScalarOp::Add, x, {axis});
  }
  return x;
}

}  // namespace

Expr wide_sum(Expr x, const std::vector<int>& axes) {
  const Index terms = elements_along(x, axes);
  const bool is_short = terms.is_constant() && terms.constant() <= longest_chain;
  if (x.dtype() == DType::F64 && !is_short) return staged_sum(x, axes);
  return reduce(ScalarOp::Add, is_floating(x.dtype()) ? cast(x, DType::F64) : x, axes);
}

Expr sum_over(Expr x, const std::vector<int>& axes) { return cast(wide_sum(x, axes), x.dtype()); }

Expr mean_over(Expr x, const std::vector<int>& axes) {
  return cast(wide_sum(x, axes) / count_over(x, axes), x.dtype());
}

Expr count_over(Expr x, const std::vector<int>& axes) {
  const Index count = elements_along(x, axes);
  if (count.is_constant()) return constant(x.program(), DType::F64, count.constant());
  return cast(position(x.program(), {}, count), DType::F64);
}

}  // namespace strain::compiler
