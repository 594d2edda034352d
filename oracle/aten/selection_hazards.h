// The hazards of operators that pick one of several candidates: tied indices and repeated writes.
#pragma once

#include "oracle/aten/shadow_run.h"
#include "oracle/aten/taint.h"

namespace strain::aten {

/// The elements of an index result that name one of several equal elements.
Mask tied_indices(const Step& step, const ShadowRun& before, size_t product);

/// Whether it is asked for several elements in no particular order, as by `sorted=False`.
bool leaves_order_open(const Step& step);

/// Whether a pool's or a quantile's gradient could go to any of several equal elements.
bool selects_among_equals(const Step& step, const ShadowRun& before);

/// The elements of a scatter's result that several source elements compete for.
Mask elements_written_twice(const Step& step);

/// The results of a test for equality whose sides are within rounding of each other. Sampling would
/// miss the one point at which the answer flips. The last of `runs` is the undisturbed one.
Mask near_equalities(const Step& step, const std::vector<ShadowRun>& runs);

}  // namespace strain::aten
