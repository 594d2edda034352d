// One lane's libFuzzer process, seen from the supervisor.
#pragma once

#include <filesystem>
#include <optional>
#include <set>

#include "fuzz/checker.h"
#include "fuzz/minimize.h"
#include "graph/random.h"

namespace strain {

/// The fuzzer with the flags that choose its target. Throws InputError for one that it cannot hold.
Command guided_fuzzer(const TargetOptions& target);

class GuidedSearch {
 public:
  struct Result {
    /// The graph and its verdict, failing or not.
    Failure failure;
    /// False for a graph from the working corpus, which is run again to learn its coverage.
    bool is_fresh = false;
  };

  /// The first process spends up to `replay_time` on the graphs that are in `corpus` already. Each
  /// process gets `settings` as they are when it starts.
  GuidedSearch(Checker& checker, const GeneratorSettings& settings,
               const std::filesystem::path& corpus, uint64_t seed, Seconds replay_time);

  /// Runs one more input. A process that it kills is replaced, and the checker then judges the
  /// graph. Throws EnvironmentError when the fuzzer cannot start.
  Result next();

 private:
  void start();
  Result after_death(const Death& death);

  Checker& checker_;
  const GeneratorSettings& settings_;
  std::filesystem::path corpus_;
  Random seeds_;
  std::optional<Worker> worker_;
  /// What the process may still spend on the corpus, and what it has spent on new graphs.
  Seconds replay_time_;
  Seconds search_time_{0};
  /// Whether the process has got to its first new graph.
  bool is_searching_ = false;
  std::set<std::string> crashers_;
};

}  // namespace strain
