#pragma once

#include "graph/outcome.h"
#include "process/worker.h"

namespace strain {

/// The message of a worker that outgrew its limit.
inline constexpr std::string_view runaway_memory = "runaway memory";

/// Reads a dead worker's log. The message names the failure without addresses, sizes or process
/// numbers, so that one bug always gets one message.
Outcome outcome_of(const Death& death);

}  // namespace strain
