// A campaign's folder (docs/reference/campaigns.md), opened: its state in memory, and the changes
// that keep that, the database and the views in step.
#pragma once

#include <filesystem>

#include "fuzz/campaign/memory.h"
#include "fuzz/campaign/queue.h"
#include "fuzz/campaign/views.h"
#include "graph/descriptor.h"

namespace strain {

/// Whether there is a campaign there, sound or not.
bool holds_campaign(const std::filesystem::path& folder);

/// The campaign's folder and the finding's id, for a finding's folder or a file in it. Throws
/// InputError if it is neither.
std::pair<std::filesystem::path, std::string> locate_finding(const std::filesystem::path& given);

/// Its methods throw EnvironmentError when they cannot write.
class CampaignFolder {
 public:
  enum class Access : uint8_t {
    /// It changes nothing, so a campaign may be running there.
    Read,
    /// As Write, unless the folder is in use; then as Read.
    WriteIfFree,
    Write,
  };

  /// With a `target`, it may be created. Throws InputError when it holds no campaign or one on
  /// another target, is damaged, or is in use.
  CampaignFolder(std::filesystem::path path, Access access, const std::string& target = "");
  /// For writing, and on the same target as `model`.
  CampaignFolder(std::filesystem::path path, const CampaignFolder& model);

  const std::filesystem::path& path() const { return path_; }
  bool is_writable() const { return lock_.get() >= 0; }
  /// However its file is spelled.
  bool is_on(const std::string& target) const;
  Memory& memory() { return *memory_; }
  const Views& views() const { return views_; }

  CampaignState state;
  /// The oldest first.
  std::vector<Run> runs;
  std::vector<Finding> findings;
  Queue queue;

  /// Reads all of those from the memory.
  void load();

  /// Null if there is none.
  Finding* find(const std::string& id);
  /// Throws InputError if there is none.
  Finding& require(const std::string& id);
  int64_t next_batch() const { return runs.empty() ? 1 : runs.back().batch + 1; }
  /// One that no finding has had, and no folder of the user's.
  std::string new_id();
  /// Makes known the findings that have been reported as new, and returns their ids.
  std::vector<std::string> age_findings();

  void remove(const std::string& id);
  /// Makes a new finding of each sort of waiting failure that resembles none. Returns their ids.
  std::vector<std::string> make_findings_of_unexplained();

  /// After those findings have been committed.
  void show(const std::vector<std::string>& ids);
  /// Writes all the views, the reports among them, and returns what those say.
  CampaignReport publish();
  CampaignReport report() const;

 private:
  void lock(Access access, bool may_create);
  void open(Access access, const CampaignState& fresh);
  void open_memory(const CampaignState& fresh);
  void forget_deleted_findings();
  Finding finding_for(const std::vector<Queue::Entry*>& sort);

  std::filesystem::path path_;
  Views views_;
  Descriptor lock_;
  /// Opened only once the folder is known to be ours.
  std::optional<Memory> memory_;
};

}  // namespace strain
