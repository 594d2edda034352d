// Answers questions about run-time sizes, and keeps each answer true with a guard.
#pragma once

#include <set>

#include "compiler/ir/signature.h"

namespace strain::compiler {

/// Each answer is the one that holds for the call being compiled. Unless it is certain for all
/// calls, the signature gains a guard, and a call that would answer otherwise is compiled anew.
class Assumptions {
 public:
  explicit Assumptions(Signature& signature) : signature_(signature) {}

  bool equal(const Index& left, const Index& right);
  bool equal(const Indices& left, const Indices& right);
  bool less(const Index& left, const Index& right);

  /// Gives up on keeping `index` symbolic.
  int64_t fix(const Index& index);

  /// `size` as a tensor's shape holds it: a constant if it is 0 or 1, and else known to be larger.
  Index settle(const Index& size);

 private:
  void add(Guard guard);

  Signature& signature_;
  std::set<Guard> known_;
};

}  // namespace strain::compiler
