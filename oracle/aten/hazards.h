// Where one step has undefined or unspecified behaviour.
#pragma once

#include <vector>

#include "oracle/aten/shadow_run.h"
#include "oracle/aten/taint.h"

namespace strain::aten {

/// For each product of the step, the elements that no implementation is bound to. `before` must not
/// have replayed the step yet: it holds the operands as they were. Sets `has_wrapped` if an
/// overflow is left unmarked because the target promises to wrap around.
std::vector<Mask> find_hazards(const Step& step, const ShadowRun& before, bool& has_wrapped);

/// Whether it is of bools, and has a byte that is neither 0 nor 1. C++ gives that no meaning.
bool holds_stray_bools(const at::Tensor& tensor);

/// Whether the step's derivative asks if a NaN lies within a range. Eager's vector loops test for
/// "inside" and its scalar ones for "outside", so it has two answers.
bool tests_range_of_nan(const Step& step, const ShadowRun& before);

/// Eager's backward pass will negate an integer target in a dtype that does not hold the result.
bool derivative_wraps_target(const Step& step, const ShadowRun& before);

}  // namespace strain::aten
