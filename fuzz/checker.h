// From graphs to verdicts: one reference worker and one target worker, working together.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "fuzz/reference/reference.h"
#include "reports/finding.h"
#include "targets/target.h"

namespace strain {

/// Like its workers, it belongs to one thread.
class Checker {
 public:
  explicit Checker(const TargetOptions& options);

  Reference& reference() { return reference_; }
  Target& target() { return target_; }
  Subject subject();

  /// The fast path, for a campaign's graphs and a reducer's candidates. Its findings are suspects.
  std::vector<Verdict> check(std::vector<PreparedTest> tests, RunMode mode = {});

  /// The same for graphs that may be invalid, which come out undecided. Resolves their overloads.
  std::vector<Verdict> screen(std::vector<Graph>& graphs, RunMode mode = {});

  /// The verdict that may be reported: a plain run in a fresh process, judged with every disturbed
  /// run. Resolves the graph's overloads. Throws InputError when eager refuses the graph.
  Verdict confirm(Graph& graph);

  /// Notes on where a failure comes from, such as the pass or the stage. `graph` is resolved.
  std::map<std::string, std::string> blame(const Graph& graph, const Verdict& failure);

  /// These two are for a target whose blame variants each add to the one before, as our compiler's
  /// passes do. `graph` is resolved.
  std::optional<int> first_failing_variant(const Graph& graph, Kind kind);
  bool starts_failing_at(const Graph& graph, Kind kind, int variant);

  /// Throws EnvironmentError unless the target gets its canary right, and wrong when sabotaged.
  void prove_that_failures_show();

 private:
  /// Nothing past the last variant.
  std::optional<bool> fails_as_variant(const Graph& graph, Kind kind, int number);

  Target target_;
  Reference reference_;
};

}  // namespace strain
