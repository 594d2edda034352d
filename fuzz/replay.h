// Graph files against the verdicts that they expect.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "fuzz/checker.h"

namespace strain {

/// The `.graph` files at or under those paths, sorted. Throws InputError when a path has none.
std::vector<std::filesystem::path> find_graphs(const std::vector<std::string>& paths);

/// The verdicts that are right for a graph on that subject; empty when its `expect` lines name the
/// target but not this release or ISA, so that nothing is known.
std::vector<std::string> expected_verdicts(const Graph& graph, const Subject& subject,
                                           const std::vector<std::string>& faults);

}  // namespace strain
