// A running campaign's findings and suspects, kept in step with its folder.
#pragma once

#include <list>
#include <mutex>
#include <set>

#include "fuzz/campaign/folder.h"

namespace strain {

/// Its methods may be called from any thread. Every change but a count of hits is on disk before
/// the method returns.
class Store {
 public:
  /// Throws as CampaignFolder does.
  Store(std::filesystem::path folder, const std::string& target);

  /// The seed of the last run.
  std::optional<uint64_t> last_seed() const;
  /// How many graphs of a seed and shard earlier runs have tried.
  uint64_t position(uint64_t seed, const std::string& shard) const;

  /// The run that all later changes belong to, with its id, batch and time filled in.
  Run begin_run(Run run);
  /// Also saves the hits that were counted since the last time.
  void save_progress(const Run& run, uint64_t position);
  /// The user has been told, so the findings that are new will be known to the next run.
  void mark_reported();
  CampaignReport report() const;

  /// False when so many of its sort are waiting already that it was not kept.
  bool add_suspect(const Suspect& suspect);
  /// The next to look into: of the sort that has had the fewest turns, the gravest first. It stays
  /// on disk until it is settled.
  std::optional<Suspect> take_suspect();
  void settle(const Suspect& suspect);

  std::vector<Finding> findings() const;
  /// Those that are not fixed.
  size_t finding_count() const;
  /// Those that have been found, or have returned, since the last call.
  std::vector<Finding> take_news();
  void count_hit(const std::string& id, Kind kind);

  /// Files a confirmed failure under the finding with its signature, or as a new finding. Returns
  /// that finding if the failure is now its best variant.
  std::optional<Finding> record(const Signature& signature, const Suspect& origin,
                                const Failure& reduced);
  /// Takes over a finding's variants and signature after its graphs have been run again.
  void revise(const Finding& rechecked);
  Graph graph_of(const Finding& finding, const Variant& variant) const;

  /// Puts standalone reproducers, given as text by file name, into a finding's folder.
  void attach(const std::string& id, const std::map<std::string, std::string>& files);
  bool has_reproducer(const Finding& finding) const;

  /// Writes a file, by its path within the folder.
  void write(const std::string& name, const std::string& content) const;

 private:
  Finding& finding_with(const std::string& id);
  void add_hit(Finding& finding, Kind kind);
  /// Saves it, and then puts it in the place of the finding with its id.
  void commit(Finding changed);

  mutable std::mutex mutex_;
  CampaignFolder folder_;
  /// Its last run is the running one. Its suspects have moved to `waiting_`.
  CampaignContents contents_;
  std::set<std::string> with_unsaved_hits_;
  std::vector<Finding> news_;
  std::list<Suspect> waiting_;
  int64_t taken_ = 0;
  std::map<std::string, int> turns_;
};

}  // namespace strain
