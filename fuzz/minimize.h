// From a suspect to a finding that can be reported: reduced on the fast path, confirmed on the
// plain one.
#pragma once

#include <optional>

#include "fuzz/checker_pool.h"
#include "fuzz/reduce/reducer.h"

namespace strain {

using Clock = std::chrono::steady_clock;

inline Clock::time_point after(Seconds wait) {
  return Clock::now() + std::chrono::duration_cast<Clock::duration>(wait);
}

struct ReductionObserver {
  /// Each smaller failure.
  std::function<void(const Failure&)> on_progress;
  /// Each other failure that is met on the way, unconfirmed.
  std::function<void(const Failure&)> on_other;
};

/// The smallest graph found by the deadline whose failure is confirmed, with that verdict. Nothing
/// when not even the suspect fails in a fresh process.
std::optional<Failure> minimize(CheckerPool& pool, const Failure& suspect,
                                Clock::time_point deadline, const ReductionObserver& observer = {});

/// Keeps the smallest graph for each way of failing.
class OtherFailures {
 public:
  /// Its place in `all()`, if it is kept.
  std::optional<size_t> note(const Failure& failure);
  const std::vector<Failure>& all() const { return smallest_; }

 private:
  std::vector<Failure> smallest_;
};

/// The names of its ATen operators, in order.
std::vector<std::string> operator_names(const Graph& graph);

}  // namespace strain
