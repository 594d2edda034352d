#include "fuzz/minimize.h"

#include "graph/builtins.h"

namespace strain {
namespace {

/// A batch saves start-up costs, but all that follows its first success is wasted.
constexpr size_t max_candidates_for_one_checker = 3;

/// Eager has accepted the graph before, so a refusal now is not the user's mistake.
Verdict confirm_again(Checker& checker, Graph& graph) {
  try {
    return checker.confirm(graph);
  } catch (const InputError& error) {
    return Verdict::undecided(error.what());
  }
}

class Minimizer {
 public:
  Minimizer(CheckerPool& pool, Clock::time_point deadline, const ReductionObserver& observer)
      : pool_(pool), checker_(pool.own()), deadline_(deadline), observer_(observer) {}

  std::optional<Failure> run(const Failure& suspect) {
    std::vector<Graph> alone = {suspect.graph};
    if (is_same_failure(suspect.verdict, checker_.screen(alone).front())) {
      Failure fast = reduce_in_place(suspect);
      if (is_same_failure(suspect.verdict, fast.verdict)) return fast;
    }
    // The fast path hides the failure, or led to one that the plain path does not have.
    Failure whole = suspect;
    whole.verdict = confirm_again(checker_, whole.graph);
    if (!whole.verdict.is_finding()) return std::nullopt;
    const Failure plain = reduce_and_confirm(whole, {.plain = true});
    return is_same_failure(whole.verdict, plain.verdict) ? plain : whole;
  }

 private:
  Failure reduce_and_confirm(Failure start, RunMode mode,
                             std::function<bool(const Graph&)> gate = {}) {
    const size_t each =
        mode.plain ? 1 : std::min(checker_.target().info().batch, max_candidates_for_one_checker);
    Failure reduced = reduce_failure(
        std::move(start),
        {[&](std::vector<Graph>& candidates) { return pool_.screen(candidates, mode); },
         [&](const Graph& graph) { return checker_.reference().results_of(graph); },
         each * pool_.size(), deadline_, observer_.on_progress, observer_.on_other,
         std::move(gate)});
    reduced.verdict = confirm_again(checker_, reduced.graph);
    return reduced;
  }

  /// Two bugs can give the same kind of verdict, and only blame tells them apart. Blaming each
  /// candidate is slow, so that is done only once the result has turned out to be another bug.
  Failure reduce_in_place(const Failure& suspect) {
    Failure reduced = reduce_and_confirm(suspect, {});
    const Kind kind = suspect.verdict.kind;
    if (checker_.target().info().batch > 1 || !reduced.verdict.is_finding()) return reduced;
    const std::optional<int> reached = checker_.first_failing_variant(reduced.graph, kind);
    if (!reached || checker_.starts_failing_at(suspect.graph, kind, *reached)) return reduced;
    const std::optional<int> wanted = checker_.first_failing_variant(suspect.graph, kind);
    if (!wanted || wanted == reached) return reduced;
    if (observer_.on_other) observer_.on_other(reduced);
    return reduce_and_confirm(suspect, {}, [&](const Graph& candidate) {
      return checker_.starts_failing_at(candidate, kind, *wanted);
    });
  }

  CheckerPool& pool_;
  Checker& checker_;
  Clock::time_point deadline_;
  const ReductionObserver& observer_;
};

}  // namespace

std::optional<Failure> minimize(CheckerPool& pool, const Failure& suspect,
                                Clock::time_point deadline, const ReductionObserver& observer) {
  return Minimizer(pool, deadline, observer).run(suspect);
}

std::optional<size_t> OtherFailures::note(const Failure& failure) {
  const auto known = std::ranges::find_if(smallest_, [&](const Failure& other) {
    return is_same_failure(other.verdict, failure.verdict);
  });
  const size_t place = known - smallest_.begin();
  if (known == smallest_.end()) {
    smallest_.push_back(failure);
  } else if (failure.graph.statements.size() <= known->graph.statements.size()) {
    *known = failure;
  } else {
    return std::nullopt;
  }
  return place;
}

std::vector<std::string> operator_names(const Graph& graph) {
  std::vector<std::string> names;
  for (const Statement& statement : graph.statements) {
    if (!builtin_of(statement)) names.push_back(statement.op);
  }
  return names;
}

}  // namespace strain
