// On a few valid graphs, eager returns elements that it never wrote. What the heap held there would
// make a seed's graphs vary, and would pass for a result whenever all runs happened to agree.
#pragma once

#include "oracle/aten/taint.h"

namespace strain::aten {

/// The elements of a new result that both it and its undisturbed shadow leave as they were
/// allocated.
Mask unwritten_elements(const at::Tensor& declared, const at::Tensor& shadow);

}  // namespace strain::aten
