// Which lines of compiler/ a set of graphs runs, by Clang's source-based coverage.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "process/codec.h"
#include "process/scratch.h"
#include "process/worker.h"

namespace strain {

struct LineCount {
  int64_t covered = 0;
  int64_t total = 0;
};

class CoverageMeter {
 public:
  /// Runs the test on one of our compiler's targets. What it reaches counts even if it crashes.
  void run(const std::string& target, const Test& test);

  /// Compiles it for CUDA and plans its launches, which takes a hundredth of a simulation.
  void compile_for_cuda(const Test& test);

  /// By path within compiler/, without faults/ and the GPU's driver layer. Throws
  /// EnvironmentError.
  std::map<std::string, LineCount> finish();

  /// After that: the annotated source as HTML, by file name.
  std::map<std::filesystem::path, std::string> pages();

 private:
  std::string report(const std::string& verb, const std::string& flag, const std::string& format);
  void ask(const std::string& target, const Message& request);

  ScratchFolder profiles_;
  std::map<std::string, Worker> workers_;
};

}  // namespace strain
