// The graphs that a campaign keeps because each reached new code. Each file is named after its
// contents.
#pragma once

#include <filesystem>
#include <vector>

#include "graph/graph.h"

namespace strain {

std::filesystem::path working_corpus_of(const std::filesystem::path& campaign);

void keep_in_working_corpus(const std::filesystem::path& campaign, const Graph& graph);

/// The campaign's graphs, and the user's. Sorted; empty when there is no such folder.
std::vector<std::filesystem::path> files_of_working_corpus(const std::filesystem::path& campaign);

/// Removes the campaign's graphs that reach nothing which the others do not. Nothing is removed
/// until the choice is complete. Throws InputError when a campaign is using the folder.
void prune_working_corpus(const std::filesystem::path& campaign);

}  // namespace strain
