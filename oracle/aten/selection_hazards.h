// The hazards of operators that pick one of several candidates: tied indices and repeated writes.
#pragma once

#include "oracle/aten/shadow_run.h"
#include "oracle/aten/taint.h"

namespace strain::aten {

/// The elements of an index result that name one of several equal elements.
Mask tied_indices(const Step& step, const ShadowRun& before, size_t product);

/// Whether a pool's gradient could go to any of several equal elements.
bool pools_equal_elements(const Step& step, const ShadowRun& before);

/// The elements of a scatter's result that several source elements compete for.
Mask elements_written_twice(const Step& step);

}  // namespace strain::aten
