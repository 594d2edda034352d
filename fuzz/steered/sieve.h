// Tries many graphs of one operator in a target's first stage, which is quick, to find one that is
// worth the whole compiler's time (docs/guides/steering.md).
#pragma once

#include <map>

#include "fuzz/checker.h"

namespace strain {

/// It belongs to its checker's thread. The target must have Depth::Operators.
class Sieve {
 public:
  explicit Sieve(Checker& checker) : checker_(checker) {}

  struct Result {
    /// One that fails seriously, if there was any.
    std::optional<PreparedTest> caught;
    /// How many others were tried.
    int64_t others = 0;
  };

  /// Draws the graphs from that seed and number.
  Result sift(const GeneratorSettings& settings, uint64_t seed, uint64_t number);

 private:
  bool is_news(const Graph& graph, Kind kind);

  Checker& checker_;
  std::map<std::pair<Kind, std::vector<std::string>>, int64_t> sightings_;
};

}  // namespace strain
