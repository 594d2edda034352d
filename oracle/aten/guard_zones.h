// Eager LibTorch overruns its own buffers on a few valid graphs. Left alone, that would spoil the
// expectation of some later graph, so the reference stops at once and is reported as the culprit.
#pragma once

#include "oracle/aten/tensors.h"

namespace strain::aten {

/// From now on, each tensor's storage has a zone on both sides that is checked when it is freed.
void install_guard_zones();

/// Aborts the process if a zone of one of these tensors has been written to.
void check_guard_zones(const Stack& values);

}  // namespace strain::aten
