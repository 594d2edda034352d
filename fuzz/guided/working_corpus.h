// The graphs that a guided campaign keeps because each reached new code. libFuzzer names each file
// after its contents.
#pragma once

#include <filesystem>
#include <vector>

namespace strain {

std::filesystem::path working_corpus_of(const std::filesystem::path& campaign);

/// libFuzzer's graphs, and the user's. Sorted; empty when there is no such folder.
std::vector<std::filesystem::path> files_of_working_corpus(const std::filesystem::path& campaign);

/// Removes libFuzzer's graphs that reach nothing which the others do not. Nothing is removed until
/// the choice is complete. Throws InputError when a campaign is using the folder.
void prune_working_corpus(const std::filesystem::path& campaign);

}  // namespace strain
