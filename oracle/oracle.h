// What a graph must do, and whether a result did it. docs/design/oracle.md explains the method.
#pragma once

#include <cstdint>
#include <functional>

#include "graph/graph.h"
#include "graph/inputs.h"
#include "graph/outcome.h"
#include "graph/survey.h"
#include "graph/verdict.h"
#include "oracle/comparison.h"
#include "oracle/expectation.h"

namespace strain {

/// Enough to agree with nearly every honest result; more are made only after a mismatch.
inline constexpr int first_disturbed_runs = 2;

/// Called before each statement runs in LibTorch, so that a crash can be traced to it.
using StatementHook = std::function<void(const Statement&)>;

/// Runs every call in eager LibTorch, and fills in the graph's overloads. Throws InputError,
/// located at the statement, when eager refuses the graph and the graph does not say so.
Expectations expect(Graph& graph, const Inputs& inputs, const StatementHook& hook = {},
                    int disturbed_runs = first_disturbed_runs, uint64_t seed = 0,
                    Promises promises = {});

/// One for each call. Throws as `expect` does.
std::vector<Survey> survey(Graph& graph, const Inputs& inputs, const StatementHook& hook = {});

enum class Rigor : uint8_t {
  /// For a reducer's candidates, whose last survivor is judged again.
  Quick,
  /// For anything that is reported.
  Thorough,
};

/// How many more disturbed runs a mismatch must stand up to. Large graphs get fewer.
int64_t runs_for(Rigor rigor, const Expectations& expected, bool is_gross = false);

/// Widens the envelopes by round number `round`, counted from 1. Returns how many runs it had.
int add_round(Expectations& expected, Graph& graph, const Inputs& inputs, int round,
              Promises promises = {});

/// A verdict that is reached round by round, so that there is one to give at any time.
class Judgement {
 public:
  /// `expected` is what expect() gave for this graph and these inputs.
  Judgement(Graph graph, Inputs inputs, Expectations expected, Outcome outcome, Rigor rigor);

  /// Otherwise it has a mismatch that more disturbed runs could still excuse.
  bool is_final() const;
  void add_runs();
  int64_t runs() const { return first_disturbed_runs + more_runs_; }
  Verdict verdict() const;

 private:
  void compare();
  bool has_own_draws() const;

  Graph graph_;
  Inputs inputs_;
  Expectations expected_;
  Outcome outcome_;
  Rigor rigor_;
  Comparison comparison_;
  int rounds_ = 0;
  int64_t more_runs_ = 0;
};

/// The final verdict.
Verdict judge(Graph graph, const Inputs& inputs, Expectations expected, const Outcome& outcome,
              Rigor rigor);

}  // namespace strain
