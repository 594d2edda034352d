// Planted faults: passes that sabotage a program, to measure what the fuzzer can catch. The
// compiler knows nothing of them; they reach it as Options::extra_passes.
#pragma once

#include <vector>

#include "compiler/options.h"

namespace strain::compiler {

/// Each is named by its pass.
const std::vector<ExtraPass>& faults();

void store_whole_tails(LoopProgram& program);
void make_results_contiguous(Program& program);
void drop_unaligned_offsets(Program& program);

}  // namespace strain::compiler
