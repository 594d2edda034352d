// What a graph must do, and whether a result did it. docs/oracle.md explains the method.
#pragma once

#include <cstdint>
#include <functional>

#include "graph/graph.h"
#include "graph/inputs.h"
#include "graph/outcome.h"
#include "graph/verdict.h"
#include "oracle/expectation.h"

namespace strain {

/// Enough to agree with nearly every honest result; more are made only after a mismatch.
inline constexpr int first_disturbed_runs = 2;

/// Called before each statement runs in LibTorch, so that a crash can be traced to it.
using StatementHook = std::function<void(const Statement&)>;

/// Runs every call in eager LibTorch, and fills in the graph's overloads. Throws InputError,
/// located at the statement, when eager refuses the graph.
Expectations expect(Graph& graph, const Inputs& inputs, const StatementHook& hook = {},
                    int disturbed_runs = first_disturbed_runs, uint64_t seed = 0,
                    Promises promises = {});

enum class Rigor : uint8_t {
  /// For a reducer's candidates, whose last survivor is judged again.
  Quick,
  /// For anything that is reported.
  Thorough,
};

/// How many rounds of disturbed runs a mismatch must stand up to.
int rounds_for(Rigor rigor);

/// Widens the envelopes by round number `round`, counted from 1.
void add_round(Expectations& expected, Graph& graph, const Inputs& inputs, int round,
               Promises promises = {});

/// `expected` is what expect() gave for this graph and these inputs.
Verdict judge(Graph graph, const Inputs& inputs, Expectations expected, const Outcome& outcome,
              Rigor rigor);

}  // namespace strain
