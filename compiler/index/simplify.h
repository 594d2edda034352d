// Reasoning about index expressions from the ranges of their variables.
#pragma once

#include "compiler/index/index.h"

namespace strain::compiler {

/// In both functions, variable `k` lies in [0, extents[k]), and no extent is zero.

/// True only if `index` is never negative. False means that no proof was found.
bool proves_nonnegative(const Index& index, const Indices& extents = {});

/// An expression of equal value, without the divisions and clamps that the ranges make needless.
Index simplify(const Index& index, const Indices& extents);

}  // namespace strain::compiler
