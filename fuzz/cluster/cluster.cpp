#include "fuzz/cluster/cluster.h"

#include <fmt/format.h>

#include <regex>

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
  std::erase_if(shards, [](const fs::path& path) {
    return !std::regex_match(path.filename().string(), std::regex(R"(\d{5}-\d+)"));
  });
  if (shards.empty()) return std::nullopt;
  CampaignReport report = merge_campaigns(shards, campaign, on_end);
  // Under this name, no half of a shard is left to be merged again.
  const fs::path partial = shards_folder(campaign) / ".partial";
  for (const fs::path& shard : shards) {
    fs::remove_all(partial);
    fs::rename(shard, partial);
  }
  fs::remove_all(partial);
  std::error_code not_empty;
  fs::remove(shards_folder(campaign), not_empty);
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
  if (needs_gpu(options.target)) words.emplace_back("--gpu");
  if (cluster.shards) add("--shards", *cluster.shards);
  if (options.time) add("--time", options.time->count());
  if (options.count) add("--count", *options.count);

  words.insert(words.end(), {"--", sibling_program("strain"), "fuzz"});
  for (const auto& flags : {options.target.flags(), options.drawing_flags()})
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
  std::optional<CampaignFolder> folder(std::in_place, options.folder, CampaignFolder::Access::Write,
                                       options.target.name);
  // What a killed run has left.
  folder.reset();
  merge_shards(options.folder, nullptr);

  CampaignState& state = folder.emplace(options.folder, CampaignFolder::Access::Write).state;
  const uint64_t seed = choose_seed(options, state.seed);
  state.seed = seed;
  folder->memory().save(state);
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
