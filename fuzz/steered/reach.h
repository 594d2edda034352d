// What a campaign has reached of a compiler that can tell. It is kept beside the working corpus, in
// a file for each run, so that merging folders only has to copy files.
#pragma once

#include <filesystem>
#include <vector>

#include "reports/campaign_report.h"
#include "targets/target.h"

namespace strain {

/// Adds `more` to `known`, and returns what it had lacked.
Places add_places(Places& known, const Places& more);

/// A group for each of `reachable`'s.
std::vector<ReachedGroup> compare_places(const Places& reachable, const Places& reached);

class StoredReach {
 public:
  StoredReach(const std::filesystem::path& campaign, const std::string& release);

  /// Forgets what was reached in other releases, or in another build of this one.
  void begin(const Places& reachable) const;
  void save(const std::string& run, const Places& reached) const;

  /// By all runs.
  Places reached() const;
  /// Empty if no run has begun on that release.
  std::vector<ReachedGroup> summary() const;

 private:
  std::filesystem::path file(const std::string& name) const;

  std::filesystem::path folder_;
  std::string prefix_;
};

}  // namespace strain
