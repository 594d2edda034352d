// The graphs that a guided campaign keeps because each reached new code. libFuzzer names each file
// after its contents.
#pragma once

#include <filesystem>
#include <vector>

#include "targets/catalog.h"

namespace strain {

std::filesystem::path working_corpus_of(const std::filesystem::path& campaign);

/// Sorted; empty when there is no such folder.
std::vector<std::filesystem::path> files_of_working_corpus(const std::filesystem::path& campaign);

/// Removes the graphs that reach nothing which the others do not. Nothing is removed until the
/// choice is complete. Throws InputError when a campaign is using the folder.
void prune_working_corpus(const std::filesystem::path& campaign, const TargetOptions& target);

}  // namespace strain
