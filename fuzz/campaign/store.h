// A campaign's folder (docs/campaigns.md). Every change is on disk before the method returns.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "fuzz/reduce/reducer.h"
#include "reports/finding.h"

namespace strain {

/// A failure that has been seen once, and is neither reduced nor confirmed.
struct Suspect {
  Failure failure;
  uint64_t seed = 0;
  uint64_t index = 0;
  /// Above 0 for a failure that was met while that graph was being reduced.
  int branch = 0;
};

/// The target of the campaign in that folder, if it holds one. Throws InputError if it is damaged.
std::optional<std::string> target_of_campaign(const std::filesystem::path& folder);

/// Its methods may be called from any thread.
class Store {
 public:
  /// Opens or creates the folder. Throws InputError when it holds anything but a campaign on that
  /// target, or when another campaign is using it.
  Store(std::filesystem::path folder, const std::string& target);
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  ~Store();

  /// The seed of the last run.
  std::optional<uint64_t> last_seed() const;
  /// How many graphs of a seed and shard earlier runs have tried.
  uint64_t position(uint64_t seed, const std::string& shard) const;
  void save_position(uint64_t seed, const std::string& shard, uint64_t position);

  /// False when so many of its sort are waiting already that it was not kept.
  bool add_suspect(const Suspect& suspect);
  /// The next to look into: of the sort that has had the fewest turns, the gravest first. It stays
  /// on disk until it is settled.
  std::optional<Suspect> take_suspect();
  void settle(const Suspect& suspect);
  int64_t unsettled_count() const;

  std::vector<Finding> findings() const;
  size_t finding_count() const;
  void count_hit(const std::string& id, Kind kind);

  /// Files a confirmed failure under the finding with its signature, or as a new finding. Returns
  /// that finding if the failure is now its best variant.
  std::optional<Finding> record(const Signature& signature, const Subject& subject,
                                const Suspect& origin, const Failure& reduced);
  /// Puts standalone reproducers, given as text by file name, into a finding's folder.
  void attach(const std::string& id, const std::map<std::string, std::string>& files);

  /// Writes a file, by its path within the folder.
  void write(const std::string& name, const std::string& content) const;

 private:
  void load(const std::string& target);
  void load_findings();
  void load_suspects();
  void save_state() const;
  void save_finding(const Finding& finding) const;
  std::filesystem::path suspect_path(const Suspect& suspect, const char* extension) const;

  std::filesystem::path folder_;
  int lock_ = -1;
  mutable std::mutex mutex_;
  std::string target_;
  std::optional<uint64_t> last_seed_;
  std::map<std::string, uint64_t> positions_;
  std::vector<Finding> findings_;
  std::list<Suspect> waiting_;
  int64_t taken_ = 0;
  std::map<std::string, int> turns_;
};

}  // namespace strain
