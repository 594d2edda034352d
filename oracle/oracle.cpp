#include "oracle/oracle.h"

#include <fmt/format.h>

#include <algorithm>

#include "graph/extensions.h"
#include "graph/walk.h"
#include "oracle/evaluation.h"
#include "oracle/lifetimes.h"

namespace strain {
namespace {

/// Runs made at once each hold a copy of every tensor, so they come in rounds.
constexpr int runs_per_round = 8;
constexpr int runs_per_large_round = 2;
constexpr int64_t large_footprint = 1 << 19;
constexpr int64_t quick_runs = 32;
constexpr int64_t thorough_runs = 256;
/// The elements that all further runs together may work on. A gross mismatch needs none, unless a
/// step could have caused it; small graphs get theirs all the same, since they cost nothing.
constexpr int64_t work_for_a_near_miss = 1'000'000'000;
constexpr int64_t work_for_a_gross_mismatch = 8'000'000;
constexpr int64_t least_runs_with_steps = 16;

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

Verdict verdict_on_results(const Comparison& comparison) {
  Verdict verdict;
  if (const std::optional<Mismatch>& mismatch = comparison.mismatch) {
    verdict = {Verdict::Status::Finding, mismatch->kind, "", mismatch->detail};
    verdict.variable = mismatch->variable;
  }
  verdict.coverage = comparison.coverage;
  verdict.strain = comparison.strain;
  verdict.weigh_coverage();
  return verdict;
}

std::string why_unpredictable(const Expectations& expected) {
  for (const CallExpectation& call : expected) {
    if (!call.unpredictable.empty()) return call.unpredictable;
  }
  return "";
}

bool has_undefined_elements(const Expectations& expected) {
  const auto has_some = [](const Envelope& envelope) { return !envelope.undefined.empty(); };
  return std::ranges::any_of(expected, [&](const CallExpectation& call) {
    return std::ranges::any_of(call.outputs, has_some) ||
           std::ranges::any_of(call.storages, has_some) ||
           std::ranges::any_of(call.gradients, has_some);
  });
}

Effort effort_of(const Expectations& expected) {
  Effort all;
  for (const CallExpectation& call : expected) {
    const Effort& one = call.effort;
    all = {all.work + one.work,
           std::max(all.footprint, one.footprint),
           all.has_steps || one.has_steps,
           all.has_wrapped || one.has_wrapped,
           all.is_steered_by_draws || one.is_steered_by_draws,
           all.has_misshapen_result || one.has_misshapen_result};
  }
  return all;
}

/// `finish` ends each call. `after` sees each statement while its results are still bound.
void evaluate(Evaluation& evaluation, Graph& graph, const Inputs& inputs, const StatementHook& hook,
              const std::function<void(size_t call)>& finish, const StatementHook& after = {}) {
  evaluation.foresee(graph, inputs);
  evaluation.bind_parameters(graph, inputs.parameters);
  const std::vector<std::vector<std::string>> dying = last_uses(graph);
  for (size_t call = 0; call < graph.calls.size(); ++call) {
    try {
      evaluation.begin_call(graph, call);
      evaluation.bind_arguments(graph.inputs, graph.calls[call].arguments, inputs.calls.at(call));
      for (size_t i = 0; i < graph.statements.size(); ++i) {
        if (hook) hook(graph.statements[i]);
        evaluation.execute(graph.statements[i]);
        if (after) after(graph.statements[i]);
        for (const std::string& name : dying[i]) evaluation.release(name);
      }
      finish(call);
    } catch (const InputError& error) {
      if (is_refused(graph)) throw;
      const std::string which = call == 0 ? "" : fmt::format("in call {}, ", call + 1);
      throw InputError(which + error.what(),
                       error.location().line != 0 ? error.location() : graph.calls[call].location);
    }
  }
}

}  // namespace

Expectations expect(Graph& graph, const Inputs& inputs, const StatementHook& hook,
                    int disturbed_runs, uint64_t seed, Promises promises) {
  Evaluation evaluation(disturbed_runs, seed, promises);
  Expectations expected;
  try {
    evaluate(evaluation, graph, inputs, hook,
             [&](size_t call) { expected.push_back(evaluation.finish_call(graph, call)); });
  } catch (const EagerRefusal& refusal) {
    if (!is_refused(graph)) throw;
    for (const Statement* statement : all_statements(graph.statements)) check_unreached(*statement);
    CallExpectation refused{.refusal = refusal};
    if (evaluation.is_unpredictable())
      refused.unpredictable = "what it refuses depends on rounding";
    return {refused};
  }
  if (is_refused(graph))
    throw InputError("it has options(refused=True), but eager accepts it", graph.location);
  return expected;
}

std::vector<Survey> survey(Graph& graph, const Inputs& inputs, const StatementHook& hook) {
  Evaluation evaluation(0, 0);
  Graph forward = graph;
  set_keyword(forward.options, "backward", {false});
  std::vector<Survey> surveys(1);
  const auto note_inputs = [&] {
    for (const Parameter& parameter : graph.parameters)
      evaluation.note(parameter.name, surveys.back());
    for (const std::string& name : graph.inputs) evaluation.note(name, surveys.back());
  };
  evaluate(
      evaluation, forward, inputs, hook,
      [&](size_t call) {
        note_inputs();
        evaluation.finish_call(forward, call);
        surveys.emplace_back();
      },
      [&](const Statement& statement) { evaluation.note(statement, surveys.back()); });
  surveys.pop_back();
  return surveys;
}

int64_t runs_for(Rigor rigor, const Expectations& expected, bool is_gross) {
  const Effort effort = effort_of(expected);
  const int64_t most = rigor == Rigor::Quick ? quick_runs : quick_runs + thorough_runs;
  const int64_t least = !is_gross ? quick_runs : effort.has_steps ? least_runs_with_steps : 0;
  const int64_t work = is_gross ? work_for_a_gross_mismatch : work_for_a_near_miss;
  return std::clamp(work / std::max<int64_t>(effort.work, 1), least, most);
}

int add_round(Expectations& expected, Graph& graph, const Inputs& inputs, int round,
              Promises promises) {
  const int runs =
      effort_of(expected).footprint > large_footprint ? runs_per_large_round : runs_per_round;
  const Expectations more = expect(graph, inputs, {}, runs, round, promises);
  for (size_t call = 0; call < expected.size(); ++call) expected[call].merge(more[call]);
  return runs;
}

Judgement::Judgement(Graph graph, Inputs inputs, Expectations expected, Outcome outcome,
                     Rigor rigor)
    : graph_(std::move(graph)),
      inputs_(std::move(inputs)),
      expected_(std::move(expected)),
      outcome_(std::move(outcome)),
      rigor_(rigor) {
  if (expected_.at(0).refusal) return;
  const bool has_finished = outcome_.status == Outcome::Status::Finished;
  if (has_finished && has_own_draws()) inputs_.drawn = outcome_.calls;
  if (!inputs_.drawn.empty() || (!outcome_.promises.wrapping && effort_of(expected_).has_wrapped)) {
    expected_ = expect(graph_, inputs_, {}, first_disturbed_runs, 0,
                       {.wrapping = outcome_.promises.wrapping});
  }
  if (has_finished) compare();
}

bool Judgement::has_own_draws() const { return random_seed(graph_) && !outcome_.has_eager_draws; }

void Judgement::compare() {
  comparison_ = {};
  if (outcome_.calls.size() != expected_.size()) {
    return comparison_.add({Kind::WrongShape, "",
                            fmt::format("{} results came back for {} calls", outcome_.calls.size(),
                                        expected_.size())});
  }
  for (size_t call = 0; call < expected_.size(); ++call) {
    const CallResult* own = call < outcome_.own_eager.size() ? &outcome_.own_eager[call] : nullptr;
    Comparison one = compare_call(graph_, expected_[call], outcome_.calls[call], own,
                                  outcome_.promises, !has_own_draws());
    if (const std::optional<BrokenLaw>& broken = expected_[call].broken_law)
      one.add({Kind::WrongValue, broken->variable, broken->detail, false, true});
    comparison_.coverage += one.coverage;
    comparison_.strain = std::max(comparison_.strain, one.strain);
    if (!one.mismatch) continue;
    if (expected_.size() > 1) one.mismatch->detail.insert(0, fmt::format("in call {}, ", call + 1));
    comparison_.add(std::move(*one.mismatch));
  }
}

bool Judgement::is_final() const {
  const std::optional<Mismatch>& mismatch = comparison_.mismatch;
  if (!mismatch || !mismatch->may_be_rounding || !why_unpredictable(expected_).empty()) return true;
  // The first runs took eager's accuracy for granted.
  if (!outcome_.promises.accuracy && rounds_ == 0) return false;
  return more_runs_ >= runs_for(rigor_, expected_, mismatch->is_gross);
}

void Judgement::add_runs() {
  more_runs_ += add_round(expected_, graph_, inputs_, ++rounds_, outcome_.promises);
  compare();
}

Verdict Judgement::verdict() const {
  const Outcome::Status status = outcome_.status;
  const std::optional<EagerRefusal>& refusal = expected_.at(0).refusal;
  const bool has_ended = status == Outcome::Status::Finished || status == Outcome::Status::Error;
  Verdict verdict = refusal && has_ended                  ? verdict_on_refusal(*refusal, outcome_)
                    : status == Outcome::Status::Finished ? verdict_on_results(comparison_)
                                                          : verdict_on_failure(outcome_);
  if (const std::string cause = refusal ? cause_of_abort(*refusal, outcome_) : ""; !cause.empty())
    verdict.notes["cause"] = cause;
  if (verdict.is_finding() && status != Outcome::Status::Finished && has_own_draws() &&
      effort_of(expected_).is_steered_by_draws)
    return Verdict::undecided("its own draws may have given it a bad index or divisor");
  if (verdict.is_finding() && has_ended && effort_of(expected_).has_misshapen_result &&
      (verdict.variable.empty() || verdict.kind == Kind::Gradient ||
       may_follow_from(graph_, Trait::MisshapesEmpty, verdict.variable)))
    return Verdict::undecided("eager gives an empty result the wrong shape or dtype");
  if (status == Outcome::Status::Error &&
      std::ranges::any_of(expected_, &CallExpectation::reuses_freed_graph))
    return Verdict::undecided("its backward pass may go through an earlier call's, which is freed");
  const std::string unpredictable = why_unpredictable(expected_);
  if (!unpredictable.empty() && verdict.status != Verdict::Status::Unsupported) {
    const int64_t elements = verdict.coverage.elements;
    verdict = Verdict::undecided(unpredictable);
    verdict.coverage = {.elements = elements, .disputed = elements};
  }
  verdict.notes.insert(outcome_.notes.begin(), outcome_.notes.end());
  // Such as a race, where the graph itself scatters twice to one element.
  if (verdict.notes.erase("excused") != 0 && has_undefined_elements(expected_))
    return Verdict::undecided("the graph's own undefined behaviour may explain a " +
                              outcome_.message);
  if (verdict.notes.erase("doubts") != 0 && verdict.is_finding() && verdict.kind == Kind::Stride)
    return Verdict::undecided("its strides differ from eager's on a CPU, as they may on a GPU");
  return verdict;
}

Verdict judge(Graph graph, const Inputs& inputs, Expectations expected, const Outcome& outcome,
              Rigor rigor) {
  Judgement judgement(std::move(graph), inputs, std::move(expected), outcome, rigor);
  while (!judgement.is_final()) judgement.add_runs();
  return judgement.verdict();
}

}  // namespace strain
