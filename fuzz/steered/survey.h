// What graph files reach of a compiler that can tell.
#pragma once

#include <filesystem>
#include <vector>

#include "fuzz/checker.h"

namespace strain {

/// For each file, the places that no earlier one reached. Throws InputError when the target cannot
/// tell, or eager refuses a graph.
std::vector<Places> reach_of_files(Checker& checker,
                                   const std::vector<std::filesystem::path>& files);

}  // namespace strain
