// What a campaign's runs did, and the report that every format renders.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "reports/finding.h"

namespace strain {

struct Tally {
  int64_t graphs = 0;
  int64_t agree = 0;
  int64_t undecided = 0;
  int64_t unsupported = 0;
  int64_t failing = 0;
  int64_t elements = 0;
  int64_t judged = 0;
  /// Why graphs were undecided or unsupported, or failures were set aside.
  Counts skips;
  /// How often each was in a graph that was tested.
  Counts operators;
  /// How many tested graphs had an input of each.
  Counts dtypes;
  /// Not among `graphs`: they passed the target's first stages, and went no further.
  int64_t sieved = 0;

  void count(const Verdict& verdict);
  void count_tested(const Graph& graph, const std::vector<std::string>& its_operators);
  void add(const Tally& other);
  double checked_share() const;
  bool has_tested_nothing() const { return operators.empty() && agree + failing == 0; }
};

/// How far a run had got.
struct Sample {
  double seconds = 0;
  int64_t graphs = 0;
  /// Those that it found, or found again.
  int64_t findings = 0;
};

/// One start of `strain fuzz`.
struct Run {
  /// Unique among all machines.
  std::string id;
  /// Runs that were merged together share one, and the highest is what a report shows.
  int64_t batch = 0;
  bool is_merged = false;
  /// Milliseconds since 1970.
  int64_t started = 0;
  uint64_t seed = 0;
  std::string shard = "1/1";
  Subject subject;
  Tally tally;
  double search_seconds = 0;
  double triage_seconds = 0;
  /// Its last entry is the run's end.
  std::vector<Sample> timeline;

  /// Thins the timeline as it grows, so that a run of any length takes the same room.
  void note(const Sample& sample);
};

/// How much of one group of a compiler's places has been reached: a file's lines, or its patterns.
struct ReachedGroup {
  std::string name;
  int64_t total = 0;
  int64_t reached = 0;
  /// By name; a file's lines are only counted.
  std::vector<std::string> missed;

  bool is_file() const { return name.find('.') != std::string::npos; }
};

struct CampaignReport {
  Subject subject;
  std::string folder;
  uint64_t seed = 0;
  /// Of the last run alone, or of the runs that were last merged.
  Tally tally;
  double search_seconds = 0;
  double triage_seconds = 0;
  /// Failures that wait in the folder for a later run to reduce them.
  int64_t pending = 0;
  /// Those of them that resemble no finding. A run that ends in good order makes them findings.
  int64_t unexplained = 0;
  /// Those of earlier runs too, the gravest first.
  std::vector<Finding> findings;
  /// All of them, the oldest first.
  std::vector<Run> runs;
  /// By all runs on this release. Empty unless the target can tell.
  std::vector<ReachedGroup> reach;
  /// The operators that the generator has, and that no run has tested.
  std::vector<std::string> never_tested;

  bool has_new_findings() const;
  int64_t count_of(Standing standing) const;
  std::string path_of(const Finding& finding, const std::string& file) const;
  /// The command that runs the finding's reduced graph again.
  std::vector<std::string> command_for(const Finding& finding) const;
};

/// `runs` is the oldest first.
CampaignReport report_on(std::string folder, const std::string& target, std::vector<Run> runs,
                         std::vector<Finding> findings);

/// The largest first.
std::vector<std::pair<std::string, int64_t>> by_count(const Counts& counts);

}  // namespace strain
