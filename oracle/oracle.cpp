#include "oracle/oracle.h"

#include <fmt/format.h>

#include <algorithm>

#include "oracle/comparison.h"
#include "oracle/evaluation.h"

namespace strain {
namespace {

/// Runs made at once each hold a copy of every tensor, so they come in rounds.
constexpr int runs_per_round = 8;
constexpr int quick_rounds = 4;
constexpr int thorough_rounds = 32;

Verdict verdict_on_failure(const Outcome& outcome) {
  if (outcome.status == Outcome::Status::Compiled)
    return Verdict::undecided(std::string(only_compiled));
  Verdict verdict{Verdict::Status::Finding, Kind::Crash, outcome.message, outcome.message,
                  outcome.log};
  if (outcome.status == Outcome::Status::Unsupported) verdict.status = Verdict::Status::Unsupported;
  if (outcome.status == Outcome::Status::Error) verdict.kind = Kind::Error;
  if (outcome.status == Outcome::Status::Memory) verdict.kind = Kind::Memory;
  if (outcome.status == Outcome::Status::Timeout) verdict.kind = Kind::Timeout;
  return verdict;
}

Comparison compare_calls(const Graph& graph, const Expectations& expected, const Outcome& outcome) {
  Comparison all;
  if (outcome.calls.size() != expected.size()) {
    all.add(
        {Kind::WrongShape, "",
         fmt::format("{} results came back for {} calls", outcome.calls.size(), expected.size())});
    return all;
  }
  for (size_t call = 0; call < expected.size(); ++call) {
    const CallResult* own = call < outcome.own_eager.size() ? &outcome.own_eager[call] : nullptr;
    Comparison one =
        compare_call(graph, expected[call], outcome.calls[call], own, outcome.promises);
    all.elements += one.elements;
    all.judged += one.judged;
    if (!one.mismatch) continue;
    if (expected.size() > 1) one.mismatch->detail.insert(0, fmt::format("in call {}, ", call + 1));
    all.add(std::move(*one.mismatch));
  }
  return all;
}

std::string why_unpredictable(const Expectations& expected) {
  for (const CallExpectation& call : expected) {
    if (!call.unpredictable.empty()) return call.unpredictable;
  }
  return "";
}

Verdict verdict_on_results(Graph& graph, const Inputs& inputs, Expectations& expected,
                           const Outcome& outcome, Rigor rigor) {
  Comparison comparison = compare_calls(graph, expected, outcome);
  for (int round = 1; round <= rounds_for(rigor); ++round) {
    if (!comparison.mismatch || !comparison.mismatch->may_be_rounding) break;
    add_round(expected, graph, inputs, round, outcome.promises);
    comparison = compare_calls(graph, expected, outcome);
  }

  Verdict verdict;
  if (comparison.mismatch) {
    verdict = {Verdict::Status::Finding, comparison.mismatch->kind, "",
               comparison.mismatch->detail};
    verdict.variable = comparison.mismatch->variable;
  } else if (comparison.judged == 0 && comparison.elements > 0) {
    verdict = Verdict::undecided("no element can be judged");
  }
  verdict.elements = comparison.elements;
  verdict.judged = comparison.judged;
  return verdict;
}

}  // namespace

Expectations expect(Graph& graph, const Inputs& inputs, const StatementHook& hook,
                    int disturbed_runs, uint64_t seed, Promises promises) {
  Evaluation evaluation(disturbed_runs, seed, promises.accuracy);
  evaluation.bind_parameters(graph, inputs.parameters);
  Expectations expected;
  for (size_t call = 0; call < graph.calls.size(); ++call) {
    try {
      evaluation.bind_arguments(graph.inputs, graph.calls[call].arguments, inputs.calls.at(call));
      for (Statement& statement : graph.statements) {
        if (hook) hook(statement);
        evaluation.execute(statement);
      }
      expected.push_back(evaluation.finish_call(graph, call));
    } catch (const InputError& error) {
      const std::string which = call == 0 ? "" : fmt::format("in call {}, ", call + 1);
      throw InputError(which + error.what(),
                       error.location().line != 0 ? error.location() : graph.calls[call].location);
    }
  }
  return expected;
}

int rounds_for(Rigor rigor) { return rigor == Rigor::Quick ? quick_rounds : thorough_rounds; }

void add_round(Expectations& expected, Graph& graph, const Inputs& inputs, int round,
               Promises promises) {
  const Expectations more = expect(graph, inputs, {}, runs_per_round, round, promises);
  for (size_t call = 0; call < expected.size(); ++call) expected[call].merge(more[call]);
}

Verdict judge(Graph graph, const Inputs& inputs, Expectations expected, const Outcome& outcome,
              Rigor rigor) {
  Verdict verdict = outcome.status == Outcome::Status::Finished
                        ? verdict_on_results(graph, inputs, expected, outcome, rigor)
                        : verdict_on_failure(outcome);
  const std::string unpredictable = why_unpredictable(expected);
  if (!unpredictable.empty() && verdict.status != Verdict::Status::Unsupported) {
    const int64_t elements = verdict.elements;
    verdict = Verdict::undecided(unpredictable);
    verdict.elements = elements;
  }
  verdict.notes = outcome.notes;
  return verdict;
}

}  // namespace strain
