#include "fuzz/campaign/folder.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ranges>

#include "fuzz/campaign/migration.h"
#include "fuzz/campaign/signature.h"
#include "fuzz/steered/reach.h"
#include "generators/samples/calls.h"
#include "graph/files.h"
#include "targets/catalog.h"

namespace strain {
namespace {

namespace fs = std::filesystem;

constexpr size_t max_shown_suspects = 100;

/// The target that the folder's campaign.json names, if it is one of ours.
std::optional<std::string> announced_target(const fs::path& folder) {
  if (!fs::is_regular_file(folder / "campaign.json")) return std::nullopt;
  const auto json = nlohmann::json::parse(read_file(folder / "campaign.json"), nullptr, false);
  if (!json.is_object() || !json.contains("positions") || !json["target"].is_string())
    return std::nullopt;
  return json["target"];
}

/// Nothing is there but what a first run leaves if it is killed at once.
bool is_unused(const fs::path& folder) {
  const bool has_format_1_begun = announced_target(folder) && !Views(folder).shows_state();
  return std::ranges::all_of(entries_of(folder), [&](const fs::path& entry) {
    return is_partial_file(entry) || entry.filename().string().starts_with("memory.sqlite") ||
           (entry.filename() == "campaign.json" && has_format_1_begun);
  });
}

}  // namespace

bool holds_campaign(const fs::path& folder) {
  return fs::exists(Memory::path_in(folder)) || announced_target(folder);
}

std::pair<fs::path, std::string> locate_finding(const fs::path& given) {
  fs::path path = fs::weakly_canonical(fs::absolute(given));
  if (fs::is_regular_file(path) || !path.has_filename()) path = path.parent_path();
  fs::path campaign = path.parent_path().parent_path();
  if (path.parent_path().filename() != "findings" || !holds_campaign(campaign))
    throw InputError(given.string() + " is not a finding's folder, such as nightly/findings/001");
  return {std::move(campaign), path.filename()};
}

CampaignFolder::CampaignFolder(fs::path path, Access access, const std::string& target)
    : path_(std::move(path)), views_(path_) {
  if (target.empty() && !holds_campaign(path_))
    throw InputError(path_.string() + " holds no campaign");
  open(access, {name_of_target(target), TargetOptions{target}.flags().at(1)});
}

CampaignFolder::CampaignFolder(fs::path path, const CampaignFolder& model)
    : path_(std::move(path)), views_(path_) {
  open(Access::Write, {model.state.target, model.state.target_path});
}

bool CampaignFolder::is_on(const std::string& target) const {
  return !target.empty() &&
         (is_same_target(state.target, target) || is_same_target(state.target_path, target));
}

/// `fresh` is the state of a new campaign; without a target, none is made.
void CampaignFolder::open(Access access, const CampaignState& fresh) {
  lock(access, !fresh.target.empty());
  open_memory(fresh);
  memory_->database().transaction([&] { load(); });
  if (!fresh.target.empty() && !is_on(fresh.target) && !is_on(fresh.target_path)) {
    throw InputError(fmt::format("{}: this is a campaign on {}; choose another --out",
                                 path_.string(), state.target));
  }
  if (!is_writable()) return;
  views_.remove_partial_files();
  if (!std::exchange(state.has_old_files, false)) return;
  put_old_files_away(path_);
  memory_->save(state);
  publish();
}

void CampaignFolder::lock(Access access, bool may_create) {
  if (access == Access::Read) return;
  std::error_code error;
  if (may_create) fs::create_directories(path_, error);
  if (error) {
    const std::string cause =
        fmt::format("cannot make {} a folder: {}", path_.string(), error.message());
    if (error == std::errc::no_space_on_device) throw EnvironmentError(cause);
    throw InputError(cause);
  }
  Descriptor folder(::open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (flock(folder.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) {
    lock_ = std::move(folder);
  } else if (access == Access::Write) {
    throw InputError("another campaign is using " + path_.string());
  }
}

void CampaignFolder::open_memory(const CampaignState& fresh) {
  const fs::path file = Memory::path_in(path_);
  if (!fs::exists(file) && !is_unused(path_)) {
    throw InputError(holds_campaign(path_)
                         ? file.string() +
                               " is missing. Put back a copy of it, or start a campaign "
                               "in another folder, and give it this one's findings with --from"
                         : path_.string() +
                               " is not empty and holds no campaign; choose another --out");
  }
  if (!fs::exists(file) && fresh.target.empty())
    throw InputError(path_.string() + " holds no campaign yet");
  Database& database = memory_.emplace(path_).database();
  const int64_t format = memory_->format();
  if (format == campaign_format) return;
  if (format == 1) {
    if (!is_writable()) database.detach();
    return migrate(path_, *memory_);
  }
  if (!is_unused(path_)) throw database.damage("it is empty");
  if (fresh.target.empty()) throw InputError(path_.string() + " holds no campaign yet");
  database.transaction([&] {
    memory_->create();
    state = fresh;
    state.has_old_files = fs::exists(path_ / "campaign.json");
    memory_->save(state);
  });
}

void CampaignFolder::load() {
  state = memory_->state();
  runs = memory_->runs();
  findings = memory_->findings();
  queue = {};
  for (Finding& finding : findings) views_.name_files(finding);
  for (const auto& [id, fate] : memory_->fates()) {
    if (fate == Suspect::Fate::Waiting) queue.add(memory_->suspect(id), findings);
  }
  for (Queue::Entry& entry : queue.entries()) {
    const Finding* finding = entry.shown_as.empty() ? nullptr : find(entry.shown_as);
    if (finding == nullptr || finding->is_reduced()) entry.shown_as.clear();
  }
  forget_deleted_findings();
}

/// Without any folder of findings, the memory has travelled alone, and nothing has been deleted.
void CampaignFolder::forget_deleted_findings() {
  if (!fs::exists(path_ / "findings")) return;
  for (const std::string& id : memory_->shown_findings()) {
    if (!fs::exists(path_ / "findings" / id)) remove(id);
  }
}

Finding* CampaignFolder::find(const std::string& id) {
  const auto found = std::ranges::lower_bound(findings, Finding{id}, has_lower_number);
  return found == findings.end() || found->id != id ? nullptr : &*found;
}

Finding& CampaignFolder::require(const std::string& id) {
  Finding* finding = find(id);
  if (finding == nullptr) throw InputError("its campaign has no finding " + id);
  return *finding;
}

std::string CampaignFolder::new_id() {
  for (;;) {
    std::string id = fmt::format("{:03}", ++state.last_finding);
    if (!fs::exists(path_ / "findings" / id)) return id;
  }
}

std::vector<std::string> CampaignFolder::age_findings() {
  std::vector<std::string> aged;
  for (Finding& finding : findings) {
    if (finding.is_reported && std::exchange(finding.is_new, false)) aged.push_back(finding.id);
  }
  return aged;
}

void CampaignFolder::remove(const std::string& id) {
  const Finding gone = *find(id);
  std::erase_if(findings, [&](const Finding& finding) { return finding.id == gone.id; });
  queue.compare_anew(gone.id, findings);
  if (!is_writable()) return;
  memory_->remove(gone);
  views_.hide(gone);
}

Finding CampaignFolder::finding_for(const std::vector<Queue::Entry*>& sort) {
  const Suspect smallest =
      memory_->suspect(std::ranges::min(sort, {}, &Queue::Entry::statements)->id);
  const auto run = std::ranges::find(runs, smallest.run, &Run::id);
  const Subject subject = run != runs.end() ? run->subject
                          : runs.empty()    ? Subject{state.target}
                                            : runs.back().subject;
  const auto graph = std::make_shared<const Graph>(smallest.failure.graph);
  Finding finding{new_id(), subject};
  finding.variants = {{.verdict = smallest.failure.verdict,
                       .graph = graph,
                       .origin = smallest.origin,
                       .is_reduced = false,
                       .shown_by = {subject},
                       .failed_at = smallest.time,
                       .signature = signature_of(*graph, smallest.failure.verdict)}};
  finding.is_new = true;
  finding.history = {{time_now(), smallest.run, Standing::New, subject.release}};
  finding.original = graph;
  for (const Queue::Entry* entry : sort) finding.count_hit(entry->run, entry->kind);
  return finding;
}

std::vector<std::string> CampaignFolder::make_findings_of_unexplained() {
  std::map<std::pair<std::string, std::string>, std::vector<Queue::Entry*>> sorts;
  for (Queue::Entry& entry : queue.entries()) {
    if (entry.is_unexplained())
      sorts[{entry.features.place, entry.features.symptom}].push_back(&entry);
  }
  std::vector<std::string> ids;
  memory_->database().transaction([&] {
    for (const auto& [key, sort] : sorts) {
      memory_->save(findings.emplace_back(finding_for(sort)));
      ids.push_back(findings.back().id);
      for (Queue::Entry* entry : sort) {
        Suspect suspect = memory_->suspect(entry->id);
        suspect.finding = entry->shown_as = ids.back();
        memory_->save(suspect);
      }
    }
    memory_->save(state);
  });
  return ids;
}

void CampaignFolder::show(const std::vector<std::string>& ids) {
  for (const std::string& id : ids) views_.show(*find(id));
  // Or a power cut could make it seem that the user had deleted them.
  sync_folder(path_ / "findings");
  memory_->database().transaction([&] {
    for (const std::string& id : ids) memory_->mark_shown(id);
  });
}

CampaignReport CampaignFolder::publish() {
  if (is_writable()) {
    std::vector<std::string> ids;
    std::ranges::transform(findings, std::back_inserter(ids), &Finding::id);
    show(ids);
    views_.show(state);
    std::vector<Suspect> shown;
    for (const bool is_lookalike : {false, true}) {
      for (const Queue::Entry& entry : queue.entries() | std::views::reverse) {
        if (shown.size() < max_shown_suspects && entry.like.empty() != is_lookalike)
          shown.push_back(memory_->suspect(entry.id));
      }
    }
    views_.show(shown);
  }
  CampaignReport result = report();
  views_.show(result);
  return result;
}

CampaignReport CampaignFolder::report() const {
  CampaignReport report = report_on(path_.string(), state.target, runs, findings);
  report.pending = std::ssize(queue.entries());
  report.unexplained = std::ranges::count_if(queue.entries(), &Queue::Entry::is_unexplained);
  report.reach = StoredReach(path_, report.subject.release).summary();
  std::set<std::string_view> untested = generated_operators();
  for (const Run& run : runs) {
    for (const auto& [op, count] : run.tally.operators) untested.erase(without_in_place_suffix(op));
  }
  report.never_tested.assign(untested.begin(), untested.end());
  return report;
}

}  // namespace strain
