#include "compiler/frontend/assumptions.h"

#include <algorithm>

#include "compiler/errors.h"
#include "compiler/index/simplify.h"

namespace strain::compiler {

bool Assumptions::equal(const Index& left, const Index& right) {
  const Index gap = left - right;
  if (gap.is_constant()) return gap.constant() == 0;
  const int64_t value = signature_.hint(gap);
  if (value == 0) {
    add({gap, Guard::Relation::Zero});
  } else if (!proves_nonnegative((value > 0 ? gap : -gap) - 1)) {
    add({gap, Guard::Relation::NonZero});
  }
  return value == 0;
}

bool Assumptions::equal(const Indices& left, const Indices& right) {
  return std::ranges::equal(left, right,
                            [this](const Index& a, const Index& b) { return equal(a, b); });
}

bool Assumptions::less(const Index& left, const Index& right) {
  const bool is_less = signature_.hint(left) < signature_.hint(right);
  if (left.is_constant() && right.is_constant()) return is_less;
  const Index margin = is_less ? right - left - 1 : left - right;
  if (!proves_nonnegative(margin)) add({margin, Guard::Relation::NonNegative});
  return is_less;
}

int64_t Assumptions::fix(const Index& index) {
  const int64_t value = signature_.hint(index);
  if (!index.is_constant()) add({index - value, Guard::Relation::Zero});
  return value;
}

Index Assumptions::settle(const Index& size) {
  require(signature_.hint(size) >= 0, "a size is negative");
  if (signature_.hint(size) < 2) return fix(size);
  less(1, size);
  return size;
}

void Assumptions::add(Guard guard) {
  if (known_.insert(guard).second) signature_.guards.push_back(std::move(guard));
}

}  // namespace strain::compiler
