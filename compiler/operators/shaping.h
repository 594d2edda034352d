// Ways to rearrange and fold values that several families share. Dimensions count from the front.
#pragma once

#include <vector>

#include "compiler/frontend/assumptions.h"
#include "compiler/frontend/expr.h"

namespace strain::compiler {

/// From `first` up to, but without, `end`.
std::vector<int> axes_between(int first, int end);

/// Many operators treat a tensor without dimensions as one of shape [1].
Expr at_least_1d(Expr x);
Expr flattened(Expr x);

/// Like `broadcast`, but checks for every call that `x` fits.
Expr stretched(Assumptions& assume, Expr x, const Indices& shape);
/// A vector, repeated along every dimension of `shape` but one.
Expr spread_along(Expr vector, const Indices& shape, int dimension);

/// `x` with `dimension` of another `size`, whose elements come from `coordinate`.
Expr remapped(Expr x, int dimension, const Index& size, const Index& coordinate);
/// `index` has the rank of `x`.
Expr gather_along(Expr x, int dimension, Expr index);
/// One dimension as two, the second of size `inner`; and two neighbours as one.
Expr split_dimension(Expr x, int dimension, const Index& outer, const Index& inner);
Expr merge_dimensions(Expr x, int first);

Expr is_negative(Program& program, const Indices& shape, const Index& index);
/// `x` as the stretch of a longer dimension that begins at `start`. Outside that stretch its edge
/// is repeated, so that no load needs a condition.
Expr placed(Expr x, int dimension, const Index& start, const Index& total);
/// The same with `value` outside. What does not fit into `total` is cut off.
Expr padded(Expr x, int dimension, const Index& start, const Index& total, Expr value);

/// The sum of floats is an f64: one long chain of f32 additions would lose more than eager does.
Expr wide_sum(Expr x, const std::vector<int>& axes);
/// These two keep the dtype.
Expr sum_over(Expr x, const std::vector<int>& axes);
Expr mean_over(Expr x, const std::vector<int>& axes);
/// How many elements lie along `axes`, as an f64 without dimensions.
Expr count_over(Expr x, const std::vector<int>& axes);

}  // namespace strain::compiler
