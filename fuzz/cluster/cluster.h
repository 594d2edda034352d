// A campaign whose shards run on a Ray cluster (docs/guides/nightly.md).
#pragma once

#include <string>

#include "fuzz/campaign/campaign.h"

namespace strain {

struct ClusterOptions {
  /// What `ray.init` takes; empty for no cluster.
  std::string address;
  /// One that has the cluster's release of Ray.
  std::string python = "python3";
  /// By default one for each of the cluster's processors.
  std::optional<int> shards;
  /// How much of a shard's search is lost when its node dies.
  std::optional<Seconds> slice;
};

/// As run_campaign, with only `on_end` for an observer.
CampaignReport run_on_cluster(const CampaignOptions& options, const ClusterOptions& cluster,
                              const std::function<void(const CampaignReport&)>& on_end);

}  // namespace strain
