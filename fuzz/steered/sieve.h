// Tries many graphs in a target's first stages, which are quick, to find those that are worth the
// whole compiler's time (docs/guides/steering.md).
#pragma once

#include <deque>
#include <map>
#include <utility>

#include "fuzz/checker.h"

namespace strain {

/// It belongs to its checker's thread. The target must have the depths that are asked for.
class Sieve {
 public:
  explicit Sieve(Checker& checker) : checker_(checker) {}

  /// These give a graph that was caught, now or earlier, if there is one. New graphs are drawn from
  /// `seed`. With a `parent`, they are its mutants.
  std::optional<Graph> next_operator(const GeneratorSettings& settings, uint64_t seed);
  std::optional<Graph> next_through_passes(const GeneratorSettings& settings, uint64_t seed,
                                           const Graph* parent);

  struct Counts {
    /// Tried, and not caught.
    int64_t passed = 0;
    /// The reference died or ran out of time while it made them.
    int64_t lost = 0;

    Counts operator+(Counts other) const { return {passed + other.passed, lost + other.lost}; }
  };
  /// Since the last call.
  Counts take_counts() { return std::exchange(counts_, {}); }

 private:
  void sift(const GeneratorSettings& settings, uint64_t seed, const Graph* parent, Depth depth,
            int graphs);
  std::optional<Graph> take_caught();
  bool is_news(const Graph& graph, const Verdict& verdict, Depth depth);

  Checker& checker_;
  std::deque<Graph> caught_;
  Counts counts_;
  std::map<std::pair<Kind, std::vector<std::string>>, int64_t> sightings_;
};

}  // namespace strain
