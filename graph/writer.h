// All writing of files outside Strain's cache and scratch folders. A file is replaced in one step,
// and only if that loses nothing: it is empty, or it is as Strain left it (graph/seal.h).
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

#include "graph/graph.h"

namespace strain {

/// Its methods create folders as they need them, and throw EnvironmentError when they cannot write.
class Writer {
 public:
  using Path = std::filesystem::path;

  /// For what `-o` names. With `force`, it replaces anybody's file there.
  static Writer of_outputs(bool force = false) { return {"output", force, true}; }
  /// For the files of one kind of folder, such as "campaign", which no other writer replaces. They
  /// can be made again, so they are not synced.
  static Writer of_folder(std::string kind, bool force = false) {
    return {std::move(kind), force, false};
  }

  /// For many small files, on which syncing would spend most of the time.
  Writer without_syncing() const { return {owner_, force_, false}; }

  /// Whether it is a file that this writer made, and that nobody has edited.
  bool owns(const Path& path) const;

  /// Throws InputError if the file is somebody else's. Writing checks that too; this is for
  /// refusing before the work is done.
  void claim(const Path& path) const;
  void write(const Path& path, std::string_view content) const;
  /// Recordings go beside the graph, under a name that holds their digest.
  void write(const Path& path, Graph graph) const;

  /// For a file whose name the user did not choose: `path`, or if that is somebody else's, the
  /// first free one of STEM.strain.EXTENSION, STEM.strain-2.EXTENSION and so on. A file that holds
  /// just `content` is free.
  Path free_name(const Path& path, std::string_view content = {}) const;
  /// These write to `free_name(path)`, and return it.
  Path write_near(const Path& path, std::string_view content) const;
  Path write_near(const Path& path, Graph graph) const;

  /// Makes `files`, by their paths within `folder`, all that this writer has there. If one is
  /// refused, nothing has changed.
  void write_folder(const Path& folder, const std::map<Path, std::string>& files) const;
  /// Throws InputError unless the folder is missing or empty, or this writer has written there.
  void claim_folder(const Path& folder) const;

  /// Leaves a file that it does not own. A graph takes along recordings that no other one uses.
  void remove(const Path& path) const;

 private:
  Writer(std::string owner, bool force, bool syncs)
      : owner_(std::move(owner)), force_(force), syncs_(syncs) {}

  bool is_free(const Path& path, std::string_view content) const;
  void claim(const Path& path, std::string_view content) const;
  void put(const Path& path, std::string_view content) const;
  std::string put_recordings(const Path& path, Graph graph) const;

  std::string owner_;
  bool force_;
  bool syncs_;
};

/// Such as /dev/stdout or a pipe, which is written to and never replaced.
bool is_device(const std::filesystem::path& path);

/// Copies a file as it is, unless something is at `to` already.
void copy_if_missing(const std::filesystem::path& from, const std::filesystem::path& to);

/// For the cache and scratch folders only: it replaces whatever is there.
void write_private_file(const std::filesystem::path& path, std::string_view content);

/// Makes the folder's list of entries outlast a power cut.
void sync_folder(const std::filesystem::path& folder);

/// Whether it is what a writer leaves when its process is killed.
bool is_partial_file(const std::filesystem::path& path);

}  // namespace strain
