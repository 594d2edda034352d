// What the lanes of a running campaign do to its folder.
#pragma once

#include <mutex>

#include "fuzz/campaign/folder.h"

namespace strain {

/// Its methods may be called from any thread. Every change is on disk before the method returns.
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
  void save_progress(const Run& run, uint64_t position);
  /// Makes findings of the waiting failures that resemble none, and writes the reports.
  CampaignReport end_run();
  /// The user has been told, so the findings that are new will be known to the next run.
  void mark_reported();

  /// Saves a failure that has just been seen, and returns it with its id.
  Suspect add_suspect(Suspect suspect);
  /// Saves what has been learnt about a suspect that still waits.
  void annotate(const Suspect& suspect);
  /// The next to look into, of those met by a run whose subject is `wanted`.
  std::optional<Suspect> take_suspect(
      Queue::Turn turn, const std::function<bool(const Subject&, const Verdict&)>& wanted);
  /// The passes to blame for the findings that it would resemble, if its own pass were theirs.
  std::set<std::string> likely_passes(const Suspect& suspect) const;
  bool is_lookalike(const Suspect& suspect) const;

  /// Whether filing that reduced failure would make it a finding or a variant.
  bool would_keep(const Failure& reduced) const;
  /// Files a suspect on the evidence of its reduced form: under the finding that it is, or as a new
  /// one. Returns that finding if this is now its best variant.
  std::optional<Finding> file(Suspect suspect, const Failure& reduced);
  /// It becomes a finding as it is, unless it resembles one; then this returns false.
  bool file_unrepeated(Suspect suspect, Rate rate);

  std::vector<Finding> findings() const;
  /// By finding, how many failures are filed under it or resemble it.
  std::map<std::string, int64_t> sightings() const;
  /// Those that are not fixed.
  size_t finding_count() const;
  /// Those that have been found, or have returned, since the last call.
  std::vector<Finding> take_news();

  /// Changes a finding, unless it has gone meanwhile.
  void revise(const std::string& id, const std::function<void(Finding&)>& change);

  /// Writes a file for people, by its path within the folder.
  void show_text(const std::string& name, const std::string& text) const;

 private:
  const Run& run() const { return folder_.runs.back(); }
  Variant variant_of(const Failure& failure, const Origin& origin, bool is_reduced) const;
  const Finding* stand_in_for(const Suspect& suspect);
  Finding new_finding(const Suspect& suspect);
  /// Saves it with the suspect that has changed it, if any, and puts it among the findings.
  void commit(Finding changed, const Suspect* settled = nullptr);

  mutable std::mutex mutex_;
  CampaignFolder folder_;
  std::vector<Finding> news_;
  int64_t suspects_added_ = 0;
};

}  // namespace strain
