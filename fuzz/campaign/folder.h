// A campaign's folder (docs/campaigns.md): reading it, and changing it so that it is whole
// wherever the process dies.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "fuzz/campaign/memory.h"
#include "fuzz/reduce/reducer.h"
#include "process/descriptor.h"

namespace strain {

/// A failure that has been seen once, and is neither reduced nor confirmed.
struct Suspect {
  Failure failure;
  uint64_t seed = 0;
  uint64_t index = 0;
  /// Above 0 for a failure that was met while that graph was being reduced.
  int branch = 0;

  /// Of its files.
  std::string name() const;
};

struct CampaignState {
  std::string target;
  /// Of the last run.
  std::optional<uint64_t> seed;
  /// How many graphs have been tried, by "SEED I/N".
  std::map<std::string, uint64_t> positions;
};

struct CampaignContents {
  CampaignState state;
  std::vector<Run> runs;
  std::vector<Finding> findings;
  std::vector<Suspect> pending;

  CampaignReport report(const std::filesystem::path& folder) const;
  int64_t next_batch() const { return runs.empty() ? 1 : runs.back().batch + 1; }
};

/// The target of the campaign in that folder, if it holds one. Throws InputError if it is damaged.
std::optional<std::string> target_of_campaign(const std::filesystem::path& folder);

/// Changes nothing, so a campaign may be running there. Throws InputError unless the folder holds a
/// campaign.
CampaignContents read_campaign(const std::filesystem::path& folder);

/// Writes the report into its folder, in every format.
void write_reports(const CampaignReport& report);

/// The first of "001", "002" and so on that none of them has.
std::string unused_id(const std::vector<Finding>& findings);

/// Makes known those that have been reported as new, and returns them.
std::vector<Finding> age_findings(std::vector<Finding>& findings);

/// The one writer of a folder. Its methods throw EnvironmentError when they cannot write.
class CampaignFolder {
 public:
  /// Opens or creates it. Throws InputError when it holds anything but a campaign on that target,
  /// or is in use.
  CampaignFolder(std::filesystem::path path, const std::string& target);

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path path_of(const Finding& finding) const {
    return path_ / "findings" / finding.id;
  }

  /// As read_campaign, and brings an older folder up to date.
  CampaignContents load();

  void save_state(const CampaignState& state) const;
  /// The findings' graphs must be there already.
  void save(std::span<const Run> runs, std::span<const Finding> findings);
  /// The user has been told of the findings that are new, so they are known from now on.
  void mark_reported();

  /// The names of the files in a finding's folder that need no Strain.
  std::vector<std::string> reproducers_of(const Finding& finding) const;

  /// False if it is there already.
  bool add_suspect(const Suspect& suspect) const;
  void remove_suspect(const Suspect& suspect) const;

 private:
  std::filesystem::path suspect_path(const Suspect& suspect, const char* extension) const;

  std::filesystem::path path_;
  Descriptor lock_;
  /// Opened only once the folder is known to be ours.
  std::unique_ptr<Memory> memory_;
};

}  // namespace strain
