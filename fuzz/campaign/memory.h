// What a campaign remembers from run to run, in its folder's memory.sqlite (docs/campaigns.md).
#pragma once

#include <span>
#include <vector>

#include "fuzz/campaign/database.h"
#include "reports/campaign_report.h"

namespace strain {

/// Throws as Database does.
class Memory {
 public:
  /// Throws InputError if a later Strain wrote it.
  explicit Memory(const std::filesystem::path& folder);

  static std::filesystem::path path_in(const std::filesystem::path& folder);

  /// The oldest batch first.
  std::vector<Run> runs();

  /// Fills in what a finding's record does not hold. False if it knows no such finding.
  bool recall(Finding& finding);

  /// In one step, replacing what it has about them.
  void save(std::span<const Run> runs, std::span<const Finding> findings);

  void mark_reported();

 private:
  int64_t format();
  void save_finding(const Finding& finding);

  Database database_;
};

}  // namespace strain
