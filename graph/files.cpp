#include "graph/files.h"

#include <fmt/format.h>
#include <unicode/ucnv.h>
#include <unicode/unistr.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/predicate.hpp>
#include <cstring>
#include <fstream>

#include "graph/parser.h"
#include "graph/printer.h"
#include "graph/safetensors.h"
#include "graph/verifier.h"

namespace strain {
namespace {

namespace fs = std::filesystem;

constexpr size_t max_text_bytes = size_t{64} << 20;
/// The most that inputs may take, and room for the header.
constexpr size_t max_recorded_bytes = max_input_bytes + max_text_bytes;

/// It may be a pipe or a device, whose size is not known beforehand.
std::string read_at_most(const fs::path& path, size_t limit) {
  std::error_code unknown;
  if (fs::is_directory(path, unknown)) throw InputError(path.string() + " is a folder, not a file");
  std::ifstream file(path, std::ios::binary);
  if (!file)
    throw InputError(fmt::format("cannot read {}: {}", path.string(), std::strerror(errno)));
  std::string content;
  if (const uintmax_t size = fs::file_size(path, unknown); !unknown)
    content.reserve(std::min<uintmax_t>(size, limit));
  std::array<char, 1 << 16> block{};
  while (file && content.size() < limit) {
    file.read(block.data(), block.size());
    content.append(block.data(), file.gcount());
  }
  return content;
}

/// As UTF-8, from whichever encoding its byte-order mark names.
std::string decoded(const std::string& bytes) {
  const auto size = static_cast<int32_t>(bytes.size());
  UErrorCode status = U_ZERO_ERROR;
  const char* encoding = ucnv_detectUnicodeSignature(bytes.data(), size, nullptr, &status);
  std::string text;
  return icu::UnicodeString(bytes.data(), size, encoding != nullptr ? encoding : "UTF-8")
      .toUTF8String(text);
}

void load_recordings(Graph& graph, const fs::path& folder) {
  if (graph.recordings_file.empty()) return;
  if (graph.recordings_file.find('/') != std::string::npos) {
    throw InputError("the recordings must lie in the graph's own folder");
  }
  const fs::path path = folder / graph.recordings_file;
  std::error_code missing;
  if (const uintmax_t size = fs::file_size(path, missing);
      fs::is_other(path, missing) || (!missing && size > max_recorded_bytes))
    throw InputError(graph.recordings_file + " is not a file of at most 8 GiB");
  const std::string content = read_file(path);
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

Graph parse_with_recordings(std::string_view text, const fs::path& folder) {
  Graph graph = parse_graph(text);
  verify(graph);
  load_recordings(graph, folder);
  return graph;
}

Graph load_graph(const fs::path& path) {
  const std::string text = read_at_most(path, max_text_bytes + 1);
  if (text.size() > max_text_bytes)
    throw InputError("it has more than 64 MiB of text").in_file(path.string());
  try {
    return parse_with_recordings(decoded(text), path.parent_path());
  } catch (const InputError& error) {
    throw error.in_file(path.string());
  }
}

std::string read_file(const fs::path& path) { return read_at_most(path, SIZE_MAX); }

bool has_extension(const fs::path& path, std::string_view extension) {
  return boost::algorithm::iequals(path.extension().string(), extension);
}

[[gnu::noinline]] std::string built_in_path(const char* path) { return path; }

std::vector<fs::path> entries_of(const fs::path& folder) {
  std::error_code missing;
  std::vector<fs::path> paths(fs::directory_iterator(folder, missing), {});
  std::ranges::sort(paths);
  return paths;
}

}  // namespace strain
