#include "fuzz/checker.h"

#include "fuzz/pieces/piecewise.h"
#include "graph/verifier.h"
#include "process/activity.h"
#include "process/scratch.h"
#include "targets/options.h"

namespace strain {
namespace {

constexpr int max_blame_variants = 64;
/// A compiler that fails only at times may fail on the canary too.
constexpr int canary_runs = 8;
/// A wrong answer about a candidate or a variant costs little, and there are many of them.
constexpr double risk_in_triage = 0.02;
constexpr int64_t most_runs = 1000;

int64_t runs_for(const Graph& graph, double risk = Rate::usual_risk) {
  return graph.rate.is_flaky() ? std::min(graph.rate.runs_to_rule_out(risk), most_runs) : 1;
}

bool agrees(const Verdict& verdict) { return verdict.status == Verdict::Status::Agree; }

}  // namespace

Checker::Checker(const TargetOptions& options)
    : target_(options), reference_(target_.plan().limits) {}

Subject Checker::subject() {
  const TargetInfo& info = target_.info();
  Subject subject{name_of_target(target_.options().name), info.release, info.facts,
                  target_.options().flags(), STRAIN_VERSION};
  subject.facts["reference"] = "LibTorch " + reference_.release();
  return subject;
}

std::vector<Verdict> Checker::check(std::vector<PreparedTest> tests, std::vector<Reach>* reached) {
  return run_and_judge(std::move(tests), {.reach = reached != nullptr}, true, reached);
}

std::vector<Verdict> Checker::check_early(std::vector<PreparedTest> tests, Depth depth) {
  return run_and_judge(std::move(tests), {.depth = depth}, false);
}

std::vector<Verdict> Checker::run_and_judge(std::vector<PreparedTest> tests, RunMode mode,
                                            bool thorough, std::vector<Reach>* reached) {
  std::vector<Test> batch;
  batch.reserve(tests.size());
  for (PreparedTest& prepared : tests) batch.push_back(std::move(prepared.test));
  std::vector<Observation> seen = target_.observe(batch, mode);
  std::vector<Verdict> verdicts;
  verdicts.reserve(tests.size());
  for (size_t i = 0; i < tests.size(); ++i) {
    const PreparedTest prepared{std::move(batch[i]), tests[i].ticket};
    Verdict verdict = reference_.judge(prepared, seen[i].outcome, thorough);
    if (reached != nullptr) reached->push_back(std::move(seen[i].reach));
    for (int64_t left = runs_for(prepared.test.graph, risk_in_triage);
         --left > 0 && agrees(verdict);)
      verdict =
          reference_.judge(prepared, target_.run({&prepared.test, 1}, mode).front(), thorough);
    verdicts.push_back(std::move(verdict));
  }
  return verdicts;
}

std::vector<Verdict> Checker::screen(std::vector<Graph>& graphs, RunMode mode) {
  std::vector<Verdict> verdicts(graphs.size(), Verdict::undecided("eager refuses the graph"));
  std::vector<PreparedTest> valid;
  std::vector<size_t> positions;
  for (size_t i = 0; i < graphs.size(); ++i) {
    try {
      verify(graphs[i]);
      OrDeath<PreparedTest> prepared = reference_.prepare(graphs[i]);
      if (std::holds_alternative<Death>(prepared)) continue;
      valid.push_back(std::get<PreparedTest>(std::move(prepared)));
      graphs[i] = valid.back().test.graph;
      positions.push_back(i);
    } catch (const InputError&) {
      continue;
    }
  }
  std::vector<Verdict> checked = run_and_judge(std::move(valid), mode, false);
  for (size_t i = 0; i < positions.size(); ++i) verdicts[positions[i]] = std::move(checked[i]);
  return verdicts;
}

Verdict Checker::confirm(Graph& graph) {
  check_option_names(graph, target_.info());
  Verdict verdict = confirm_once(graph);
  int64_t runs = 1;
  for (; runs < runs_for(graph) && agrees(verdict); ++runs) verdict = confirm_once(graph);
  if (verdict.is_finding()) verdict.rate = {1, runs};
  return verdict;
}

Verdict Checker::confirm_with_proof(Graph& graph) {
  Verdict verdict = confirm(graph);
  if (verdict.is_finding() && (verdict.kind == Kind::Error || verdict.kind == Kind::Crash))
    prove_that_failures_show();
  return verdict;
}

Verdict Checker::run_afresh(Graph& graph) {
  try {
    return confirm_once(graph);
  } catch (const InputError& refusal) {
    return Verdict::undecided(refusal.what());
  }
}

Verdict Checker::confirm_once(Graph& graph) {
  std::optional<Activity> activity(std::in_place, "running it in the reference");
  const OrDeath<PreparedTest> result = reference_.prepare(graph);
  activity.reset();
  if (const auto* death = std::get_if<Death>(&result)) return verdict_on_reference(*death);
  const auto& prepared = std::get<PreparedTest>(result);
  graph = prepared.test.graph;
  const std::span<const Test> alone(&prepared.test, 1);
  const RunTest run = [this](const Test& test) {
    const Activity running("compiling and running it on " + target_.options().name);
    return std::move(target_.run({&test, 1}, {.plain = true}).front());
  };
  Verdict verdict = reference_.judge(prepared, run(prepared.test), true);
  verdict = judge_in_pieces(reference_, run, prepared.test, std::move(verdict));

  // A full disk fails any compiler.
  if (verdict.is_finding()) require_temporary_space();

  // Guard zones say that something overran; the sanitizer says which line did.
  const bool can_say_more = target_.plan().isolates_plain_runs && !target_.options().sanitize;
  if (verdict.is_finding() && verdict.kind == Kind::Memory && can_say_more &&
      !verdict.notes.contains("line")) {
    const Outcome sanitized = target_.run(alone, {.plain = true, .sanitize = true}).front();
    if (sanitized.status == Outcome::Status::Memory) {
      verdict.log += "\n" + sanitized.log;
      verdict.notes.insert(sanitized.notes.begin(), sanitized.notes.end());
    }
  }
  return verdict;
}

bool Checker::shows(const PreparedTest& prepared, Kind kind, int number,
                    std::optional<BlameVariant> variant) {
  for (int64_t left = runs_for(prepared.test.graph, risk_in_triage); variant && variant->outcome;) {
    const Verdict verdict = reference_.judge(prepared, *variant->outcome, false);
    if (!agrees(verdict) || --left == 0) return verdict.is_finding() && verdict.kind == kind;
    variant = target_.blame(prepared.test, kind, number, {});
  }
  return false;
}

std::map<std::string, std::string> Checker::blame(const Graph& graph, const Verdict& failure) {
  const PreparedTest prepared{{graph, make_inputs(graph)}};
  std::map<std::string, std::string> notes;
  std::set<std::string> settled;
  for (int number = 0; number < max_blame_variants; ++number) {
    const std::optional<BlameVariant> variant =
        target_.blame(prepared.test, failure.kind, number, settled);
    if (!variant) break;
    if (settled.contains(variant->note) || !shows(prepared, failure.kind, number, variant))
      continue;
    notes[variant->note] = variant->value;
    settled.insert(variant->note);
  }
  return notes;
}

std::optional<bool> Checker::fails_as_variant(const Graph& graph, Kind kind, int number) {
  const PreparedTest prepared{{graph, make_inputs(graph)}};
  std::optional<BlameVariant> variant = target_.blame(prepared.test, kind, number, {});
  if (!variant || !variant->outcome) return std::nullopt;
  return shows(prepared, kind, number, std::move(variant));
}

std::optional<int> Checker::first_failing_variant(const Graph& graph, Kind kind) {
  for (int number = 0; number < max_blame_variants; ++number) {
    const std::optional<bool> fails = fails_as_variant(graph, kind, number);
    if (!fails) break;
    if (*fails) return number;
  }
  return std::nullopt;
}

bool Checker::starts_failing_at(const Graph& graph, Kind kind, int variant) {
  return fails_as_variant(graph, kind, variant) == true &&
         (variant == 0 || fails_as_variant(graph, kind, variant - 1) == false);
}

bool Checker::starts_failing_at(const Graph& graph, Kind kind, const std::string& pass) {
  while (std::ranges::count(passes_, pass) == 0) {
    const auto number = static_cast<int>(passes_.size());
    const auto variant = target_.blame({graph, make_inputs(graph)}, kind, number, {"pass"});
    if (!variant || number == max_blame_variants) return false;
    passes_.push_back(variant->value);
  }
  return starts_failing_at(graph, kind,
                           static_cast<int>(std::ranges::find(passes_, pass) - passes_.begin()));
}

void Checker::prove_that_failures_show() {
  const std::optional<Graph> canary = target_.canary();
  if (!canary) return;
  std::vector<Graph> graphs = {*canary};
  const std::string& name = target_.options().name;
  // A wrong result is a bug for the campaign to find. The compiler did run.
  const auto has_run = [](const Verdict& verdict) {
    return agrees(verdict) || (verdict.is_finding() && verdict.kind >= Kind::WrongShape);
  };
  Verdict honest = screen(graphs).front();
  for (int run = 1; run < canary_runs && honest.is_finding() && !has_run(honest); ++run) {
    if (honest.kind == Kind::Timeout && run > 1) break;
    honest = screen(graphs).front();
  }
  if (!has_run(honest)) {
    throw EnvironmentError(name + " cannot run a trivial graph, so its installation is broken: " +
                           (honest.detail.empty() ? honest.reason : honest.detail) + "\n" +
                           honest.log);
  }
  if (!screen(graphs, {.sabotage = true}).front().is_finding()) {
    throw EnvironmentError(
        name + " hides a bug that was planted on purpose, so its results would mean nothing");
  }
}

}  // namespace strain
