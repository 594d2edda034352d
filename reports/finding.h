// The records that a campaign keeps and reports.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "graph/verdict.h"

namespace strain {

/// What was under test.
struct Subject {
  std::string target;
  std::string release;
  /// Such as the vector ISA and the C++ compiler.
  std::map<std::string, std::string> facts;
  /// The command-line flags that select it again.
  std::vector<std::string> flags;
};

/// What tells one bug from another (docs/campaigns.md).
struct Signature {
  /// Findings can be one bug only if this is equal.
  std::string group;
  /// The operators that the failure needs; empty where the group says all.
  std::vector<std::string> operators;
};

/// One way in which a bug showed itself, reduced.
struct Variant {
  Verdict verdict;
  /// The reduced graph's path, from the finding's folder.
  std::string file;
  std::vector<std::string> operators;
  uint64_t seed = 0;
  uint64_t index = 0;
};

/// One distinct bug.
struct Finding {
  /// Its folder's name.
  std::string id;
  Signature signature;
  Subject subject;
  /// Never empty.
  std::vector<Variant> variants;
  /// How many failing graphs were put down to it, by kind.
  std::map<std::string, int64_t> hits;
  /// Whether this run found it; not stored.
  bool is_new = false;

  /// The smallest variant of the kind that was met most often.
  const Variant& best() const;
  std::string title() const;
  int64_t total_hits() const;
};

struct Tally {
  int64_t graphs = 0;
  int64_t agree = 0;
  int64_t undecided = 0;
  int64_t unsupported = 0;
  int64_t failing = 0;
  int64_t elements = 0;
  int64_t judged = 0;
  /// Why graphs were undecided or unsupported, or failures were set aside.
  std::map<std::string, int64_t> skips;
  /// How often each was in a graph that was tested.
  std::map<std::string, int64_t> operators;

  void count(const Verdict& verdict);
  double checked_share() const;
};

struct CampaignReport {
  Subject subject;
  std::string folder;
  uint64_t seed = 0;
  /// Of this run alone.
  Tally tally;
  double search_seconds = 0;
  double triage_seconds = 0;
  /// Failures that wait in the folder for a later run to reduce them.
  int64_t pending = 0;
  /// Those of earlier runs too, the gravest first.
  std::vector<Finding> findings;

  bool has_new_findings() const;
  std::string path_of(const Finding& finding, const std::string& file) const;
};

/// A short name for a failure of those operators.
std::string title_of(const Verdict& verdict, const std::vector<std::string>& operators);

}  // namespace strain
