// The verdict on one call of a program: its `judge` event (docs/reference/protocol.md).
#pragma once

#include "fuzz/pieces/piecewise.h"

namespace strain {

/// The answer to the event. `run` compiles a piece as the program would.
Json judge_call(Reference& reference, const RunTest& run, Message event);

}  // namespace strain
