#include "fuzz/minimize.h"

#include "graph/builtins.h"

namespace strain {
namespace {

/// A batch saves start-up costs, but all that follows its first success is wasted.
constexpr size_t max_candidates_at_once = 3;

/// Eager has accepted the graph before, so a refusal now is not the user's mistake.
Verdict confirm_again(Checker& checker, Graph& graph) {
  try {
    return checker.confirm(graph);
  } catch (const InputError& error) {
    return Verdict::undecided(error.what());
  }
}

}  // namespace

std::optional<Failure> minimize(Checker& checker, const Failure& suspect,
                                Clock::time_point deadline,
                                const std::function<void(const Failure&)>& on_progress) {
  const auto reduce_and_confirm = [&](Failure start, RunMode mode) {
    const ReducerSetup setup{
        [&](std::vector<Graph>& candidates) { return checker.screen(candidates, mode); },
        [&](const Graph& graph) { return checker.reference().results_of(graph); },
        mode.plain ? 1 : std::min(checker.target().info().batch, max_candidates_at_once), deadline,
        on_progress};
    Failure reduced = reduce_failure(std::move(start), setup);
    reduced.verdict = confirm_again(checker, reduced.graph);
    return reduced;
  };
  std::vector<Graph> alone = {suspect.graph};
  if (is_same_failure(suspect.verdict, checker.screen(alone).front())) {
    Failure fast = reduce_and_confirm(suspect, {});
    if (is_same_failure(suspect.verdict, fast.verdict)) return fast;
  }
  // The fast path hides the failure, or led to one that the plain path does not have.
  Failure whole = suspect;
  whole.verdict = confirm_again(checker, whole.graph);
  if (!whole.verdict.is_finding()) return std::nullopt;
  const Failure plain = reduce_and_confirm(whole, {.plain = true});
  return is_same_failure(whole.verdict, plain.verdict) ? plain : whole;
}

std::vector<std::string> operator_names(const Graph& graph) {
  std::vector<std::string> names;
  for (const Statement& statement : graph.statements) {
    if (!builtin_of(statement)) names.push_back(statement.op);
  }
  return names;
}

}  // namespace strain
