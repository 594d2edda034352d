#include "graph/rate.h"

#include <algorithm>

namespace strain {

int64_t Rate::runs_to_rule_out(double risk) const {
  constexpr int64_t most = 10'000;
  // Laplace's rule of succession. One that never repeated has still been seen once.
  const auto failures = static_cast<double>(std::max<int64_t>(failed, 1) + 1);
  auto passes = static_cast<double>(runs - failed + 1);
  int64_t needed = 0;
  for (double all_clean = 1; all_clean > risk && needed < most; ++needed, ++passes)
    all_clean *= passes / (passes + failures);
  return needed;
}

}  // namespace strain
