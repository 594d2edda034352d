#include "fuzz/campaign/triage.h"

#include <algorithm>
#include <cmath>

#include "fuzz/campaign/signature.h"
#include "fuzz/reduce/cleanup.h"
#include "graph/edits.h"

namespace strain {
namespace {

/// A finding that is still larger than this gets a few more tries from its duplicates.
constexpr size_t small_enough = 3;
constexpr size_t max_tries_at_smaller = 3;
constexpr double least_weight = 0.1;
/// A bug is a nuisance from this many hits, and this share of the graphs, on.
constexpr int64_t nuisance_hits = 5;
constexpr double nuisance_share = 0.02;

bool needs_no_other_example(const Finding& finding, Kind kind) {
  size_t tries = 0;
  for (const Variant& variant : finding.variants) {
    if (variant.is_fixed || variant.verdict.kind != kind) continue;
    if (variant.operators.size() <= small_enough || ++tries >= max_tries_at_smaller) return true;
  }
  return false;
}

/// Takes the operators of known bugs out of the graph. If the failure goes with them, it was that
/// bug, which one run has then told instead of a whole reduction. Otherwise the graph is the
/// smaller for it.
bool count_if_cured_by_cut(Checker& checker, Store& store, Failure& failure) {
  const auto evaluate = [&](const Graph& graph) { return checker.reference().results_of(graph); };
  for (const Finding& known : store.findings()) {
    if (known.signature.operators.empty() || !needs_no_other_example(known, failure.verdict.kind))
      continue;
    const std::vector<size_t> statements = statements_of_bug(known.signature, failure.graph);
    if (statements.empty()) continue;
    std::vector<Graph> without = {failure.graph};
    pin_seeds(without[0]);
    if (!reduce::cut_out(without[0], statements, evaluate)) continue;
    // What fed the known bug's operators is still under suspicion.
    reduce::return_unread_values(without[0]);
    const Verdict verdict =
        operator_count(without[0]) == 0 ? Verdict{} : checker.screen(without).front();
    if (verdict.status == Verdict::Status::Agree) {
      store.count_hit(known.id, failure.verdict.kind);
      return true;
    }
    if (verdict.is_finding()) failure = {std::move(without[0]), verdict};
  }
  return false;
}

}  // namespace

void add_blame(Checker& checker, Failure& failure) {
  for (const auto& [name, value] : checker.blame(failure.graph, failure.verdict))
    failure.verdict.notes[name] = value;
}

void attach_reproducer(Checker& checker, Store& store, const Finding& finding,
                       const Failure& reduced) {
  const std::string& format = checker.target().plan().reproducer_format;
  if (format.empty()) return;
  try {
    const Test test{reduced.graph, make_inputs(reduced.graph)};
    store.attach(
        finding.id,
        checker.target().reproducer(test, format, &reduced.verdict, finding.title()).files);
  } catch (const std::runtime_error& error) {
    // The finding stands without it.
    store.write("findings/" + finding.id + "/reduced.no-reproducer.txt",
                std::string(error.what()) + "\n");
  }
}

bool count_if_evidently_known(Store& store, const Verdict& verdict) {
  const std::optional<Signature> signature = evident_signature(verdict);
  if (!signature) return false;
  for (const Finding& known : store.findings()) {
    const auto says_the_same = [&](const Variant& variant) {
      return verdict.kind == Kind::Error && is_same_failure(variant.verdict, verdict);
    };
    const bool is_it = is_same_bug(known.signature, *signature) ||
                       std::ranges::any_of(known.variants, says_the_same);
    if (!is_it || !needs_no_other_example(known, verdict.kind)) continue;
    store.count_hit(known.id, verdict.kind);
    return true;
  }
  return false;
}

bool triage(Checker& checker, Store& store, const Suspect& suspect, Clock::time_point deadline) {
  Failure failure = suspect.failure;
  // Where a run costs next to nothing, blame is the quickest way to know a duplicate.
  if (checker.target().info().batch == 1) add_blame(checker, failure);
  if (count_if_evidently_known(store, failure.verdict) ||
      count_if_cured_by_cut(checker, store, failure))
    return true;

  CheckerPool pool(checker);
  OtherFailures others;
  std::optional<Failure> reduced = minimize(
      pool, failure, deadline, {.on_other = [&](const Failure& other) { others.note(other); }});
  // Those met while reducing one of these are not followed, or triage might never end.
  for (size_t i = 0; suspect.branch == 0 && i < others.all().size(); ++i)
    store.add_suspect({others.all()[i], suspect.seed, suspect.index, static_cast<int>(i) + 1});
  if (!reduced) return false;
  add_blame(checker, *reduced);
  if (const std::optional<Finding> finding =
          store.record(signature_of(*reduced), suspect, *reduced)) {
    attach_reproducer(checker, store, *finding, *reduced);
  }
  return true;
}

std::map<std::string, double> operator_weights(const std::vector<Finding>& findings) {
  std::map<std::string, double> weights;
  for (const Finding& finding : findings) {
    if (finding.is_fixed()) continue;
    const double factor = std::max(least_weight, 1 / static_cast<double>(finding.total_hits()));
    // Of several operators, it is not known which one is at fault.
    const double each =
        std::pow(factor, 1 / static_cast<double>(finding.signature.operators.size()));
    for (const std::string& op : finding.signature.operators) {
      double& weight = weights.try_emplace(op, 1).first->second;
      weight = std::min(weight, each);
    }
  }
  return weights;
}

std::map<std::string, double> option_shares(std::map<std::string, double> shares,
                                            const std::vector<Finding>& findings, uint64_t graphs) {
  for (const Finding& finding : findings) {
    const int64_t hits = finding.total_hits();
    const auto& notes = finding.best().verdict.notes;
    if (finding.is_fixed() || !notes.contains("pass") || hits < nuisance_hits ||
        static_cast<double>(hits) < nuisance_share * static_cast<double>(graphs))
      continue;
    std::string option = notes.at("pass") + "=False";
    std::ranges::replace(option, '-', '_');
    if (shares.contains(option)) shares[option] = 1 - least_weight;
  }
  return shares;
}

}  // namespace strain
