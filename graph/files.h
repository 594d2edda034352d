// Graphs and other files on disk.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "graph/graph.h"

namespace strain {

/// Reads, parses and verifies a graph and its recordings. An InputError names the file.
Graph load_graph(const std::filesystem::path& path);

/// Writes the graph, and beside it STEM.safetensors with the recordings that it uses, if any.
void save_graph(Graph graph, const std::filesystem::path& path);

/// Throws InputError when it cannot be read.
std::string read_file(const std::filesystem::path& path);

/// Replaces the file in one step, so that nobody sees half of it, and creates its folder.
/// Throws EnvironmentError.
void write_file(const std::filesystem::path& path, std::string_view content);

/// Whether it is what write_file leaves when its process is killed.
bool is_partial_file(const std::filesystem::path& path);

/// For a path that the build put into the program. Conda rewrites those in place on installing, so
/// their length must be measured at run time.
std::string built_in_path(const char* path);

/// Sorted; empty when there is no such folder.
std::vector<std::filesystem::path> entries_of(const std::filesystem::path& folder);

}  // namespace strain
