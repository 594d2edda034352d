// Learns which operators a target supports, by giving it graphs of one operator.
#pragma once

#include "fuzz/fitting.h"

namespace strain {

/// Of the operators that `wanted` allows, those on which the target did anything but decline,
/// with their in-place forms. The graphs keep to `promised`. Answers are cached under the target's
/// `probe_key` as they come, so an interrupted probe goes on where it was.
std::vector<std::string> probe_operators(Checker& checker, const GeneratorSettings& wanted,
                                         const GeneratorSettings& promised, int jobs,
                                         const ProbeObserver& on_probe);

}  // namespace strain
