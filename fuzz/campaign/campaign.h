// A campaign: lanes that generate, run and judge graphs, and reduce what fails.
#pragma once

#include <cstdint>
#include <functional>

#include "fuzz/campaign/options.h"
#include "fuzz/fitting.h"
#include "reports/campaign_report.h"

namespace strain {

struct CampaignObserver {
  /// Once, when the target has proved itself.
  std::function<void(const Subject& subject, uint64_t seed)> on_start;
  /// A few times a second.
  std::function<void(const Tally& tally, size_t findings, double seconds)> on_progress;
  ProbeObserver on_probe;
  /// When a finding is new or has returned, and is whole on disk.
  std::function<void(const Finding& finding)> on_finding;
  /// Once it has returned, the report's findings count as told.
  std::function<void(const CampaignReport& report)> on_end;
};

/// Runs to its end or until interrupted, and leaves the reports in the folder too. The observer is
/// called on this thread. Throws InputError and EnvironmentError.
CampaignReport run_campaign(const CampaignOptions& options, const CampaignObserver& observer);

}  // namespace strain
