// From a suspect to a finding that can be reported: reduced on the fast path, confirmed on the
// plain one.
#pragma once

#include <optional>

#include "fuzz/checker.h"
#include "fuzz/reduce/reducer.h"

namespace strain {

using Clock = std::chrono::steady_clock;

inline Clock::time_point after(Seconds wait) {
  return Clock::now() + std::chrono::duration_cast<Clock::duration>(wait);
}

/// The smallest graph found by the deadline whose failure is confirmed, with that verdict. Nothing
/// when not even the suspect fails in a fresh process.
std::optional<Failure> minimize(Checker& checker, const Failure& suspect,
                                Clock::time_point deadline,
                                const std::function<void(const Failure&)>& on_progress = {});

/// The names of its ATen operators, in order.
std::vector<std::string> operator_names(const Graph& graph);

}  // namespace strain
