#pragma once

#include <cstdint>
#include <filesystem>

#include "graph/descriptor.h"

namespace strain {

/// A private temporary folder, removed with its contents on destruction. If its process is killed,
/// the next one to make such a folder removes it.
class ScratchFolder {
 public:
  /// Throws EnvironmentError.
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const std::filesystem::path& path() const { return path_; }
  /// The room that its files take on disk.
  int64_t bytes() const;

 private:
  std::filesystem::path path_;
  Descriptor lock_;
};

/// Throws EnvironmentError when the disk of the temporary folders is all but full.
void require_temporary_space();

}  // namespace strain
