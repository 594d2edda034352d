#include "fuzz/campaign/recheck.h"

#include <algorithm>

#include "fuzz/campaign/signature.h"
#include "fuzz/campaign/triage.h"

namespace strain {
namespace {

/// A corrupted heap does not show every time, and a bug that seemed fixed would fail the next job.
constexpr int runs_to_believe_a_fix = 3;
/// Keeps a stored graph's pending files apart from those of the graph that it was reduced from.
constexpr int stored_graph_branch = 1000;

/// A run on another device, or with fewer checks, says nothing about the finding.
bool can_show(const TargetOptions& target, const Finding& finding) {
  const Subject& subject = finding.subject;
  const std::vector<std::string> device = subject.values_of("--device");
  const bool needs_sanitizer = finding.severity() == Severity::Critical &&
                               std::ranges::count(subject.flags, "--sanitize") != 0;
  const bool needs_its_limit =
      finding.best().verdict.kind == Kind::Timeout && !subject.values_of("--timeout").empty();
  return (device.empty() ? "cpu" : device.front()) == target.device &&
         (target.sanitize || !needs_sanitizer) && (target.timeout || !needs_its_limit);
}

Failure run_again(Checker& checker, const Graph& graph, int runs) {
  Failure result{graph, {}};
  try {
    for (int run = 0; run < runs && result.verdict.status == Verdict::Status::Agree; ++run)
      result.verdict = checker.confirm(result.graph);
  } catch (const InputError& refusal) {
    result.verdict = Verdict::undecided(refusal.what());
  }
  return result;
}

Signature blamed_signature(Checker& checker, Failure& failure) {
  add_blame(checker, failure);
  return signature_of(failure);
}

Variant& best_of(Finding& finding) {
  return finding.variants[&finding.best() - finding.variants.data()];
}

void suspect(Store& store, const Variant& variant, const Failure& failure) {
  store.add_suspect({failure, variant.seed, variant.index, stored_graph_branch});
}

void recheck_fixed(Checker& checker, Store& store, Finding& finding) {
  Variant& variant = best_of(finding);
  Failure now = run_again(checker, store.graph_of(finding, variant), 1);
  if (!now.verdict.is_finding()) return;
  if (!is_same_bug(finding.signature, blamed_signature(checker, now)))
    return suspect(store, variant, now);
  variant.verdict = now.verdict;
  variant.is_fixed = false;
  store.revise(finding);
  store.count_hit(finding.id, now.verdict.kind);
}

void recheck_open(Checker& checker, Store& store, Finding& finding) {
  bool has_changed = false;
  Failure now;
  while (!finding.is_fixed()) {
    now = run_again(checker, store.graph_of(finding, finding.best()), runs_to_believe_a_fix);
    if (now.verdict.status != Verdict::Status::Agree) break;
    best_of(finding).is_fixed = has_changed = true;
  }
  const bool fails = now.verdict.is_finding();
  const bool fails_alike = fails && is_same_failure(finding.best().verdict, now.verdict);
  if (fails && !fails_alike) suspect(store, finding.best(), now);
  // Another release of Strain may have named its compiler's passes otherwise.
  if (fails_alike && is_native_target(finding.subject.target) &&
      finding.subject.version != STRAIN_VERSION) {
    finding.signature = blamed_signature(checker, now);
    best_of(finding).verdict = now.verdict;
    has_changed = true;
  }
  if (has_changed) store.revise(finding);
  // The run that found it may have been killed before it had written one.
  if (fails_alike && (has_changed || (finding.is_new && !store.has_reproducer(finding))))
    attach_reproducer(checker, store, finding, now);
}

}  // namespace

void recheck(Checker& checker, Store& store, Finding finding) {
  if (!can_show(checker.target().options(), finding)) return;
  if (finding.is_fixed()) return recheck_fixed(checker, store, finding);
  recheck_open(checker, store, finding);
}

}  // namespace strain
