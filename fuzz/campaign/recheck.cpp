#include "fuzz/campaign/recheck.h"

#include <algorithm>

#include "fuzz/campaign/signature.h"
#include "fuzz/campaign/triage.h"
#include "targets/deaths.h"

namespace strain {
namespace {

/// Clean runs add up from night to night, so a rare failure need not hold one up for long.
constexpr int64_t most_runs_a_night = 300;
constexpr int64_t runs_a_night_if_it_never_repeated = 10;
/// For a finding of format 1, which has failed in one fresh run.
constexpr Rate unmeasured_rate{1, 1};

std::string fact_of(const Subject& subject, const std::string& name) {
  const auto fact = subject.facts.find(name);
  return fact == subject.facts.end() ? "" : fact->second;
}

/// Whether the limit that a flag sets is no more generous than it was.
bool is_as_tight(const Subject& now, const Subject& then, std::string_view flag) {
  const std::vector<std::string> ours = now.values_of(flag);
  const std::vector<std::string> theirs = then.values_of(flag);
  if (ours.empty() || theirs.empty()) return ours == theirs;
  return std::strtod(ours[0].c_str(), nullptr) <= std::strtod(theirs[0].c_str(), nullptr);
}

class Recheck {
 public:
  Recheck(Checker& checker, Store& store, const Run& run, Finding finding)
      : checker_(checker), store_(store), run_(run), finding_(std::move(finding)) {}

  void run() && {
    finding_.is_fixed() ? look_for_a_return() : look_for_a_fix();
    store_.revise(finding_.id, [&](Finding& finding) {
      finding.variants = finding_.variants;
      if (has_returned_) finding.count_hit(run_.id, finding.best().verdict.kind);
    });
    // The run that found it may have been killed before it had written one.
    const bool lacks_reproducer = finding_.is_new && finding_.reproducers.empty();
    if (failure_ && finding_.is_reduced() && (has_a_fixed_variant_ || lacks_reproducer))
      attach_reproducer(checker_, store_, finding_, *failure_);
  }

 private:
  Variant& best() { return finding_.variants[&finding_.best() - finding_.variants.data()]; }

  bool could_show(const Variant& variant) {
    return std::ranges::any_of(variant.shown_by, [&](const Subject& then) {
      return can_show(run_.subject, checker_.target().info().promises, then, variant.verdict);
    });
  }

  void note_failure_of(Variant& variant, const Failure& now) {
    if (!could_show(variant)) variant.shown_by.push_back(run_.subject);
    Rate& rate = variant.verdict.rate;
    rate.runs += std::exchange(variant.clean_runs, 0) + 1;
    ++rate.failed;
    variant.failed_at = std::max(time_now(), variant.fixed_at);
    failure_ = {now.graph, variant.verdict};
  }

  void suspect(const Variant& variant, const Failure& now) {
    Suspect suspect{now, variant.origin, true};
    if (!variant.is_reduced) suspect.finding = finding_.id;
    note_failure(checker_, store_, std::move(suspect));
  }

  void look_for_a_return() {
    Variant& variant = best();
    Failure now{*variant.graph, {}};
    now.verdict = checker_.run_afresh(now.graph);
    if (!now.verdict.is_finding()) return;
    now.graph = variant.graph_to_run();
    add_blame(checker_, now);
    if (!variant.is_reduced ||
        !is_same_bug(variant.signature, signature_of(now.graph, now.verdict)))
      return suspect(variant, now);
    // Those runs were of a compiler without the bug.
    variant.clean_runs = 0;
    note_failure_of(variant, now);
    has_returned_ = true;
  }

  /// True if it has now agreed often enough.
  bool is_fixed(Variant& variant) {
    const Rate rate = variant.verdict.rate.runs > 0 ? variant.verdict.rate : unmeasured_rate;
    const bool counts = could_show(variant);
    int64_t runs = rate.failed == 0 ? runs_a_night_if_it_never_repeated : most_runs_a_night;
    for (runs = counts ? runs : 1; runs > 0; --runs) {
      Failure now{*variant.graph, {}};
      now.verdict = checker_.run_afresh(now.graph);
      if (now.verdict.is_finding()) {
        const bool is_alike = is_same_failure(variant.verdict, now.verdict);
        if (!is_alike || !variant.is_reduced) suspect(variant, now);
        if (is_alike) note_failure_of(variant, now);
      }
      if (now.verdict.status != Verdict::Status::Agree || !counts) return false;
      if (++variant.clean_runs >= rate.runs_to_rule_out()) return true;
    }
    return false;
  }

  void look_for_a_fix() {
    while (!finding_.is_fixed() && is_fixed(best())) {
      best().fixed_at = std::max(run_.started, best().failed_at + 1);
      has_a_fixed_variant_ = true;
    }
    // Another release of Strain may have named its compiler's passes otherwise.
    if (failure_ && is_native_target(finding_.subject.target) &&
        finding_.subject.version != run_.subject.version) {
      add_blame(checker_, *failure_);
      best().verdict.notes = failure_->verdict.notes;
      best().signature = signature_of(*best().graph, best().verdict);
    }
  }

  Checker& checker_;
  Store& store_;
  const Run& run_;
  Finding finding_;
  /// Of its best variant, if that still fails.
  std::optional<Failure> failure_;
  bool has_a_fixed_variant_ = false;
  bool has_returned_ = false;
};

}  // namespace

bool can_show(const Subject& now, Promises promises, const Subject& then, const Verdict& failure) {
  const auto same_fact = [&](const char* name) {
    return fact_of(now, name) == fact_of(then, name);
  };
  const auto sanitizes = [](const Subject& subject) {
    return std::ranges::count(subject.flags, "--sanitize") != 0;
  };
  if (!same_fact("isa") || !same_fact("device") ||
      now.values_of("--device") != then.values_of("--device"))
    return false;
  switch (failure.kind) {
    case Kind::Memory:
      if (failure.reason == runaway_memory) return is_as_tight(now, then, "--memory");
      [[fallthrough]];
    case Kind::Crash:
      return (sanitizes(now) || !sanitizes(then)) &&
             (fact_of(now, "guard zones") == "yes" || fact_of(then, "guard zones") != "yes");
    case Kind::Timeout: return is_as_tight(now, then, "--timeout");
    case Kind::Stride: return promises.strides;
    case Kind::Alias: return promises.aliasing;
    case Kind::Mutation: return promises.mutation;
    default: return true;
  }
}

void recheck(Checker& checker, Store& store, const Run& run, Finding finding) {
  if (!finding.is_waiting()) Recheck(checker, store, run, std::move(finding)).run();
}

}  // namespace strain
