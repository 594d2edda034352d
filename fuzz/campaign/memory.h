// A campaign's state, in its folder's memory.sqlite. docs/reference/campaigns.md has the tables.
#pragma once

#include <vector>

#include "fuzz/campaign/database.h"
#include "fuzz/campaign/suspect.h"
#include "reports/campaign_report.h"

namespace strain {

inline constexpr int campaign_format = 2;

struct CampaignState {
  std::string target;
  /// Where the target's file was, if it is one.
  std::string target_path;
  /// Of the last run.
  std::optional<uint64_t> seed;
  /// How many graphs have been tried, by "SEED I/N".
  std::map<std::string, uint64_t> positions;
  /// No number is used twice.
  int64_t last_finding = 0;
  /// The folder has been migrated, and still holds the files of format 1.
  bool has_old_files = false;
};

/// Throws as Database does. Each method is a transaction, or a part of the one that it is called
/// in.
class Memory {
 public:
  explicit Memory(const std::filesystem::path& folder);

  static std::filesystem::path path_in(const std::filesystem::path& folder);

  Database& database() { return database_; }
  /// 0 while it has no tables. Throws InputError if a later Strain wrote it, or another program.
  int64_t format();
  /// Adds the tables that it lacks.
  void create();

  CampaignState state();
  void save(const CampaignState& state);

  /// The oldest batch first.
  std::vector<Run> runs();
  void save(const Run& run);

  /// In the order of their numbers, with their signatures.
  std::vector<Finding> findings();
  /// Fills in what format 1 kept here too: standings, histories and hits.
  void recall(std::vector<Finding>& findings);
  void save(const Finding& finding);
  /// Its failures stay, and are no longer under any finding.
  void remove(const Finding& finding);
  void mark_reported();
  /// The findings that have had a folder, so that a missing one has been deleted.
  std::set<std::string> shown_findings();
  void mark_shown(const std::string& finding);

  /// In the order in which they were saved.
  std::vector<std::pair<std::string, Suspect::Fate>> fates();
  Suspect suspect(const std::string& id);
  void save(const Suspect& suspect);

 private:
  std::string put(const Graph& graph);
  std::shared_ptr<const Graph> graph(const std::string& id);
  template <typename Read>
  void read(const std::string& sql, std::initializer_list<Database::Value> values,
            const Read& read);

  Database database_;
};

/// Equal for graphs that differ at most in their comments, expectations and rates.
std::string id_of(const Graph& graph);

/// Shorter ones first, so that 999 comes before 1000.
bool has_lower_number(const Finding& one, const Finding& other);

}  // namespace strain
