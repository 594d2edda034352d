#include "fuzz/campaign/triage.h"

#include "graph/printable.h"

namespace strain {
namespace {

/// Runs for a failure to show again. Those left over from a bug that has been fixed never will.
constexpr int64_t patience = 30;
constexpr int64_t patience_with_a_lookalike = 10;

}  // namespace

void add_blame(Checker& checker, Failure& failure) {
  for (const auto& [name, value] : checker.blame(failure.graph, failure.verdict))
    failure.verdict.notes[name] = value;
}

void attach_reproducer(Checker& checker, Store& store, const Finding& finding,
                       const Failure& reduced) {
  const std::string& format = checker.target().plan().reproducer_format;
  if (format.empty()) return;
  std::map<std::string, std::string> files;
  std::string error;
  try {
    const Test test{reduced.graph, make_inputs(reduced.graph)};
    files = checker.target().reproducer(test, format, &reduced.verdict, finding.title()).files;
  } catch (const std::runtime_error& failure) {
    // The finding stands without it.
    error = printable(failure.what());
  }
  store.revise(finding.id, [&](Finding& revised) {
    revised.reproducers = std::move(files);
    revised.reproducer_error = std::move(error);
  });
}

void note_failure(Checker& checker, Store& store, Suspect suspect) {
  suspect = store.add_suspect(std::move(suspect));
  Failure& failure = suspect.failure;
  const TargetInfo& target = checker.target().info();
  if (target.batch > 1 || !target.requests.contains("blame") ||
      failure.verdict.kind == Kind::Timeout)
    return;
  // Two runs check a guess, where a search takes twenty.
  for (const std::string& pass : store.likely_passes(suspect)) {
    if (!checker.starts_failing_at(failure.graph, failure.verdict.kind, pass)) continue;
    failure.verdict.notes["pass"] = pass;
    return store.annotate(suspect);
  }
  add_blame(checker, failure);
  store.annotate(suspect);
}

bool triage(Checker& checker, Store& store, const Suspect& suspect, Clock::time_point deadline) {
  CheckerPool pool(checker);
  OtherFailures others;
  const auto reduce = [&](const Failure& failure) {
    return minimize(pool, failure, deadline,
                    {.on_other = [&](const Failure& other) { others.note(other); }},
                    store.is_lookalike(suspect) ? patience_with_a_lookalike : patience);
  };
  Failure reduced = reduce(suspect.failure);
  const bool repeats = reduced.verdict.rate.failed > 0;
  if (repeats) add_blame(checker, reduced);
  if (repeats && store.would_keep(reduced)) {
    const bool seemed_steady = !reduced.graph.rate.is_flaky();
    measure_rate(checker, reduced, deadline);
    // Then the reducer took candidates for cured that had only been lucky.
    if (seemed_steady && reduced.graph.rate.is_flaky()) {
      if (Failure smaller = reduce(reduced); smaller.verdict.rate.failed > 0) {
        reduced = std::move(smaller);
        measure_rate(checker, reduced, deadline);
      }
      add_blame(checker, reduced);
    }
  }
  // Those met while reducing one of these are not followed, or triage might never end.
  for (size_t i = 0; !suspect.is_branch && i < others.all().size(); ++i) {
    Failure other = others.all()[i];
    // The reducer judges with fewer disturbed runs than a finding needs.
    const Verdict verdict = checker.run_afresh(other.graph);
    if (verdict.is_finding()) other.verdict = verdict;
    if (verdict.is_finding() || !may_be_rounding(other.verdict.kind))
      note_failure(checker, store, {std::move(other), suspect.origin, true});
  }
  if (!repeats) return store.file_unrepeated(suspect, reduced.verdict.rate);
  if (const std::optional<Finding> finding = store.file(suspect, reduced))
    attach_reproducer(checker, store, *finding, reduced);
  return true;
}

}  // namespace strain
