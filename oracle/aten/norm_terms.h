// The large terms that cancel inside a norm. Disturbing x does not show their rounding errors where
// the mean and the scale move with it, as they do over one or two elements.
#pragma once

#include <vector>

#include "oracle/aten/step.h"

namespace strain::aten {

/// A norm may compute x * scale - mean * scale. This is the largest such term, or 0 for an operator
/// that subtracts no mean.
double largest_scaled_mean(const Step& step, const std::vector<at::Tensor>& operands);

/// Its backward pass may add up terms as large as gradient * scale and gradient * mean * scale^2.
/// This is their sum for a gradient of 1, in the shape of each operand that is normalized: x, or
/// both sides of a cosine. A variance and its root have the second term. Empty where no gradient is
/// needed, and for other operators.
std::vector<at::Tensor> norm_gradient_terms(const Step& step,
                                            const std::vector<at::Tensor>& operands);

/// A Euclidean distance may be the root of |x|^2 + |y|^2 - 2 x.y. This is the error that a relative
/// `rounding` of those terms gives the shortest distance, or 0 for other operators.
double error_of_shortest_distance(const Step& step, const std::vector<at::Tensor>& operands,
                                  double rounding);

}  // namespace strain::aten
