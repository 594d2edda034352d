#include "fuzz/campaign/merge.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "fuzz/campaign/folder.h"
#include "fuzz/campaign/signature.h"
#include "graph/files.h"
#include "graph/printer.h"

namespace strain {
namespace {

namespace fs = std::filesystem;

struct Source {
  fs::path folder;
  CampaignContents contents;
};

std::vector<Source> read_sources(const std::vector<fs::path>& folders) {
  std::vector<Source> sources;
  for (const fs::path& folder : folders) {
    sources.push_back({folder, read_campaign(folder)});
    const std::string& target = sources.back().contents.state.target;
    if (const std::string& first = sources.front().contents.state.target; target != first) {
      throw InputError(fmt::format("{} is a campaign on {}, and {} on {}; merge each target apart",
                                   sources.front().folder.string(), first, folder.string(),
                                   target));
    }
  }
  if (sources.empty()) throw InputError("there is nothing to merge");
  return sources;
}

/// Leaves alone the files that `to` has.
template <typename Wanted>
void copy_files(const fs::path& from, const fs::path& to, const Wanted& is_wanted) {
  for (const fs::path& path : entries_of(from)) {
    const std::string name = path.filename().string();
    if (fs::is_regular_file(path) && !is_partial_file(path) && is_wanted(name) &&
        !fs::exists(to / name))
      write_file(to / name, read_file(path));
  }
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

class Merger {
 public:
  Merger(const fs::path& out, const std::string& target)
      : folder_(out, target), merged_(folder_.load()) {
    age_findings(merged_.findings);
    for (const Finding& finding : merged_.findings) before_[finding.id] = finding.standing();
    for (const Run& run : merged_.runs) runs_before_.insert(run.id);
    for (const Suspect& suspect : merged_.pending) suspects_before_.insert(suspect.name());
    if (!merged_.runs.empty()) last_run_before_ = merged_.runs.back().id;
  }

  void add(const Source& source) {
    const CampaignContents& theirs = source.contents;
    add_runs(theirs.runs);
    // What it says of its findings is stale unless it has run since it was last merged here.
    const bool has_news = theirs.runs.empty() || !runs_before_.contains(theirs.runs.back().id);
    for (const Finding& finding : theirs.findings)
      add_finding(finding, source.folder / "findings" / finding.id, has_news);
    if (has_news) {
      add_suspects(theirs);
      for (const char* name : {"corpus", "reference"})
        copy_files(source.folder / name, folder_.path() / name,
                   [](const std::string&) { return true; });
    }
    for (const auto& [key, position] : theirs.state.positions)
      merged_.state.positions[key] = std::max(merged_.state.positions[key], position);
    if (theirs.state.seed) merged_.state.seed = theirs.state.seed;
  }

  CampaignReport finish(const std::function<void(const CampaignReport&)>& on_end) {
    int64_t batch = 1;
    for (const Run& run : merged_.runs) batch = std::max(batch, run.batch + 1);
    for (Run& run : merged_.runs) {
      if (reported_runs_.contains(run.id)) run.batch = batch;
      run.is_merged = true;
    }
    std::ranges::sort(merged_.runs, {},
                      [](const Run& run) { return std::pair(run.batch, run.started); });
    for (Finding& finding : merged_.findings) settle_standing(finding);
    // The runs go last, since a merge that is repeated takes them to mean that it is done.
    folder_.save_state(merged_.state);
    folder_.save({}, merged_.findings);
    const auto is_settled = [&](const Suspect& suspect) {
      return settled_.contains(suspect.name());
    };
    for (const Suspect& suspect : merged_.pending | std::views::filter(is_settled))
      folder_.remove_suspect(suspect);
    std::erase_if(merged_.pending, is_settled);
    folder_.save(merged_.runs, {});
    CampaignReport report = merged_.report(folder_.path());
    write_reports(report);
    if (on_end) {
      on_end(report);
      folder_.mark_reported();
    }
    return report;
  }

 private:
  /// The report covers a source's runs since its last merge, or else those of that merge.
  void add_runs(const std::vector<Run>& runs) {
    const auto is_unseen = [&](const Run& run) {
      return !run.is_merged && !runs_before_.contains(run.id);
    };
    const bool has_unseen = std::ranges::any_of(runs, is_unseen);
    for (const Run& run : runs) {
      if (has_unseen ? is_unseen(run) : run.batch == runs.back().batch)
        reported_runs_.insert(run.id);
      if (std::ranges::count(merged_.runs, run.id, &Run::id) == 0) merged_.runs.push_back(run);
    }
  }

  /// A source that began as a copy of this folder has settled the suspects that it no longer has.
  void add_suspects(const CampaignContents& theirs) {
    std::set<std::string> missing = suspects_before_;
    for (const Suspect& suspect : theirs.pending) {
      missing.erase(suspect.name());
      if (folder_.add_suspect(suspect)) merged_.pending.push_back(suspect);
    }
    if (std::ranges::count(theirs.runs, last_run_before_, &Run::id) != 0) settled_.merge(missing);
  }

  /// A finding that both have from a common ancestor keeps its id, whatever else it resembles.
  Finding* counterpart_of(const Finding& theirs) {
    const auto same = std::ranges::find(merged_.findings, theirs.id, &Finding::id);
    if (same != merged_.findings.end() && is_same_bug(same->signature, theirs.signature))
      return &*same;
    return find_same_bug(merged_.findings, theirs.signature);
  }

  void add_finding(const Finding& theirs, const fs::path& from, bool has_news) {
    Finding* ours = counterpart_of(theirs);
    if (ours != nullptr && !has_news) return;
    if (ours == nullptr) {
      const bool is_taken = std::ranges::count(merged_.findings, theirs.id, &Finding::id) != 0;
      ours = &merged_.findings.emplace_back(Finding{
          is_taken ? unused_id(merged_.findings) : theirs.id, theirs.signature, theirs.subject});
      // A merge that was killed may have left another finding's files here.
      fs::remove_all(folder_.path_of(*ours));
      copy_files(from, folder_.path_of(*ours), [](const std::string& name) {
        return name != "finding.json" && !name.starts_with("reduced");
      });
    }
    // The first source to speak of it outdates what was known here.
    if (!said_.contains(ours->id) && (theirs.is_fixed() || ours->is_fixed())) {
      for (Variant& variant : ours->variants) variant.is_fixed = true;
    }
    said_[ours->id].insert(theirs.standing());
    if (theirs.standing() == Standing::Returned) ours->subject = theirs.subject;
    if (theirs.signature.operators.size() < ours->signature.operators.size())
      ours->signature = theirs.signature;
    if (ours->link.empty()) ours->link = theirs.link;
    join_variants(*ours, theirs, from);
    join_histories(*ours, theirs);
    join_hits(*ours, theirs);
  }

  void join_variants(Finding& ours, const Finding& theirs, const fs::path& from) const {
    const fs::path to = folder_.path_of(ours);
    const auto text_of = [](Graph graph) {
      graph.recordings_file.clear();
      return print_graph(graph);
    };
    std::vector<std::string> texts;
    texts.reserve(ours.variants.size());
    for (const Variant& variant : ours.variants)
      texts.push_back(text_of(load_graph(to / variant.file)));
    for (Variant variant : theirs.variants) {
      const Graph graph = load_graph(from / variant.file);
      if (const auto same = std::ranges::find(texts, text_of(graph)); same != texts.end()) {
        ours.variants[same - texts.begin()].is_fixed &= variant.is_fixed;
      } else if (ours.has_room_for_a_variant()) {
        variant.file = ours.next_variant_file();
        save_graph(graph, to / variant.file);
        texts.push_back(text_of(graph));
        ours.variants.push_back(std::move(variant));
      }
    }
  }

  /// It fails the job unless this folder, or one of the sources, has known it to fail all along.
  void settle_standing(Finding& finding) {
    if (!said_.contains(finding.id)) return;
    const std::set<Standing>& said = said_.at(finding.id);
    const auto before = before_.find(finding.id);
    const bool was_known = before != before_.end() ? before->second == Standing::Known
                                                   : said.contains(Standing::Known);
    finding.is_new = !finding.is_fixed() && (!was_known || said.contains(Standing::Returned));
    finding.is_reported = false;
    // One shard saw its graph agree after another had met it anew.
    if (!finding.is_fixed() && !finding.history.empty() &&
        finding.history.back().standing == Standing::Fixed) {
      finding.history.push_back(finding.history.back());
      finding.history.back().standing = Standing::Returned;
    }
  }

  CampaignFolder folder_;
  CampaignContents merged_;
  std::map<std::string, Standing> before_;
  std::set<std::string> runs_before_;
  std::string last_run_before_;
  std::set<std::string> suspects_before_;
  std::set<std::string> settled_;
  std::set<std::string> reported_runs_;
  /// What the sources say of each finding.
  std::map<std::string, std::set<Standing>> said_;
};

}  // namespace

CampaignReport merge_campaigns(const std::vector<fs::path>& sources, const fs::path& out,
                               const std::function<void(const CampaignReport&)>& on_end) {
  const std::vector<Source> read = read_sources(sources);
  Merger merger(out, read.front().contents.state.target);
  for (const Source& source : read) merger.add(source);
  return merger.finish(on_end);
}

}  // namespace strain
