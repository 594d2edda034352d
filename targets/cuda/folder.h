// The folder that `export --as cuda` writes (docs/cuda.md).
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "graph/allowance.h"
#include "targets/target.h"

namespace strain {

class CudaFolder {
 public:
  /// Throws InputError when `path` holds anything but an earlier export, which is replaced.
  explicit CudaFolder(std::filesystem::path path);

  /// `name` is made safe and unique. `launches.outcome` must be Finished.
  void add(const std::string& name, const Test& test, const Launches& launches,
           const std::vector<CallAllowance>& allowed);

  /// Writes the checker, and the files that nvcc compiles.
  void finish() const;

 private:
  std::filesystem::path path_;
  std::set<std::string> names_;
  /// For each module, the lines of a unit that include it.
  std::vector<std::string> inclusions_;
};

}  // namespace strain
