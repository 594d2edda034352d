#include "graph/writer.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <optional>
#include <random>

#include "graph/descriptor.h"
#include "graph/edits.h"
#include "graph/files.h"
#include "graph/printer.h"
#include "graph/safetensors.h"
#include "graph/seal.h"

namespace strain {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view partial_prefix = ".strain-partial-";
/// Strain writes nothing larger, so such a file need not be read to know whose it is.
constexpr uintmax_t max_own_bytes = uintmax_t{16} << 30;

std::optional<std::string> content_of(const fs::path& path) {
  std::error_code error;
  if (!fs::is_regular_file(path, error) || fs::file_size(path, error) > max_own_bytes)
    return std::nullopt;
  try {
    return read_file(path);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

bool is_missing(const fs::path& path) {
  std::error_code missing;
  return !fs::exists(fs::symlink_status(path, missing));
}

bool write_all(const Descriptor& file, std::initializer_list<std::string_view> parts) {
  for (std::string_view rest : parts) {
    while (!rest.empty()) {
      const ssize_t done = ::write(file.get(), rest.data(), rest.size());
      if (done < 0 && errno != EINTR) return false;
      rest.remove_prefix(std::max<ssize_t>(done, 0));
    }
  }
  return file.get() >= 0;
}

EnvironmentError cannot_write(const fs::path& path, int error) {
  return EnvironmentError(fmt::format("cannot write {}: {}", path.string(), std::strerror(error)));
}

/// A symbolic link stays, and what it points at is replaced.
void replace(const fs::path& named, std::initializer_list<std::string_view> parts, bool syncs) {
  std::error_code ignored;
  fs::path path = named;
  for (int links = 0; links < _POSIX_SYMLOOP_MAX && fs::is_symlink(path, ignored); ++links)
    path = path.parent_path() / fs::read_symlink(path);
  if (path.has_parent_path()) fs::create_directories(path.parent_path(), ignored);
  thread_local std::mt19937_64 random(std::random_device{}());
  const fs::path partial = path.parent_path() / fmt::format("{}{:016x}~", partial_prefix, random());
  const Descriptor file(open(partial.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (file.get() < 0) throw cannot_write(named, errno);
  if (struct stat old{}; stat(path.c_str(), &old) == 0) fchmod(file.get(), old.st_mode & 0777);
  if (write_all(file, parts) && (!syncs || fsync(file.get()) == 0) &&
      rename(partial.c_str(), path.c_str()) == 0)
    return;
  const int error = errno;
  unlink(partial.c_str());
  throw cannot_write(named, error);
}

/// The name of the recordings of a graph that Strain printed; empty if it has none.
std::string recordings_named_in(std::string_view text) {
  constexpr std::string_view start = "\nrecordings(\"";
  const size_t found = text.find(start);
  if (found == text.npos) return "";
  text.remove_prefix(found + start.size());
  return std::string(text.substr(0, text.find_first_of("\"/\n")));
}

/// Once the graph that was `text` has gone. The user may have kept a copy of it.
void remove_unused_recordings(const fs::path& graph, std::string_view text) {
  const std::string name = recordings_named_in(text);
  if (name.empty()) return;
  const fs::path folder = fs::absolute(graph).parent_path();
  for (const fs::path& other : entries_of(folder)) {
    const bool may_be_a_graph = other.filename().string().find(".graph") != std::string::npos;
    if ((may_be_a_graph || other.filename() == graph.filename()) &&
        content_of(other).value_or("").find(name) != std::string::npos)
      return;
  }
  std::error_code ignored;
  if (const std::optional<std::string> content = content_of(folder / name);
      content && name.find(digest_of(*content)) != std::string::npos)
    fs::remove(folder / name, ignored);
}

std::vector<fs::path> files_under(const fs::path& folder) {
  std::error_code missing;
  return {fs::recursive_directory_iterator(folder, missing), {}};
}

}  // namespace

bool Writer::owns(const Path& path) const {
  const std::optional<std::string> content = content_of(path);
  return content && has_seal(*content, owner_);
}

bool Writer::is_free(const Path& path, std::string_view content) const {
  const std::optional<std::string> present = content_of(path);
  if (std::error_code missing; !present) return !fs::exists(path, missing);
  return present->empty() || *present == content || has_seal(*present, owner_);
}

void Writer::claim(const Path& path, std::string_view content) const {
  if (std::error_code missing; fs::is_directory(path, missing))
    throw InputError(path.string() + " is a folder, not a file");
  if (force_ || is_device(path) || is_free(path, content)) return;
  throw InputError(path.string() +
                   " is not an earlier result of this command, or has been edited since. Choose "
                   "another name, or give --force to replace it");
}

void Writer::claim(const Path& path) const { claim(path, {}); }

void Writer::put(const Path& path, std::string_view content) const {
  if (is_device(path)) {
    if (!write_all(Descriptor(open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC)), {content}))
      throw cannot_write(path, errno);
    return;
  }
  const std::string seal = seal_for(content, owner_, path);
  const std::string before = content_of(path).value_or("");
  if (before.size() == content.size() + seal.size() && before.starts_with(content) &&
      before.ends_with(seal))
    return;
  replace(path, {content, seal}, syncs_);
  if (has_seal(before, owner_)) remove_unused_recordings(path, before);
}

/// Returns the graph's text.
std::string Writer::put_recordings(const Path& path, Graph graph) const {
  drop_unused_recordings(graph);
  if (graph.recordings.empty() || path == "/dev/null") return print_graph(graph);
  const std::string content = print_safetensors(graph.recordings);
  const Path stem = is_device(path) ? "recordings" : Path(path).replace_extension();
  std::string name = fmt::format("{}.{}", stem.string(), digest_of(content));
  while (!is_missing(name + ".safetensors") && content_of(name + ".safetensors") != content)
    name += '_';
  name += ".safetensors";
  if (is_missing(name)) replace(name, {content}, syncs_);
  graph.recordings_file = Path(name).filename().string();
  return print_graph(graph);
}

void Writer::write(const Path& path, std::string_view content) const {
  claim(path, content);
  put(path, content);
}

void Writer::write(const Path& path, Graph graph) const {
  claim(path, print_graph(graph));
  put(path, put_recordings(path, std::move(graph)));
}

fs::path Writer::free_name(const Path& path, std::string_view content) const {
  Path name = path;
  std::error_code missing;
  for (int number = 1; fs::is_symlink(name, missing) || !is_free(name, content); ++number) {
    name = Path(path).replace_extension(fmt::format(
        "strain{}{}", number == 1 ? "" : fmt::format("-{}", number), path.extension().string()));
  }
  return name;
}

fs::path Writer::write_near(const Path& path, std::string_view content) const {
  Path name = free_name(path, content);
  put(name, content);
  return name;
}

fs::path Writer::write_near(const Path& path, Graph graph) const {
  Path name = free_name(path, print_graph(graph));
  put(name, put_recordings(name, std::move(graph)));
  return name;
}

void Writer::claim_folder(const Path& folder) const {
  if (std::error_code missing; fs::exists(folder, missing) && !fs::is_directory(folder, missing))
    throw InputError(folder.string() + " is a file, not a folder");
  const std::vector<Path> entries = entries_of(folder);
  if (force_ || entries.empty() ||
      std::ranges::any_of(entries, [&](const Path& entry) { return owns(entry); }))
    return;
  throw InputError(fmt::format(
      "{} is not empty, and is no earlier {}. Choose another folder, or give --force to write "
      "into it",
      folder.string(), owner_));
}

void Writer::write_folder(const Path& folder, const std::map<Path, std::string>& files) const {
  claim_folder(folder);
  for (const auto& [name, content] : files) claim(folder / name, content);
  for (const auto& [name, content] : files) put(folder / name, content);
  for (const Path& path : files_under(folder)) {
    if (files.contains(path.lexically_relative(folder)) || !owns(path)) continue;
    remove(path);
    rmdir(path.parent_path().c_str());
  }
}

void Writer::remove(const Path& path) const {
  const std::string content = content_of(path).value_or("");
  std::error_code ignored;
  if (fs::is_symlink(path, ignored) || !has_seal(content, owner_)) return;
  fs::remove(path, ignored);
  remove_unused_recordings(path, content);
}

bool is_device(const fs::path& path) {
  std::error_code missing;
  // These lead to a regular file when the shell has redirected them.
  const bool names_a_stream = path == "/dev/stdout" || path == "/dev/stderr" ||
                              path.parent_path() == "/dev/fd" ||
                              path.parent_path() == "/proc/self/fd";
  return names_a_stream || fs::is_other(path, missing);
}

void copy_if_missing(const fs::path& from, const fs::path& to) {
  if (is_missing(to)) replace(to, {read_file(from)}, false);
}

void write_private_file(const fs::path& path, std::string_view content) {
  replace(path, {content}, false);
}

void sync_folder(const fs::path& folder) {
  fsync(Descriptor(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)).get());
}

bool is_partial_file(const fs::path& path) {
  const std::string name = path.filename().string();
  return name.starts_with(partial_prefix) && name.ends_with('~');
}

}  // namespace strain
