#include "fuzz/checker.h"

#include "graph/verifier.h"
#include "process/scratch.h"

namespace strain {
namespace {

constexpr int max_blame_variants = 64;

/// The reference runs each graph many times over, so it gets no less than the default.
Limits reference_limits(const Limits& target) {
  return {std::max(target.time, Limits().time),
          std::max(target.resident_bytes, Limits().resident_bytes)};
}

void blame_no_compiler_for_a_full_disk(const Verdict& failure) {
  for (const char* complaint : {"No space left on device", "Disk quota exceeded"}) {
    if ((failure.detail + failure.log).find(complaint) != std::string::npos)
      throw EnvironmentError(std::string("the target cannot write its files: ") + complaint);
  }
  require_temporary_space();
}

}  // namespace

Checker::Checker(const TargetOptions& options)
    : target_(options), reference_(reference_limits(target_.plan().limits)) {}

Subject Checker::subject() {
  const TargetInfo& info = target_.info();
  Subject subject{target_.options().name, info.release, info.facts, target_.options().flags(),
                  STRAIN_VERSION};
  subject.facts["reference"] = "LibTorch " + reference_.release();
  return subject;
}

std::vector<Verdict> Checker::check(std::vector<PreparedTest> tests, RunMode mode) {
  std::vector<Test> batch;
  batch.reserve(tests.size());
  for (PreparedTest& prepared : tests) batch.push_back(std::move(prepared.test));
  const std::vector<Outcome> outcomes = target_.run(batch, mode);
  std::vector<Verdict> verdicts;
  verdicts.reserve(tests.size());
  for (size_t i = 0; i < tests.size(); ++i) {
    verdicts.push_back(
        reference_.judge({std::move(batch[i]), tests[i].ticket}, outcomes[i], false));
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
  std::vector<Verdict> checked = check(std::move(valid), mode);
  for (size_t i = 0; i < positions.size(); ++i) verdicts[positions[i]] = std::move(checked[i]);
  return verdicts;
}

Verdict Checker::confirm(Graph& graph) {
  const OrDeath<PreparedTest> result = reference_.prepare(graph);
  if (const auto* death = std::get_if<Death>(&result)) return verdict_on_reference(*death);
  const auto& prepared = std::get<PreparedTest>(result);
  graph = prepared.test.graph;
  const std::span<const Test> alone(&prepared.test, 1);
  Verdict verdict = reference_.judge(prepared, target_.run(alone, {.plain = true}).front(), true);

  if (verdict.is_finding()) blame_no_compiler_for_a_full_disk(verdict);

  // Guard zones say that something overran; the sanitizer says which line did.
  const bool can_say_more = target_.plan().isolates_plain_runs && !target_.options().sanitize;
  if (verdict.is_finding() && verdict.kind == Kind::Memory && can_say_more) {
    const Outcome sanitized = target_.run(alone, {.plain = true, .sanitize = true}).front();
    if (sanitized.status == Outcome::Status::Memory) {
      verdict.log += "\n" + sanitized.log;
      verdict.notes.insert(sanitized.notes.begin(), sanitized.notes.end());
    }
  }
  return verdict;
}

std::map<std::string, std::string> Checker::blame(const Graph& graph, const Verdict& failure) {
  const PreparedTest prepared{{graph, make_inputs(graph)}};
  std::map<std::string, std::string> notes;
  std::set<std::string> settled;
  for (int number = 0; number < max_blame_variants; ++number) {
    const std::optional<BlameVariant> variant =
        target_.blame(prepared.test, failure.kind, number, settled);
    if (!variant) break;
    if (!variant->outcome || settled.contains(variant->note)) continue;
    const Verdict verdict = reference_.judge(prepared, *variant->outcome, false);
    if (verdict.is_finding() && verdict.kind == failure.kind) {
      notes[variant->note] = variant->value;
      settled.insert(variant->note);
    }
  }
  return notes;
}

std::optional<bool> Checker::fails_as_variant(const Graph& graph, Kind kind, int number) {
  const PreparedTest prepared{{graph, make_inputs(graph)}};
  const std::optional<BlameVariant> variant = target_.blame(prepared.test, kind, number, {});
  if (!variant || !variant->outcome) return std::nullopt;
  const Verdict verdict = reference_.judge(prepared, *variant->outcome, false);
  return verdict.is_finding() && verdict.kind == kind;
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

void Checker::prove_that_failures_show() {
  const std::optional<Graph> canary = target_.canary();
  if (!canary) return;
  std::vector<Graph> graphs = {*canary};
  const std::string& name = target_.options().name;
  if (const Verdict honest = screen(graphs).front(); honest.status != Verdict::Status::Agree) {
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
