// A campaign: lanes that generate, run and judge graphs, and reduce what fails.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>

#include "fuzz/fitting.h"
#include "reports/campaign_report.h"

namespace strain {

struct CampaignOptions {
  TargetOptions target;
  GeneratorSettings generator;
  std::filesystem::path folder;
  /// The search ends at whichever of these comes first.
  std::optional<Seconds> time;
  std::optional<int64_t> count;
  std::optional<int64_t> max_failures;
  /// For the reductions that are pending when it ends; by default as long as the search took. With
  /// 0, nothing is reduced at all, and every failure waits in the folder.
  std::optional<Seconds> reduce_time;
  /// By default the folder's last seed, or else a random one.
  std::optional<uint64_t> seed;
  int jobs = 1;
  /// Graphs come from libFuzzer, and not straight from the generator.
  bool is_guided = false;
  /// Shard `shard` of `shards`, counted from 1, takes every `shards`th graph of the seed.
  int shard = 1;
  int shards = 1;
  /// This run is one part of a longer one, so what it finds is still new to the next.
  bool is_part = false;

  /// The flags that decide which graphs are drawn, but for the seed and the shard.
  std::vector<std::string> drawing_flags() const;
};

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

/// The user's, or else the folder's last, or else a random one.
uint64_t choose_seed(const CampaignOptions& options, std::optional<uint64_t> last);

/// Runs to its end or until interrupted, and leaves the reports in the folder too. The observer is
/// called on this thread. Throws InputError and EnvironmentError.
CampaignReport run_campaign(const CampaignOptions& options, const CampaignObserver& observer);

}  // namespace strain
