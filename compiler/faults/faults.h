// Planted faults: passes that sabotage a program, to measure what the fuzzer can catch. The
// compiler knows nothing of them; they reach it as Options::extra_passes, and so count as part of
// the stage that they follow, as a real bug would. docs/design/faults.md lists them.
#pragma once

#include <vector>

#include "compiler/options.h"

namespace strain::compiler {

/// Each is named by its pass.
const std::vector<ExtraPass>& faults();

/// Adds the faults of those names. Throws InputError for an unknown name, and for a fault in a
/// stage that the back end lacks.
void plant_faults(const std::vector<std::string>& names, Options& options);

// Each file ends in its table.
std::vector<ExtraPass> frontend_faults();
std::vector<ExtraPass> guard_faults();
std::vector<ExtraPass> view_faults();
std::vector<ExtraPass> fusion_faults();
std::vector<ExtraPass> vectorizer_faults();
std::vector<ExtraPass> planner_faults();
std::vector<ExtraPass> scale_faults();
std::vector<ExtraPass> cuda_faults();

}  // namespace strain::compiler
