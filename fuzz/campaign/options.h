// What a user asks of a campaign.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

#include "generators/settings.h"
#include "graph/graph.h"
#include "targets/catalog.h"

namespace strain {

struct CampaignOptions {
  TargetOptions target;
  GeneratorSettings generator;
  std::filesystem::path folder;
  /// Graphs of the user's, by their files' names, to try first, and then to cut up and mutate.
  std::vector<std::pair<std::string, Graph>> given;
  /// The search ends at whichever of these comes first.
  std::optional<Seconds> time;
  std::optional<int64_t> count;
  std::optional<int64_t> max_failures;
  /// For the reductions that are pending when it ends; by default what is left of triage's share,
  /// and at least two minutes. With 0, nothing is reduced at all.
  std::optional<Seconds> reduce_time;
  /// By default the folder's last seed, or else a random one.
  std::optional<uint64_t> seed;
  int jobs = 1;
  /// Graphs come from libFuzzer, and not straight from the generator.
  bool is_guided = false;
  /// Otherwise no graph is a mutant, and none depends on what earlier ones reached.
  bool is_steered = true;
  /// Shard `shard` of `shards`, counted from 1, takes every `shards`th graph of the seed.
  int shard = 1;
  int shards = 1;
  /// This run is one part of a longer one, so what it finds is still new to the next.
  bool is_part = false;

  /// The flags that decide which graphs are drawn, but for the seed and the shard.
  std::vector<std::string> drawing_flags() const;
};

/// The user's, or else the folder's last, or else a random one.
uint64_t choose_seed(const CampaignOptions& options, std::optional<uint64_t> last);

}  // namespace strain
