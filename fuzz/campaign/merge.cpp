#include "fuzz/campaign/merge.h"

#include <fmt/format.h>

#include <algorithm>
#include <list>
#include <set>

#include "fuzz/campaign/folder.h"
#include "fuzz/campaign/signature.h"
#include "graph/files.h"
#include "targets/catalog.h"

namespace strain {
namespace {

namespace fs = std::filesystem;

std::list<CampaignFolder> read_sources(const std::vector<fs::path>& folders) {
  std::list<CampaignFolder> sources;
  for (const fs::path& folder : folders) {
    const CampaignState& state = sources.emplace_back(folder, CampaignFolder::Access::Read).state;
    if (!sources.front().is_on(state.target) && !sources.front().is_on(state.target_path)) {
      throw InputError(fmt::format("{} is a campaign on {}, and {} on {}; merge each target apart",
                                   sources.front().path().string(), sources.front().state.target,
                                   folder.string(), state.target));
    }
  }
  if (sources.empty()) throw InputError("there is nothing to merge");
  return sources;
}

/// Of events that say the same one after another, the first stays.
void join_histories(Finding& ours, const Finding& theirs) {
  std::set<Event> all(ours.history.begin(), ours.history.end());
  all.insert(theirs.history.begin(), theirs.history.end());
  ours.history.clear();
  for (Event event : all) {
    const bool is_fix = event.standing == Standing::Fixed;
    if (!ours.history.empty() && is_fix == (ours.history.back().standing == Standing::Fixed))
      continue;
    if (!ours.history.empty() && !is_fix) event.standing = Standing::Returned;
    ours.history.push_back(std::move(event));
  }
}

void join_hits(Finding& ours, const Finding& theirs) {
  for (const auto& [run, counts] : theirs.hits_by_run) {
    for (const auto& [kind, count] : counts) {
      int64_t& known = ours.hits_by_run[run][kind];
      ours.hits[kind] += std::max(known, count) - known;
      known = std::max(known, count);
    }
  }
}

/// A graph is fixed only if no shard has seen it fail since the run that found it fixed began.
void join_variants(Finding& ours, const Finding& theirs) {
  ours.split_off.insert(theirs.split_off.begin(), theirs.split_off.end());
  std::vector<std::string> graphs;
  graphs.reserve(ours.variants.size());
  for (const Variant& variant : ours.variants) graphs.push_back(id_of(*variant.graph));
  for (const Variant& variant : theirs.variants) {
    const size_t place = std::ranges::find(graphs, id_of(*variant.graph)) - graphs.begin();
    if (place == graphs.size()) {
      if (ours.has_room_for_a_variant()) ours.variants.push_back(variant);
      continue;
    }
    Variant& same = ours.variants[place];
    const int64_t fixed_at = std::max(same.fixed_at, variant.fixed_at);
    if (std::pair(variant.failed_at, variant.clean_runs) >
        std::pair(same.failed_at, same.clean_runs))
      same = variant;
    same.fixed_at = fixed_at;
  }
  const auto is_split_off = [&](const Variant& variant) {
    return ours.split_off.contains(id_of(*variant.graph));
  };
  if (!std::ranges::all_of(ours.variants, is_split_off)) std::erase_if(ours.variants, is_split_off);
}

/// Copies of one folder agree on this, whatever has happened to the finding since.
std::string ancestry_of(const Finding& finding) {
  return fmt::format("{} {} {}", id_of(*finding.original),
                     finding.history.empty() ? 0 : finding.history.front().time, finding.id);
}

class Merger {
 public:
  Merger(const fs::path& out, const CampaignFolder& first) : out_(out, first) {
    out_.age_findings();
    for (const Finding& finding : out_.findings) {
      before_[finding.id] = finding.standing();
      findings_.emplace(finding.id, finding);
      index(finding);
    }
    for (const Run& run : out_.runs) runs_before_.insert(run.id);
    runs_ = runs_before_;
    for (const auto& [id, fate] : out_.memory().fates()) fates_[id] = fate;
  }

  CampaignReport run(std::list<CampaignFolder>& sources,
                     const std::function<void(const CampaignReport&)>& on_end) && {
    // Each source's failures are read before anything is written, since `out` may be one of them.
    for (CampaignFolder& source : sources) add(source);
    out_.memory().database().transaction([&] { save(); });
    for (const auto& [from, id] : notes_) {
      if (const Finding* finding = out_.find(id)) out_.views().copy_notes(from, *finding);
    }
    CampaignReport report = out_.publish();
    if (on_end) {
      on_end(report);
      out_.memory().mark_reported();
    }
    return report;
  }

 private:
  void index(const Finding& finding) {
    by_ancestry_[ancestry_of(finding)] = finding.id;
    for (const Variant& variant : finding.variants) {
      if (variant.is_reduced) by_group_[group_of(variant.signature)].insert(finding.id);
    }
  }

  void add(CampaignFolder& source) {
    // What it says of its findings is stale unless it has run since it was last merged here.
    const bool has_news = source.runs.empty() || !runs_before_.contains(source.runs.back().id);
    add_runs(source.runs);
    // What the source has kept apart stays apart.
    std::set<std::string> taken;
    std::map<std::string, std::string> ids;
    for (const Finding& finding : source.findings) {
      if (const auto same = by_ancestry_.find(ancestry_of(finding)); same != by_ancestry_.end())
        taken.insert(ids[finding.id] = same->second);
    }
    for (const Finding& finding : source.findings) {
      std::string& id = ids[finding.id];
      if (id.empty()) id = same_bug_as(finding, taken);
      if (!id.empty() && !has_news && finding.split_off.empty()) continue;
      if (id.empty()) id = add_finding(finding);
      taken.insert(id);
      by_ancestry_[ancestry_of(finding)] = id;
      join(findings_.at(id), finding);
      if (!fs::equivalent(source.path(), out_.path()))
        notes_.emplace_back(source.views().folder_of(finding), id);
    }
    for (const Finding& finding : source.findings) join_marks(finding, ids);
    for (const std::string& id : taken) index(findings_.at(id));
    add_failures(source.memory(), ids);
    for (const char* name : {"corpus", "reference"}) {
      for (const fs::path& path : entries_of(source.path() / name)) {
        if (has_news && fs::is_regular_file(path) && !is_partial_file(path))
          copy_if_missing(path, out_.path() / name / path.filename());
      }
    }
    for (const auto& [key, position] : source.state.positions)
      out_.state.positions[key] = std::max(out_.state.positions[key], position);
    if (source.state.seed) out_.state.seed = source.state.seed;
  }

  /// The report covers a source's runs since its last merge, or else those of that merge.
  void add_runs(const std::vector<Run>& runs) {
    const auto is_unseen = [&](const Run& run) {
      return !run.is_merged && !runs_before_.contains(run.id);
    };
    const bool has_unseen = std::ranges::any_of(runs, is_unseen);
    for (const Run& run : runs) {
      if (has_unseen ? is_unseen(run) : run.batch == runs.back().batch)
        reported_runs_.insert(run.id);
      if (runs_.insert(run.id).second) out_.runs.push_back(run);
    }
  }

  void add_failures(Memory& memory, const std::map<std::string, std::string>& ids) {
    for (const auto& [id, fate] : memory.fates()) {
      const auto [known, is_unknown] = fates_.try_emplace(id, fate);
      if (!is_unknown && fate <= known->second) continue;
      known->second = fate;
      Suspect& suspect = failures_[id] = memory.suspect(id);
      suspect.finding = ids.contains(suspect.finding) ? ids.at(suspect.finding) : "";
    }
  }

  std::string same_bug_as(const Finding& theirs, const std::set<std::string>& taken) {
    for (const Variant& variant : theirs.variants) {
      if (!variant.is_reduced) continue;
      for (const std::string& id : by_group_[group_of(variant.signature)]) {
        if (!taken.contains(id) && is_same_bug(findings_.at(id), variant.signature)) return id;
      }
    }
    return "";
  }

  /// It keeps its number if that is free.
  std::string add_finding(const Finding& theirs) {
    int64_t& last = out_.state.last_finding;
    last = std::max<int64_t>(last, std::strtoll(theirs.id.c_str(), nullptr, 10) - 1);
    Finding finding{out_.new_id(), theirs.subject};
    finding.original = theirs.original;
    return findings_.emplace(finding.id, finding).first->first;
  }

  void join(Finding& ours, const Finding& theirs) {
    said_[ours.id].insert(theirs.standing());
    if (theirs.is_waiting() && !ours.variants.empty()) return;
    if (ours.variants.empty() || ours.is_waiting() || (theirs.is_reduced() && !ours.is_reduced())) {
      ours.variants.clear();
      ours.hits.clear();
      ours.hits_by_run.clear();
    }
    if (theirs.standing() == Standing::Returned) ours.subject = theirs.subject;
    if (ours.link.empty() && theirs.mark.time >= ours.mark.time) ours.link = theirs.link;
    if (theirs.is_reduced() || !ours.is_reduced()) join_variants(ours, theirs);
    join_histories(ours, theirs);
    join_hits(ours, theirs);
    if (!theirs.reproducers.empty() && id_of(*ours.best().graph) == id_of(*theirs.best().graph))
      ours.reproducers = theirs.reproducers;
  }

  /// A mark needs no run, so it counts even where the source has no other news.
  void join_marks(const Finding& theirs, const std::map<std::string, std::string>& ids) {
    Finding& ours = findings_.at(ids.at(theirs.id));
    if (theirs.mark.time <= ours.mark.time) return;
    ours.mark = theirs.mark;
    if (!theirs.link.empty() || theirs.mark.kind == Mark::Kind::None) ours.link = theirs.link;
    if (ids.contains(ours.mark.duplicate_of))
      ours.mark.duplicate_of = ids.at(ours.mark.duplicate_of);
  }

  /// It fails the job unless this folder, or one of the sources, has known it to fail all along.
  void settle_standing(Finding& finding) {
    if (!said_.contains(finding.id)) return;
    const std::set<Standing>& said = said_.at(finding.id);
    const auto before = before_.find(finding.id);
    const bool was_known = before != before_.end() ? before->second == Standing::Known
                                                   : said.contains(Standing::Known);
    const bool is_marked_since = !finding.history.empty() &&
                                 finding.mark.kind != Mark::Kind::None &&
                                 finding.mark.time >= finding.history.back().time;
    finding.is_new = finding.may_fail_the_job() && !is_marked_since &&
                     (!was_known || said.contains(Standing::Returned));
    finding.is_reported = false;
    // One shard saw its graph agree while another saw it fail.
    if (!finding.is_fixed() && !finding.history.empty() &&
        finding.history.back().standing == Standing::Fixed) {
      Event event = finding.history.back();
      event.standing = Standing::Returned;
      finding.is_new ? finding.history.push_back(event) : finding.history.pop_back();
    }
  }

  void save() {
    Memory& memory = out_.memory();
    int64_t batch = 1;
    for (const Run& run : out_.runs) batch = std::max(batch, run.batch + 1);
    for (Run& run : out_.runs) {
      if (reported_runs_.contains(run.id)) run.batch = batch;
      run.is_merged = true;
      memory.save(run);
    }
    for (auto& [id, finding] : findings_) {
      settle_standing(finding);
      memory.save(finding);
    }
    for (const auto& [id, suspect] : failures_) memory.save(suspect);
    memory.save(out_.state);
    out_.load();
    remove_needless_stand_ins();
    out_.make_findings_of_unexplained();
  }

  /// Another shard may have reduced a waiting finding's failure, or one that it resembles.
  void remove_needless_stand_ins() {
    std::set<std::pair<std::string, std::string>> unexplained;
    std::set<std::pair<std::string, std::string>> waiting;
    for (const Queue::Entry& entry : out_.queue.entries()) {
      waiting.emplace(entry.shown_as, entry.graph);
      if (entry.like.empty()) unexplained.emplace(entry.shown_as, entry.graph);
    }
    std::vector<std::string> needless;
    for (const Finding& finding : out_.findings) {
      if (finding.is_waiting() && !(finding.is_new ? unexplained : waiting)
                                       .contains({finding.id, id_of(*finding.original)}))
        needless.push_back(finding.id);
    }
    for (const std::string& id : needless) out_.remove(id);
  }

  CampaignFolder out_;
  /// These two are by id.
  std::map<std::string, Finding> findings_;
  std::map<std::string, Standing> before_;
  /// What the sources say of each finding.
  std::map<std::string, std::set<Standing>> said_;
  std::map<std::string, std::string> by_ancestry_;
  std::map<std::string, std::set<std::string>> by_group_;
  std::set<std::string> runs_before_;
  std::set<std::string> runs_;
  std::set<std::string> reported_runs_;
  std::map<std::string, Suspect::Fate> fates_;
  /// Those that are new here, or have got further.
  std::map<std::string, Suspect> failures_;
  /// A source's folder of a finding, and that finding's id here.
  std::vector<std::pair<fs::path, std::string>> notes_;
};

}  // namespace

CampaignReport merge_campaigns(const std::vector<fs::path>& sources, const fs::path& out,
                               const std::function<void(const CampaignReport&)>& on_end) {
  std::list<CampaignFolder> read = read_sources(sources);
  return Merger(out, read.front()).run(read, on_end);
}

}  // namespace strain
