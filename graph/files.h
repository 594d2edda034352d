// Reading graphs and other files. graph/writer.h writes them.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "graph/graph.h"

namespace strain {

/// Reads, parses and verifies a graph and its recordings. An InputError names the file.
Graph load_graph(const std::filesystem::path& path);

/// The same for text that is in hand, whose recordings lie in that folder.
Graph parse_with_recordings(std::string_view text, const std::filesystem::path& folder);

/// Throws InputError when it cannot be read.
std::string read_file(const std::filesystem::path& path);

/// Whether its name ends in that extension, such as ".py", in either case.
bool has_extension(const std::filesystem::path& path, std::string_view extension);

/// For a path that the build put into the program. Conda rewrites those in place on installing, so
/// their length must be measured at run time.
std::string built_in_path(const char* path);

/// Sorted; empty when there is no such folder.
std::vector<std::filesystem::path> entries_of(const std::filesystem::path& folder);

}  // namespace strain
