#pragma once

#include <filesystem>

namespace strain {

/// A private temporary folder, removed with its contents on destruction.
class ScratchFolder {
 public:
  /// Throws EnvironmentError.
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace strain
