// Shrinks a failing graph while it keeps failing in the same way.
#pragma once

#include <chrono>
#include <functional>
#include <vector>

#include "fuzz/reduce/passes.h"
#include "graph/verdict.h"

namespace strain {

struct Failure {
  Graph graph;
  Verdict verdict;
};

struct ReducerSetup {
  /// A verdict for each candidate, valid or not. It may resolve their overloads.
  std::function<std::vector<Verdict>(std::vector<Graph>&)> screen;
  reduce::Evaluate evaluate;
  /// How many candidates are worth screening at once.
  size_t batch = 1;
  std::chrono::steady_clock::time_point deadline = std::chrono::steady_clock::time_point::max();
  /// Told of each smaller failure, so that an interrupt loses nothing.
  std::function<void(const Failure&)> on_progress;
  /// Told of each candidate that fails in another way.
  std::function<void(const Failure&)> on_other;
  /// If it is given, a candidate that fails in the same way must pass this too.
  std::function<bool(const Graph&)> has_same_cause;
  /// For a slow target: a pass that has found nothing is tried again only once the operators have
  /// changed.
  bool is_thrifty = false;
};

/// The smallest failure found by the deadline; `failure` itself if there is none.
Failure reduce_failure(Failure failure, const ReducerSetup& setup);

/// Whether `other` is the same failure as `failure`, as far as a verdict can tell.
bool is_same_failure(const Verdict& failure, const Verdict& other);

}  // namespace strain
