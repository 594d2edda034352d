// The folder that `export --as cuda` writes (docs/reference/cuda.md).
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "graph/allowance.h"
#include "graph/writer.h"
#include "targets/target.h"

namespace strain {

class CudaFolder {
 public:
  /// Throws InputError when `path` holds anything but an earlier export, unless it is forced.
  CudaFolder(std::filesystem::path path, bool force);

  /// `name` is made safe and unique. `launches.outcome` must be Finished.
  void add(const std::string& name, const Test& test, const Launches& launches,
           const std::vector<CallAllowance>& allowed);

  /// Writes it all, in the place of an earlier export. Until then nothing has changed.
  void finish();

 private:
  std::filesystem::path path_;
  Writer writer_;
  /// By their paths within the folder.
  std::map<std::filesystem::path, std::string> files_;
  std::set<std::string> names_;
  /// For each module, the lines of a unit that include it.
  std::vector<std::string> inclusions_;
};

}  // namespace strain
