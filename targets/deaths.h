#pragma once

#include "graph/outcome.h"
#include "process/worker.h"

namespace strain {

/// Reads a dead worker's log. The message names the failure without addresses, sizes or process
/// numbers, so that one bug always gets one message.
Outcome outcome_of(const Death& death);

}  // namespace strain
