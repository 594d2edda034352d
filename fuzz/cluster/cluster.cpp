#include "fuzz/cluster/cluster.h"

#include <fmt/format.h>

#include "fuzz/campaign/folder.h"
#include "fuzz/campaign/merge.h"
#include "graph/files.h"
#include "process/interrupt.h"

namespace strain {
namespace {

namespace fs = std::filesystem;

constexpr Seconds default_slice{300};
constexpr int status_of_bad_input = 2;

/// The driver leaves each shard's latest folder here.
fs::path shards_folder(const fs::path& campaign) { return campaign / "cluster"; }

std::optional<CampaignReport> merge_shards(
    const fs::path& campaign, const std::function<void(const CampaignReport&)>& on_end) {
  std::vector<fs::path> shards = entries_of(shards_folder(campaign));
  std::erase_if(shards,
                [](const fs::path& path) { return path.filename().string().starts_with('.'); });
  if (shards.empty()) return std::nullopt;
  CampaignReport report = merge_campaigns(shards, campaign, on_end);
  // In one step, so that no half of a shard is left to be merged again.
  fs::remove_all(campaign / ".cluster");
  fs::rename(shards_folder(campaign), campaign / ".cluster");
  fs::remove_all(campaign / ".cluster");
  return report;
}

Command driver(const CampaignOptions& options, const ClusterOptions& cluster, uint64_t seed) {
  Command command{{cluster.python, source_folder() / "fuzz/cluster/ray_driver.py"}};
  std::vector<std::string>& words = command.words;
  const auto add = [&](std::string_view flag, const auto& value) {
    words.push_back(fmt::format("{}={}", flag, value));
  };
  add("--address", cluster.address);
  add("--campaign", fs::absolute(options.folder).string());
  add("--slice", cluster.slice.value_or(default_slice).count());
  if (cluster.shards) add("--shards", *cluster.shards);
  if (options.time) add("--time", options.time->count());
  if (options.count) add("--count", *options.count);

  words.insert(words.end(), {"--", sibling_program("strain"), "fuzz"});
  TargetOptions target = options.target;
  // A node runs in another folder. The name is the campaign's, so it cannot be rewritten.
  if (target.python.find('/') != std::string::npos) target.python = fs::absolute(target.python);
  for (const auto& flags : {target.flags(), options.drawing_flags()})
    words.insert(words.end(), flags.begin(), flags.end());
  add("--seed", seed);
  if (options.reduce_time) add("--reduce-time", options.reduce_time->count());
  if (options.max_failures) add("--max-failures", *options.max_failures);
  return command;
}

}  // namespace

CampaignReport run_on_cluster(const CampaignOptions& options, const ClusterOptions& cluster,
                              const std::function<void(const CampaignReport&)>& on_end) {
  check_settings(options.generator);
  plan_target(options.target);
  if (fs::is_regular_file(options.target.name) && fs::path(options.target.name).is_relative())
    throw InputError(
        "on a cluster, --target needs a path that is absolute, and the same on every node");
  std::optional<CampaignFolder> folder(std::in_place, options.folder, options.target.name);
  // What a killed run has left.
  folder.reset();
  merge_shards(options.folder, nullptr);

  CampaignState state = folder.emplace(options.folder, options.target.name).load().state;
  const uint64_t seed = choose_seed(options, state.seed);
  state.seed = seed;
  folder->save_state(state);
  const int status = run_command(driver(options, cluster, seed));
  folder.reset();

  const bool has_failed = status != 0 && interrupting_signal() == 0;
  const std::optional<CampaignReport> report =
      merge_shards(options.folder, has_failed ? nullptr : on_end);
  if (has_failed && status == status_of_bad_input)
    throw InputError("the cluster refused the campaign");
  if (has_failed) throw EnvironmentError("the campaign on the cluster stopped early");
  if (!report) throw Interrupted();
  return *report;
}

}  // namespace strain
