#include "fuzz/minimize.h"

#include "graph/edits.h"

namespace strain {
namespace {

/// A batch saves start-up costs, but all that follows its first success is wasted.
constexpr size_t max_candidates_for_one_checker = 3;

/// For a rate: always this many runs, and more while they are cheap or it is flaky.
constexpr int64_t least_runs = 3;
constexpr int64_t cheap_runs = 10;
constexpr Seconds time_for_cheap_runs{3};
constexpr int64_t failures_of_a_flaky_rate = 10;
constexpr int64_t most_runs = 100;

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

  Failure run(const Failure& met, int64_t patience) {
    const Failure suspect = failing_piece_of(met).value_or(met);
    Failure reduced = reduce(suspect, patience);
    // These say where in the model it was.
    if (reduced.verdict.profile.empty()) reduced.verdict.profile = met.verdict.profile;
    if (!reduced.verdict.culprit) reduced.verdict.culprit = met.verdict.culprit;
    return reduced;
  }

 private:
  Failure reduce(const Failure& suspect, int64_t patience) {
    for (const Depth depth : checker_.target().info().depths) {
      if (std::optional<Failure> early = reduce_in_the_first_stages(suspect, depth)) return *early;
    }
    if (std::optional<Failure> fast = reduce_on_the_fast_path(suspect)) return *fast;
    Failure whole = repeat(suspect, patience);
    if (whole.verdict.rate.failed == 0) return whole;
    if (!suspect.graph.rate.is_flaky()) {
      measure_rate(checker_, whole, deadline_);
      if (whole.graph.rate.is_flaky()) {
        if (std::optional<Failure> fast = reduce_on_the_fast_path(whole)) return *fast;
      }
    }
    // The fast path hides the failure, or led to one that the plain path does not have.
    const Failure plain = reduce_and_confirm(whole, {.plain = true});
    return is_same_failure(whole.verdict, plain.verdict) ? plain : whole;
  }

  /// The smallest of a model's pieces that fails by itself.
  std::optional<Failure> failing_piece_of(Failure model) {
    if (model.verdict.failing_pieces.empty() && !model.verdict.profile.empty())
      model.verdict = confirm_again(checker_, model.graph);
    for (const std::shared_ptr<const Graph>& piece : model.verdict.failing_pieces) {
      std::vector<Graph> alone = {*piece};
      alone.front().rate = model.graph.rate;
      const Verdict verdict = checker_.screen(alone).front();
      if (!verdict.is_finding() || !may_be_rounding(verdict.kind)) continue;
      Failure failure{std::move(alone.front()), verdict};
      if (observer_.on_progress) observer_.on_progress(failure);
      return failure;
    }
    return std::nullopt;
  }

  /// Later stages may mend what these get wrong, so the result counts only if the whole compiler
  /// fails on it too. They mend strides as a rule.
  std::optional<Failure> reduce_in_the_first_stages(const Failure& suspect, Depth depth) {
    if (suspect.verdict.kind == Kind::Stride) return std::nullopt;
    std::vector<Graph> alone = {suspect.graph};
    const Verdict early = checker_.screen(alone, {.depth = depth}).front();
    if (!is_same_failure(suspect.verdict, early) || early.variable != suspect.verdict.variable)
      return std::nullopt;
    const ReductionObserver silent;
    Failure reduced =
        Minimizer(pool_, deadline_, silent).reduce_and_confirm(suspect, {.depth = depth});
    if (!is_same_failure(suspect.verdict, reduced.verdict)) return std::nullopt;
    if (observer_.on_progress) observer_.on_progress(reduced);
    return reduced;
  }

  std::optional<Failure> reduce_on_the_fast_path(const Failure& suspect) {
    std::vector<Graph> alone = {suspect.graph};
    if (!is_same_failure(suspect.verdict, checker_.screen(alone).front())) return std::nullopt;
    Failure fast = reduce_in_place(suspect);
    return is_same_failure(suspect.verdict, fast.verdict) ? std::optional(fast) : std::nullopt;
  }

  /// Runs it in fresh processes until it fails, in whichever way.
  Failure repeat(Failure failure, int64_t patience) {
    Rate rate;
    while (rate.failed == 0 && rate.runs < patience) {
      ++rate.runs;
      if (Verdict verdict = checker_.run_afresh(failure.graph); verdict.is_finding()) {
        failure.verdict = std::move(verdict);
        ++rate.failed;
      }
    }
    failure.verdict.rate = rate;
    return failure;
  }

  Failure reduce_and_confirm(Failure start, RunMode mode,
                             std::function<bool(const Graph&)> gate = {}) {
    const size_t each =
        mode.plain ? 1 : std::min(checker_.target().info().batch, max_candidates_for_one_checker);
    Failure reduced = reduce_failure(
        std::move(start),
        {[&](std::vector<Graph>& candidates) { return pool_.screen(candidates, mode); },
         [&](const Graph& graph) { return checker_.reference().results_of(graph); },
         each * pool_.size(), deadline_, observer_.on_progress, observer_.on_other, std::move(gate),
         checker_.target().plan().isolates_plain_runs});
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

Failure minimize(CheckerPool& pool, const Failure& suspect, Clock::time_point deadline,
                 const ReductionObserver& observer, int64_t patience) {
  return Minimizer(pool, deadline, observer).run(suspect, patience);
}

void measure_rate(Checker& checker, Failure& failure, Clock::time_point deadline) {
  Rate& rate = failure.verdict.rate;
  const Clock::time_point end_of_cheap_runs = std::min(deadline, after(time_for_cheap_runs));
  int64_t wanted_runs = least_runs;
  const auto wants_more = [&] {
    if (rate.runs < wanted_runs) return true;
    if (!rate.is_flaky() && !failure.graph.rate.is_flaky())
      return rate.runs < cheap_runs && Clock::now() < end_of_cheap_runs;
    return rate.failed < failures_of_a_flaky_rate && rate.runs < most_runs &&
           (rate.runs < cheap_runs || Clock::now() < deadline);
  };
  // Such a target gives each run a fresh process anyway, and its shortcuts save seconds.
  bool is_quick = checker.target().plan().isolates_plain_runs && !failure.graph.rate.is_flaky();
  const auto fails = [&] {
    std::vector<Graph> alone = {without_remarks(failure.graph)};
    if (is_quick && is_same_failure(failure.verdict, checker.screen(alone).front())) return true;
    // Either it fails only at times, or the shortcuts hide it. Plain runs will tell.
    if (std::exchange(is_quick, false)) wanted_runs = cheap_runs;
    return checker.run_afresh(failure.graph).is_finding();
  };
  for (; wants_more(); ++rate.runs) rate.failed += fails() ? 1 : 0;
  failure.graph.rate = rate.is_flaky() ? rate : Rate();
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

}  // namespace strain
