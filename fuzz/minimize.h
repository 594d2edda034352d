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

/// The smallest graph found by the deadline whose failure is confirmed, with that verdict. A
/// failure that shows only at times is reduced too, and its graph gets a rate. If not even the
/// suspect fails in a fresh process, it comes back with a rate of 0 in at most `patience` runs.
Failure minimize(CheckerPool& pool, const Failure& suspect, Clock::time_point deadline,
                 const ReductionObserver& observer = {}, int64_t patience = 30);

/// Runs a confirmed failure some more times, and gives its verdict and its graph their rates.
void measure_rate(Checker& checker, Failure& failure, Clock::time_point deadline);

/// Keeps the smallest graph for each way of failing.
class OtherFailures {
 public:
  /// Its place in `all()`, if it is kept.
  std::optional<size_t> note(const Failure& failure);
  const std::vector<Failure>& all() const { return smallest_; }

 private:
  std::vector<Failure> smallest_;
};

}  // namespace strain
