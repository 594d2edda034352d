// From graphs to verdicts: one reference worker and one target worker, working together.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "fuzz/reference/reference.h"
#include "reports/finding.h"
#include "targets/target.h"

namespace strain {

/// A graph with a `rate` is run again while it agrees, as often as that rate needs. Like its
/// workers, a checker belongs to one thread.
class Checker {
 public:
  explicit Checker(const TargetOptions& options);

  Reference& reference() { return reference_; }
  Target& target() { return target_; }
  Subject subject();

  /// The fast path, for a campaign's graphs. What fails here has been judged in full, but may not
  /// fail in a fresh process.
  /// It asks the target what each reached if there is a place for that.
  std::vector<Verdict> check(std::vector<PreparedTest> tests,
                             std::vector<Reach>* reached = nullptr);

  /// In the target's first stages alone, and with fewer disturbed runs.
  std::vector<Verdict> check_early(std::vector<PreparedTest> tests, Depth depth);

  /// For a reducer's candidates, which may be invalid and then come out undecided. It judges with
  /// fewer disturbed runs. Resolves their overloads.
  std::vector<Verdict> screen(std::vector<Graph>& graphs, RunMode mode = {});

  /// The verdict that may be reported: a plain run in a fresh process, judged with every disturbed
  /// run. Resolves the graph's overloads. Throws InputError when eager refuses the graph, or an
  /// option is unknown.
  Verdict confirm(Graph& graph);

  /// The same. A broken installation fails every graph, so the target must also vouch for a failure
  /// that is not a wrong result.
  Verdict confirm_with_proof(Graph& graph);

  /// One such run, whatever the graph's rate. A refusal is `undecided`.
  Verdict run_afresh(Graph& graph);

  /// Notes on where a failure comes from, such as the pass or the stage. `graph` is resolved.
  std::map<std::string, std::string> blame(const Graph& graph, const Verdict& failure);

  /// These three are for a target whose blame variants each add to the one before, as our
  /// compiler's passes do. `graph` is resolved.
  std::optional<int> first_failing_variant(const Graph& graph, Kind kind);
  bool starts_failing_at(const Graph& graph, Kind kind, int variant);
  bool starts_failing_at(const Graph& graph, Kind kind, const std::string& pass);

  /// Throws EnvironmentError unless the target can run its canary, and fails it when sabotaged.
  void prove_that_failures_show();

 private:
  std::vector<Verdict> run_and_judge(std::vector<PreparedTest> tests, RunMode mode, bool thorough,
                                     std::vector<Reach>* reached = nullptr);
  Verdict confirm_once(Graph& graph);
  /// `variant` is its first run.
  bool shows(const PreparedTest& prepared, Kind kind, int number,
             std::optional<BlameVariant> variant);
  /// Nothing past the last variant.
  std::optional<bool> fails_as_variant(const Graph& graph, Kind kind, int number);

  Target target_;
  Reference reference_;
  /// The values of its first blame variants.
  std::vector<std::string> passes_;
};

}  // namespace strain
