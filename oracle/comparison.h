// One call's result against its expectation: values and memory behaviour.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "graph/graph.h"
#include "graph/verdict.h"
#include "oracle/expectation.h"

namespace strain {

struct Mismatch {
  Kind kind;
  /// The output or input that it is about.
  std::string variable;
  std::string detail;
  /// Whether more disturbed runs could still excuse it.
  bool may_be_rounding = false;
  bool is_gross = false;
};

struct Comparison {
  /// The one whose kind comes first in precedence.
  std::optional<Mismatch> mismatch;
  Coverage coverage;
  /// As Verdict::strain.
  double strain = 0;

  void add(Mismatch other);
};

/// `own_eager` is the same call in the target's own eager mode, or null. It then decides layouts
/// and counts as an honest run, so that a change between releases is not blamed on the compiler.
/// Without `has_same_draws`, it decides layouts only.
Comparison compare_call(const Graph& graph, const CallExpectation& expected,
                        const CallResult& actual, const CallResult* own_eager,
                        Promises promises = {}, bool has_same_draws = true);

}  // namespace strain
