// How often a failure shows, and so how many clean runs it takes to believe that it has gone.
#pragma once

#include <cstdint>

namespace strain {

struct Rate {
  static constexpr double usual_risk = 1e-4;

  /// So many of `runs` fresh runs showed it. Both are 0 if it has not been measured.
  int64_t failed = 0;
  int64_t runs = 0;

  bool is_flaky() const { return failed < runs; }

  /// The fewest runs that are all clean with at most that probability while the failure is still
  /// there. It allows for the error in the rate itself. At most 10,000.
  int64_t runs_to_rule_out(double risk = usual_risk) const;

  bool operator==(const Rate&) const = default;
};

}  // namespace strain
