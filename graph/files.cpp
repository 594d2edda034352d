#include "graph/files.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstring>
#include <fstream>
#include <sstream>

#include "graph/edits.h"
#include "graph/parser.h"
#include "graph/printer.h"
#include "graph/safetensors.h"
#include "graph/verifier.h"

namespace strain {
namespace {

namespace fs = std::filesystem;

constexpr uintmax_t max_text_bytes = uintmax_t{64} << 20;

void load_recordings(Graph& graph, const fs::path& folder) {
  if (graph.recordings_file.empty()) return;
  if (graph.recordings_file.find('/') != std::string::npos) {
    throw InputError("the recordings must lie in the graph's own folder");
  }
  const std::string content = read_file(folder / graph.recordings_file);
  try {
    graph.recordings = parse_safetensors(content);
  } catch (const InputError& error) {
    throw error.in_file(graph.recordings_file);
  }
  for_each_tensor(graph, [&](const TensorSpec& tensor) {
    if (tensor.recording.empty()) return;
    const auto found = graph.recordings.find(tensor.recording);
    if (found == graph.recordings.end()) {
      throw InputError(fmt::format("{} has no \"{}\"", graph.recordings_file, tensor.recording),
                       tensor.location);
    }
    const Recording& recording = *found->second;
    if (recording.dtype != tensor.dtype ||
        std::ssize(recording.bytes) != element_count(tensor.shape) * size_of(tensor.dtype)) {
      throw InputError(fmt::format("\"{}\" is recorded as {}({})", tensor.recording,
                                   name_of(recording.dtype), print_shape(recording.shape)),
                       tensor.location);
    }
  });
}

}  // namespace

Graph load_graph(const fs::path& path) {
  std::error_code unknown;
  if (const uintmax_t size = fs::file_size(path, unknown); !unknown && size > max_text_bytes) {
    throw InputError("it has more than 64 MiB of text").in_file(path.string());
  }
  const std::string text = read_file(path);
  try {
    Graph graph = parse_graph(text);
    verify(graph);
    load_recordings(graph, path.parent_path());
    return graph;
  } catch (const InputError& error) {
    throw error.in_file(path.string());
  }
}

void save_graph(Graph graph, const fs::path& path) {
  drop_unused_recordings(graph);
  if (!graph.recordings.empty()) {
    const fs::path beside = fs::path(path).replace_extension(".safetensors");
    write_file(beside, print_safetensors(graph.recordings));
    graph.recordings_file = beside.filename().string();
  }
  write_file(path, print_graph(graph));
}

std::string read_file(const fs::path& path) {
  std::error_code unknown;
  if (fs::is_directory(path, unknown)) throw InputError(path.string() + " is a folder, not a file");
  const std::ifstream file(path, std::ios::binary);
  if (!file)
    throw InputError(fmt::format("cannot read {}: {}", path.string(), std::strerror(errno)));
  std::ostringstream content;
  content << file.rdbuf();
  return std::move(content).str();
}

void write_file(const fs::path& path, std::string_view content) {
  std::error_code error;
  if (path.has_parent_path()) fs::create_directories(path.parent_path(), error);
  // A device such as /dev/stdout must be written to, not replaced.
  const bool in_place = fs::is_other(path, error) || fs::is_symlink(path, error);
  const fs::path partial =
      in_place ? path : fs::path(fmt::format("{}.{}~", path.string(), gettid()));
  std::ofstream file(partial, std::ios::binary);
  file << content;
  file.close();
  error = file ? std::error_code() : std::error_code(errno, std::generic_category());
  if (!error && !in_place) fs::rename(partial, path, error);
  if (!error) return;
  std::error_code ignored;
  if (!in_place) fs::remove(partial, ignored);
  throw EnvironmentError(fmt::format("cannot write {}: {}", path.string(), error.message()));
}

}  // namespace strain
