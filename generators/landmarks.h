// The values at which functions change their form: zeros, poles, kinks, ties, the ends of domains,
// and where an approximation hands over to the next. A range seldom gives any of them.
#pragma once

#include <vector>

#include "graph/graph.h"
#include "graph/random.h"

namespace strain {

/// The `values=` of a tensor with that many elements. `dtype` is not bool.
std::vector<Argument> draw_landmarks(DType dtype, int64_t elements, Random& random);

}  // namespace strain
